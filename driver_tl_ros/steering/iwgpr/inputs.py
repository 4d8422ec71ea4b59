"""Feature rows as the default predictor sees them.

Angles enter the Gaussian kernel through asinh, which is linear for the tenths of a degree of lane
keeping and logarithmic for the hundreds of a junction, so that one model serves both.
"""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import (
    ACTIVITY,
    ANGLE,
    COLUMN,
    REFERENCE,
    ROUGHNESS,
    SPEED,
    STEPS,
    UNITS,
    angle_column,
    recent_rates,
)
from driver_tl_ros.steering.iwgpr import gp

UNIT = 0.005  # rad: a lane-keeping correction. The regression works in this unit
KNEE = 0.003  # rad per tick at which asinh bends
STILL = 3e-4  # rad per tick: a wheel moving less than this is held, and is predicted to stay
QUIET = 0.002  # rad per tick, below which differences in activity mean little
BUSY = 0.02  # rad per tick, above which errors grow with activity
LEVEL_TICKS = 8  # an angle counts like the rate that would reach it in this many ticks
REACH = 1.0  # activities, at which an angle stops counting for more
HEADWAY = 3.0  # s within which a vehicle ahead matters

_EYE = np.eye(len(UNITS))


def _ago(seconds: float) -> Array:
    return np.asarray(_EYE[angle_column(seconds)])


def _rate(near: float, far: float) -> Array:
    return (_ago(near) - _ago(far)) / (10 * (far - near))


def _level(name: str) -> Array:
    return np.asarray(_EYE[COLUMN[name]] / LEVEL_TICKS)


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
_LEVELS = [_NOW, *(_level(f"smoothed_{time}s_{n}") for time in (1, 3) for n in (1, 2))]
MOMENTUM_STEPS = np.array([1, 3, 6, 10])
_DECAY = np.arange(1, STEPS + 1) ** 1.2
_MOMENTUM_SUMS = (np.arange(STEPS)[:, None] < MOMENTUM_STEPS).astype(float)
_LINEAR = (
    np.column_stack([*[_rate(0, 0.06)] * len(MOMENTUM_STEPS), recent_rates(), *_LEVELS]) / UNIT
)
_SIGNED_MAP = np.column_stack([row for row, _ in _SIGNED]) / KNEE
_SIGNED_RELEVANCE = np.array([relevance for _, relevance in _SIGNED])
# From the logs of the three activities, speed and roughness: two trends, a level, and those two.
_LOG_FLOORS = np.array([QUIET, QUIET, QUIET, 2.0, 0.05])
_LOG_MAP = np.diag([0.3, 0.25, 0.0, 0.4, 0.7])
_LOG_MAP[1, 0], _LOG_MAP[2, 1], _LOG_MAP[1, 2] = -0.3, -0.25, 0.3
_ACTIVITY = slice(ACTIVITY.start + 1, ACTIVITY.start + 2)
# (k, horizons): the coefficients of `linear` that predict the momentum alone.
COASTING = UNIT * np.array(
    [
        np.interp(np.arange(1, STEPS + 1), MOMENTUM_STEPS, row)
        for row in np.eye(_LINEAR.shape[1], len(MOMENTUM_STEPS))
    ]
)


def activity(x: Array) -> Array:
    """(n, 1) the RMS change per tick over the last second or two."""
    return x[:, _ACTIVITY]


def linear(x: Array) -> Array:
    """(n, k): first the momentum, then recent rates, and last the angles.

    Momentum is where the present rate leads if it persists as smooth steering does, or dies out as
    rough steering does. It needs no learning, and on an unknown car it is hard to beat.
    """
    moving = activity(x)
    values = x @ _LINEAR
    persistence = np.maximum(0.97 - x[:, ROUGHNESS, None] ** 2 / 2, 0)  # from one tick to the next
    values[:, : len(MOMENTUM_STEPS)] *= persistence**_DECAY @ _MOMENTUM_SUMS
    # An angle that is held, as in a long bend, is no sign of a coming return.
    reach = moving * (REACH / UNIT) + 1e-12
    values[:, -len(_LEVELS) :] = reach * np.tanh(values[:, -len(_LEVELS) :] / reach)
    return np.asarray(values * (moving / (moving + STILL)))


def precision(x: Array) -> Array:
    """(n,) a row's weight in a fit, so that parking does not drown the motorway."""
    return np.asarray(1 / np.hypot(1, activity(x)[:, 0] / BUSY))


def kernel_inputs(x: Array, objects: bool) -> gp.Inputs:
    points = np.zeros((len(x), MIRRORED + 6))
    points[:, : MIRRORED - 1] = np.arcsinh(x @ _SIGNED_MAP) * _SIGNED_RELEVANCE
    points[:, -5:] = np.log(np.abs(x[:, ACTIVITY.start : ROUGHNESS + 1]) + _LOG_FLOORS) @ _LOG_MAP
    moving = activity(x)
    amplitude = (moving / UNIT + 1) ** 0.8 * moving / (moving + STILL)
    if objects:
        ahead, left, known = x[:, REFERENCE].T
        headway = ahead / (HEADWAY * np.maximum(x[:, SPEED], 0.01))
        nearness = known * np.exp(-(headway**2))
        points[:, MIRRORED - 1] = 0.5 * nearness * left.clip(-4, 4)
        points[:, MIRRORED] = 2 * known * (1 - np.tanh(headway))
        amplitude += 5 * nearness[:, None]  # a still wheel may be about to move
    return gp.Inputs(points, amplitude, linear(x))
