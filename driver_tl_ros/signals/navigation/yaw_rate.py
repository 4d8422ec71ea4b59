"""The reported yaw rate, held against the heading that it should add up to.

The OxTS driver's twist is in degrees a second, and other drivers leave the rate at zero or mirror
it. Taken at its word, such a rate would have honest steering blamed.
"""

from __future__ import annotations

import math
from collections import deque

from driver_tl_ros.signals.messages.units import DEGREE

WINDOW = 0.25  # s over which the rate is summed and compared
MAX_STEP = 1.5  # s: the rate says nothing about a longer gap
MEMORY = 0.998  # per window that turns: about two minutes of turning
MIN_WINDOWS = 4
MIN_TURN = 0.002  # rad in a window; less is noise
CLEAR_TURN = 0.003  # rad^2, summed over the windows: more than drift and noise make
MIN_CORRELATION = 0.8
SPAN = 0.095  # s over which a heading is differenced


class YawRate:
    def __init__(self, mode: str) -> None:
        self.factor = DEGREE if mode == "deg" else 1.0
        self.from_heading = mode == "heading"
        self._auto = mode == "auto"
        self._time = self._start = -math.inf
        self._start_yaw = self._summed = 0.0
        self._windows = 0
        self._ss = self._st = self._tt = 0.0  # products of the summed rate and the turn
        self._headings: deque[tuple[float, float]] = deque(maxlen=200)

    def correct(self, time: float, yaw: float, rate: float) -> float:
        """The yaw rate in radians a second."""
        if self._auto:
            step = time - self._time
            if 0 < step < MAX_STEP:
                self._time = time
                if rate == rate:
                    self._summed += rate * step
                if time - self._start >= WINDOW:
                    self._compare(math.remainder(yaw - self._start_yaw, math.tau), self._summed)
                    self._start, self._start_yaw, self._summed = time, yaw, 0.0
            elif abs(step) >= MAX_STEP:
                self._time, self._start, self._start_yaw, self._summed = time, time, yaw, 0.0
        return self._difference(time, yaw) if self.from_heading else rate * self.factor

    def _compare(self, turn: float, summed: float) -> None:
        if max(abs(turn), abs(summed)) < MIN_TURN or abs(turn) > 0.5 or abs(summed) > 200:
            return  # straight ahead, or a jump
        self._windows += 1
        self._ss = MEMORY * self._ss + summed * summed
        self._st = MEMORY * self._st + summed * turn
        self._tt = MEMORY * self._tt + turn * turn
        if self._windows < MIN_WINDOWS:
            return
        # A rate of zero, or one of mere noise while the car has clearly turned, is dead.
        self.from_heading = self._ss <= (0.01 * self._tt if self._tt > CLEAR_TURN else 0.0)
        if self._st * self._st > MIN_CORRELATION**2 * self._ss * self._tt:
            slope = self._st / self._ss
            if 0.5 * DEGREE < abs(slope) < 2 * DEGREE:
                self.factor = math.copysign(DEGREE, slope)
            elif 0.5 < slope < 2:
                self.factor = 1.0
            elif -2 < slope < -0.5 and self._tt > CLEAR_TURN:
                self.factor = -1.0

    def _difference(self, time: float, yaw: float) -> float:
        headings = self._headings
        if headings and abs(time - headings[-1][0]) >= MAX_STEP:
            headings.clear()
        if not headings or time > headings[-1][0]:
            headings.append((time, yaw))
        while len(headings) > 2 and time - headings[1][0] >= SPAN:
            headings.popleft()
        (first, before), (last, after) = headings[0], headings[-1]
        return math.remainder(after - before, math.tau) / (last - first) if last > first else 0.0
