"""How good predictions are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model.network import Weights, predict
from driver_tl_ros.trajectory.tracking.motion import estimate_motion
from driver_tl_ros.trajectory.tracking.windows import Windows


class HeldOutErrors(NamedTuple):
    """ADE on one scenario's held-out windows."""

    before: float
    after: float
    constant_velocity: float


def window_errors(weights: Weights, windows: Windows) -> Array:
    """The ADE (n,) of the most likely path."""
    return np.abs(predict(weights, windows).paths()[:, 0] - windows.future).mean(1)


def held_out_errors(before: Weights, after: Weights, windows: Windows) -> HeldOutErrors:
    steady = np.abs(estimate_motion(windows).constant_velocity() - windows.future)
    errors = window_errors(before, windows), window_errors(after, windows), steady
    return HeldOutErrors(*(float(each.mean()) for each in errors))
