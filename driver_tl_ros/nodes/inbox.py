"""A node's input messages, taken in batches and handed on in the order in which they were sent."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.subscription import Subscription

BURST = 4000  # messages in one batch, and in one topic's queue
LONGEST_WAIT = 0.05  # s
HAS_SEND_TIMES = hasattr(Subscription, "CallbackType")  # from Iron on
Receive = Callable[[Any], None]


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

    def deliver(self, wait: bool) -> bool:
        """Run the node's callbacks, and hand on all that has arrived. False if nothing had."""
        if wait:
            self._executor.spin_once()
            if not self._arrived:
                return False
        empty = 1  # after a round of the topics, the executor returns empty-handed once anyway
        last = self._executor.callbacks + BURST
        while empty < 2 and (count := self._executor.callbacks) < last:
            self._executor.spin_once(0)
            empty = empty + 1 if self._executor.callbacks == count else 0
        arrived, self._arrived = self._arrived, []
        if not HAS_SEND_TIMES:
            arrived = spread_evenly(arrived)
        for _, receive, message in sorted(arrived, key=lambda entry: entry[0]):
            receive(message)
        return bool(arrived)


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
