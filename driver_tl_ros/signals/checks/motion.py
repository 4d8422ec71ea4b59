"""Whether speed and yaw rate are ones that a car can have."""

from __future__ import annotations

import math

import numpy as np

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import PERIOD, RATE, State
from driver_tl_ros.signals.checks.verdict import Fault

MAX_GRIP = 30.0  # m/s^2 sideways: three times what road tyres give
DRIFT = 0.03  # rad/s: a gyro's bias and a heading's noise
MAX_BIAS = 0.04  # rad/s, of a poor gyro
MAX_LAG = 0.4  # s between yaw rate and heading
WINDOWS = 2  # of a second each; a single one may hold a correction of the heading
ABSURD = Fault(
    "navigation gives a yaw rate that no car reaches at this speed: a glitch, or the wrong unit",
    "navigation",
)
ASTRAY = Fault("navigation gives a yaw rate that does not add up to its heading", "navigation")

BRAKING, BRISK = 20.0, 4.0  # m/s^2: more than any car's, and what one keeps up for seconds
SPEED_NOISE, SLIP = 1.5, 0.2  # m/s; the share by which wheels spin or lock
SLOWEST_UPDATE = 1.1  # s: some receivers run at 1 Hz
TOP_SPEED = 110.0  # m/s
# Beyond a road car, and so a sign of the wrong unit: grip in m/s^2, and power in W/kg.
ROAD_GRIP, ROAD_POWER = 18.0, 250.0
# In km/h, a bend seems to take 3.6 times the steering. So it does in a lorry, which has less grip.
LORRY_GRIP = 6.0  # m/s^2
TOWN_SPEED = 30.0  # as a number of km/h; above it, understeer explains that much steering
CRUISE, MAX_LEAD = 50.0, 150.0  # m/s; m by which a race car gains on that speed along a straight
UNIT_MEMORY = 120.0  # s
STANDING = Fault("the speed stays at zero while the car turns: its signal is stuck", "navigation")
UNREAL = Fault("no car reaches this speed: a code for 'invalid', or the wrong unit", "navigation")
TOO_FAST = Fault(
    "the speed is beyond what a road car's grip, power or steering allows: it may be in km/h or "
    "miles an hour, so state its unit in speed.unit",
    "navigation",
)


class GyroWatch:
    """The yaw rate must add up to the heading, and be one that tyres can give."""

    def __init__(self) -> None:
        self._yaw = math.nan
        self._rates: list[float] = []
        self._misfits = 0
        self._absurd = -math.inf  # the time of the last impossible yaw rate

    def update(self, state: State, scaled: bool) -> Fault | None:
        """`scaled` says that steering and yaw rate differ by a factor, so one unit is wrong."""
        rates = self._rates
        rates.append(state.yaw_rate)
        if not state.continuous or len(rates) == RATE:
            # A yaw rate from positions has the heading's own source.
            if state.continuous and not state.yaw_rate_delay:
                turn, summed = state.yaw - self._yaw, sum(rates) * PERIOD
                slack = 0.5 * max(abs(turn), abs(summed)) + MAX_LAG * (max(rates) - min(rates))
                self._misfits = self._misfits + 1 if abs(turn - summed) > DRIFT + slack else 0
            self._yaw = state.yaw
            rates.clear()
        if abs(state.yaw_rate * state.speed) > MAX_GRIP:
            self._absurd = state.time
        if 0 <= state.time - self._absurd <= UNIT_MEMORY * scaled:
            return ABSURD
        return ASTRAY if self._misfits >= WINDOWS else None


