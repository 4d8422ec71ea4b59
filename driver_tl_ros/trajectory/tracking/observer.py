"""From detections to windows, and 4 s later to their labels. The car and the files share it."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.tracking.tracks import LENGTH, Tracks
from driver_tl_ros.trajectory.tracking.trails import Trails
from driver_tl_ros.trajectory.tracking.windows import (
    FUTURE,
    NEIGHBOUR_TICKS,
    NEIGHBOURS,
    PAST,
    TRAIL_TICKS,
    Windows,
    pad,
)

CHORD = 2.0  # m of path that give the course: long against noise, short against a bend
MOVED = 0.7  # m in 2 s; noise alone does not get this far
WALKING = 0.4  # m in 0.5 s; anything slower is waiting
NEIGHBOUR_RANGE = 80.0  # m
TRAIL_SPACING = 1.0  # m
UPKEEP = 2  # ticks between updates of the courses and trails


class View(NamedTuple):
    """The vehicles at one tick."""

    tick: int
    numbers: Array  # (n,) of their tracks
    origins: Array  # (n,) their positions in the world
    courses: Array  # (n,) unit vectors
    windows: Windows

    def select(self, rows: Array | slice) -> View:
        return View(self.tick, *(part[rows] for part in self[1:]))  # type: ignore[arg-type]

    def to_world(self, points: Array) -> Array:
        """`points` (n, ...) in each vehicle's own frame, as world positions."""
        shape = (-1,) + (1,) * (points.ndim - 1)
        return self.origins.reshape(shape) + self.courses.reshape(shape) * points

    def to_own(self, paths: Array) -> Array:
        """World `paths` (n, steps), in each vehicle's own frame."""
        return ((paths - self.origins[:, None]) * self.courses.conj()[:, None]).astype(np.complex64)


class Observer:
    def __init__(self) -> None:
        self.tracks = Tracks()
        self._trails = Trails()
        self._rows = np.zeros(0, np.intp)
        self._waiting: deque[View] = deque()
        self._kept_up = 0

    def restart(self) -> None:
        """Forget all positions, after a jump in time or of the world's origin."""
        self.tracks.clear()
        self._trails = Trails()
        self._waiting.clear()

    def update(self, time: float, ids: Sequence[Hashable | None], points: Array) -> bool:
        """Take a message with world `points` (n,). True if it completes a new tick."""
        before = self.tracks.tick
        self._rows = self.tracks.update(time, ids, points)
        if self.tracks.tick - self._kept_up >= UPKEEP:
            self._kept_up = self.tracks.tick
            self._follow_courses()
            self._leave_trails()
        return self.tracks.tick > before

    def view(self) -> View:
        """The windows of the latest message's detections, in their order."""
        table, rows = self.tracks.table, self._rows
        age = table["age"][rows].clip(1, PAST)
        past = pad(table["path"][rows, -PAST:], age)
        origins = past[:, -1]
        known = _courses(past, table["course"][rows])
        offsets = origins - origins[:, None]
        courses = _borrow_courses(known, offsets)
        turn = courses.conj()[:, None]

        def local(points: Array, present: Array) -> Array:
            moved = (points - origins[:, None, None]) * (turn * present)[..., None]
            return moved.astype(np.complex64)

        others, present = _nearest(offsets * turn, np.abs(origins - past[:, -11]))
        trails, likeness = self._trails.find(past, known)
        windows = Windows(
            past=((past - origins[:, None]) * turn).astype(np.complex64),
            age=age.astype(np.int16),
            waited=(self.tracks.time - table["moved"][rows]).astype(np.float32),
            neighbours=local(past[:, NEIGHBOUR_TICKS - 1][others], present),
            courses=(courses[others] * turn * present).astype(np.complex64),
            trails=local(trails, likeness > 0),
            likeness=likeness.astype(np.float32),
            future=np.zeros((len(rows), FUTURE), np.complex64),
        )
        return View(self.tracks.tick, table["number"][rows], origins, courses, windows)

    def await_labels(self, view: View) -> None:
        self._waiting.append(view)

    def labelled(self) -> Iterator[tuple[View, Array]]:
        """Each awaited view whose 4 s are over: the vehicles still in sight, and their rows."""
        table, now = self.tracks.table, self.tracks.tick
        while self._waiting and self._waiting[0].tick + FUTURE <= now:
            view = self._waiting.popleft()
            start = LENGTH - (now - view.tick)
            if start < 0 or not len(table):
                continue
            rows = np.searchsorted(table["number"], view.numbers).clip(max=len(table) - 1)
            same = table["number"][rows] == view.numbers
            kept = np.flatnonzero(same & (table["tick"][rows] >= view.tick + FUTURE))
            if len(kept):
                view = view.select(kept)
                path = table["path"][rows[kept], start : start + FUTURE]
                windows = replace(view.windows, future=view.to_own(path))
                yield view._replace(windows=windows), kept

    def _follow_courses(self) -> None:
        table, rows = self.tracks.table, self._rows
        past = table["path"][rows, -PAST:]
        table["course"][rows] = _courses(past, table["course"][rows])
        table["moved"][rows[np.abs(past[:, -1] - past[:, -6]) > WALKING]] = self.tracks.time

    def _leave_trails(self) -> None:
        table, rows = self.tracks.table, self._rows
        old = table["age"][rows] > FUTURE - TRAIL_TICKS[0]
        there = table["path"][rows, -1 - FUTURE]
        due = old & (np.abs(there - table["trail"][rows]) > TRAIL_SPACING)
        if due.any():
            rows = rows[due]
            table["trail"][rows] = there[due]
            paths = table["path"][rows[:, None], TRAIL_TICKS - 1 - FUTURE]
            self._trails.add(table["number"][rows], paths)


def _courses(past: Array, former: Array) -> Array:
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


def _nearest(offsets: Array, speeds: Array) -> tuple[Array, Array]:
    """Rows (n, NEIGHBOURS) of each vehicle's neighbours, and whether each is there.

    `offsets` (n, n) are in each row's own frame. The faster a vehicle, the further ahead it looks.
    """
    count = len(offsets)
    speeds = speeds[:, None]
    ahead = (offsets.real - 3 - 0.7 * speeds) / (1.5 + speeds / 6)
    cost = np.full((count, max(count, NEIGHBOURS)), np.inf)
    cost[:, :count] = np.where(
        np.abs(offsets) < NEIGHBOUR_RANGE, ahead**2 + offsets.imag**2, np.inf
    )
    np.fill_diagonal(cost, np.inf)
    rows = cost.argsort(1)[:, :NEIGHBOURS]
    present = np.isfinite(cost[np.arange(count)[:, None], rows])
    return rows * present, present
