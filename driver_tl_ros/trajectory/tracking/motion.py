"""A vehicle's velocity and acceleration, from positions whose noise is not known in advance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.tracking.windows import HORIZON, PAST, Windows

JERK = 1.0  # m/s³, typical of driving
ACCELERATION = 3.0  # m/s²
UNKNOWN_NOISE = 0.05  # m, assumed of a track too short to tell

_DIFFERENCES = [np.diff(np.eye(PAST), order, axis=0) for order in range(5)]
_PENALTY = sum(
    _DIFFERENCES[order].T @ _DIFFERENCES[order] / (size * PERIOD**order) ** 2
    for order, size in ((2, ACCELERATION), (3, JERK))
)
_STIFFNESS, _SHAPES = np.linalg.eigh(_PENALTY)
_STIFFNESS[:2] = 0  # a straight line at constant speed costs exactly nothing
# The mean length of a fourth difference of unit white noise in the plane.
_ROUGHNESS = np.linalg.norm(_DIFFERENCES[4][0]) * np.sqrt(np.pi / 2)


class Kinematics(NamedTuple):
    noise: Array  # (n,) m per axis
    path: Array  # (n, PAST) smoothed
    velocity: Array  # (n,) at the present
    acceleration: Array  # (n, PAST - 2)

    def constant_velocity(self) -> Array:
        """(n, FUTURE)"""
        return self.path[:, -1:] + self.velocity[:, None] * HORIZON


def estimate_motion(windows: Windows) -> Kinematics:
    """Whittaker's smoother, as stiff as each window's own roughness calls for."""
    past, age = windows.past.astype(complex), windows.age
    measured = np.arange(PAST - 4) >= PAST - age[:, None]
    rough = (np.abs(past @ _DIFFERENCES[4].T) * measured).sum(1) / _ROUGHNESS
    noise = np.where(age > 4, rough / np.maximum(age - 4, 1), UNKNOWN_NOISE)
    path = (past @ _SHAPES / (1 + noise[:, None] ** 2 * _STIFFNESS)) @ _SHAPES.T
    acceleration = path @ _DIFFERENCES[2].T / PERIOD**2
    velocity = (path[:, -1] - path[:, -2]) / PERIOD + acceleration[:, -1] * PERIOD / 2
    return Kinematics(noise, path, velocity, acceleration)
