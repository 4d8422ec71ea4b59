"""How fast the ground seems to move in the navigation's frame, learnt from parked vehicles."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.tracking.windows import HORIZON, PAST, Windows

# Set on KITTI's development sequences, whose visual odometry is about 3 % long.
PRIOR = 300.0  # (m/s)² of the car's speed: three windows at 10 m/s
MEMORY = 200_000.0  # likewise
PARKED = 1.0  # s without driving
SLOWEST = 1.2  # m/s; an object that seems faster is really moving
MAX_DRIFT = 0.24  # m/s, so that a parked vehicle's future never leaves it by a metre


class PoseDrift:
    """An error of the odometry's scale or direction moves all that stands along with the car."""

    def __init__(self) -> None:
        self._product, self._square = 0j, PRIOR

    def learn(self, windows: Windows) -> None:
        apparent = (windows.past[:, -1] - windows.past[:, 0]) / ((PAST - 1) * PERIOD)
        ego = windows.ego[:, 1] * ((windows.unmoved > PARKED) & (np.abs(apparent) < SLOWEST))
        square = self._square + float((np.abs(ego) ** 2).sum())
        keep = min(MEMORY / square, 1)
        self._product = keep * (self._product + complex(apparent @ ego.conj()))
        self._square = keep * square

    def paths(self, windows: Windows) -> Array:
        """(n, FUTURE): how far each parked vehicle will seem to move. Zero for the others."""
        drift = self._product / self._square * windows.ego[:, 1]
        drift *= (windows.unmoved > 0.25) * MAX_DRIFT / np.abs(drift).clip(MAX_DRIFT)
        return drift[:, None] * HORIZON.astype(np.float32)
