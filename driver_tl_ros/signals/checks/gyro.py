"""Whether the yaw rate adds up to the heading, and is one that tyres can give."""

from __future__ import annotations

import math

from driver_tl_ros.samples import PERIOD, RATE, State
from driver_tl_ros.signals.checks.verdict import Fault

MAX_GRIP = 30.0  # m/s^2 sideways: three times what road tyres give
DRIFT = 0.03  # rad in a second: a gyro's bias and a heading's noise
MAX_LAG = 0.4  # s between the two
WINDOWS = 2  # of a second each; a single one may hold a correction of the heading
ABSURD = Fault("navigation gives a yaw rate that no car reaches at this speed", "navigation")
ASTRAY = Fault("navigation gives a yaw rate that does not add up to its heading", "navigation")


class GyroWatch:
    def __init__(self) -> None:
        self._yaw = math.nan
        self._rates: list[float] = []
        self._misfits = 0

    def update(self, state: State) -> Fault | None:
        rates = self._rates
        rates.append(state.yaw_rate)
        if not state.continuous or len(rates) == RATE:
            if state.continuous:
                self._compare(state.yaw - self._yaw, sum(rates) * PERIOD, max(rates) - min(rates))
            self._yaw = state.yaw
            rates.clear()
        if abs(state.yaw_rate * state.speed) > MAX_GRIP:
            return ABSURD
        return ASTRAY if self._misfits >= WINDOWS else None

    def _compare(self, turn: float, summed: float, spread: float) -> None:
        slack = DRIFT + 0.5 * max(abs(turn), abs(summed)) + MAX_LAG * spread
        self._misfits = self._misfits + 1 if abs(turn - summed) > slack else 0
