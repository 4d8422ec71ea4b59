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
# On gentle bends no miss is large, so the car must also be seen to take its share of the line's
# turns. Tuned on UAH's drivers D1-D3, with their own roads and with wrong ones.
BAND = (1.0, 30.0)  # s: changes of the yaw rate between these two are compared
SHARE_MEMORY = 60.0  # s
FAINT = 0.003  # rad/s: smaller turns of the line are no evidence
TAKEN = (0.2, 0.6)  # the shares at which its confidence is gone, and whole

_TIMES = TIMING * np.array([-1.5, -0.5, 0.0, 0.5, 1.5])


class _ShareTaken:
    """The regression of the car's yaw rate on the line's, over the last minute."""

    def __init__(self) -> None:
        self._fast = self._slow = 0j  # real: the line's yaw rate; imaginary: the car's
        self._product = self._square = 0.0
        self.share = 1.0

    def update(self, line: float, own: float) -> None:
        rates = complex(line, own)
        self._fast += PERIOD / BAND[0] * (rates - self._fast)
        self._slow += PERIOD / BAND[1] * (rates - self._slow)
        change = self._fast - self._slow
        self._product += PERIOD / SHARE_MEMORY * (change.real * change.imag - self._product)
        self._square += PERIOD / SHARE_MEMORY * (change.real**2 - self._square)
        self.share = (self._product + FAINT**2) / (self._square + FAINT**2)


class Agreement:
    """Follows one source's estimates, and gives each the stretch behind the car that it lacks."""

    def __init__(self, odometer: Odometer, leniency: float) -> None:
        self._odometer, self._leniency = odometer, leniency
        self._given: RoadEstimate | None = None
        self._time = -math.inf
        self._miss = 0.0  # rad/s
        self._missed = self._turned = 0.0  # mean squares of the miss and of the car's yaw rate
        self._factor, self._taken = 1.0, _ShareTaken()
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
            self._taken.update((c - b) / TIMING, odometer.yaw_rate)
            tolerance = self._leniency * TOLERANCE + SHARE * abs(odometer.yaw_rate)
            self._factor = min(within(self._miss, tolerance), self._factor + PERIOD / RECOVERY)
        allowed = SUSPECT**2 + (self._leniency * SHARE) ** 2 * self._turned
        taken = (self._leniency * self._taken.share - TAKEN[0]) / (TAKEN[1] - TAKEN[0])
        return self._factor * min(max(taken, 0.0), 1.0) * within(self._missed, allowed)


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
