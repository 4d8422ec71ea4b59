"""What a steering wheel can do. No prediction goes beyond it."""

from __future__ import annotations

import math

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.data.horizons import HORIZONS

MAX_RATE = math.radians(800)  # rad/s: a driver's emergency swerve
MAX_CURVATURE = 1 / 4.5  # 1/m: a small car at full lock
MAX_LATERAL = (
    30.0  # m/s^2 that the wheel asks for: in a swerve, several times the grip of the tyres
)

_MAX_STEPS = MAX_RATE * np.diff(HORIZONS, prepend=0)


def furthest(response: SteeringResponse, speed: float) -> float:
    """The largest angle that a driver steers at this speed, in radians."""
    grip = response.per_curvature(speed) * MAX_LATERAL / (speed * speed + 1e-6)
    return min(response.gain * MAX_CURVATURE, grip) + abs(response.offset)


def within_reach(angle: Array, change: Array, limit: Array) -> Array:
    """The angles (..., n, horizons) that follow from `angle` (n, 1) and `change`.

    None is beyond `limit` (n, 1), unless the wheel is there already.
    """
    steps = change.copy()
    steps[..., 1:] -= change[..., :-1]
    if (np.abs(steps) > _MAX_STEPS).any():
        change = steps.clip(-_MAX_STEPS, _MAX_STEPS).cumsum(axis=-1)
    limit = np.maximum(limit, np.abs(angle))
    return np.asarray(np.maximum(np.minimum(angle + change, limit), -limit))
