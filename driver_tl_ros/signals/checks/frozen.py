"""An angle that stands still: a driver who holds the wheel, or a sensor that has stuck."""

from __future__ import annotations

import math

from driver_tl_ros.samples import PERIOD, State
from driver_tl_ros.signals.checks.comparison import Comparison
from driver_tl_ros.signals.checks.verdict import Fault

FLICKER = 0.002  # rad: a stuck sensor's last digit may still change
RESPONSE = 0.4  # s beyond the yaw rate's lag in which the car still answers the last movement
SMOOTHING = 0.3  # per tick
# Seconds above DRIVING for which a wheel may stand still; the second only with no yaw rate to ask.
# The longest in the Genesis, RAV4, OpenLKA and Udacity drives, read to 0.1 degrees, is 4.9 s.
LONGEST_FINE, LONGEST_COARSE = 10.0, 30.0
FINE = math.radians(0.3)
DRIVING = 4.0  # m/s


class FrozenWatch:
    def __init__(self) -> None:
        self.since = math.inf  # the angle has been constant from this time on
        self._angle = self._rate = self._speed = math.nan
        self._fault: Fault | None = None
        self._implied, self._driven = math.nan, 0.0
        self._floor, self._ceiling = -math.inf, math.inf  # of what the turning has implied

    def update(
        self, state: State, comparison: Comparison, resolution: float, confirmed: bool, lag: float
    ) -> Fault | None:
        """`lag` is the most seconds by which the yaw rate may follow the wheel."""
        implied = comparison.implied
        smoothed = self._implied + SMOOTHING * (implied - self._implied)
        self._implied = implied if math.isnan(smoothed) else smoothed
        # Until steering is confirmed, a tiny movement may be a large one in the wrong unit.
        if not abs(state.angle - self._angle) <= (FLICKER if confirmed else 1e-12):
            self.since, self._angle, self._fault, self._driven = state.time, state.angle, None, 0.0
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
            slack = resolution / 2 + comparison.gyro_error / 2.5 + comparison.side_force / 4
            # An error in the response shows only as the speed changes.
            change = min(abs(self._speed / state.speed - 1) * 2, 1.0)
            slack += abs(self._implied) * (0.02 + change * comparison.filter.response.uncertainty)
            self._floor = max(self._floor, self._implied - slack)
            self._ceiling = min(self._ceiling, self._implied + slack)
            if self._floor > self._ceiling:
                self._fault = self._stuck("turns")
        return self._fault

    def _stuck(self, verb: str) -> Fault:
        degrees = math.degrees(self._angle)
        return Fault(f"steering is frozen: it stays at {degrees:.1f} degrees while the car {verb}")
