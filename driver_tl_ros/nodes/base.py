"""What the nodes share: parameters, diagnostics, and a loop that is quick to take messages."""

from __future__ import annotations

import json
import threading
import time
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile

from driver_tl_ros.adas.templates import stamp_fields
from driver_tl_ros.nodes import settings
from driver_tl_ros.nodes.duplicates import DuplicateWatch
from driver_tl_ros.nodes.inbox import Inbox
from driver_tl_ros.report.tables import cell_text
from driver_tl_ros.system import topics

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
CHORES_PERIOD = 0.08  # s between looks at services and at the graph
CHORES_PATIENCE = 0.25  # s for which they wait for a quiet moment
SERVING = 0.005  # s after the chores in which the executor also waits for requests
DIAGNOSTICS_PERIOD = 0.5  # s
LAST_DELIVERY = 3.0  # s


class Health(NamedTuple):
    name: str
    level: bytes
    message: str
    values: Mapping[str, Any]


def stamp(seconds: float) -> Time:
    sec, nanosec = stamp_fields(seconds)
    return Time(sec=sec, nanosec=nanosec)


def send(publisher: Any, message: Any) -> None:
    """DDS may refuse a message while a reliable subscriber is far behind. The next replaces it."""
    with suppress(RuntimeError):  # rclpy has no public name for its subclass
        publisher.publish(message)


class BaseNode(Node):
    """A subclass calls `ready` once it has subscribed, and overrides `chores` and `health`.

    `choices` holds what has been chosen since the launch, and outlasts a respawn.
    """

    _serving = True

    def __init__(self, name: str, options: Namespace, changeable: tuple[str, ...] = ()) -> None:
        super().__init__(
            name, namespace=topics.NAMESPACE, automatically_declare_parameters_from_overrides=True
        )
        self.options = options
        self.settings = settings.declare(self, changeable, checked=bool(options.session))
        self._file = options.session / topics.choices_file(name) if options.session else None
        text = self._file.read_text().strip() if self._file else ""
        self.choices: dict[str, Any] = json.loads(text or "{}")
        self.inbox = Inbox(self)
        self.quiet = True  # no input that must be answered is due, so chores delay nothing
        self._logged: dict[str, tuple[bytes, str]] = {}

    @property
    def in_car(self) -> bool:
        return not (self.options.played or self.settings.use_sim_time)

    @property
    def output_qos(self) -> QoSProfile:
        """A fast replay comes in bursts, none of which should be lost."""
        return QoSProfile(depth=1000 if self.options.played else 10)

    @property
    def diagnostics_prefix(self) -> str:
        return topics.diagnostics_prefix(self.get_namespace())

    def create_publisher(self, msg_type: Any, topic: str, *more: Any, **options: Any) -> Any:
        return super().create_publisher(msg_type, topics.relative(topic), *more, **options)

    def create_subscription(self, msg_type: Any, topic: str, *more: Any, **options: Any) -> Any:
        return super().create_subscription(msg_type, topics.relative(topic), *more, **options)

    # The executor's turn takes twice as long with these, so it is shown them only now and then.
    @property
    def services(self) -> Iterator[Any]:
        return super().services if self._serving else iter(())

    @property
    def waitables(self) -> Iterator[Any]:
        return super().waitables if self._serving else iter(())

    def remember(self, **choices: Any) -> None:
        self.choices |= choices
        if self._file:
            with suppress(OSError), self._file.open("r+") as file:
                file.write(json.dumps(self.choices).ljust(topics.CHOICES_BYTES))

    def ready(self) -> None:
        """The player waits for this publisher to appear."""
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)

    def chores(self) -> None:
        """Called about ten times a second of wall time."""

    def caught_up(self) -> None:
        """Called after each batch of inputs, when no more are waiting."""

    def hold_learning(self, reason: str) -> None:
        """Called by the feed, with why its input must not be learnt from, or with no reason."""

    def health(self) -> list[Health]:
        return []

    def close(self) -> None:
        """Called once, when the node ends."""

    def run(self, stop: threading.Event) -> None:
        duplicates = DuplicateWatch(self)
        chores_at = diagnostics_at = 0.0
        while not stop.is_set():
            if self.inbox.deliver(wait=True):
                self.caught_up()
            since = time.monotonic() - chores_at
            self._serving = since < SERVING
            if since > (CHORES_PERIOD if self.quiet else CHORES_PATIENCE):
                self.chores()
                if time.monotonic() - diagnostics_at > DIAGNOSTICS_PERIOD:
                    diagnostics_at = time.monotonic()
                    duplicates.beat()
                    self._report(self.health())
                chores_at, self._serving = time.monotonic(), True
        self.inbox.deliver(wait=False)
        if self.options.played:  # a listener may still lack the end of a fast replay
            end = time.monotonic() + LAST_DELIVERY
            for publisher in self.publishers:
                publisher.wait_for_all_acked(Duration(seconds=max(end - time.monotonic(), 0)))

    def _report(self, healths: list[Health]) -> None:
        message = DiagnosticArray()
        message.header.stamp = self.get_clock().now().to_msg()
        for name, level, text, values in healths:
            pairs = [KeyValue(key=key, value=cell_text(value)) for key, value in values.items()]
            message.status.append(
                DiagnosticStatus(
                    level=level,
                    name=self.diagnostics_prefix + name,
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
