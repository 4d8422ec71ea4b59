"""The car's predicted path."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import RATE, Array

STEPS = 3 * RATE
TIMES = np.arange(1, STEPS + 1) / RATE  # s
TIMES.flags.writeable = False  # every path shares it


class CarPath(NamedTuple):
    """Where the car will be at `time + times`, in the navigation's frame."""

    time: float
    times: Array  # (30,) s
    positions: Array  # (30, 2)
    yaws: Array  # (30,)
    speeds: Array  # (30,)
    std: Array  # (30, 2) metres along and across the heading there
    in_world: bool = True  # False for a car with no pose: the path is then in its own frame

    @property
    def covariances(self) -> Array:
        """(30, 2, 2) of `positions`."""
        cos, sin = np.cos(self.yaws), np.sin(self.yaws)
        factor = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1) * self.std[:, None]
        return np.asarray(factor @ factor.transpose(0, 2, 1))
