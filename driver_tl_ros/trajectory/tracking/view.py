"""The road users at one tick, each as a window in its own frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.tracking.relevance import is_vehicle
from driver_tl_ros.trajectory.tracking.tracks import Tracks
from driver_tl_ros.trajectory.tracking.trails import OwnPath, Trails
from driver_tl_ros.trajectory.tracking.windows import (
    FUTURE,
    NEIGHBOUR_TICKS,
    NEIGHBOURS,
    PAST,
    ROAD_POINTS,
    Report,
    Windows,
    is_moving,
    pad,
)

CHORD = 2.0  # m of path that give the course: long against noise, short against a bend
MOVED = 0.7  # m in 2 s; noise alone seldom gets this far
NEIGHBOUR_RANGE = 80.0  # m


class View(NamedTuple):
    """The road users at one tick."""

    tick: int
    numbers: Array  # (n,) of their tracks
    classes: Array  # (n,) of ObjectClass
    origins: Array  # (n,) their positions in the world
    courses: Array  # (n,) unit vectors
    windows: Windows

    def select(self, rows: Array | slice) -> View:
        return View(self.tick, *(part[rows] for part in self[1:]))  # type: ignore[arg-type]

    def to_world(self, points: Array) -> Array:
        """`points` (n, ...) in each one's own frame, as world positions."""
        shape = (-1,) + (1,) * (points.ndim - 1)
        return self.origins.reshape(shape) + self.courses.reshape(shape) * points

    def to_own(self, paths: Array) -> Array:
        """World `paths` (n, steps), in each one's own frame."""
        return ((paths - self.origins[:, None]) * self.courses.conj()[:, None]).astype(np.complex64)


def build_view(
    tracks: Tracks, rows: Array, classes: Array, trails: Trails, own_path: OwnPath | None
) -> View:
    """With an `own_path`, the last of the `rows` is the car itself, which is only a neighbour."""
    table = tracks.table
    age = table["age"][rows].clip(1, PAST)
    reported, trust, driven = table["reported"][rows], table["trust"][rows], table["driven"][rows]
    past = pad(table["path"][rows, -PAST:], age, reported, trust)
    origins, speeds = past[:, -1], np.abs(past[:, -1] - past[:, -11])
    known = latest_courses(past, table["course"][rows])
    # Until it drives, a vehicle's heading says more than its path, which is all noise.
    faces = (trust[:, 1] > 0) & ~(driven | is_moving(past))
    known = np.where(faces, reported[:, Report.HEADING], known)
    offsets = origins - origins[:, None]
    courses = _borrow_courses(known, offsets)
    turn = courses.conj()[:, None]

    def turned(vectors: Array) -> Array:
        return (vectors * turn).astype(np.complex64)

    def local(points: Array, present: Array) -> Array:
        return ((points - origins[:, None, None]) * (turn * present)[..., None]).astype(
            np.complex64
        )

    ego, road = np.zeros((len(rows), 3), complex), np.zeros((len(rows), ROAD_POINTS), complex)
    if own_path:
        ego += own_path.motion
        ego[:, 0] -= origins
        road = own_path.seen_from(origins, courses, speeds)
    others, present = _nearest(offsets * turn, speeds, is_vehicle(classes))
    paths, likeness = trails.find(past, known)
    windows = Windows(
        past=turned(past - origins[:, None]),
        age=age.astype(np.int16),
        waited=(tracks.time - table["moved"][rows]).astype(np.float32),
        neighbours=local(past[:, NEIGHBOUR_TICKS - 1][others], present),
        courses=turned(courses[others] * present),
        trails=local(paths, likeness > 0),
        likeness=likeness.astype(np.float32),
        future=np.zeros((len(rows), FUTURE), np.complex64),
        reported=turned(reported),
        trust=trust,
        ego=turned(ego),
        road=turned(road),
        unmoved=(table["span"][rows] * ~driven).astype(np.float32),
    )
    view = View(tracks.tick, table["number"][rows], classes, origins, courses, windows)
    return view.select(slice(-1)) if own_path else view


def latest_courses(past: Array, former: Array) -> Array:
    """The direction of the latest CHORD metres. A vehicle that stands keeps its former one."""
    chords = past[:, -1:] - past[:, ::-1]
    long = np.abs(chords) >= CHORD
    long[:, -1] = True
    chord = chords[np.arange(len(past)), long.argmax(1)]
    length = np.abs(chord)
    return np.where(length > MOVED, chord / np.maximum(length, MOVED), former)


def _borrow_courses(courses: Array, offsets: Array) -> Array:
    """A vehicle that has never moved most likely faces as the nearest one that has."""
    known = courses != 0
    if known.all():
        return courses
    if not known.any():
        return np.ones_like(courses)
    return np.where(known, courses, courses[known][np.abs(offsets[:, known]).argmin(1)])


def _nearest(offsets: Array, speeds: Array, vehicles: Array) -> tuple[Array, Array]:
    """Rows (n, NEIGHBOURS) of the `vehicles` near each object, and whether each is there.

    `offsets` (n, n) are in each row's own frame. The faster a vehicle, the further ahead it looks.
    """
    count = len(offsets)
    speeds = speeds[:, None]
    ahead = (offsets.real - 3 - 0.7 * speeds) / (1.5 + speeds / 6)
    cost = np.full((count, max(count, NEIGHBOURS)), np.inf)
    near = (np.abs(offsets) < NEIGHBOUR_RANGE) & vehicles
    cost[:, :count] = np.where(near, ahead**2 + offsets.imag**2, np.inf)
    np.fill_diagonal(cost, np.inf)
    rows = cost.argsort(1)[:, :NEIGHBOURS]
    present = np.isfinite(cost[np.arange(count)[:, None], rows])
    return rows * present, present
