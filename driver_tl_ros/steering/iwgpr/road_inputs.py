"""The default GP's inputs from the road ahead, and from the reference vehicle."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, SUBSTEPS, Array
from driver_tl_ros.steering.data.features import ANGLE, COLUMN, LAGS, REFERENCE, ROAD, SPEED, UNITS
from driver_tl_ros.steering.data.horizons import HORIZONS, interpolation
from driver_tl_ros.steering.data.road_features import NOW, TIMES
from driver_tl_ros.steering.iwgpr.wheel_inputs import LEVEL_TICKS, UNIT

# These were tuned on the development drives of docs/steering-results.md. Each pair is for a road
# that is remembered or mapped, and for one that a camera or trails show.
FOLLOWED = (0.6, 0.12)  # the share of a change of the road that the wheel is expected to follow
# The car is leaving the road if its wheel is off what that asks by so many radians, plus half.
LEAVING = (1.25, 0.2)
HEADWAY = 3.0  # s within which a vehicle ahead matters
# The prior standard deviations of the coefficients of the road's changes, of the wheel's distance
# from it, of what a sensed road adds to both, and of the reference vehicle's.
CHANGE_SIZE, MISFIT_SIZE, SENSED_SIZE, VEHICLE_SIZE = 0.25, 0.8, 0.25, 0.1

CONFIDENCE, SENSED = COLUMN["road_confidence_now"], COLUMN["road_is_sensed"]
_ROAD = np.eye(len(UNITS))[ROAD].T / UNIT
_CHANGES = np.diff(_ROAD[:, NOW:])
_MEAN = (_ROAD[:, NOW:] - _ROAD[:, NOW, None]) @ interpolation(np.array(HORIZONS), TIMES[NOW:])
# What the road asked for less what the wheel did: the oldest, and then each change of that.
_MISFITS = _ROAD[:, : NOW + 1].copy()
_MISFITS[: len(LAGS)] -= interpolation(-TIMES[: NOW + 1], np.array(LAGS) * PERIOD / SUBSTEPS) / UNIT
_MISFITS = np.column_stack([_MISFITS[:, 0] / LEVEL_TICKS, np.diff(_MISFITS)])
ROAD_COUNT, VEHICLE_COUNT = _CHANGES.shape[1] + _MISFITS.shape[1], 3  # of linear inputs


class RoadInputs(NamedTuple):
    linear: Array  # (n, k)
    mean: Array  # (n, horizons) the change that following the road brings, in UNITs
    confidence: Array  # (n, 1) that the car is following it


class VehicleInputs(NamedTuple):
    linear: Array  # (n, 3)
    points: Array  # (n, 2) for the Gaussian kernel: its side, and its nearness
    nearness: Array  # (n, 1) from 0 to 1


def road(x: Array) -> RoadInputs:
    asked, sensed = x[:, ROAD.start + NOW, None], x[:, SENSED, None]
    slack = np.where(sensed, LEAVING[1], LEAVING[0]) + np.abs(asked) / 2
    following = 1 / (1 + ((asked - x[:, ANGLE, None]) / slack) ** 2)
    confidence = x[:, CONFIDENCE, None] * following
    changes = x @ _CHANGES * (CHANGE_SIZE * following)
    shared = np.concatenate([changes, x @ _MISFITS * (MISFIT_SIZE * confidence)], axis=1)
    linear = np.concatenate([shared, shared * (SENSED_SIZE * sensed)], axis=1)
    share = np.where(sensed, FOLLOWED[1], FOLLOWED[0]) * following
    return RoadInputs(linear, x @ _MEAN * share, confidence)


def vehicle(x: Array) -> VehicleInputs:
    ahead, left, known, closing = x[:, REFERENCE].T
    nearness = known * np.exp(-((ahead / (HEADWAY * np.maximum(x[:, SPEED], 0.01))) ** 2))
    in_lane = VEHICLE_SIZE * nearness * np.exp(-(left**2) / 4)
    # Overtaking has a side, so these alone are not all odd in left and right.
    linear = np.array([in_lane, in_lane * left, in_lane * np.tanh(closing / 4)]).T
    points = np.array([0.5 * nearness * left.clip(-4, 4), nearness]).T
    return VehicleInputs(linear, points, nearness[:, None])
