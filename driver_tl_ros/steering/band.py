"""The 90 % band. Its log width is linear in a few features that show how busy the steering is.

The coefficients go on being fitted to the drive's own outcomes by quantile regression, so that the
band is calibrated in each situation, and not only on average.
"""

from __future__ import annotations

from copy import copy

import numpy as np

from driver_tl_ros.learning.regression import OnlineRegression
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.features import ANGLE, COLUMN, MIN_SPEED, SPEED, angle_column, column
from driver_tl_ros.steering.horizons import NEAR, TICKS, interpolation
from driver_tl_ros.steering.rows import Rows

COVERAGE = 0.9
Z = 1.645  # standard deviations to either side

TYPICAL, FLOOR, FAST = 0.005, 0.001, 0.015  # rad per tick
# For each feature: its coefficient at 0.1, 0.5, 1 and 3 s, and how far a drive may differ in it.
_TABLE = np.array(
    [
        [-5.1, -3.45, -2.85, -1.95, 0.6],  # a constant
        [0.19, 0.2, 0.15, 0.15, 0.0],  # activity over 0.3 s
        [0.27, 0.47, 0.48, 0.35, 0.2],  # over 1.5 s
        [0.15, 0.0, 0.0, 0.0, 0.0],  # over 6 s
        [0.04, 0.15, 0.16, 0.3, 0.0],  # the usual change while driving
        [-0.13, -0.32, -0.45, -0.76, 0.2],  # speed
        [0.54, 0.16, 0.0, -0.27, 0.0],  # roughness
        [0.2, 0.03, 0.03, 0.05, 0.15],  # the present rate
        [0.06, 0.15, 0.2, 0.15, 0.15],  # the predicted change
        [0.1, 0.25, 0.3, 0.3, 0.0],  # the present rate, where it is above FAST
        [0.8, 0.8, 0.8, 0.6, 0.0],  # the drive has just begun, or a stop just ended
        [-0.37, -0.27, -0.2, -0.3, 0.0],  # the car stands
        [0.0, -0.1, -0.2, -0.4, 0.6],  # the road ahead is known
    ]
)
DENSITY = 0.3  # of the log error at the band's edge
FORGETTING = 1e-3  # per row
MAX_DEPARTURE = 4.5  # times the table's, so that an hour of holding still does not close the band

_PRIOR = _TABLE[:, :-1] @ interpolation(np.log(TICKS), np.log([1, 5, 10, 30]))
_NAMES = ("activity_0.3s", "activity_1.5s", "activity_6s", "usual_change", "speed", "roughness")
_LOGGED = [COLUMN[name] for name in _NAMES]
_FLOORS = np.array([*[FLOOR] * 4, 2.0, 0.1, FLOOR, FLOOR])
_TYPICALS = np.array([*[TYPICAL] * 4, 15.0, 1.0, TYPICAL, TYPICAL])


class Band:
    """Immutable: `update` returns another. `by_road` is how far the road moves a prediction."""

    def __init__(self) -> None:
        self._regression = OnlineRegression(_PRIOR, _TABLE[:, -1], FORGETTING)

    def std(self, x: Array, change: Array, by_road: Array) -> tuple[Array, Array]:
        """(n, horizons) in radians: in all, and if the car is sure to follow the road."""
        on_road = np.exp(_band_features(x, change) @ self._regression.weights) / Z
        return _with_leaving(x, on_road, by_road), on_road

    def update(self, rows: Rows, change: Array, by_road: Array) -> Band:
        features, errors = _band_features(rows.x, change), np.abs(change - rows.y)
        std = _with_leaving(rows.x, np.exp(features @ self._regression.weights) / Z, by_road)
        misses = (errors > Z * std) - (1 - COVERAGE) * ~np.isnan(errors)
        band = copy(self)
        regression = band._regression = copy(self._regression)
        regression.update(features, misses, np.full(len(rows), DENSITY))
        room = MAX_DEPARTURE * _TABLE[:, -1:]
        regression.weights = regression.weights.clip(_PRIOR - room, _PRIOR + room)
        return band


def _with_leaving(x: Array, on_road: Array, by_road: Array) -> Array:
    return np.asarray(np.sqrt(on_road * on_road + column(x, "road_leaving") * by_road * by_road))


def _band_features(x: Array, change: Array) -> Array:
    """(n, features) in the table's order."""
    features = np.ones((len(x), len(_TABLE)))
    sizes = features[:, 1:9]
    rate = np.abs(x[:, ANGLE] - x[:, angle_column(0.1)])
    sizes[:, :6], sizes[:, 6], sizes[:, 7] = x[:, _LOGGED], rate, change[:, NEAR - 1] / 5
    sizes[:] = np.log((np.abs(sizes) + _FLOORS) / _TYPICALS)
    features[:, 9] = np.log(np.minimum(np.maximum(rate / FAST, 1), 3))
    features[:, 10] -= x[:, COLUMN["moving"]]
    features[:, 11] = np.abs(x[:, SPEED]) <= MIN_SPEED
    features[:, 12] = x[:, COLUMN["road_confidence_ahead"]]
    return features
