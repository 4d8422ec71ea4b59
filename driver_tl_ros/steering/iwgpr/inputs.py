"""Feature rows as the default GP sees them, and its prior mean.

Angles enter the Gaussian kernel through asinh, which is linear for the tenths of a degree of lane
keeping and logarithmic for the hundreds of a junction, so that one model serves both. The sizes
of the linear kernel's inputs are their prior standard deviations. All constants were tuned on the
development drives of docs/steering.md.
"""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data import road_features
from driver_tl_ros.steering.data.features import (
    ACTIVITY,
    ANGLE,
    COLUMN,
    LAGS,
    REFERENCE,
    ROAD,
    ROUGHNESS,
    SPEED,
    UNITS,
    angle_column,
    recent_rates,
)
from driver_tl_ros.steering.data.horizons import HORIZONS, TICKS
from driver_tl_ros.steering.iwgpr import gp

UNIT = 0.005  # rad: a lane-keeping correction. The regression works in this unit
KNEE = 0.003  # rad per tick at which asinh bends
STILL = 3e-4  # rad per tick: a wheel moving less than this is held, and is predicted to stay
QUIET = 0.002  # rad per tick, below which differences in activity mean little
BUSY = 0.005  # rad per tick, above which errors grow with activity
FASTEST = 0.25  # rad per tick, beyond which a faster wheel does not go any further
LEVEL_TICKS = 8  # an angle counts like the rate that would reach it in this many ticks
REACH = 3.0  # activities, at which an angle stops counting for more
HEADWAY = 3.0  # s within which a vehicle ahead matters
WIDTH = 1.5  # of the Gaussian kernel
GATED = 0.3  # the size of an input that depends on the situation, beside one that does not
ROAD_SHARE = 0.6  # of a change of the road, that the wheel is expected to follow
ROAD_SIZE = 0.7
MISFIT_SIZE = 0.3
VEHICLE_SIZE = 0.3

_EYE = np.eye(len(UNITS))


def _ago(seconds: float) -> Array:
    return np.asarray(_EYE[angle_column(seconds)])


def _rate(near: float, far: float) -> Array:
    return (_ago(near) - _ago(far)) / (10 * (far - near))


def _level(name: str) -> Array:
    return np.asarray(_EYE[COLUMN[name]] / LEVEL_TICKS)


def _interpolation(times: Array, known: Array) -> Array:
    """(known, times): values at the times `known`, times this, are the values at `times`."""
    return np.array([np.interp(times, known, row) for row in np.eye(len(known))])


_NOW = _EYE[ANGLE] / LEVEL_TICKS
# Each signed input with its relevance: the inverse of its length scale.
_SIGNED = [
    (_rate(0, 0.04), 0.12),
    (_rate(0, 0.1) - _rate(0.1, 0.2), 0.2),
    (_rate(0, 0.3), 0.15),
    (_rate(0.3, 0.6), 0.2),
    (_rate(0.6, 1.3), 0.2),
    (_rate(1.3, 2.5), 0.2),
    (_NOW, 0.4),
    (_NOW - _level("trend"), 0.4),
    *((_level(f"smoothed_1s_{n}"), 0.25) for n in (1, 2, 3)),
    (_level("smoothed_3s_1"), 0.3),
    (_level("smoothed_3s_3"), 0.6),
]
MIRRORED = len(_SIGNED) + 1  # and the side of the reference vehicle
_SIGNED_MAP = np.column_stack([row for row, _ in _SIGNED]) / KNEE
_SIGNED_RELEVANCE = np.array([relevance for _, relevance in _SIGNED])
# From the logs of the three activities, speed and roughness: two trends, a level, and those two.
_LOGGED = slice(ACTIVITY.start, ROUGHNESS + 1)
_LOG_FLOORS = np.array([QUIET, QUIET, QUIET, 2.0, 0.05])
_LOG_MAP = np.diag([0.3, 0.25, 0.0, 0.4, 0.7])
_LOG_MAP[1, 0], _LOG_MAP[2, 1], _LOG_MAP[1, 2] = -0.3, -0.25, 0.3
# From the same logs, the situations: a busy wheel, a fast car, a rough wheel.
_SITUATIONS = np.zeros((5, 3))
_SITUATIONS[[1, 3, 4], [0, 1, 2]] = 0.67, 1.5, 1.4
_SITUATION_RELEVANCE = np.array([1.0, 3.0, 1.5])  # of the slowest activity, speed and roughness
_TYPICAL_SITUATION = np.log([1, 0.0136, 1, 16, 0.7]) @ _SITUATIONS

# The linear kernel's inputs from the wheel: the momentum, recent rates, a summary, and angles.
MOMENTUM_TICKS = np.array([1, 3, 6, 10])
_DECAY = np.arange(1, MOMENTUM_TICKS[-1] + 1) ** 1.2
_MOMENTUM_SUMS = (np.arange(MOMENTUM_TICKS[-1])[:, None] < MOMENTUM_TICKS).astype(float)
_SUMMARY = [row for row, _ in _SIGNED[:5]]
_LEVELS = [
    _NOW,
    _NOW - _level("trend"),
    *(_level(f"smoothed_{time}s_{n}") for time in (1, 3) for n in (1, 2)),
]
_MOMENTUM = [_rate(0, 0.06)] * len(MOMENTUM_TICKS)
_WHEEL = np.column_stack([*_MOMENTUM, recent_rates(), *_SUMMARY, *_LEVELS]) / UNIT
_GATED = slice(-len(_LEVELS) - len(_SUMMARY), 2 - len(_LEVELS))