class SpeedWatch:
    """A speed changes gradually, is not zero while the car turns, and suits steering and engine."""

    def __init__(self, inputs: Inputs, unit: str) -> None:
        scaled = inputs.navigation.speed_scale * inputs.speed.scale != 1
        stated = inputs.speed.unit != "auto" or unit != "auto"
        self._unit_known = stated or bool(inputs.speed.signals) or scaled
        self._gain = inputs.steering.ratio * inputs.vehicle.wheelbase
        self._speed = math.nan
        self._changed, self._interval = -math.inf, PERIOD  # between the last two changes
        self._before: tuple[float, float] | None = None  # time and speed before a standing jump
        self._jumped = -math.inf
        self._resting: list[tuple[float, float]] = []  # angles and yaw rates at a standstill
        self._stuck = False
        self._second: list[float] = []  # its speeds
        self._gripping = 0  # ticks in a row beyond a road car's grip
        self._powered = 0  # seconds in a row beyond a road car's power
        self._lead = 0.0  # m
        self._too_fast = -math.inf

    def update(self, state: State, fitted: float) -> Fault | None:
        """`fitted` is the time at which a measured track last bore the speed out."""
        time, speed = state.time, abs(state.speed)
        if not state.continuous:
            self._speed, self._changed, self._second = speed, time, []
            self._jumped, self._too_fast = min(self._jumped, time), min(self._too_fast, time)
        if speed != self._speed:
            self._change(time, speed)
        if self._before and fitted > self._jumped + 2 * SLOWEST_UPDATE:
            self._before = None
        if self._before:
            return Fault(
                f"the speed jumped from {self._before[1]:.0f} to {speed:.0f} m/s, faster than a "
                "car can: a glitch, a code for 'invalid' or a signal that is stuck",
                "navigation",
            )
        if not speed:
            return self._standing(state)
        self._stuck = False
        self._resting.clear()
        if not self._unit_known and time - fitted > UNIT_MEMORY:
            self._weigh_unit(state)
            if time - self._too_fast < UNIT_MEMORY:
                return TOO_FAST
        return UNREAL if speed > TOP_SPEED else None

    def _change(self, time: float, speed: float) -> None:
        span = min(self._interval, time - self._changed, SLOWEST_UPDATE)
        if abs(speed - self._speed) > SPEED_NOISE + SLIP * self._speed + BRAKING * span:
            self._before, self._jumped = self._before or (self._changed, self._speed), time
            self._second = []
        if self._before:
            # A reading is believed again once the car could have got there. A code never moves on.
            since, before = self._before
            seconds = abs(time - since) if time - self._jumped > 1.5 * PERIOD else 0.0
            reach = seconds * (BRISK if speed > before else BRAKING / 2)
            if abs(speed - before) < SPEED_NOISE + SLIP * before + reach:
                self._before = None
        self._speed, self._changed, self._interval = speed, time, time - self._changed

    def _standing(self, state: State) -> Fault | None:
        """A car whose yaw rate follows its wheel is moving."""
        self._resting.append((state.angle, state.yaw_rate))
        if len(self._resting) == 4 * RATE:
            angles, rates = np.array(self._resting[RATE:]).T  # at first the gyro may lag
            del self._resting[:RATE]
            if np.ptp(rates) > MAX_BIAS and np.ptp(angles) > 0:
                self._stuck = self._stuck or abs(np.corrcoef(angles, rates)[0, 1]) > 0.85
        return STANDING if self._stuck else None

    def _weigh_unit(self, state: State) -> None:
        time, speed = state.time, abs(state.speed)
        lateral, geometric = abs(speed * state.yaw_rate), self._gain * abs(state.yaw_rate) / speed
        like_lorry = speed < TOWN_SPEED and 3.3 * geometric < abs(state.angle) < 6 * geometric
        grip = LORRY_GRIP if like_lorry else ROAD_GRIP
        steered = abs(state.angle) > geometric / 2  # else it is the yaw rate that is too large
        self._gripping = self._gripping + 1 if lateral > grip and steered else 0
        self._second.append(speed)
        if len(self._second) > RATE:
            power = (speed**2 - self._second[0] ** 2) / 2
            self._powered = self._powered + 1 if power > ROAD_POWER else 0
            self._second = [speed]
        self._lead = min(max(self._lead + (speed - CRUISE) * PERIOD, 0.0), MAX_LEAD)
        if self._gripping >= 2 * RATE or self._powered >= 2 or self._lead == MAX_LEAD:
            self._too_fast = time
