"""Where earlier vehicles and the own car drove. In place of a map, this shows the road."""

from __future__ import annotations

import cmath
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.samples import PERIOD, Array, Navigation
from driver_tl_ros.trajectory.tracking.windows import TRAIL_NOW, TRAIL_TICKS, TRAILS, as_pairs

# The trails. Tuned on INTERACTION's training recordings.
CAPACITY = 1024  # trails kept in each buffer: some minutes of a busy junction
RADIUS = 8.0  # m, in the space of `_state`; anything further off says nothing about this vehicle
COURSE_WEIGHT = 6.0  # m per radian
VELOCITY_WEIGHT = 1.0  # m per m/s
EMPTY = 1e30  # the squared distance to a place that holds no trail

# The own path. Set by hand on simulated drives.
SPACING = 3.0  # m between the line's points
BEHIND = 80  # points
AHEAD = SPACING * np.arange(1, 71)  # m
LOOKAHEAD = np.arange(5.0)  # s of a vehicle's driving at which the line's direction is read
WIDTH = 15.0  # m; a vehicle further from the line is on another road
PARALLEL = 0.6  # the least cosine between its course and the line
LAG = 0.5  # s over which acceleration and curvature are averaged
BEND = 60.0  # m for which the present curvature is taken to last, where no road is known

_TURN = BEND * (1 - np.exp(-AHEAD / BEND))
_CONFIDENCE = 0.4 * np.exp(-AHEAD / 40)


class Trails:
    """Stretches of earlier vehicles' paths, searched for those that began as a track does now.

    Vehicles are spread over TRAILS ring buffers, and a search takes the best match from each. That
    yields different vehicles, not one vehicle at neighbouring moments, and needs no sorting.
    """

    def __init__(self) -> None:
        self._paths = np.zeros((TRAILS, CAPACITY, len(TRAIL_TICKS)), complex)
        # (-2 s, |s|²) of each state s, so that one product gives all squared distances.
        self._index = np.zeros((TRAILS, 9, CAPACITY))
        self._index[:, -1] = EMPTY
        self._written = [0] * TRAILS
        self._origin: complex | None = None  # squares of map coordinates would lose the metres
        # Ticks are searched in blocks, and a trail must stay hidden from those before its own.
        self._waiting: deque[tuple[int, Array, Array]] = deque(maxlen=CAPACITY)

    def add(self, tick: int, numbers: Array, paths: Array) -> None:
        """Remember `paths` (n, TRAIL_TICKS) of the tracks `numbers` (n,), from `tick` on."""
        self._waiting.append((tick, numbers, paths))

    def find(
        self, ticks: Sequence[tuple[int, slice]], past: Array, courses: Array
    ) -> tuple[Array, Array]:
        """Paths (n, TRAILS, TRAIL_TICKS) and likeness (n, TRAILS) for vehicles with `past`.

        `ticks` gives each tick, in rising order, with its rows.
        """
        states = self._state(past[:, TRAIL_TICKS[: TRAIL_NOW + 1] - 1], courses)
        query = np.concatenate([states, np.ones((len(states), 1))], 1)
        paths = np.empty((len(past), TRAILS, len(TRAIL_TICKS)), complex)
        scores, buffers = np.empty((len(past), TRAILS)), np.arange(TRAILS)
        for tick, rows in ticks:
            while self._waiting and self._waiting[0][0] <= tick:
                self._store(*self._waiting.popleft()[1:])
            index = self._index[..., : max(1, *self._written)]
            best = (query[rows] @ index).argmin(2).T
            paths[rows] = self._paths[buffers, best]
            scores[rows] = (index[buffers, :, best] * query[rows, None]).sum(2)
        squares = scores + (states**2).sum(1, keepdims=True)
        return paths, 1 - np.sqrt(squares.clip(0, RADIUS**2)) / RADIUS

    def _store(self, numbers: Array, paths: Array) -> None:
        # The course is unknown for a vehicle that stood throughout, and then counts for nothing.
        chord = paths[:, TRAIL_NOW] - paths[:, 0]
        chord = np.where(np.abs(chord) > 1, chord, paths[:, -1] - paths[:, 0])
        states = self._state(paths[:, : TRAIL_NOW + 1], chord / np.maximum(np.abs(chord), 1))
        buffers = numbers % TRAILS
        places = []
        for buffer in buffers.tolist():
            places.append(self._written[buffer] % CAPACITY)
            self._written[buffer] += 1
        self._paths[buffers, places] = paths
        self._index[buffers, :-1, places] = -2 * states
        self._index[buffers, -1, places] = (states**2).sum(1)

    def _state(self, recent: Array, courses: Array) -> Array:
        if self._origin is None and len(recent):
            self._origin = recent[0, -1]
        state = np.empty((len(recent), 4), complex)
        state[:, 0] = recent[:, -1] - (self._origin or 0)
        state[:, 1] = COURSE_WEIGHT * courses
        seconds = PERIOD * (TRAIL_TICKS[1] - TRAIL_TICKS[0])
        state[:, 2:] = (recent[:, 1:] - recent[:, :-1]) * (VELOCITY_WEIGHT / seconds)
        return as_pairs(state).reshape(len(recent), 8)


