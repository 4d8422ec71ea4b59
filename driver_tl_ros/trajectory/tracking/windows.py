"""What the predictor knows about one vehicle at one moment, and what that vehicle did next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array

PAST = 20  # ticks observed, the present included
FUTURE = 40  # ticks predicted
HORIZON = PERIOD * np.arange(1, FUTURE + 1)  # seconds ahead

NEIGHBOURS = 8
NEIGHBOUR_TICKS = np.array([-19, -13, -8, -4, 0])
TRAILS = 6
TRAIL_TICKS = np.array([-8, -4, 0, 8, 16, 24, 32, 40])
TRAIL_NOW = 2  # the index of tick 0
ROAD_POINTS = 6
MOVING = 2.85  # m over the observed 1.9 s, which is 1.5 m/s

# The smoother
JERK = 1.0  # m/s³, typical of driving
ACCELERATION = 3.0  # m/s²
UNKNOWN_NOISE = 0.05  # m, assumed of a track too short to tell

_DIFFERENCES = [np.diff(np.eye(PAST), order, axis=0) for order in range(5)]
_PENALTY = sum(
    _DIFFERENCES[order].T @ _DIFFERENCES[order] / (size * PERIOD**order) ** 2
    for order, size in ((2, ACCELERATION), (3, JERK))
)
_STIFFNESS, _SHAPES = np.linalg.eigh(_PENALTY)
_STIFFNESS[:2] = 0  # a straight line at constant speed costs exactly nothing
# The mean length of a fourth difference of unit white noise in the plane.
_ROUGHNESS = np.linalg.norm(_DIFFERENCES[4][0]) * np.sqrt(np.pi / 2)


class Report(IntEnum):
    """The vectors that are kept of a tracker's own velocity and heading."""

    VELOCITY = 0
    EARLIER_VELOCITY = 1  # low-passed
    BIAS = 2  # the mean of the velocity less the positions' rate of change
    HEADING = 3  # a unit vector
    EARLIER_HEADING = 4
    SLIP = 5  # the mean of the positions' rate of change across the heading


@dataclass(frozen=True)
class Windows:
    """n windows, each in its vehicle's own frame: the origin at the vehicle, x along its course."""

    past: Array  # (n, PAST)
    age: Array  # (n,) how many of those positions were measured
    waited: Array  # (n,) seconds since it last moved
    neighbours: Array  # (n, NEIGHBOURS, NEIGHBOUR_TICKS)
    courses: Array  # (n, NEIGHBOURS) unit vectors; 0 where there is no neighbour
    trails: Array  # (n, TRAILS, TRAIL_TICKS) earlier vehicles that moved alike at this spot
    likeness: Array  # (n, TRAILS) from 1, the same state, to 0, no trail
    future: Array  # (n, FUTURE); zero until it has happened
    # The rest is zero where it is unknown.
    reported: Array  # (n, Report)
    trust: Array  # (n, 2) from 0 to 1, in the reported velocity and heading
    ego: Array  # (n, 3) the own car's position, velocity and acceleration
    road: Array  # (n, ROAD_POINTS) the way to the own car's line, then that line's directions
    unmoved: Array  # (n,) seconds for which it has been seen, if it has never driven

    @classmethod
    def blank(cls, count: int = 0) -> Windows:
        def points(*shape: int) -> Array:
            return np.zeros((count, *shape), np.complex64)

        return cls(
            past=points(PAST),
            age=np.full(count, PAST, np.int16),
            waited=np.zeros(count, np.float32),
            neighbours=points(NEIGHBOURS, len(NEIGHBOUR_TICKS)),
            courses=points(NEIGHBOURS),
            trails=points(TRAILS, len(TRAIL_TICKS)),
            likeness=np.zeros((count, TRAILS), np.float32),
            future=points(FUTURE),
            reported=points(len(Report)),
            trust=np.zeros((count, 2), np.float32),
            ego=points(3),
            road=points(ROAD_POINTS),
            unmoved=np.zeros(count, np.float32),
        )

    @classmethod
    def join(cls, parts: Sequence[Windows]) -> Windows:
        columns = zip(*(part.arrays().values() for part in parts or [cls.blank()]), strict=True)
        return cls(*map(np.concatenate, columns))

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in _NAMES}

    def __len__(self) -> int:
        return len(self.past)

    def __getitem__(self, rows: Any) -> Windows:
        return Windows(*(getattr(self, name)[rows] for name in _NAMES))

    def sample(self, count: int, rng: np.random.Generator) -> Windows:
        """At most `count` different windows, in random order."""
        return self[rng.choice(len(self), min(count, len(self)), replace=False)]

    def shuffled(self, rng: np.random.Generator) -> Windows:
        return self.sample(len(self), rng)

    def distinct(self) -> Windows:
        """Without the repeats of any window."""
        return self[np.unique(self.future[:, -1] + self.past[:, 0], return_index=True)[1]]


_NAMES = [field.name for field in fields(Windows)]


def is_moving(past: Array) -> Array:
    return np.abs(past[:, -1] - past[:, 0]) > MOVING


def pad(past: Array, age: Array, reported: Array, trust: Array) -> Array:
    """`past` (n, PAST), with the time before each track began filled in at constant velocity.

    The reported velocity counts as much as 0.2 s of positions.
    """
    young = np.flatnonzero(age < PAST)
    if not len(young):
        return past
    first = PAST - age[young, None]
    start = past[young[:, None], first]
    steps, weight = age[young, None] - 1, 4 * trust[young, :1]
    stated = reported[young, Report.VELOCITY, None] * PERIOD
    step = ((past[young, -1:] - start) * steps + weight * stated) / (steps**2 + weight + 1e-9)
    before = np.arange(PAST) - first
    padded = past.copy()
    padded[young] = np.where(before < 0, start + before * step, past[young])
    return padded


def coordinates(points: Array) -> Array:
    """(n, steps) as (n, 2, steps)."""
    return np.stack([points.real, points.imag], 1)


def as_pairs(points: Array) -> Array:
    """Complex (...) as real (..., 2)."""
    return np.ascontiguousarray(points)[..., None].view(points.real.dtype)


def as_points(pairs: Array) -> Array:
    """Real (..., 2) as complex (...)."""
    return pairs[..., 0] + 1j * pairs[..., 1]


class Kinematics(NamedTuple):
    noise: Array  # (n,) m per axis
    path: Array  # (n, PAST) smoothed
    velocity: Array  # (n,) at the present
    acceleration: Array  # (n, PAST - 2)

    def constant_velocity(self) -> Array:
        """(n, FUTURE)"""
        return self.path[:, -1:] + self.velocity[:, None] * HORIZON


def estimate_motion(windows: Windows) -> Kinematics:
    """Whittaker's smoother, as stiff as each window's own roughness calls for."""
    past, age = windows.past.astype(complex), windows.age
    measured = np.arange(PAST - 4) >= PAST - age[:, None]
    rough = (np.abs(past @ _DIFFERENCES[4].T) * measured).sum(1) / _ROUGHNESS
    noise = np.where(age > 4, rough / np.maximum(age - 4, 1), UNKNOWN_NOISE)
    path = (past @ _SHAPES / (1 + noise[:, None] ** 2 * _STIFFNESS)) @ _SHAPES.T
    acceleration = path @ _DIFFERENCES[2].T / PERIOD**2
    velocity = (path[:, -1] - path[:, -2]) / PERIOD + acceleration[:, -1] * PERIOD / 2
    return Kinematics(noise, path, velocity, acceleration)
