"""How messages reach a node: subscriptions by type name, and batches in the order of sending."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.recordings.bags.decoding import Decoder, decoder
from driver_tl_ros.recordings.bags.storage import Topic
from driver_tl_ros.signals.messages import catalog

BURST = 4000  # messages in one batch, and in one topic's queue
LONGEST_WAIT = 0.05  # s
HAS_SEND_TIMES = hasattr(Subscription, "CallbackType")  # from Iron on
Receive = Callable[[Any], None]
# rosbags decodes these several times faster than rclpy, and they are the same in every release.
QUICK = (catalog.JOINT_STATE, catalog.ODOMETRY, catalog.MARKERS, catalog.PATH, *catalog.TF_TYPES)


class _CountingExecutor(SingleThreadedExecutor):
    """`spin_once` does not say whether it found a callback to run."""

    callbacks = 0

    def wait_for_ready_callbacks(self, *arguments: Any, **options: Any) -> Any:
        ready = super().wait_for_ready_callbacks(*arguments, **options)  # raises if there is none
        self.callbacks += 1
        return ready


class Inbox:
    """The executor takes one message from each topic in turn, so in a backlog a slow topic would
    run ahead of a fast one. Sorting the batch keeps the streams level."""

    def __init__(self, node: Node) -> None:
        self._executor = _CountingExecutor(context=node.context)
        self._executor.add_node(node)
        # This ends each wait. A timeout would do too, but costs a new timer for every message.
        node.create_timer(LONGEST_WAIT, lambda: None, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._arrived: list[tuple[float, Receive, Any]] = []

    def callback(self, receive: Receive) -> Callable[..., None]:
        """A subscription's callback that leaves its messages for `deliver` to give to `receive`."""
        if HAS_SEND_TIMES:
            return lambda message, info: self._arrived.append(
                (info["source_timestamp"], receive, message)
            )
        return lambda message: self._arrived.append((0.0, receive, message))

    def deliver(self, wait: bool) -> None:
        """Run the node's callbacks, and hand on all that has arrived."""
        if wait:
            self._executor.spin_once()
            if not self._arrived:
                return
        empty = 1  # after a round of the topics, the executor returns empty-handed once anyway
        last = self._executor.callbacks + BURST
        while empty < 2 and (count := self._executor.callbacks) < last:
            self._executor.spin_once(0)
            empty = empty + 1 if self._executor.callbacks == count else 0
        arrived, self._arrived = self._arrived, []
        if not HAS_SEND_TIMES:
            arrived = spread_evenly(arrived)
        for _, receive, message in sorted(arrived, key=itemgetter(0)):
            receive(message)


def spread_evenly(arrived: list[tuple[float, Receive, Any]]) -> list[tuple[float, Receive, Any]]:
    """With send times from 0 to 1, as if each topic had a steady rate."""
    by_topic: dict[Receive, list[Any]] = {}
    for _, receive, message in arrived:
        by_topic.setdefault(receive, []).append(message)
    return [
        (number / len(messages), receive, message)
        for receive, messages in by_topic.items()
        for number, message in enumerate(messages, 1)
    ]


class Route(NamedTuple):
    """One subscription's topic, type and quality of service."""

    topic: str
    msgtype: str
    latched: bool = False  # also get what was published before
    depth: int = BURST


class Subscriptions:
    """Best effort matches every publisher and can hold up none of the car's own."""

    def __init__(self, node: Node, inbox: Inbox, reliable: bool) -> None:
        self._node, self._inbox, self._reliable = node, inbox, reliable
        self._open: dict[Route, Any] = {}
        self._receivers: Mapping[str, Callable[[bytes], None]] = {}

    def change_to(
        self, routes: set[Route], receivers: Mapping[str, Callable[[bytes], None]]
    ) -> None:
        """`receivers` is by topic. A route that is open already stays so, and loses no message."""
        self._receivers = receivers
        for route in self._open.keys() - routes:
            self._node.destroy_subscription(self._open.pop(route))
        for route in routes - self._open.keys():
            qos = QoSProfile(depth=route.depth)
            if route.latched:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            elif not self._reliable:
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            callback = self._inbox.callback(partial(self._receive, route.topic))
            self._open[route] = self._node.create_subscription(
                message_class(route.msgtype, route.topic), route.topic, callback, qos, raw=True
            )

    def close_latched(self) -> None:
        """When they are opened again, their publishers send the last message once more."""
        self.change_to({route for route in self._open if not route.latched}, self._receivers)

    def _receive(self, topic: str, data: bytes) -> None:
        self._receivers[topic](data)


def live_decoder(msgtype: str, topic: str) -> Decoder:
    if msgtype in QUICK:
        return decoder(topic, Topic(msgtype))
    return partial(deserialize_message, message_type=message_class(msgtype, topic))


def message_class(msgtype: str, topic: str) -> Any:
    module, _, name = msgtype.replace("/", ".").rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError):
        package = msgtype.partition("/")[0]
        raise MissingPackageError(
            f"{topic} is {msgtype}: install and source the package {package}"
        ) from None
