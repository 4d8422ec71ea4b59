"""One steering prediction, as the overlay receives it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array


class Horizon(NamedTuple):
    measured: float  # the angle now
    times: Array  # (n,) seconds ahead, ascending and not evenly spaced
    angles: Array  # (n, 3) mean, lower and upper

    def at(self, times: Array | float) -> Array:
        """Mean, lower and upper angle at `times`, along the first axis."""
        return np.array([np.interp(times, self.times, each) for each in self.angles.T])
