"""Faults that show in the shape of the angle over time: no sign, or ramps drawn by a logger."""

from __future__ import annotations

import math

from driver_tl_ros.samples import PERIOD
from driver_tl_ros.signals.checks.verdict import Fault

MIN_TURNING = 8  # ticks each way
MIN_CORRELATION = 0.85  # simulated drives in gusts, with an offset sensor, stay below it
UNSIGNED = Fault(
    "steering has the same sign in left and right turns, so it is only the angle's size: "
    "name the signal that holds its sign in steering.sign_signal"
)
STRAIGHT = 0.02  # of a ramp's slope, by which it may change in a tick
MIN_MOVING = 40  # ticks of evidence
MEMORY = 0.995  # per moving tick
MIN_STRAIGHT = 0.4  # share of moving ticks; the measured drives stay under 0.15
MAX_RAMP = 2.5  # s; longer ramps are a steering robot's


class SignWatch:
    """Finds a size without its sign: it never crosses zero, and follows the turning's size."""

    def __init__(self) -> None:
        self.two_sided = False
        self._low, self._high = math.inf, -math.inf
        self._turning = [0, 0]  # ticks, to the right and to the left
        self._sums = [0.0] * 6
        self._fault: Fault | None = None

    def update(self, angle: float, implied: float, error: float) -> Fault | None:
        """`implied` is NaN where there is nothing to compare, and else good to `error`."""
        if self.two_sided:
            return None
        self._low, self._high = min(self._low, angle), max(self._high, angle)
        self.two_sided = self._low < 0 < self._high
        if implied == implied and not self._fault:
            self._turning[implied > 0] += abs(implied) > error
            x, y = abs(angle), abs(implied)
            terms = (1.0, x, y, x * x, y * y, x * y)
            self._sums = [total + term for total, term in zip(self._sums, terms, strict=True)]
            count, x, y, xx, yy, xy = self._sums
            spread = math.sqrt(abs((count * xx - x * x) * (count * yy - y * y)))
            least, most = sorted((abs(self._low), abs(self._high)))
            tried = min(self._turning) >= MIN_TURNING and least < most / 20
            if tried and count * xy - x * y > MIN_CORRELATION * spread:
                self._fault = UNSIGNED
        return self._fault


class RampWatch:
    """Finds steering that was sampled slowly, and filled in with straight lines.

    Each ramp heads for the next true sample, so it gives the future away.
    """

    def __init__(self) -> None:
        self.reason = ""
        self._angle = self._slope = 0.0
        self._run = 0  # ticks with the same slope
        self._ended = (0, 0.0)  # the length and slope of a run that ended at the last tick
        self._moving = self._straight = self._ramps = 0.0

    def update(self, angle: float, resolution: float) -> None:
        slope = angle - self._angle
        # A slow wheel often moves by just one or two of the sensor's steps, tick after tick.
        same = abs(slope - self._slope) < STRAIGHT * abs(slope) and abs(slope) > 2.5 * resolution
        # A smooth curve also has straight parts, but they do not end in corners.
        # The corner may fall between two ticks, so it is looked for a tick after the run ends.
        length, along = self._ended
        ramp = length >= 2 and abs(slope - along) > 5 * STRAIGHT * abs(along)
        self._ended = (0 if same else self._run), self._slope
        self._angle, self._slope, self._run = angle, slope, self._run + 1 if same else 0
        if not slope and not ramp:
            return
        self._moving = MEMORY * self._moving + 1
        self._straight = MEMORY * self._straight + ramp * length
        self._ramps = MEMORY * self._ramps + ramp
        needed = MIN_STRAIGHT / 2 if self.reason else MIN_STRAIGHT
        regular = self._ramps * MAX_RAMP > self._moving * PERIOD
        if not (regular and self._straight > needed * self._moving and self._moving > MIN_MOVING):
            self.reason = ""
        elif not self.reason:
            seconds = (self._straight / self._ramps + 1.3) * PERIOD
            self.reason = (
                f"steering is interpolated from a sample about every {seconds:.1g} s: its ramps "
                "hold the future, so scores on it are too good and it is not learnt; record the "
                "raw signal"
            )
