"""Lane changes seen in the car's own motion: peaks in the network's output."""

from __future__ import annotations

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from driver_tl_ros.samples import PERIOD, State
from driver_tl_ros.steering.lane_changes.network import DELAY, STEP, TICKS, Network, built_in


class Crossing(NamedTuple):
    time: float
    direction: int  # +1 left, -1 right
    duration: float  # of the whole manoeuvre
    odds: float  # logarithmic


class HeadingEvidence:
    def __init__(self) -> None:
        self._network = Network(built_in())
        self._yaws: list[float] = []
        self._yaw: float | None = None
        self._outputs: deque[list[list[float]]] = deque(maxlen=3)

    def update(self, state: State) -> Crossing | None:
        """The likeliest moments only, however unlikely, each about 9 s after it."""
        self._yaws.append(state.yaw)
        if len(self._yaws) < TICKS:
            return None
        yaw = median(self._yaws)  # one or two wild readings leave no trace
        self._yaws.clear()
        turn, self._yaw = 0.0 if self._yaw is None else yaw - self._yaw, yaw
        speed = max(state.speed, 0.0)
        self._outputs.append(self._network.step(speed * turn / STEP, speed).tolist())
        if len(self._outputs) < 3:
            return None
        time = state.time - TICKS // 2 * PERIOD - (DELAY + 1) * STEP
        peaks = [
            Crossing(time, direction, math.exp(min(peak[1], 3.0)), peak[0])
            for direction, before, peak, after in zip((1, -1), *self._outputs, strict=True)
            if before[0] < peak[0] >= after[0]
        ]
        return max(peaks, key=lambda peak: peak.odds, default=None)
