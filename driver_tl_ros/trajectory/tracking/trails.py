"""Where earlier vehicles drove. In place of a map, this shows the road's shape and its stops."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.tracking.windows import TRAIL_NOW, TRAIL_TICKS, TRAILS, as_pairs

# Tuned on INTERACTION's training recordings.
SHELF = 1024  # trails kept on each shelf: some minutes of a busy junction
RADIUS = 8.0  # m, in the space of `_state`; anything further off says nothing about this vehicle
COURSE_WEIGHT = 6.0  # m per radian
VELOCITY_WEIGHT = 1.0  # m per m/s


class Trails:
    """Each vehicle's trails go on one of TRAILS shelves, and a search takes the best of each.

    That yields different vehicles, not one vehicle at neighbouring moments, and needs no sorting.
    """

    def __init__(self) -> None:
        self._paths = np.zeros((TRAILS, SHELF, len(TRAIL_TICKS)), complex)
        # (-2 s, |s|²) of each state s, so that one product gives all squared distances.
        self._index = np.zeros((9, TRAILS, SHELF))
        self._index[-1] = np.inf
        self._written = [0] * TRAILS
        self._origin: complex | None = None  # squares of map coordinates would lose the metres

    def add(self, numbers: Array, paths: Array) -> None:
        """Remember `paths` (n, TRAIL_TICKS) of the tracks `numbers` (n,)."""
        if self._origin is None:
            self._origin = paths[0, 0]
        # The course is unknown for a vehicle that stood throughout, and then counts for nothing.
        chord = paths[:, TRAIL_NOW] - paths[:, 0]
        chord = np.where(np.abs(chord) > 1, chord, paths[:, -1] - paths[:, 0])
        states = self._state(paths[:, : TRAIL_NOW + 1], chord / np.maximum(np.abs(chord), 1))
        shelves = numbers % TRAILS
        places = []
        for shelf in shelves.tolist():
            places.append(self._written[shelf] % SHELF)
            self._written[shelf] += 1
        self._paths[shelves, places] = paths
        self._index[:-1, shelves, places] = -2 * states.T
        self._index[-1, shelves, places] = (states**2).sum(1)

    def find(self, past: Array, courses: Array) -> tuple[Array, Array]:
        """Paths (n, TRAILS, TRAIL_TICKS) and likeness (n, TRAILS) for vehicles with `past`."""
        states = self._state(past[:, TRAIL_TICKS[: TRAIL_NOW + 1] - 1], courses)
        query = np.concatenate([states, np.ones((len(states), 1))], 1)
        used = max(1, min(max(self._written), SHELF))
        with np.errstate(invalid="ignore"):  # BLAS multiplies its padding by the empty places
            scores = query @ self._index[:, :, :used].transpose(1, 0, 2)
        best = scores.argmin(2)
        shelves = np.arange(TRAILS)[:, None]
        squares = scores[shelves, np.arange(len(past)), best] + (states**2).sum(1)
        likeness = 1 - np.sqrt(squares.clip(0, RADIUS**2)) / RADIUS
        return self._paths[shelves.T, best.T], likeness.T

    def _state(self, recent: Array, courses: Array) -> Array:
        state = np.empty((len(recent), 4), complex)
        state[:, 0] = recent[:, -1] - (self._origin or 0)
        state[:, 1] = COURSE_WEIGHT * courses
        seconds = PERIOD * (TRAIL_TICKS[1] - TRAIL_TICKS[0])
        state[:, 2:] = (recent[:, 1:] - recent[:, :-1]) * (VELOCITY_WEIGHT / seconds)
        return as_pairs(state).reshape(len(recent), 8)
