"""How long the yaw rate follows the wheel. It cannot lead it, so then the steering is late."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import PERIOD, RATE, Array
from driver_tl_ros.signals.checks.verdict import Fault

SPAN = 4  # ticks over which a change is taken
WINDOW = 4 * RATE  # ticks compared
MAX_SHIFT = 3 * RATE  # ticks either way
EARLIEST, LATEST = -2, RATE  # lags in ticks that are accepted
USUAL_LAG = 0.1  # s; the Genesis, RAV4 and OpenLKA drives show 0 to 0.2
MIN_MOVEMENT = 0.008  # rad, root mean square of the implied angle's changes
MIN_SUPPORT = 12  # ticks that carry the movement
GOOD_FIT, CLEAR_FIT = 0.85, 0.93  # correlations
MARGIN = 3.0  # times less misfit than at any lag from none to LATEST
_ONES = np.ones(WINDOW)


class LagWatch:
    def __init__(self, inputs: Inputs) -> None:
        self.lag: int | None = None  # ticks
        self.fault: Fault | None = None
        self._inputs = inputs
        self._levels: deque[tuple[float, float]] = deque(maxlen=SPAN + 1)
        self._steered = deque([0.0] * (WINDOW + MAX_SHIFT), maxlen=WINDOW + MAX_SHIFT)
        self._turned = self._steered.copy()
        self._due = RATE
        self._suspected = math.inf  # the best fit of the last estimate, if it was not accepted

    def update(self, angle: float, implied: float) -> None:
        """Both of the same moment. `implied` is NaN where there is nothing to compare."""
        levels = self._levels
        if implied != implied:
            levels.clear()
            return
        levels.append((angle, implied))
        self._steered.append(angle - levels[0][0])
        self._turned.append(implied - levels[0][1])
        self._due -= 1
        if not self._due:
            self._due = RATE
            self._estimate(np.array(self._steered), np.array(self._turned))

    def _estimate(self, steered: Array, turned: Array) -> None:
        squares = np.square(turned[-WINDOW:])
        energy = squares.sum()
        # One brief movement of each signal would fit at some lag by chance.
        if energy < WINDOW * MIN_MOVEMENT**2 or energy**2 < MIN_SUPPORT * (squares @ squares):
            return
        # Correlations by lag, from -MAX_SHIFT to MAX_SHIFT.
        fits = np.concatenate([_earlier(turned, steered)[:-1], _earlier(steered, turned)[::-1]])
        best, before, self._suspected = int(fits.argmax()), self._suspected, math.inf
        # In a slalom, a mirrored signal also fits well half a period later.
        rival = abs(fits[MAX_SHIFT : MAX_SHIFT + LATEST + 1]).max()
        timely = EARLIEST <= best - MAX_SHIFT <= LATEST
        if not timely and fits[best] > CLEAR_FIT and MARGIN * (1 - fits[best]) < 0.995 - rival:
            if abs(best - before) <= 2:
                self.fault = self._late((best - MAX_SHIFT) * PERIOD)
            self._suspected, self._due = best, RATE // 2
        elif timely and fits[best] > GOOD_FIT:
            self.fault = None
            lag = max(best - MAX_SHIFT, 0)
            self.lag = lag if self.lag is None else self.lag + (lag > self.lag) - (lag < self.lag)

    def _late(self, lag: float) -> Fault:
        role, other = ("steering", "navigation") if lag < 0 else ("navigation", "steering")
        late = math.fabs(lag - USUAL_LAG)
        offset = round(getattr(self._inputs, role).time_offset - late, 3)
        reason = f"{role} is about {late:.1f} s late: the {other} shows each turn that much sooner"
        return Fault(reason, role, ((f"{role}.time_offset", offset),))


def _earlier(cause: Array, effect: Array) -> Array:
    """The correlation of the latest effect with the cause MAX_SHIFT ticks before it, down to 0."""
    recent = effect[-WINDOW:]
    energies = np.correlate(cause * cause, _ONES) * (recent @ recent)
    return np.correlate(cause, recent) / np.sqrt(energies + 1e-30)
