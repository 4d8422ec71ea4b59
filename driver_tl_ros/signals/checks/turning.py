"""How changes of the steering angle compare with those that the car's turning implies.

Changes over a second are compared, not levels, because a sensor's offset, a banked road and a
gyro's bias all shift the levels. Either signal may lag the other by up to a second.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

from driver_tl_ros.samples import PERIOD, State
from driver_tl_ros.signals.checks.response import CHARACTERISTIC_SPEED

BLOCK = 5  # states, reduced to one value
SPAN = 2  # blocks over which a change is taken
MAX_LAG = 2  # blocks
MIN_SPEED = 2.0  # m/s; below it, yaw rate says little about steering
NOISE_MEMORY = 0.99  # per block


class Change(NamedTuple):
    """Radians at the wheel times the speed, so that a crawl, which is noisy, counts for little."""

    steered: float
    turned: float
    speed: float


class Evidence(NamedTuple):
    correlation: float = 0.0  # at the lag where it is strongest
    rival: float = 0.0  # the strongest of the opposite sign, at any lag
    prompt: float = 0.0  # with no lag
    seconds: float = 0.0  # of driving that it rests on
    support: float = 0.0  # how many blocks carry the evidence
    scale: float = math.nan  # steering over what a car without understeer would need
    understeer: float = 1.0  # an ordinary car's `scale` at these speeds
    steered: float = 0.0  # m/s^2: the size of the changes in lateral acceleration, by the steering
    turned: float = 0.0  # m/s^2: the same by the yaw rate

    @property
    def excess(self) -> float:
        """Steering over an ordinary car's."""
        return self.scale / self.understeer

    @property
    def speed(self) -> float:
        """At which the car typically turned."""
        return CHARACTERISTIC_SPEED * math.sqrt(self.understeer - 1)


class Changes:
    """Only forward driving counts: a unit that is mounted backwards seems to reverse."""

    def __init__(self, wheelbase: float, ratio: float) -> None:
        self._wheelbase, self._ratio = wheelbase, ratio
        self._states: list[State] = []
        self._levels: deque[tuple[float, float, float]] = deque(maxlen=SPAN + 1)
        self._gyro = self._heading = 0.0  # summed squares of the changes by each

    def update(self, state: State, usable: bool) -> Change | None:
        if not usable or not state.continuous or state.speed < MIN_SPEED:
            self._states.clear()
            self._levels.clear()
            return None
        self._states.append(state)
        if len(self._states) < BLOCK:
            return None
        states, self._states = self._states, []
        speed = states[BLOCK // 2].speed
        rate = _middle([each.yaw_rate for each in states])
        turn = math.remainder(state.yaw - states[0].yaw, math.tau) / ((BLOCK - 1) * PERIOD)
        levels = (
            _middle([each.angle for each in states]),
            self._ratio * math.atan(self._wheelbase * rate / speed),
            self._ratio * math.atan(self._wheelbase * turn / speed),
        )
        self._levels.append(levels)
        if len(self._levels) <= SPAN:
            return None
        steered, by_gyro, by_heading = [
            (now - before) * speed for now, before in zip(levels, self._levels[0], strict=True)
        ]
        return Change(steered, self._sounder(by_gyro, by_heading), speed)

    def _sounder(self, by_gyro: float, by_heading: float) -> float:
        """The change by the yaw rate, unless the heading shows that to be mostly noise."""
        self._gyro = NOISE_MEMORY * self._gyro + by_gyro * by_gyro
        self._heading = NOISE_MEMORY * self._heading + by_heading * by_heading
        return by_heading if self._gyro > 1.5 * self._heading > 0 else by_gyro


class Correlation:
    def __init__(self, gain: float, memory: float) -> None:
        """`gain` is ratio times wheelbase. After `memory` seconds, evidence fades to a third."""
        self._gain, self._memory = gain, memory
        self._keep = math.exp(-BLOCK * PERIOD / memory)
        self._changes: deque[Change] = deque(maxlen=MAX_LAG)
        self._lagged = [0.0] * (2 * MAX_LAG + 1)  # products of the two changes, by lag
        self._sums = [0.0] * 6
        self._seconds = 0.0

    def add(self, change: Change) -> Evidence:
        x, y, speed = change
        self._seconds = min(self._seconds + BLOCK * PERIOD, self._memory)
        keep, xx, yy, vv = self._keep, x * x, y * y, speed * speed
        terms = (xx, yy, xx * xx, yy * yy, xx * vv, yy * vv)
        self._sums = [keep * total + term for total, term in zip(self._sums, terms, strict=True)]
        self._lagged = lagged = [keep * total for total in self._lagged]
        lagged[MAX_LAG] += x * y
        for lag, old in enumerate(self._changes, 1):
            lagged[MAX_LAG + lag] += old.steered * y
            lagged[MAX_LAG - lag] += x * old.turned
        self._changes.appendleft(change)
        return self._evidence()

    def _evidence(self) -> Evidence:
        xx, yy, x4, y4, xxvv, yyvv = self._sums
        if xx < 1e-30 or yy < 1e-30:
            return Evidence()
        norm = math.sqrt(xx * yy)
        high, low = max(self._lagged) / norm, min(self._lagged) / norm
        correlation, rival = (high, -low) if high >= -low else (low, high)
        x_count, y_count = xx * xx / x4, yy * yy / y4
        return Evidence(
            correlation,
            rival,
            self._lagged[MAX_LAG] / norm,
            self._seconds,
            min(x_count, y_count),
            math.sqrt(xx / yy),
            1 + yyvv / yy / CHARACTERISTIC_SPEED**2,
            math.sqrt(xxvv / x_count) / self._gain,
            math.sqrt(yyvv / y_count) / self._gain,
        )


def _middle(values: list[float]) -> float:
    """The mean without the two extremes, which may be glitches."""
    values.sort()
    return sum(values[1:-1]) / (len(values) - 2)
