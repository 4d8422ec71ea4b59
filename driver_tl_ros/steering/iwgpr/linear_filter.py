"""A linear filter on recent steering that is refitted as the outcomes come in.

It starts as the wheel's momentum and knows nothing of the source, so it soon suits any car.
"""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.iwgpr import gp, inputs

MEMORY = 6000.0  # rows: ten minutes
PRIOR_ROWS = 8.0  # the ridge is worth this many typical rows,
MIN_RIDGE = 10.0  # and at least this, or a still wheel's noise would be amplified
QUIET = 0.005  # rad per tick, above which a row weighs less
_PRESENT_RATE = len(inputs.MOMENTUM_STEPS)  # its column


class LinearFilter:
    def __init__(self) -> None:
        self.coefficients = inputs.COASTING  # of `inputs.linear`
        size = len(self.coefficients)
        self._sums = gp.Sums(np.zeros((size, size)), np.zeros_like(self.coefficients))
        self._rows = 0.0

    def learn(self, x: Array, y: Array) -> None:
        features, weights = inputs.linear(x), 1 / np.hypot(1, inputs.activity(x)[:, 0] / QUIET)
        keep = np.exp(-len(x) / MEMORY)
        self._sums = gp.sums(features, y - features @ inputs.COASTING, weights).plus(
            self._sums, keep
        )
        self._rows = keep * self._rows + len(x)
        typical_row = self._sums.gram[_PRESENT_RATE, _PRESENT_RATE] / self._rows
        change, _ = gp.solve(self._sums, PRIOR_ROWS * typical_row + MIN_RIDGE)
        self.coefficients = inputs.COASTING + change
