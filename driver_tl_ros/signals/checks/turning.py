"""How changes of the steering angle compare with those that the car's turning implies.

Changes over a second are compared, not levels, because a sensor's offset, a banked road and a
gyro's bias all shift the levels. Either signal may lag the other by up to a second.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

from driver_tl_ros.samples import PERIOD, State

BLOCK = 5  # states, reduced to one value
SPAN = 2  # blocks over which a change is taken
MAX_LAG = 2  # blocks
MIN_SPEED = 2.0  # m/s; below it, yaw rate says little about steering
CHARACTERISTIC_SPEED = 25.0  # m/s at which understeer doubles an ordinary car's steering


class Evidence(NamedTuple):
    correlation: float = 0.0  # at the lag where it is strongest
    rival: float = 0.0  # the strongest of the opposite sign, at any lag
    prompt: float = 0.0  # with no lag
    seconds: float = 0.0  # of driving so far
    support: float = 0.0  # how many blocks carry the evidence
    scale: float = math.nan  # steering over what a car without understeer would need
    understeer: float = 1.0  # an ordinary car's `scale` at these speeds
    steered: float = 0.0  # m/s^2: the size of the changes in lateral acceleration, by the steering
    turned: float = 0.0  # m/s^2: the same by the yaw rate

    @property
    def excess(self) -> float:
        """Steering over an ordinary car's."""
        return self.scale / self.understeer


class Turning:
    def __init__(self, wheelbase: float, ratio: float, memory: float) -> None:
        """`memory` is the seconds of driving after which evidence has faded to a third."""
        self._wheelbase, self._ratio = wheelbase, ratio
        self._keep = math.exp(-BLOCK * PERIOD / memory)
        self._states: list[State] = []
        self._levels: deque[tuple[float, float, float]] = deque(maxlen=SPAN + 1)
        self._changes: deque[tuple[float, float]] = deque(maxlen=MAX_LAG)
        self._lagged = [0.0] * (2 * MAX_LAG + 1)  # products of the two changes, by lag
        self._sums = [0.0] * 6
        self.seconds = 0.0
        self._gyro = self._heading = 0.0  # summed squares of the changes by each

    def update(self, state: State) -> bool:
        """Whether the evidence has changed."""
        if not state.continuous or abs(state.speed) < MIN_SPEED:
            self._states.clear()
            self._levels.clear()
            self._changes.clear()
            return False
        self._states.append(state)
        if len(self._states) < BLOCK:
            return False
        states, self._states = self._states, []
        speed = states[BLOCK // 2].speed
        rate = _middle([each.yaw_rate for each in states])
        turn = math.remainder(state.yaw - states[0].yaw, math.tau) / ((BLOCK - 1) * PERIOD)
        levels = (
            _middle([each.angle for each in states]),
            self._ratio * math.atan(self._wheelbase * rate / speed),
            self._ratio * math.atan(self._wheelbase * turn / speed),
        )
        # Some units report speed without a sign, which would make reversing look mirrored.
        east, north = state.x - states[0].x, state.y - states[0].y
        ahead = (east * math.cos(state.yaw) + north * math.sin(state.yaw)) / speed
        if ahead < -PERIOD or not math.isfinite(sum(levels)):
            self._levels.clear()
            return False
        self._levels.append(levels)
        if len(self._levels) <= SPAN:
            return False
        # Weighted by speed, so that a crawl, where the implied angle is noise, counts for little.
        x, by_gyro, by_heading = (
            (now - before) * abs(speed) for now, before in zip(levels, self._levels[0], strict=True)
        )
        self._add(x, self._sounder(by_gyro, by_heading), speed * speed)
        return True

    def evidence(self) -> Evidence:
        xx, yy, x4, y4, xxvv, yyvv = self._sums
        if xx < 1e-30 or yy < 1e-30:
            return Evidence()
        norm = math.sqrt(xx * yy)
        high, low = max(self._lagged) / norm, min(self._lagged) / norm
        correlation, rival = (high, -low) if high >= -low else (low, high)
        x_count, y_count = xx * xx / x4, yy * yy / y4
        to_acceleration = 1 / (self._ratio * self._wheelbase)
        return Evidence(
            correlation,
            rival,
            self._lagged[MAX_LAG] / norm,
            self.seconds,
            min(x_count, y_count),
            math.sqrt(xx / yy),
            1 + yyvv / yy / CHARACTERISTIC_SPEED**2,
            math.sqrt(xxvv / x_count) * to_acceleration,
            math.sqrt(yyvv / y_count) * to_acceleration,
        )

    def _sounder(self, by_gyro: float, by_heading: float) -> float:
        """The change by the yaw rate, unless the heading shows that to be mostly noise, or dead."""
        self._gyro = self._keep * self._gyro + by_gyro * by_gyro
        self._heading = self._keep * self._heading + by_heading * by_heading
        sound = not self._heading or 0.01 < self._gyro / self._heading < 1.5
        return by_gyro if sound else by_heading

    def _add(self, x: float, y: float, vv: float) -> None:
        self.seconds += BLOCK * PERIOD
        keep, xx, yy = self._keep, x * x, y * y
        terms = (xx, yy, xx * xx, yy * yy, xx * vv, yy * vv)
        self._sums = [keep * total + term for total, term in zip(self._sums, terms, strict=True)]
        self._lagged = lagged = [keep * total for total in self._lagged]
        lagged[MAX_LAG] += x * y
        for lag, (old_x, old_y) in zip(range(1, MAX_LAG + 1), self._changes, strict=False):
            lagged[MAX_LAG + lag] += old_x * y
            lagged[MAX_LAG - lag] += x * old_y
        self._changes.appendleft((x, y))


def _middle(values: list[float]) -> float:
    """The mean without the two extremes, which may be glitches."""
    values.sort()
    return sum(values[1:-1]) / (len(values) - 2)
