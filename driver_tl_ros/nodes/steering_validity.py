"""Says whether the last prediction may be used, often enough for a dead node to show."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.qos import QoSProfile

from driver_tl_ros.adas.messages import VALID
from driver_tl_ros.nodes.base import BaseNode
from driver_tl_ros.nodes.outputs import OutputPublishers

# All are seconds of wall time.
SILENCE = 0.3  # without a prediction, after which the last one is not valid
PLAYED_SILENCE = 2.0  # since a bag may be played slowly
CHECK_PERIOD, REPEAT = 0.06, 0.12
DEADLINE = 0.25  # between two messages, as offered to subscribers


class ValidityPublisher:
    """`withdraw` is called once, each time that a prediction stops being valid."""

    def __init__(self, node: BaseNode, withdraw: Callable[[], None]) -> None:
        qos = QoSProfile(depth=node.output_qos.depth, deadline=Duration(seconds=DEADLINE))
        self._publishers = OutputPublishers(node, [VALID], qos)
        self._withdraw = withdraw
        self._silence = PLAYED_SILENCE if node.options.played else SILENCE
        self._valid = False
        self.renewed_at = self._sent_at = -math.inf
        node.create_timer(CHECK_PERIOD, self._check, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def renew(self) -> None:
        self._valid, self.renewed_at = True, time.monotonic()
        self._send()

    def end(self) -> None:
        was_valid, self._valid = self._valid, False
        self._send()
        if was_valid:
            self._withdraw()

    def _check(self) -> None:
        now = time.monotonic()
        if self._valid and now - self.renewed_at > self._silence:
            self.end()
        elif now - self._sent_at > REPEAT:
            self._send()

    def _send(self) -> None:
        self._sent_at = time.monotonic()
        self._publishers.publish(self._valid, "")
