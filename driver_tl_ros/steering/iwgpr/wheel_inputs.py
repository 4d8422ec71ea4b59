"""The default GP's inputs from the wheel's own past.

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
    ROUGHNESS,
    UNITS,
    angle_column,
    recent_rates,
)
from driver_tl_ros.steering.data.horizons import TICKS, interpolation

UNIT = 0.005  # rad: a lane-keeping correction. The regression works in this unit

# These were tuned on the development drives of docs/steering-results.md.
KNEE = 0.003  # rad per tick at which asinh bends
STILL = 3e-4  # rad per tick: a wheel moving less than this is held, and is predicted to stay
FASTEST = 0.6  # rad per tick, beyond which a faster wheel does not go any further
LEVEL_TICKS = 8  # an angle counts like the rate that would reach it in this many ticks
REACH = 3.0  # activities, at which an angle stops counting for more
JITTER = 0.5  # of a sensor with coarse steps
# The prior standard deviations of the coefficients of rates, of angles, and of the finest rates
# when the sensor jitters.
RATE_SIZE, LEVEL_SIZE, JITTER_SIZE = 0.4, 0.15, 4.0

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
SIGNED_COUNT = len(_SIGNED)
_SIGNED_MAP = np.column_stack([row for row, _ in _SIGNED]) / KNEE
_SIGNED_RELEVANCE = np.array([relevance for _, relevance in _SIGNED])

# The linear inputs: the momentum, recent rates, a summary of them, and angles.
_MOMENTUM_TICKS = np.array([1, 3, 6, 10])
_DECAY = np.arange(1, _MOMENTUM_TICKS[-1] + 1) ** 1.2
_MOMENTUM_SUMS = (np.arange(_MOMENTUM_TICKS[-1])[:, None] < _MOMENTUM_TICKS).astype(float)
_MOMENTUM = slice(len(_MOMENTUM_TICKS))
_MOMENTUM_MEAN = interpolation(TICKS, _MOMENTUM_TICKS)
_SUMMARY = [row for row, _ in _SIGNED[:5]]
_LEVELS = [
    _NOW - _level("trend"),
    _NOW,
    *(_level(f"smoothed_{time}s_{n}") for time in (1, 3) for n in (1, 2)),
]
_RATES = np.column_stack([*[_rate(0, 0.06)] * len(_MOMENTUM_TICKS), recent_rates(), *_SUMMARY])
_LINEAR = np.column_stack([_RATES, *_LEVELS]) / UNIT
_SIZES = np.repeat([RATE_SIZE, LEVEL_SIZE], [_RATES.shape[1] + 1, len(_LEVELS) - 1])
_FINEST = [0, *range(len(_MOMENTUM_TICKS), len(_MOMENTUM_TICKS) + 6)]  # back to 0.2 s
SUMMARY = slice(_RATES.shape[1] - len(_SUMMARY), _RATES.shape[1] + 2)  # of `linear`'s columns
_ACTIVITY = slice(ACTIVITY.start + 1, ACTIVITY.start + 2)


def activity(x: Array) -> Array:
    """(n, 1) the RMS change per tick over the last second or two."""
    return x[:, _ACTIVITY]


def unheld(x: Array) -> Array:
    """(n, 1) from 0 for a wheel that is held still, to 1."""
    return np.asarray(activity(x) / (activity(x) + STILL))


def signed(x: Array) -> Array:
    """(n, SIGNED_COUNT) the Gaussian kernel's inputs that change sign between left and right."""
    return np.asarray(np.arcsinh(x @ _SIGNED_MAP) * _SIGNED_RELEVANCE)


def linear(x: Array) -> tuple[Array, Array]:
    """The linear kernel's inputs, and the momentum (n, horizons) in UNITs.

    Momentum is where the present rate leads if it persists as smooth steering does, or dies out as
    rough steering does.
    """
    values, moving = x @ _LINEAR, activity(x)
    persistence = np.maximum(0.97 - x[:, ROUGHNESS, None] ** 2 / 2, 0)  # from one tick to the next
    values[:, _MOMENTUM] *= persistence**_DECAY @ _MOMENTUM_SUMS
    # An angle that is held, as in a long bend, is no sign of a coming return.
    reach = moving * (REACH / UNIT) + 1e-12
    values[:, -len(_LEVELS) :] = reach * np.tanh(values[:, -len(_LEVELS) :] / reach)
    values *= unheld(x) / np.hypot(1, moving / FASTEST)
    momentum = values[:, _MOMENTUM] @ _MOMENTUM_MEAN
    values *= _SIZES
    jittering = values[:, _FINEST] * (JITTER_SIZE * np.tanh(x[:, COLUMN["jitter"], None] / JITTER))
    return np.concatenate([values, jittering], axis=1), momentum
