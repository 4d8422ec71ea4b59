"""How messages reach a node: subscriptions by type name, and batches in the order of sending."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.recordings.bags.decoding import Decoder, decoder
from driver_tl_ros.recordings.bags.storage import Topic
from driver_tl_ros.signals.messages import catalog

BURST = 4000  # messages in one topic's queue
LONGEST_WAIT = 50_000_000  # ns
# rosbags decodes these several times faster than rclpy, and they are the same in every release.
QUICK = (catalog.JOINT_STATE, catalog.ODOMETRY, catalog.MARKERS, catalog.PATH, *catalog.TF_TYPES)


class InboxGroup(ReentrantCallbackGroup):
    """Keeps an executor off the subscriptions, which the Inbox reads."""

    def can_execute(self, entity: Any) -> Any:
        return not isinstance(entity, Subscription)


class Inbox:
    """Reads all of a node's subscriptions, by the calls that `rclpy.wait_for_message` makes.

    An executor spends several times as long on each message. It also takes one from each topic in
    turn, so that in a backlog a slow topic runs ahead of a fast one.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._context: Any = node.context.handle
        self._wait_set: Any = None
        self._size = 0

    def deliver(self, wait: bool) -> None:
        """Give each message that has arrived to its callback, in the order of sending."""
        batch = more = self._take(LONGEST_WAIT if wait else 0)
        while more and 1 < len(batch) < BURST:  # other topics may have filled meanwhile
            more = self._take(0)
            batch = batch + more
        for _, callback, message in sorted(batch, key=itemgetter(0)):
            callback(message)

    def _take(self, timeout: int) -> list[tuple[int, Any, Any]]:
        subscriptions = list(self._node.subscriptions)
        if len(subscriptions) > self._size:
            self._size = len(subscriptions)
            self._wait_set = rclpy_implementation.WaitSet(self._size, 0, 0, 0, 0, 0, self._context)
        self._wait_set.clear_entities()
        for each in subscriptions:
            self._wait_set.add_subscription(each.handle)
        self._wait_set.wait(timeout)
        ready, taken = self._wait_set.get_ready_entities("subscription"), []
        for each in subscriptions:
            for _ in range(BURST if each.handle.pointer in ready else 0):
                if not (found := each.handle.take_message(each.msg_type, each.raw)):
                    break
                message, info = found
                taken.append((info["source_timestamp"], each.callback, message))
        return taken


class Route(NamedTuple):
    """One subscription's topic, type and quality of service."""

    topic: str
    msgtype: str
    latched: bool = False  # also get what was published before
    depth: int = BURST


class Subscriptions:
    """Best effort matches every publisher and can hold up none of the car's own."""

    def __init__(self, node: Node, reliable: bool) -> None:
        self._node, self._reliable = node, reliable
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
            callback = partial(self._receive, route.topic)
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
