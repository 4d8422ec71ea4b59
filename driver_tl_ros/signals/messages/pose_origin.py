"""A pose's `fix` and `reckoned`, carried in the Odometry messages that this package writes.

Odometry has no field for them. They take the place of the twist's covariance, whose first element
is then -1, which in ROS says that there is no covariance.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from driver_tl_ros.samples import Array, EarthFix, Navigation

MARK = (-1.0, -84.0)  # the second is arbitrary, and tells these from others' unknown covariances


def origin_as_covariance(pose: Navigation) -> Array:
    values = np.zeros(36)
    if pose.fix or pose.reckoned or math.isnan(pose.yaw_rate):
        values[:8] = *MARK, pose.reckoned, bool(pose.fix), *(pose.fix or (0.0,) * 4)
    return values


def origin_in(covariance: Any) -> tuple[EarthFix | None, bool] | None:
    """The `fix` and `reckoned` of a Navigation; None for a message without the mark."""
    if covariance[1] != MARK[1] or covariance[0] != MARK[0]:
        return None
    reckoned, fixed, *fix = map(float, covariance[2:8])
    return EarthFix(*fix) if fixed else None, bool(reckoned)
