"""Feature rows as the default GP sees them, and its prior mean."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import ACTIVITY, ANGLE, ROUGHNESS
from driver_tl_ros.steering.iwgpr import gp, road_inputs, wheel_inputs
from driver_tl_ros.steering.iwgpr.wheel_inputs import UNIT, activity

MIRRORED = wheel_inputs.SIGNED_COUNT + 1  # and the side of the reference vehicle

# These were tuned on the development drives of docs/steering-results.md.
QUIET = 0.002  # rad per tick, below which differences in activity mean little
BUSY = 0.005  # rad per tick, above which errors grow with activity
WIDTH = 1.5  # of the Gaussian kernel
KERNEL_SIZE = 2.5  # its prior standard deviation, for a quiet wheel
SITUATION_SIZE = 0.22  # by how much the situation may change a coefficient
KNOWN_ROAD = 5.0  # and how many times more a known road may
ROAD_SPREAD = 2.5  # times more that drivers differ in how they follow a road than in the rest

# From the logs of the three activities, speed and roughness: two trends, a level, and those two.
_LOGGED = slice(ACTIVITY.start, ROUGHNESS + 1)
_LOG_FLOORS = np.array([QUIET, QUIET, QUIET, 2.0, 0.05])
_LOG_MAP = np.diag([0.3, 0.25, 0.0, 0.4, 0.7])
_LOG_MAP[1, 0], _LOG_MAP[2, 1], _LOG_MAP[1, 2] = -0.3, -0.25, 0.3
# From the same logs, the situations: a busy wheel, a fast car, a rough wheel.
_SITUATIONS = np.zeros((5, 3))
_SITUATIONS[[1, 3, 4], [0, 1, 2]] = 0.67, 1.5, 1.4
_TYPICAL_SITUATION = np.log([1, 0.0136, 1, 16, 0.7]) @ _SITUATIONS
_SHIFT_RELEVANCE = np.array([1.0, 3.0, 1.5])  # of the slowest activity, speed and roughness


def precision(x: Array) -> Array:
    """(n,) a row's weight in a fit, so that parking does not drown the motorway."""
    return np.asarray(np.hypot(1, activity(x)[:, 0] / BUSY) ** -0.8)


def shifting(x: Array) -> Array:
    """(n, d) what a drive has more or less of than the source: the importance weights' inputs."""
    bend = np.arcsinh(np.abs(x[:, ANGLE]) / 0.2) / 2
    road = x[:, road_inputs.CONFIDENCE : road_inputs.SENSED + 1]
    return np.column_stack([_logs(x)[:, 2:] * _SHIFT_RELEVANCE, bend, road])


def design(x: Array) -> tuple[gp.KernelInputs, Array]:
    """The GP's inputs, and its prior mean (n, horizons) in UNITs.

    The prior mean needs no learning: the wheel goes on as its momentum takes it, and follows the
    changes of the road.
    """
    logs, road, vehicle = _logs(x), road_inputs.road(x), road_inputs.vehicle(x)
    points = np.concatenate([wheel_inputs.signed(x), vehicle.points, logs @ _LOG_MAP], axis=1)
    amplitude = KERNEL_SIZE * (activity(x) / UNIT + 1) ** 0.8 * wheel_inputs.unheld(x)
    amplitude += vehicle.nearness  # a still wheel may be about to move

    wheel, momentum = wheel_inputs.linear(x)
    summary = wheel[:, wheel_inputs.SUMMARY] * SITUATION_SIZE
    situations = np.tanh(logs @ _SITUATIONS - _TYPICAL_SITUATION)
    situated = [
        summary * each for each in (*situations.T[:, :, None], KNOWN_ROAD * road.confidence)
    ]
    linear = np.concatenate([wheel, *situated, vehicle.linear, road.linear], axis=1)
    return gp.KernelInputs(points, amplitude, linear), momentum + road.mean


def driver_spread(size: int) -> Array:
    """(size,) how much each of the GP's coefficients differs between drivers, relatively."""
    # The last of `design`'s inputs: the wheel on a known road, the vehicle, the road, a sensed one.
    summary, road = wheel_inputs.SUMMARY.stop - wheel_inputs.SUMMARY.start, road_inputs.ROAD_COUNT
    last = np.repeat([ROAD_SPREAD, 1.0] * 2, [summary, road_inputs.VEHICLE_COUNT, road, road])
    return np.concatenate([np.ones(size - len(last)), last])


def _logs(x: Array) -> Array:
    return np.asarray(np.log(np.abs(x[:, _LOGGED]) + _LOG_FLOORS))
