"""What the nodes share: parameters, diagnostics, and a loop that is quick to take messages."""

from __future__ import annotations

import threading
import time
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

from driver_tl_ros.nodes import settings
from driver_tl_ros.nodes.waiting import Inbox, any_request
from driver_tl_ros.report.tables import cell_text
from driver_tl_ros.system import topics

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
CHORES_PERIOD = 0.08  # s between looks at services and at the graph
CHORES_PATIENCE = 0.25  # s for which they wait for a quiet moment
DIAGNOSTICS_PERIOD = 0.5  # s


class Health(NamedTuple):
    name: str
    level: bytes
    message: str
    values: Mapping[str, Any]


def stamp(seconds: float) -> Time:
    whole, micro = divmod(round(seconds * 1e6), 10**6)
    return Time(sec=whole, nanosec=micro * 1000)


def send(publisher: Any, message: Any) -> None:
    """DDS may refuse a message while a reliable subscriber is far behind. The next replaces it."""
    with suppress(rclpy_implementation.RCLError):
        publisher.publish(message)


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
        executor = SingleThreadedExecutor()  # for the services alone
        executor.add_node(self)
        chores_at = diagnostics_at = 0.0
        while not stop.is_set():
            inbox = Inbox(self)
            while time.monotonic() - chores_at < (CHORES_PERIOD if self.quiet else CHORES_PATIENCE):
                inbox.deliver(CHORES_PERIOD)
            chores_at = time.monotonic()
            if any_request(self):
                executor.spin_once(0)
            self.chores()
            if chores_at - diagnostics_at > DIAGNOSTICS_PERIOD:
                diagnostics_at = chores_at
                self._report(self.health())
        Inbox(self).deliver(0)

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
            send(self._diagnostics, message)
