"""Rows as source models and driver profiles store them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import ACTIVITY, COLUMN, UNITS
from driver_tl_ros.steering.data.horizons import HORIZONS, NEAR, STEPS
from driver_tl_ros.steering.data.rows import Rows

# Stored beside rows, so that a file says what its columns are.
DESCRIPTION = {
    "features": UNITS,
    "horizons": list(HORIZONS),
    "labels": "change of angle, rad",
    "angles": "of a car with a steering ratio of 15 and a wheelbase of 2.7 m",
}
MAX_VALUE = 1e4
_VERSION_1_FEATURES = COLUMN["objects_known"] + 1
_MEAN_OVER_RMS = 0.7  # of a tick's change of angle


def to_arrays(rows: Rows) -> dict[str, Array]:
    y, known = np.nan_to_num(rows.y).astype(np.float32), ~np.isnan(rows.y)
    return {**vars(rows), "x": rows.x.astype(np.float32), "y": y, "known": known}


def from_arrays(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Rows:
    count = len(arrays["key"])
    if max(np.abs(arrays[name]).max(initial=0) for name in "xy") > MAX_VALUE:
        raise ValueError("its samples are out of range")
    first = header["version"] == 1
    if list(header["features"]) != list(UNITS)[: _VERSION_1_FEATURES if first else None]:
        raise ValueError("its features are not those of its version")
    x, y = np.zeros((count, len(UNITS))), np.full((count, STEPS), np.nan)
    if first:  # it has one second of labels, and knows no road
        x[:, :_VERSION_1_FEATURES] = arrays["x"].reshape(count, _VERSION_1_FEATURES)
        x[:, COLUMN["usual_change"]] = _MEAN_OVER_RMS * x[:, ACTIVITY][:, -1]
        x[:, COLUMN["moving"]] = 1
        y[:, :NEAR] = arrays["y"].reshape(count, NEAR)
    else:
        x[:] = arrays["x"].reshape(x.shape)
        np.copyto(y, arrays["y"].reshape(y.shape), where=arrays["known"].reshape(y.shape))
    return Rows(
        x,
        y,
        arrays["key"].astype(np.int64).reshape(count),
        arrays["group"].astype(np.int64).reshape(count),
        arrays["manoeuvre"].astype(bool).reshape(count),
    )


def checked(array: Array, shape: tuple[int, ...]) -> Array:
    """Part of a stored fit."""
    if np.abs(array).max() > 1e15:
        raise ValueError("the GP's coefficients or sums are out of range")
    return array.astype(float).reshape(shape)
