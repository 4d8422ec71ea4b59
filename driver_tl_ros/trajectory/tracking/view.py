"""The road users at one tick, each as a window in its own frame."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.tracking.relevance import is_vehicle
from driver_tl_ros.trajectory.tracking.tracks import join_tracks
from driver_tl_ros.trajectory.tracking.trails import OwnLine, Trails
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


class Snapshot(NamedTuple):
    """The tracker's state at one tick, from which a View is built."""

    tick: int
    time: float
    tracks: Array  # (n,) rows of the tracker's table; with an `own_line`, the car's comes last
    classes: Array  # (n,) of ObjectClass
    trails: Trails
    own_line: OwnLine | None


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


def slices(counts: Sequence[int]) -> list[slice]:
    """The rows of each part, once parts of these lengths are joined."""
    return [slice(end - count, end) for count, end in zip(counts, accumulate(counts), strict=True)]


def build_view(snapshots: Sequence[Snapshot]) -> View:
    """The road users of several ticks as one View, which spreads NumPy's overhead for each call.

    The ticks share their trails, and all or none of them have an `own_line`.
    """
    latest, counts = snapshots[-1], [len(each.tracks) for each in snapshots]
    table = join_tracks([each.tracks for each in snapshots])
    classes = np.concatenate([each.classes for each in snapshots])
    # Each row's peers are the rows of its own tick, padded with itself.
    rows, spans = np.arange(len(table))[:, None], slices(counts)
    starts, ends = np.repeat([(each.start, each.stop) for each in spans], counts, 0).T[..., None]
    peers = starts + np.arange(max(NEIGHBOURS, *counts))
    peers = np.where(peers < ends, peers, rows)

    age = table["age"].clip(1, PAST)
    reported, trust, driven = table["reported"], table["trust"].copy(), table["driven"]
    past = pad(table["path"][:, -PAST:], age, reported, trust)
    origins, speeds = past[:, -1].copy(), np.abs(past[:, -1] - past[:, -11])
    known = latest_courses(past, table["course"])
    # Until it drives, a vehicle's heading says more than its path, which is all noise.
    faces = (trust[:, 1] > 0) & ~(driven | is_moving(past))
    known = np.where(faces, reported[:, Report.HEADING], known)
    offsets = origins[peers] - origins[:, None]
    courses = _borrow_courses(known, peers, offsets)
    turn = courses.conj()[:, None]

    def turned(vectors: Array) -> Array:
        return (vectors * turn).astype(np.complex64)

    def local(points: Array, present: Array) -> Array:
        relative = points - origins[:, None, None]
        return (relative * (turn * present)[..., None]).astype(np.complex64)

    ego, road = np.zeros((len(rows), 3), complex), np.zeros((len(rows), ROAD_POINTS), complex)
    if lines := [each.own_line for each in snapshots if each.own_line]:
        line = OwnLine(*(np.repeat(part, counts, 0) for part in zip(*lines, strict=True)))
        ego = line.motion - origins[:, None] * (1, 0, 0)
        road = line.seen_from(origins, courses, speeds)
    other_vehicles = is_vehicle(classes)[peers] & (peers != rows)
    nearest, present = _nearest(offsets * turn, speeds, other_vehicles)
    others = peers[rows, nearest]
    ticks = [(each.tick, span) for each, span in zip(snapshots, spans, strict=True)]
    paths, likeness = latest.trails.find(ticks, past, known)
    times = np.repeat([each.time for each in snapshots], counts)
    windows = Windows(
        past=turned(past - origins[:, None]),
        age=age.astype(np.int16),
        waited=(times - table["moved"]).astype(np.float32),
        neighbours=local(past[:, NEIGHBOUR_TICKS - 1][others], present),
        courses=turned(courses[others] * present),
        trails=local(paths, likeness > 0),
        likeness=likeness.astype(np.float32),
        future=np.zeros((len(rows), FUTURE), np.complex64),
        reported=turned(reported),
        trust=trust,
        ego=turned(ego),
        road=turned(road),
        unmoved=(table["span"] * ~driven).astype(np.float32),
    )
    view = View(latest.tick, table["number"].copy(), classes, origins, courses, windows)
    return view.select((rows < ends - 1)[:, 0]) if lines else view  # the car is only a neighbour


def latest_courses(past: Array, former: Array) -> Array:
    """The direction of the latest CHORD metres. A vehicle that stands keeps its former one."""
    chords = past[:, -1:] - past[:, ::-1]
    long = np.abs(chords) >= CHORD
    long[:, -1] = True
    chord = chords[np.arange(len(past)), long.argmax(1)]
    length = np.abs(chord)
    return np.where(length > MOVED, chord / np.maximum(length, MOVED), former)


def _borrow_courses(courses: Array, peers: Array, offsets: Array) -> Array:
    """A vehicle that has never moved most likely faces as the nearest one that has."""
    if courses.all():
        return courses
    nearest = np.where(courses[peers] != 0, np.abs(offsets), np.inf).argmin(1)
    borrowed = courses[peers[np.arange(len(peers)), nearest]]
    return np.where(courses != 0, courses, np.where(borrowed != 0, borrowed, 1))


def _nearest(offsets: Array, speeds: Array, vehicles: Array) -> tuple[Array, Array]:
    """Columns (n, NEIGHBOURS) of the `vehicles` near each object, and whether each is there.

    `offsets` (n, peers) are in each row's frame. The faster a vehicle, the further ahead it looks.
    """
    speeds = speeds[:, None]
    ahead = (offsets.real - 3 - 0.7 * speeds) / (1.5 + speeds / 6)
    near = (np.abs(offsets) < NEIGHBOUR_RANGE) & vehicles
    cost = np.where(near, ahead**2 + offsets.imag**2, np.inf)
    columns = cost.argsort(1, "stable")[:, :NEIGHBOURS]
    return columns, np.take_along_axis(near, columns, 1)
