"""The 90 % band: its log width is linear in a few signs of how busy the steering is.

The coefficients go on being fitted to the driver's own outcomes by quantile regression, so that the
band is calibrated in each situation, and not only on average.
"""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import (
    ACTIVITY,
    ANGLE,
    COLUMN,
    MIN_SPEED,
    ROUGHNESS,
    SPEED,
    UNITS,
    angle_column,
)
from driver_tl_ros.steering.data.horizons import NEAR, TICKS, interpolation
from driver_tl_ros.steering.data.rows import Rows

COVERAGE = 0.9
Z = 1.645  # standard deviations to either side

# These were tuned on the development drives of docs/steering-results.md.
TYPICAL, FLOOR, FAST = 0.005, 0.001, 0.015  # rad per tick
_TUNED_TICKS = (1, 5, 10, 30)
# For each sign: its coefficient at those ticks, and its step for each row that misses.
_SIGNS = np.array(
    [
        [-5.1, -3.45, -2.85, -1.95, 0.008],  # a constant
        [0.19, 0.2, 0.15, 0.15, 0.0],  # activity over 0.3 s
        [0.27, 0.47, 0.48, 0.35, 0.004],  # over 1.5 s
        [0.15, 0.0, 0.0, 0.0, 0.0],  # over 6 s
        [0.04, 0.15, 0.16, 0.3, 0.0],  # the usual change while driving
        [0.2, 0.03, 0.03, 0.05, 0.002],  # the present rate
        [0.06, 0.15, 0.2, 0.15, 0.001],  # the predicted change
        [-0.13, -0.32, -0.45, -0.76, 0.004],  # speed
        [0.54, 0.16, 0.0, -0.27, 0.0],  # roughness
        [0.1, 0.25, 0.3, 0.3, 0.0],  # the present rate, where it is above FAST
        [0.8, 0.8, 0.8, 0.6, 0.0],  # the drive has just begun, or a stop just ended
        [-0.37, -0.27, -0.2, -0.3, 0.0],  # the car stands
        [0.0, -0.1, -0.2, -0.4, 0.008],  # the road ahead is known
    ]
)
EARLY_ROWS = 300.0  # the steps start at three times their size, and settle over this many rows
# Of the constant and of the others, so that an hour of holding still does not close the band.
MAX_DEPARTURE = np.array([[3.0], *[[0.6]] * (len(_SIGNS) - 2), [2.0]])

PRIOR = _SIGNS[:, :-1] @ interpolation(np.log(TICKS), np.log(_TUNED_TICKS))
_STEPS = _SIGNS[:, -1:]
_EYE = np.eye(len(UNITS))
_SIZES = np.column_stack(
    [
        *_EYE[ACTIVITY],
        _EYE[COLUMN["usual_change"]],
        _EYE[ANGLE] - _EYE[angle_column(0.1)],
        np.zeros(len(UNITS)),  # the predicted change
        _EYE[SPEED],
        _EYE[ROUGHNESS],
    ]
)
_FLOORS = np.array([*[FLOOR] * 6, 2.0, 0.1])
_TYPICALS = np.array([*[TYPICAL] * 6, 15.0, 1.0])


def std(coefficients: Array, x: Array, change: Array) -> Array:
    """(n, horizons) in radians, for the predicted `change`."""
    return np.asarray(np.exp(_signs(x, change) @ coefficients) / Z)


def correction(coefficients: Array, rows: Rows, change: Array, learnt_rows: float) -> Array:
    """What to add to the coefficients that gave these rows their band."""
    signs, errors = _signs(rows.x, change), np.abs(change - rows.y)
    excess = (errors > np.exp(signs @ coefficients)) - (1 - COVERAGE) * ~np.isnan(errors)
    return np.asarray(
        _STEPS * (1 + 2 * EARLY_ROWS / (EARLY_ROWS + learnt_rows)) * (signs.T @ excess)
    )


def limited(coefficients: Array) -> Array:
    return np.asarray(coefficients.clip(PRIOR - MAX_DEPARTURE, PRIOR + MAX_DEPARTURE))


def _signs(x: Array, change: Array) -> Array:
    sizes = x @ _SIZES
    sizes[:, 5] = change[:, NEAR - 1] / 5
    signs = np.ones((len(x), len(_SIGNS)))
    signs[:, 1:-4] = np.log((np.abs(sizes) + _FLOORS) / _TYPICALS)
    signs[:, -4] = np.log(np.clip(np.abs(sizes[:, 4]) / FAST, 1, 3))
    signs[:, -3] -= x[:, COLUMN["moving"]]
    signs[:, -2] = np.abs(x[:, SPEED]) <= MIN_SPEED
    signs[:, -1] = x[:, COLUMN["road_confidence_ahead"]]
    return signs