class OwnLine(NamedTuple):
    """The own path at one tick, or with a leading axis, at the tick of each vehicle."""

    motion: Array  # (3,) the car's position, velocity and acceleration
    points: Array  # (BEHIND + AHEAD,)
    directions: Array  # likewise; each is as long as the confidence in it

    def seen_from(self, points: Array, courses: Array, speeds: Array) -> Array:
        """(n, 1 + LOOKAHEAD): the way to the line, and its direction where each vehicle will be.

        Directions follow the vehicle, so oncoming traffic reads the line backwards.
        """
        offsets, rows = self.points - points[:, None], np.arange(len(points))
        nearest = (offsets.real**2 + offsets.imag**2).argmin(1)
        tangent = self.directions[rows, nearest] / np.abs(self.directions[rows, nearest])
        offset = offsets[rows, nearest] / tangent
        cosine = (courses / tangent).real
        sign = np.sign(cosine) * ((np.abs(cosine) > PARALLEL) & (np.abs(offset) < WIDTH))
        along = (nearest - offset.real / SPACING)[:, None]
        along = along + (sign * speeds.clip(2) / SPACING)[:, None] * LOOKAHEAD
        # Linear interpolation along each row, with nothing beyond the line's ends.
        last = self.points.shape[1] - 1
        index = along.clip(0, last - 1).astype(int)
        before, after = (self.directions[rows[:, None], index + step] for step in (0, 1))
        on_line = (along >= 0) & (along <= last)
        directions = (before + (along - index) * (after - before)) * on_line
        sideways = 1j * tangent * offset.imag.clip(-WIDTH, WIDTH)
        return np.concatenate([sideways[:, None], directions * sign[:, None]], 1)


class OwnPath:
    """Points behind the car, and ahead of it the known road or else a guess."""

    def __init__(self) -> None:
        self._motion = np.zeros(3, complex)
        self.curvature = 0.0
        self._points = np.zeros(BEHIND + len(AHEAD), complex)
        self._directions = np.zeros_like(self._points)
        self._time: float | None = None

    def update(self, ego: Navigation, road: RoadAhead | None) -> None:
        point, heading = complex(ego.x, ego.y), cmath.rect(1, ego.yaw)
        velocity, acceleration = ego.speed * heading, complex(self._motion[2])
        if self._time is None:
            self._points[:BEHIND] = point + heading * SPACING * np.arange(1 - BEHIND, 1)
            self._directions[:BEHIND] = heading * _CONFIDENCE[0]
        else:
            elapsed = ego.time - self._time
            change = (velocity - complex(self._motion[1])) / elapsed
            acceleration += min(elapsed / LAG, 1) * (change - acceleration)
        self._time, self._motion[:] = ego.time, (point, velocity, acceleration)
        self.curvature = (acceleration / heading).imag / (ego.speed**2 + 4)

        while (gap := abs(step := point - self._points[BEHIND - 1])) >= SPACING:
            latest = self._points[BEHIND - 1] + step * (SPACING / gap if gap < 100 else 1)
            for line, value in (self._points, latest), (self._directions, heading):
                line[: BEHIND - 1], line[BEHIND - 1] = line[1:BEHIND], value
        turn, confidence = self.curvature * _TURN, _CONFIDENCE
        if road is not None:
            known = np.interp(AHEAD, road.distance, road.confidence, right=0)
            turn = turn + (np.interp(AHEAD, road.distance, road.turn) - turn) * (known > 0.2).any()
            confidence = np.maximum(known, confidence)
        directions = heading * np.exp(1j * turn)
        self._points[BEHIND:] = point + SPACING * directions.cumsum()
        self._directions[BEHIND:] = directions * confidence

    def line(self) -> OwnLine:
        return OwnLine(self._motion.copy(), self._points.copy(), self._directions.copy())
