"""Faults in the course of the steering readings: jumps, a frozen value and interpolated ramps."""

from __future__ import annotations

import math
from collections import deque

from driver_tl_ros.samples import PERIOD, State, Steering
from driver_tl_ros.signals.checks.response import Comparison
from driver_tl_ros.signals.checks.verdict import Fault

# Jumps. Accelerations are those by which a reading may leave the course of the ones before it.
CALM_HANDS, FIERCE_HANDS = 25.0, 500.0  # rad/s^2: on the road, and catching a slide in a race
FASTEST_HANDS = 25.0  # rad/s
LIVELY = 0.03  # rad by which a step differs from the last in fierce steering
LIVELY_MEMORY = 30.0  # s for which that is expected to go on
COARSEST = math.radians(2)  # step of any sensor; Toyota's is 1.5 degrees
SMALLEST, CERTAIN = 0.015, 0.1  # rad: less is never a jump, and more is never a sensor's noise
NOISE = 9.0  # times the usual step, which is 7 standard deviations of white noise
CONTINUED, FOLLOWED = 0.3, 0.15  # shares of a step in the next one, or the yaw, that bear it out
SETTLING = 0.25  # s for which even a passing glitch is rejected
HARMLESS = 0.05  # rad: the car's turning cannot show whether so small a jump was right
PROOF = 10  # ticks in a row that fit the car's turning better with the jump than without
# Seconds after which a wheel that moves on is believed, if there is no turning to ask.
PATIENCE, FIERCE_PATIENCE = 3.0, 0.8
MIXED_JUMPS, MIXED_WITHIN = 6, 4.0  # that many to and fro within these seconds are two sources
MIXED = Fault(
    "steering flips to and fro between two values: a second publisher is on its topic, or two "
    "sources are mixed; give each its own topic"
)

# A frozen value.
FLICKER = 0.002  # rad: a stuck sensor's last digit may still change
RESPONSE = 0.4  # s beyond the yaw rate's lag in which the car still answers the last movement
# Seconds above DRIVING for which a wheel may stand still; the second only with no yaw rate to ask.
# The longest in the Genesis, RAV4, OpenLKA and Udacity drives, read to 0.1 degrees, is 4.9 s.
LONGEST_FINE, LONGEST_COARSE = 10.0, 30.0
FINE = math.radians(0.3)
DRIVING = 4.0  # m/s

# Ramps.
STRAIGHT = 0.02  # of a ramp's slope, by which it may change in a tick
MIN_MOVING = 40  # ticks of evidence
MEMORY = 0.995  # per moving tick
MIN_STRAIGHT = 0.4  # share of moving ticks; the measured drives stay under 0.15
MAX_RAMP = 2.5  # s; longer ramps are a steering robot's


