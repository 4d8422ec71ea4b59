"""Subscriptions to types that are known only by name."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.nodes.base import BaseNode
from driver_tl_ros.nodes.inbox import BURST
from driver_tl_ros.recordings.bags.decoding import Decoder, decoder
from driver_tl_ros.recordings.bags.storage import Topic
from driver_tl_ros.signals.messages import catalog

# rosbags decodes these several times faster than rclpy, and they are the same in every release.
QUICK = (catalog.JOINT_STATE, catalog.ODOMETRY, catalog.MARKERS, catalog.PATH)


class Route(NamedTuple):
    """One subscription's topic, type and quality of service."""

    topic: str
    msgtype: str
    latched: bool = False  # also get what was published before
    depth: int = BURST


class Subscriptions:
    """Best effort matches every publisher and can hold up none of the car's own."""

    def __init__(self, node: BaseNode, reliable: bool) -> None:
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
            callback = self._node.inbox.callback(partial(self._receive, route.topic))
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