# From the road: its changes ahead, and how far the wheel has been from what it asked for.
_ROAD, _PRESENT = _EYE[ROAD], road_features.NOW
_CHANGES = (_ROAD[_PRESENT + 1 :] - _ROAD[_PRESENT]).T / UNIT
_AHEAD = np.diff(_CHANGES, prepend=0)
_BEHIND = -road_features.TIMES[: _PRESENT + 1]
_MISFITS = _ROAD[: _PRESENT + 1].T / UNIT
_MISFITS[: len(LAGS)] -= _interpolation(_BEHIND, np.array(LAGS) / 50) / UNIT
_MISFITS[:, 1:] -= _MISFITS[:, :-1].copy()
_MISFITS[:, 0] /= LEVEL_TICKS
_CONFIDENCE, _SENSED = COLUMN["road_confidence_now"], COLUMN["road_is_sensed"]

_MOMENTUM_MEAN = _interpolation(TICKS, MOMENTUM_TICKS)
_ROAD_MEAN = _CHANGES @ _interpolation(np.array(HORIZONS), road_features.TIMES[_PRESENT:])[1:]
_ACTIVITY = slice(ACTIVITY.start + 1, ACTIVITY.start + 2)


def activity(x: Array) -> Array:
    """(n, 1) the RMS change per tick over the last second or two."""
    return x[:, _ACTIVITY]


def precision(x: Array) -> Array:
    """(n,) a row's weight in a fit, so that parking does not drown the motorway."""
    return np.asarray(1 / np.hypot(1, activity(x)[:, 0] / BUSY))


def situation(x: Array) -> Array:
    """(n, d) what a drive has more or less of than the source: the importance weights' inputs."""
    logs = np.log(np.abs(x[:, _LOGGED]) + _LOG_FLOORS)[:, 2:] * _SITUATION_RELEVANCE
    return np.column_stack([logs, np.arcsinh(np.abs(x[:, ANGLE]) / 0.2) / 2, x[:, _CONFIDENCE:]])


def design(x: Array) -> tuple[gp.Inputs, Array]:
    """The GP's inputs, and its prior mean (n, horizons) in UNITs.

    The prior mean needs no learning: the wheel goes on as its momentum takes it, and follows the
    changes of the road.
    """
    moving = activity(x)
    unheld = moving / (moving + STILL)
    logs = np.log(np.abs(x[:, _LOGGED]) + _LOG_FLOORS)
    nearness, vehicle_points, vehicle = _vehicle(x)
    signed = np.arcsinh(x @ _SIGNED_MAP) * _SIGNED_RELEVANCE
    points = np.concatenate([signed, vehicle_points, logs @ _LOG_MAP], axis=1)
    amplitude = (moving / UNIT + 1) ** 0.8 * unheld + nearness  # a still wheel may be about to move

    wheel = _wheel(x, moving) * (unheld / np.hypot(1, moving / FASTEST))
    confidence = x[:, _CONFIDENCE, None]
    gates = np.concatenate([np.tanh(logs @ _SITUATIONS - _TYPICAL_SITUATION), confidence], axis=1)
    gated = GATED * gates[:, :, None] * wheel[:, None, _GATED]
    gated = gated.reshape(len(x), gated.shape[1] * gated.shape[2])
    road = np.concatenate([x @ _AHEAD * ROAD_SIZE, x @ _MISFITS * confidence * MISFIT_SIZE], axis=1)
    sensed = x[:, _SENSED, None]
    linear = np.concatenate([wheel, gated, vehicle, road * (1 - sensed), road * sensed], axis=1)
    mean = wheel[:, : len(MOMENTUM_TICKS)] @ _MOMENTUM_MEAN + x @ _ROAD_MEAN * ROAD_SHARE
    return gp.Inputs(points, amplitude, linear), mean


def _wheel(x: Array, moving: Array) -> Array:
    """Momentum is where the present rate leads if it persists as smooth steering does, or dies out
    as rough steering does."""
    values = x @ _WHEEL
    persistence = np.maximum(0.97 - x[:, ROUGHNESS, None] ** 2 / 2, 0)  # from one tick to the next
    values[:, : len(MOMENTUM_TICKS)] *= persistence**_DECAY @ _MOMENTUM_SUMS
    # An angle that is held, as in a long bend, is no sign of a coming return.
    reach = moving * (REACH / UNIT) + 1e-12
    values[:, -len(_LEVELS) :] = reach * np.tanh(values[:, -len(_LEVELS) :] / reach)
    return np.asarray(values)


def _vehicle(x: Array) -> tuple[Array, Array, Array]:
    """How near the reference vehicle is, its inputs to the Gaussian kernel, and its linear ones."""
    ahead, left, known, closing = x[:, REFERENCE].T
    headway = ahead / (HEADWAY * np.maximum(x[:, SPEED], 0.01))
    nearness = known * np.exp(-(headway**2))
    in_lane = nearness * np.exp(-(left**2) / 4)
    points = np.array([0.5 * nearness * left.clip(-4, 4), nearness]).T
    # Overtaking has a side, so these alone are not odd in left and right.
    linear = np.array([in_lane, in_lane * left, in_lane * np.tanh(closing / 4)]).T
    return nearness[:, None], points, linear * VEHICLE_SIZE
