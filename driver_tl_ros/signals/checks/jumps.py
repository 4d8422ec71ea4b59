"""Steps between steering readings that no wheel makes: glitches, codes and a second publisher.

The constants were set on the Genesis, RAV4, OpenLKA, Udacity, UAH and Delft drives, so that
their own readings make next to no jump.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable

from driver_tl_ros.samples import PERIOD, Steering
from driver_tl_ros.signals.checks.verdict import Fault

ACCELERATION = 25.0  # rad/s^2 by which a reading may leave the course of those before it
FIERCEST = 500.0  # rad/s^2: a racing driver's hands, when they catch a slide
LIVELY_MEMORY = 30.0  # s for which such driving is expected to go on
COARSEST = math.radians(2)  # step of any sensor; Toyota's is 1.5 degrees
SMALLEST, CERTAIN = 0.015, 0.1  # rad: less is never a jump, and more is never a sensor's noise
NOISE = 9.0  # times the usual step, which is 7 standard deviations of white noise
SETTLING = 0.25  # s for which even a passing glitch is rejected
HARMLESS = 0.05  # rad: the car's turning cannot show whether so small a jump was right
PROOF = 10  # ticks in a row that fit the car's turning better with the jump than without
PATIENCE = 3.0  # s after which a wheel that moves on is believed, if there is no turning to ask
MIXED_JUMPS, MIXED_WITHIN = 6, 4.0  # that many to and fro within these seconds are two sources
MIXED_LONGEST = 10.0  # s that two sources may agree, as on a straight, before they count as one
MIXED = Fault(
    "steering flips to and fro between two values: a second publisher is on its topic, or two "
    "sources are mixed; give each its own topic"
)


class JumpFinder:
    def __init__(self) -> None:
        self.resolution = COARSEST  # the smallest step so far
        self._time = self._angle = math.nan
        self._changed = -math.inf
        self._lively = 0.0  # the largest recent change of step within one movement
        self._readings = 0  # the wheel may already be moving at the first
        self._last = self._before = 0.0  # the two latest steps
        # Running quantiles: of the time between changes, which a republished signal makes longer
        # than that between messages, and of the size of a step.
        self._period, self._usual = PERIOD, CERTAIN / NOISE

    def find(self, readings: Iterable[Steering]) -> list[float]:
        jumps = []
        for time, angle in readings:
            step, elapsed = angle - self._angle, time - self._time
            self._time, self._angle = time, angle
            size = abs(step)
            self._readings += 1
            if size > self._usual:
                self._usual *= 1.02
            elif self._usual > 1e-4:
                self._usual *= 0.97
            if not size > 0:
                continue
            judged = size > SMALLEST and elapsed > 0 and self._readings > 2
            if step * self._last > 0 and elapsed > 0:
                self._lively *= math.exp(-min(time - self._changed, 1.0) / LIVELY_MEMORY)
                change = min(abs(step - self._last), 3 * size, 3 * abs(self._last))
                self._lively = max(self._lively, change)
            if judged and self._is_jump(step, elapsed):
                jumps.append(step)
            elif size < self.resolution:
                self.resolution = size
            self._last, self._before = step, self._last
            if time - self._changed < self._period:
                self._period = max(0.9 * self._period, 1e-3)
            elif self._period < PERIOD:
                self._period *= 1.01
            self._changed = time
        return jumps

    def _is_jump(self, step: float, elapsed: float) -> bool:
        span = max(elapsed, self._period)
        noise = min(max(SMALLEST, 2.5 * self.resolution, NOISE * self._usual), CERTAIN)
        side = math.copysign(span / self._period, step)
        momentum = max(0.0, 3 * self._last * side, 2 * (self._last + self._before) * side)
        hands = max(ACCELERATION * span * span, min(4 * self._lively, FIERCEST * span * span))
        return abs(step) > momentum + noise + hands


class JumpWatch:
    """After a jump, steering is rejected until it jumps back or the car's turning bears it out."""

    def __init__(self) -> None:
        self.returned = False  # at this tick, to where it had been
        self._times: deque[float] = deque(maxlen=MIXED_JUMPS)  # of jumps in alternate directions
        self._last = -math.inf
        self._rising = False
        self.largest = 0.0  # of the jumps that are not yet settled
        self._net = 0.0
        self._proof = 0
        self._mixed_since = self._mixed_until = -math.inf

    def update(
        self, time: float, jumps: list[float], residual: float, suspect: bool
    ) -> Fault | None:
        """`residual` is the angle less what the turning implies, or NaN.

        `suspect` says that it fits poorly, or has not moved since the jump, as with a code.
        """
        self.returned = False
        for jump in jumps:
            self._add(time, jump)
        if time < self._mixed_until:
            self._net = 0.0
            return MIXED
        if not self.largest:
            return None
        if self._net:
            better = not suspect and abs(residual) < abs(residual - self._net)
            self._proof = self._proof + 1 if better else 0
            waited = not suspect and math.isnan(residual) and time - self._last > PATIENCE
            if self._proof >= PROOF or waited:
                self._net = 0.0
        if not self._net and time - self._last > SETTLING:
            self.largest = 0.0
            return None
        return Fault(
            f"steering jumped by {math.degrees(self.largest):.0f} degrees, faster than a wheel "
            "turns: a glitch, a code for 'invalid' or a sensor that lost its zero"
        )

    def _add(self, time: float, jump: float) -> None:
        self._net += jump
        self.largest = max(self.largest, abs(jump))
        if abs(self._net) < max(HARMLESS, 0.3 * self.largest):
            self._net, self.returned = 0.0, True
        self._last, self._proof = time, 0
        if (jump > 0) != self._rising or not self._times:
            self._times.append(time)
        self._rising = jump > 0
        if len(self._times) == MIXED_JUMPS and time - self._times[0] < MIXED_WITHIN:
            if time > self._mixed_until:
                self._mixed_since = time
            self._mixed_until = time + min(2 + time - self._mixed_since, MIXED_LONGEST)
