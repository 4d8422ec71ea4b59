"""How good predictions are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.trajectory.motion import estimate_motion
from driver_tl_ros.trajectory.network import Weights, predict
from driver_tl_ros.trajectory.windows import Windows


class Errors(NamedTuple):
    """ADE on one scenario's held-out windows."""

    before: float
    after: float
    constant_velocity: float


def held_out_errors(before: Weights, after: Weights, windows: Windows) -> Errors:
    motion = estimate_motion(windows)
    paths = [predict(weights, windows, motion).paths()[:, 0] for weights in (before, after)]
    paths.append(motion.constant_velocity())
    return Errors(*(float(np.abs(path - windows.future).mean()) for path in paths))
