"""Publishes a table of outputs, as the bytes that a replay's bag also holds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from driver_tl_ros.adas.messages import Output
from driver_tl_ros.nodes.base import BaseNode, send
from driver_tl_ros.nodes.subscriptions import message_class


class OutputPublishers:
    def __init__(self, node: BaseNode, outputs: Iterable[Output], qos: Any) -> None:
        self._outputs = list(outputs)
        self._publishers = {
            topic: node.create_publisher(message_class(kind, topic), topic, qos)
            for topic, kind, _ in self._outputs
        }

    def publish(self, value: Any, frame: str) -> None:
        """An output that nobody listens to is not even encoded."""
        for topic, _, encode in self._outputs:
            if self._publishers[topic].get_subscription_count():
                self.send(topic, encode(value, frame))

    def send(self, topic: str, data: bytes) -> None:
        send(self._publishers[topic], data)
