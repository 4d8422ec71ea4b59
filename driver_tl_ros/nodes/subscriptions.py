"""Subscriptions to types that are known only by name."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.nodes.waiting import BURST
from driver_tl_ros.recordings.bags.decoding import Decoder, decoder
from driver_tl_ros.recordings.bags.storage import Topic
from driver_tl_ros.signals.messages import catalog

# rosbags decodes these several times faster than rclpy, and they are the same in every release.
QUICK = (catalog.JOINT_STATE, catalog.ODOMETRY, catalog.MARKERS)
Receive = Callable[[bytes], None]


class Subscriptions:
    """Best effort matches every publisher and can hold up none of the car's own."""

    def __init__(self, node: Node, reliable: bool) -> None:
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._node, self._qos = node, QoSProfile(depth=BURST, reliability=policy)
        self._open: dict[tuple[str, str], Any] = {}

    def change_to(self, wanted: dict[tuple[str, str], Receive]) -> None:
        """By topic and type. One that is open already stays so, and loses no message."""
        for key in self._open.keys() - wanted.keys():
            self._node.destroy_subscription(self._open.pop(key))
        for (topic, msgtype), receive in wanted.items():
            if existing := self._open.get((topic, msgtype)):
                existing.callback = receive
            else:
                self._open[topic, msgtype] = self._node.create_subscription(
                    message_class(msgtype, topic), topic, receive, self._qos, raw=True
                )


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