class JumpWatch:
    """A jump is a sudden step that neither the next reading nor the car bears out.

    After one, steering is rejected until it jumps back, or the car's turning has long fitted it.
    """

    def __init__(self) -> None:
        self.resolution = COARSEST  # the smallest step so far
        self.time = -math.inf  # of the tick with the latest jump
        self.largest = 0.0  # of the jumps that are not yet settled
        self.returned = False  # at this tick, to where it had been
        self._reading = Steering(math.nan, math.nan)
        self._count = 0  # of readings; the wheel may already be moving at the first
        self._changed = -math.inf
        self._last = self._before = 0.0  # the two latest steps
        # Running quantiles: of the time between changes, which a republished signal makes longer
        # than that between messages, and of the size of a step.
        self._period, self._usual = PERIOD, CERTAIN / NOISE
        self._lively = 0.0  # the largest recent change of step within one movement
        self._sudden = 0.0  # the latest step, if hands may have made it and nothing shows that yet
        self._net = 0.0
        self._proof = 0
        self._flips: deque[float] = deque(maxlen=MIXED_JUMPS)  # times of alternating jumps
        self._rising = False
        self._mixed_until = -math.inf

    def read(self, state: State, kick: float) -> None:
        """Find this tick's jumps. `kick` is the comparison's."""
        self.returned = False
        (last_time, last_angle), usual = self._reading, self._usual
        readings = state.readings or (Steering(state.time, state.angle),)
        for time, angle in readings:
            self._count += 1
            if angle == last_angle and not self._sudden:
                usual *= 0.97
            else:
                step = angle - last_angle
                usual *= 1.02 if abs(step) > usual else 0.97
                self._take(state.time, time, step, time - last_time, usual)
            last_time, last_angle = time, angle
        self._reading, self._usual = readings[-1], usual if usual > 1e-4 else 1e-4
        self._lively *= 1 - PERIOD / LIVELY_MEMORY
        if self._sudden and kick / self._sudden > FOLLOWED:
            self._sudden = 0.0

    def _take(self, now: float, time: float, step: float, elapsed: float, usual: float) -> None:
        size, unchanged = abs(step), time - self._changed
        if self._sudden and (size > 0 or unchanged > 1.5 * self._period):
            if step / self._sudden < CONTINUED:
                self._add(now, self._sudden)
            else:
                self._lively = max(self._lively, abs(self._sudden))
            self._sudden = 0.0
        if not size > 0:
            return
        if size > SMALLEST and elapsed > 0 and self._count > 2:
            self._judge(now, step, max(elapsed, self._period), usual)
        if size < self.resolution and not self._sudden:
            self.resolution = size
        if unchanged < self._period:
            self._period = max(0.9 * self._period, 1e-3)
        elif self._period < PERIOD:
            self._period *= 1.01
        self._last, self._before, self._changed = step, self._last, time

    def _judge(self, now: float, step: float, span: float, usual: float) -> None:
        size, last = abs(step), self._last
        side = math.copysign(span / self._period, step)
        momentum = max(0.0, 3 * last * side, 2 * (last + self._before) * side)
        noise = min(max(SMALLEST, 2.5 * self.resolution, NOISE * usual), CERTAIN)
        lately = 2 * self._lively if self._lively > LIVELY else 0.0
        hands = max(CALM_HANDS * span * span, min(lately, FIERCE_HANDS * span * span))
        if size <= momentum + noise + hands:
            if step * last > 0 and not self.largest:
                self._lively = max(self._lively, min(abs(step - last), 2 * size, 2 * abs(last)))
        elif size < FASTEST_HANDS * span and not self.largest:
            self._sudden = step
        else:
            self._add(now, step)

    def _add(self, time: float, jump: float) -> None:
        self._net += jump
        self.largest = max(self.largest, abs(jump))
        if abs(self._net) < max(HARMLESS, 0.3 * self.largest):
            self._net, self.returned = 0.0, True
        self.time, self._proof = time, 0
        if (jump > 0) != self._rising or not self._flips:
            self._flips.append(time)
        self._rising = jump > 0
        if len(self._flips) == MIXED_JUMPS and time - self._flips[0] < MIXED_WITHIN:
            self._mixed_until = time + MIXED_WITHIN

    def fault(self, time: float, residual: float, suspect: bool) -> Fault | None:
        """Call it once a tick. `residual` is the comparison's.

        `suspect` says that the angle fits poorly, or has not moved since the jump, as with a code.
        """
        if time < self._mixed_until:
            self._net = 0.0
            return MIXED
        if not (self.largest or self._sudden):
            return None
        if self._net:
            better = not suspect and abs(residual) < abs(residual - self._net)
            self._proof = self._proof + 1 if better else 0
            # In fierce driving, the residual is too rough to show a step of the usual size.
            fierce = self._lively > LIVELY and self.largest < 6 * self._lively
            waited = time - self.time > (FIERCE_PATIENCE if fierce else PATIENCE)
            unasked = fierce or math.isnan(residual)
            if self._proof >= PROOF or (waited and unasked and not suspect):
                self._net = 0.0
        if not self._net and time - self.time > SETTLING:
            self.largest = 0.0
        if not (size := self.largest or abs(self._sudden)):
            return None
        return Fault(
            f"steering jumped by {math.degrees(size):.0f} degrees, and the car did not follow: a "
            "glitch, a code for 'invalid' or a sensor that lost its zero"
        )


class FrozenWatch:
    """Tells a sensor that has stuck from a driver who holds the wheel still."""

    def __init__(self) -> None:
        self.since = math.inf  # the angle has been constant from this time on
        self._angle = self._rate = self._speed = self._implied = math.nan
        self._fault: Fault | None = None
        self._driven = 0.0  # s
        self._floor, self._ceiling = -math.inf, math.inf  # of what the turning has implied

    def update(
        self, state: State, comparison: Comparison, resolution: float, confirmed: bool, lag: float
    ) -> Fault | None:
        """`lag` is the most seconds by which the yaw rate may follow the wheel."""
        implied = comparison.implied
        smoothed = self._implied + 0.3 * (implied - self._implied)
        self._implied = smoothed if smoothed == smoothed else implied
        # Until steering is confirmed, a tiny movement may be a large one in the wrong unit.
        if not abs(state.angle - self._angle) <= (FLICKER if confirmed else 1e-12):
            self.since, self._angle, self._fault, self._driven = state.time, state.angle, None, 0.0
            return None
        if self._fault:
            return self._fault
        # A yaw rate that is just as constant is a simulator's; NaN differs from itself.
        self._driven += PERIOD * (abs(state.speed) > DRIVING and state.yaw_rate != self._rate)
        self._rate = state.yaw_rate
        coarse = LONGEST_COARSE if math.isnan(state.yaw_rate) else math.inf
        if self._driven > (LONGEST_FINE if resolution < FINE else coarse):
            self._fault = self._stuck("drives on")
        elif state.time - self.since < lag + RESPONSE or not state.continuous:
            self._floor, self._ceiling, self._speed = -math.inf, math.inf, state.speed
        elif implied == implied:
            # An error in the response shows only as the speed changes.
            change = min(abs(self._speed / state.speed - 1) * 2, 1.0)
            relative = 0.02 + change * comparison.filter.response.uncertainty
            slack = resolution / 2 + comparison.error + relative * abs(self._implied)
            self._floor = max(self._floor, self._implied - slack)
            self._ceiling = min(self._ceiling, self._implied + slack)
            if self._floor > self._ceiling:
                self._fault = self._stuck("turns")
        return self._fault

    def _stuck(self, verb: str) -> Fault:
        degrees = math.degrees(self._angle)
        return Fault(f"steering is frozen: it stays at {degrees:.1f} degrees while the car {verb}")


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
