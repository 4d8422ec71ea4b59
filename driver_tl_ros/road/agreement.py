"""Whether the car turns as a source said that the road would."""

from __future__ import annotations

import math

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, reach, within
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import PERIOD, State

RECENT = 1.0  # s over which the two turns are compared
RECORD = 30.0  # s over which a source that was wrong stays suspect
SIDEWAYS = 1.5
MIN_TOLERANCE, MAX_TOLERANCE = 0.05, 0.15
SHARE = 0.5
SUSPECT = 0.5


class Agreement:
    """Follows one source's estimates, and gives each the stretch behind the car that it lacks."""

    def __init__(self, odometer: Odometer) -> None:
        self._odometer = odometer
        self._missed = self._turned = 0.0  # mean squares, in tolerances
        self._given: RoadEstimate | None = None
        self._time = -math.inf
        self._car_heading = self._miss = self._turn = 0.0
        self.estimate: RoadEstimate | None = None
        self.heading = 0.0  # the estimate's, at the car

    def update(self, estimate: RoadEstimate, state: State) -> float:
        """From 0 to 1: the factor on the estimate's own confidence."""
        odometer, last = self._odometer, self.estimate
        if last is None or not 0 < state.time - self._time < 1.5 * PERIOD:
            last = self._given = None
            self._miss = self._turn = 0.0
        else:
            heading = float(np.interp(odometer.distance, last.distance, last.heading))
            if odometer.speed and not math.isnan(state.yaw_rate):
                turn, kept = odometer.heading - self._car_heading, 1 - PERIOD / RECENT
                self._turn = kept * self._turn + turn
                self._miss = kept * self._miss + turn - (heading - self.heading)
            self.heading = heading
        self._time, self._car_heading = state.time, odometer.heading
        if estimate is not self._given:
            self._given = estimate
            self.estimate = new = _continued(last, estimate, odometer) if last else estimate
            self.heading = float(np.interp(odometer.distance, new.distance, new.heading))

        tolerance = min(max(SIDEWAYS / (odometer.speed + 1e-9), MIN_TOLERANCE), MAX_TOLERANCE)
        if odometer.speed:
            self._missed += PERIOD / RECORD * ((self._miss / tolerance) ** 2 - self._missed)
            self._turned += PERIOD / RECORD * ((self._turn / tolerance) ** 2 - self._turned)
        now = within(self._miss, math.hypot(tolerance, SHARE * self._turn))
        return now * within(math.sqrt(self._missed), math.sqrt(SUSPECT**2 + SHARE * self._turned))


def _continued(last: RoadEstimate, new: RoadEstimate, odometer: Odometer) -> RoadEstimate:
    start, joint = odometer.distance - reach(odometer.speed)[0], float(new.distance[0])
    if joint <= start + 0.1 * odometer.speed:
        return new
    low, high = last.distance.searchsorted((start, joint - 0.2))
    kept = slice(max(low - 1, 0), high)
    shift = new.heading[0] - np.interp(joint, last.distance, last.heading)
    return RoadEstimate(
        np.concatenate((last.distance[kept], new.distance)),
        np.concatenate((last.heading[kept] + shift, new.heading)),
        np.concatenate((last.confidence[kept], new.confidence)),
        new.passes,
    )
