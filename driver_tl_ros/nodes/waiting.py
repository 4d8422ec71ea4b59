"""Waiting for messages and requests without an executor, whose turn outlasts a prediction."""

from __future__ import annotations

import time
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

BURST = 4000  # messages taken from one topic at a time


class Inbox:
    """A node's subscriptions, as they are now."""

    def __init__(self, node: Node) -> None:
        self._subscriptions: list[Any] = list(node.subscriptions)
        self._waiting = _wait_set(node, subscriptions=len(self._subscriptions))

    def deliver(self, timeout: float) -> None:
        """Hand over what has arrived in the order sent, so that a backlog's streams stay level."""
        ready, arrived = self._ready(timeout), []
        for each in ready:
            take, kind, raw = each.handle.take_message, each.msg_type, each.raw
            for _ in range(BURST):
                if (taken := take(kind, raw)) is None:
                    break
                arrived.append((taken[1]["source_timestamp"], each.callback, taken[0]))
        if len(ready) > 1:
            arrived.sort(key=lambda entry: entry[0])
        for _, callback, message in arrived:
            callback(message)

    def _ready(self, timeout: float) -> list[Any]:
        if not self._subscriptions:
            time.sleep(timeout)
            return []
        waiting = self._waiting
        waiting.clear_entities()
        for subscription in self._subscriptions:
            waiting.add_subscription(subscription.handle)
        waiting.wait(int(timeout * 1e9))
        return [
            each
            for index, each in enumerate(self._subscriptions)
            if waiting.is_ready("subscription", index)
        ]


def any_request(node: Node) -> bool:
    services = list(node.services)
    waiting = _wait_set(node, services=len(services))
    for service in services:
        waiting.add_service(service.handle)
    waiting.wait(0)
    return bool(waiting.get_ready_entities("service"))


def _wait_set(node: Any, subscriptions: int = 0, services: int = 0) -> Any:
    return rclpy_implementation.WaitSet(subscriptions, 1, 0, 0, services, 0, node.context.handle)
