"""The road ahead from earlier passes."""

from __future__ import annotations

import cmath
import math

from driver_tl_ros.road.ahead import RoadEstimate
from driver_tl_ros.road.memory.averaging import averaged
from driver_tl_ros.road.memory.matching import find_passes
from driver_tl_ros.road.memory.store import LinkStore
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import State

REFRESH = 0.95  # s between matches; more often was no better on UAH or the Genesis lap


class RememberedRoad:
    def __init__(self, store: LinkStore, odometer: Odometer) -> None:
        self._store, self._odometer = store, odometer
        self.restart()

    def restart(self) -> None:
        self._estimate: RoadEstimate | None = None
        self._due = -math.inf

    def estimate(self, state: State) -> RoadEstimate | None:
        if state.time >= self._due and cmath.isfinite(self._odometer.position):
            self._due = state.time + REFRESH
            passes = find_passes(self._store, self._odometer)
            self._estimate = passes and averaged(passes, self._odometer, state.indicator or 0)
        return self._estimate
