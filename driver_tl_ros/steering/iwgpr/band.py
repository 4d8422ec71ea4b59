"""The width of the 90 % band, calibrated on the driver's own outcomes."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import ACTIVITY, STEPS

COVERAGE = 0.91  # of all ticks: manoeuvres, which matter most, are covered a little less often
Z = 1.645  # standard deviations to either side
STEP = 0.02  # of the log width, for each row that misses
EARLY_ROWS = 300.0  # the step starts larger, and settles over this many rows
SCALE_LIMITS = (0.02, 20.0)  # so that an hour in a car park does not close the band

_TYPICAL = 0.005  # rad per tick
_ACTIVITY_MIX = np.array([[0.55], [0.35], [0.1]]) / _TYPICAL
_TYPICAL_ERROR = 0.6 * _TYPICAL * np.arange(1, STEPS + 1) ** 1.15
# Further ahead, what the wheel does now says less about the error.
_EXPONENTS = np.linspace(0.75, 0.6, STEPS)


def usual_error(x: Array, steepness: float = 1.0) -> Array:
    """(n, horizons) in radians: larger where the wheel is busy."""
    busy = x[:, ACTIVITY] @ _ACTIVITY_MIX + 0.15
    return np.asarray(busy ** (steepness * _EXPONENTS) * _TYPICAL_ERROR)


class Band:
    """Widens after misses and narrows after hits, until nine outcomes in ten fall inside."""

    def __init__(self) -> None:
        self.scale = np.ones(STEPS)
        self._rows = 0

    def std(self, x: Array, variance_ratio: Array) -> Array:
        """`variance_ratio` (n,) is the GP's predictive variance over its noise's."""
        return np.asarray(usual_error(x) * self.scale * np.sqrt(variance_ratio)[:, None])

    def learn(self, errors: Array, std: Array) -> None:
        misses = (np.abs(errors) > Z * std).sum(axis=0)
        step = STEP * (1 + 2 * EARLY_ROWS / (EARLY_ROWS + self._rows))
        self._rows += len(errors)
        change = step * (misses - (1 - COVERAGE) * len(errors))
        self.scale = (self.scale * np.exp(change)).clip(*SCALE_LIMITS)
