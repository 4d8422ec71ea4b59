"""Whether the car turns as a source said that the road would."""

from __future__ import annotations

import math

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, reach, within
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import PERIOD, State

# Tuned on the Genesis lap against simulated passes that follow it or part from it, and checked
# for what they cost on UAH's drivers D1-D3 and on R3's scenarios 002 and 003.
TIMING = 0.4  # s by which a driver may turn earlier or later than the line
TOLERANCE = 0.04  # rad/s of yaw rate, beyond what that explains
SHARE = 0.3  # and this share of the car's own yaw rate
RECENT = 0.3  # s over which a miss is averaged
RECOVERY = 2.0  # s in which the confidence returns
RECORD = 30.0  # s for which a source that was wrong stays suspect
SUSPECT = 0.025  # rad/s: the root mean square miss over that time that halves its confidence
MAX_MISS = 0.15  # rad/s; a larger one counts no more, so that one parting is soon forgiven

_TIMES = TIMING * np.array([-1.5, -0.5, 0.0, 0.5, 1.5])


class Agreement:
    """Follows one source's estimates, and gives each the stretch behind the car that it lacks."""

    def __init__(self, odometer: Odometer, leniency: float) -> None:
        self._odometer, self._leniency = odometer, leniency
        self._given: RoadEstimate | None = None
        self._time = -math.inf
        self._miss = 0.0  # rad/s
        self._missed = self._turned = 0.0  # mean squares of the miss and of the car's yaw rate
        self._factor = 1.0
        self.estimate: RoadEstimate | None = None
        self.heading = 0.0  # the estimate's, at the car

    def update(self, estimate: RoadEstimate, state: State) -> float:
        """From 0 to 1: the factor on the estimate's own confidence."""
        odometer, line = self._odometer, self.estimate
        if line is None or not 0 < state.time - self._time < 1.5 * PERIOD:
            line, self._miss, self._factor = estimate, 0.0, 1.0
        elif estimate is not self._given:
            line = _continued(line, estimate, odometer)
        self.estimate, self._given, self._time = line, estimate, state.time
        places = odometer.distance + odometer.speed * _TIMES
        a, b, self.heading, c, d = np.interp(places, line.distance, line.heading).tolist()
        if odometer.speed and not math.isnan(state.yaw_rate):
            own, turns = odometer.yaw_rate * TIMING, (b - a, c - b, d - c)
            miss = (own - min(max(own, min(turns)), max(turns))) / TIMING
            self._miss += PERIOD / RECENT * (miss - self._miss)
            self._missed += PERIOD / RECORD * (min(self._miss**2, MAX_MISS**2) - self._missed)
            self._turned += PERIOD / RECORD * (odometer.yaw_rate**2 - self._turned)
            tolerance = self._leniency * TOLERANCE + SHARE * abs(odometer.yaw_rate)
            self._factor = min(within(self._miss, tolerance), self._factor + PERIOD / RECOVERY)
        allowed = SUSPECT**2 + (self._leniency * SHARE) ** 2 * self._turned
        return self._factor * within(self._missed, allowed)


def _continued(last: RoadEstimate, new: RoadEstimate, odometer: Odometer) -> RoadEstimate:
    """`new`, led into by the end of `last` if it starts too near the car."""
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
