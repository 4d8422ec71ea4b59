"""What the nodes share: parameters, diagnostics, and a loop that is quick to take messages."""

from __future__ import annotations

import threading
import time
from argparse import Namespace
from collections.abc import Mapping
from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

from driver_tl_ros.nodes import settings, topics
from driver_tl_ros.report.tables import cell_text

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
CHORES_PERIOD = 0.08  # s between looks at services and at the graph
CHORES_PATIENCE = 0.25  # s for which they wait for a quiet moment
DIAGNOSTICS_PERIOD = 0.5  # s
BURST = 4000  # messages taken from one topic at a time


class Health(NamedTuple):
    name: str
    level: bytes
    message: str
    values: Mapping[str, Any]


def stamp(seconds: float) -> Time:
    whole, micro = divmod(round(seconds * 1e6), 10**6)
    return Time(sec=whole, nanosec=micro * 1000)


class BaseNode(Node):
    """A subclass calls `ready` once it has subscribed, and overrides `chores` and `health`."""

    def __init__(self, name: str, options: Namespace, changeable: tuple[str, ...] = ()) -> None:
        super().__init__(
            name, namespace=topics.NAMESPACE, automatically_declare_parameters_from_overrides=True
        )
        self.options = options
        self.settings = settings.declare(self, changeable)
        self.quiet = True  # no input that must be answered is due, so chores delay nothing
        self._logged: dict[str, tuple[bytes, str]] = {}

    @property
    def in_car(self) -> bool:
        return not (self.options.played or self.settings.use_sim_time)

    @property
    def output_qos(self) -> QoSProfile:
        """A fast replay comes in bursts, none of which should be lost."""
        return QoSProfile(depth=1000 if self.options.played else 10)

    def ready(self) -> None:
        """The player waits for this publisher to appear."""
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)

    def chores(self) -> None:
        """Called about ten times a second of wall time."""

    def health(self) -> list[Health]:
        return []

    def close(self) -> None:
        """Called once, when the node ends."""

    def run(self, stop: threading.Event) -> None:
        # An executor's turn costs more than a prediction does, so it serves the services alone.
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        chores_at = diagnostics_at = 0.0
        while not stop.is_set():
            subscriptions: list[Any] = list(self.subscriptions)
            waiting = _wait_set(self, subscriptions=len(subscriptions))
            while time.monotonic() - chores_at < (CHORES_PERIOD if self.quiet else CHORES_PATIENCE):
                _deliver(waiting, subscriptions)
            chores_at = time.monotonic()
            if _any_request(self):
                executor.spin_once(0)
            self.chores()
            if chores_at - diagnostics_at > DIAGNOSTICS_PERIOD:
                diagnostics_at = chores_at
                self._report(self.health())
        _take(list(self.subscriptions))

    def _report(self, healths: list[Health]) -> None:
        message = DiagnosticArray()
        message.header.stamp = self.get_clock().now().to_msg()
        for name, level, text, values in healths:
            pairs = [KeyValue(key=key, value=cell_text(value)) for key, value in values.items()]
            message.status.append(
                DiagnosticStatus(
                    level=level,
                    name=f"driver_tl: {name}",
                    message=text,
                    hardware_id="driver_tl",
                    values=pairs,
                )
            )
            # Figures in a message change all the time, so only a change of its words is logged.
            state = level, "".join(filter(str.isalpha, text))
            if state != self._logged.get(name, state if level == OK else None):
                if level != OK:
                    self.get_logger().warning(f"{name}: {text}")
                elif self._logged[name][0] != OK:
                    self.get_logger().info(f"{name}: {text}")
            self._logged[name] = state
        if healths:
            self._diagnostics.publish(message)


def _wait_set(node: Any, subscriptions: int = 0, services: int = 0) -> Any:
    return rclpy_implementation.WaitSet(subscriptions, 1, 0, 0, services, 0, node.context.handle)


def _any_request(node: Node) -> bool:
    services = list(node.services)
    waiting = _wait_set(node, services=len(services))
    for service in services:
        waiting.add_service(service.handle)
    waiting.wait(0)
    return bool(waiting.get_ready_entities("service"))


def _deliver(waiting: Any, subscriptions: list[Any]) -> None:
    if not subscriptions:
        time.sleep(CHORES_PERIOD)
        return
    waiting.clear_entities()
    for subscription in subscriptions:
        waiting.add_subscription(subscription.handle)
    waiting.wait(int(CHORES_PERIOD * 1e9))
    _take(
        [
            each
            for index, each in enumerate(subscriptions)
            if waiting.is_ready("subscription", index)
        ]
    )


def _take(subscriptions: list[Any]) -> None:
    """Hand over all that has arrived in the order sent, so that a backlog's streams stay level."""
    arrived = []
    for subscription in subscriptions:
        take, kind, raw = subscription.handle.take_message, subscription.msg_type, subscription.raw
        for _ in range(BURST):
            if (taken := take(kind, raw)) is None:
                break
            arrived.append((taken[1]["source_timestamp"], subscription.callback, taken[0]))
    if len(subscriptions) > 1:
        arrived.sort(key=lambda entry: entry[0])
    for _, callback, message in arrived:
        callback(message)
