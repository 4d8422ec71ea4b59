"""Lane changes seen in the car's own motion: peaks in the networks' outputs."""

from __future__ import annotations

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, State
from driver_tl_ros.steering.lane_changes.crossing import DURATION, Crossing
from driver_tl_ros.steering.lane_changes.network import DELAY, STEP, TICKS, Network, built_in
from driver_tl_ros.steering.lane_changes.off_road import DELAYS, OffRoadNetwork
from driver_tl_ros.steering.lane_changes.readings import RoadReading

# With the road known, the log-odds are a mean of three, with shares tuned on UAH-DriveSet's D1-D3:
# by the car's motion alone, by the same network on its motion less the road's, and by off_road.py.
WITHOUT_ROAD, LESS_ROAD, OFF_ROAD = 0.3, 0.3, 0.4


class _Odds(NamedTuple):
    """Each is for the left, then the right."""

    early: list[float]
    late: list[float]
    log_durations: list[float]


class HeadingEvidence:
    def __init__(self) -> None:
        self._network, self._off_road = Network(built_in(), 2), OffRoadNetwork()
        self._yaws: list[float] = []
        self._roads: list[RoadReading] = []
        self._turned, self._yaw, self._road = 0.0, math.nan, 0.0
        self._outputs: deque[_Odds] = deque(maxlen=3)

    def update(self, state: State, road: RoadReading) -> list[Crossing]:
        """The likeliest moments only, however unlikely: 9 s after each, or 5 s with the road."""
        # The yaw rate is summed, since a heading that is pulled to the satellites' course is rough.
        self._turned += 0.0 if math.isnan(state.yaw_rate) else state.yaw_rate * PERIOD
        self._yaws.append(self._turned)
        self._roads.append(road)
        if len(self._yaws) < TICKS:
            return []
        self._outputs.append(self._step(max(state.speed, 0.0)))
        if len(self._outputs) < 3:
            return []
        time = state.time - TICKS // 2 * PERIOD - STEP
        early, late, durations = zip(*self._outputs, strict=True)
        return [
            Crossing(time - DELAY * STEP, way, math.exp(min(durations[1][side], 3.0)), odds)
            for odds, side, way in _peak(late)
        ] + [
            Crossing(time - DELAYS[0] * STEP, way, DURATION, odds, early=True)
            for odds, _, way in _peak(early)
        ]

    def _step(self, speed: float) -> _Odds:
        yaw = median(self._yaws)  # one or two wild readings leave no trace
        turning = 0.0 if math.isnan(self._yaw) else speed * (yaw - self._yaw) / STEP
        # The yaw is that of the step's middle, so the road is averaged between two middles too.
        roads = [each.here for each in self._roads]
        bend, self._road = (self._road + sum(roads[:3])) / TICKS, sum(roads[3:])
        road = self._roads[0]._replace(here=bend)
        self._yaw, self._yaws, self._roads = yaw, [], []
        alone, less_road = self._network.step(np.array([turning, turning - bend]), speed)
        early, late = np.full(2, -math.inf), alone[:, 0]
        known, off_road = self._off_road.step(turning, road, speed)
        if known:
            mean = WITHOUT_ROAD * late + LESS_ROAD * less_road[:, 0] + OFF_ROAD * off_road[:, 1]
            early, late = off_road[:, 0], late + known * (mean - late)
        return _Odds(early.tolist(), late.tolist(), alone[:, 1].tolist())


def _peak(odds: tuple[list[float], ...]) -> list[tuple[float, int, int]]:
    """The higher peak, if the middle of three steps is one: its odds, index and direction."""
    peaks = [
        (peak, side, 1 - 2 * side)
        for side, (before, peak, after) in enumerate(zip(*odds, strict=True))
        if before < peak >= after
    ]
    return sorted(peaks)[-1:]
