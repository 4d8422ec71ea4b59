"""How far ahead steering is predicted."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import RATE, Array

NEAR = 10  # horizons, one for each tick of the first second
TICKS = np.array([*range(1, NEAR + 1), 15, 20, 25, 30])
HORIZONS: tuple[float, ...] = tuple((TICKS / RATE).tolist())  # s
STEPS = len(HORIZONS)


def interpolation(times: Array, known: Array) -> Array:
    """(known, times): values at the times `known`, times this, are the values at `times`."""
    return np.array([np.interp(times, known, row) for row in np.eye(len(known))])
