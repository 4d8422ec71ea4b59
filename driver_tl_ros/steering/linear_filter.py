"""A linear filter on recent steering that is refitted as the outcomes come in.

It knows nothing of the source, so it is right for any car within seconds.
"""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering import gp, inputs
from driver_tl_ros.steering.features import STEPS, UNITS

MEMORY = 6000.0  # rows: ten minutes
PRIOR_ROWS = 5.0  # the ridge is worth this many typical rows,
MIN_RIDGE = 10.0  # and at least this, or a still wheel's noise would be amplified
QUIET = 0.005  # rad per tick, above which a row weighs less


class LinearFilter:
    def __init__(self) -> None:
        size = inputs.linear(np.zeros((1, len(UNITS)))).shape[1]
        self._sums = gp.Sums(np.zeros((size, size)), np.zeros((size, STEPS)))
        self._rows = 0.0
        self.coefficients = self._sums.moment  # of `inputs.linear`

    def learn(self, x: Array, y: Array) -> None:
        keep = np.exp(-len(x) / MEMORY)
        new = gp.sums(inputs.linear(x), y, 1 / np.hypot(1, inputs.activity(x)[:, 0] / QUIET))
        self._sums = gp.Sums(
            keep * self._sums.gram + new.gram, keep * self._sums.moment + new.moment
        )
        self._rows = keep * self._rows + len(x)
        typical_row = self._sums.gram[0, 0] / self._rows
        self.coefficients = gp.solve(self._sums, PRIOR_ROWS * typical_row + MIN_RIDGE)[0]
