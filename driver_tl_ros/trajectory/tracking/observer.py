"""From detections to windows, and 4 s later to their labels. The car and the files share it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array, ObjectClass
from driver_tl_ros.trajectory.tracking.frames import Frame
from driver_tl_ros.trajectory.tracking.relevance import classify, is_vehicle, relevant
from driver_tl_ros.trajectory.tracking.tracks import LENGTH, ReportChecker, Tracks
from driver_tl_ros.trajectory.tracking.trails import OwnPath, Trails
from driver_tl_ros.trajectory.tracking.view import Snapshot, View, build_view, latest_courses
from driver_tl_ros.trajectory.tracking.windows import FUTURE, PAST, TRAIL_TICKS, Windows

EGO = object()  # the car's own id among the objects
UNLIMITED = 10**6
WALKING = 0.4  # m in 0.5 s; anything slower is waiting
TRAIL_SPACING = 1.0  # m
TRAIL_STRIDE = 2  # ticks between updates of the courses and trails
PARKED = 90.0  # s of standing, longer than a red light; parked cars would fill the memory


class Observer:
    """Tracks every detection, and describes the `limit` most relevant road users."""

    def __init__(self, limit: int = UNLIMITED) -> None:
        self.tracks = Tracks()
        self.chosen = np.zeros(0, np.intp)  # the latest frame's detections that a view describes
        self._limit = limit
        self._reports = ReportChecker()
        self._rows = self._classes = self.chosen  # of those, and then of the car itself
        self._waiting: deque[View] = deque()
        self._trails_left = 0
        self._restart()

    def follow(self, frame: Frame) -> bool:
        """Take a frame. True if it completes a tick. A late frame is dropped."""
        late = self.tracks.time - frame.time
        if not frame.continuous or late > 1:
            self._restart()
        elif not late < -1e-4:
            return False
        before = self.tracks.tick
        self._track(frame)
        if self.tracks.tick - self._trails_left >= TRAIL_STRIDE:
            self._trails_left = self.tracks.tick
            self._follow_courses()
            self._leave_trails()
        return self.tracks.tick > before

    def snapshot(self) -> Snapshot:
        """Of the `chosen` detections, in their order."""
        tracks, line = self.tracks, self._own_path.line() if self._own_path else None
        rows = tracks.table.take(self._rows)
        return Snapshot(tracks.tick, tracks.time, rows, self._classes, self._trails, line)

    def view(self) -> View:
        return build_view([self.snapshot()])

    def await_labels(self, view: View) -> None:
        self._waiting.append(view)

    def labelled(self) -> Iterator[tuple[View, Array]]:
        """Each awaited view whose 4 s are over: the objects still in sight, and their rows."""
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

    def _restart(self) -> None:
        """Forget all positions, after a jump in time or of the world's origin."""
        self.tracks.clear()
        self._trails = Trails()
        self._own_path: OwnPath | None = None
        self._waiting.clear()

    def _track(self, frame: Frame) -> None:
        ids, points, count = frame.ids, np.asarray(frame.points, complex), len(frame.ids)
        curvature = 0.0
        if frame.ego and frame.driven:  # others heed the car, and it leaves trails for them
            ids, points = [*ids, EGO], np.append(points, complex(frame.ego.x, frame.ego.y))
            self._own_path = self._own_path or OwnPath()
            self._own_path.update(frame.ego, frame.road)
            curvature = self._own_path.curvature
        rows = self.tracks.update(frame.time, ids, points)
        table, seen, own = self.tracks.table, rows[:count], rows[count:]
        if frame.reports is not None and np.isfinite(frame.reports).any():
            self._reports.update(table, seen, frame.reports)
        else:
            table["trust"][seen] = 0
        classes = classify(table, seen, frame, curvature)
        self.chosen = relevant(table, seen, frame, classes, self._limit, curvature)
        self._rows = np.concatenate([seen[self.chosen], own])
        self._classes = np.append(classes[self.chosen], own * 0 + ObjectClass.CAR.value)

    def _follow_courses(self) -> None:
        table, rows = self.tracks.table, self._rows
        past = table["path"][rows, -PAST:]
        table["course"][rows] = latest_courses(past, table["course"][rows])
        table["moved"][rows[np.abs(past[:, -1] - past[:, -6]) > WALKING]] = self.tracks.time

    def _leave_trails(self) -> None:
        table, rows = self.tracks.table, self._rows[is_vehicle(self._classes)]
        old = table["age"][rows] > FUTURE - TRAIL_TICKS[0]
        there = table["path"][rows, -1 - FUTURE]
        due = old & (np.abs(there - table["trail"][rows]) > TRAIL_SPACING)
        if due.any():
            rows = rows[due]
            table["trail"][rows] = there[due]
            paths = table["path"][rows[:, None], TRAIL_TICKS - 1 - FUTURE]
            self._trails.add(self.tracks.tick, table["number"][rows], paths)


class Labelled(NamedTuple):
    """Windows whose future is known."""

    windows: Windows
    tracks: Array  # (n,) the same number for the windows of one vehicle

    @classmethod
    def of(cls, views: Sequence[View]) -> Labelled:
        tracks = np.concatenate([np.zeros(0, np.int64), *(view.numbers for view in views)])
        return cls(Windows.join([view.windows for view in views]), tracks)

    @classmethod
    def join(cls, parts: Sequence[Labelled]) -> Labelled:
        """Several recordings, whose track numbers are kept apart."""
        starts = np.cumsum([0, *(part.tracks.max(initial=-1) + 1 for part in parts)])
        tracks = [part.tracks + start for part, start in zip(parts, starts, strict=False)]
        return cls(
            Windows.join([part.windows for part in parts]), np.concatenate([starts[:0], *tracks])
        )


def trainable(view: View) -> Array:
    """Which of its windows (n,) the network should learn from."""
    return is_vehicle(view.classes) & (view.windows.waited < PARKED)


def labelled_windows(frames: Iterable[Frame], stride: int = 1, limit: int = UNLIMITED) -> Labelled:
    """The windows at every `stride`-th tick whose vehicle stayed in sight for 4 s more."""
    return Labelled.of(list(labelled_views(frames, stride, limit)))


def labelled_views(frames: Iterable[Frame], stride: int, limit: int = UNLIMITED) -> Iterator[View]:
    observer = Observer(limit)
    awaited = -stride
    for frame in frames:
        if not observer.follow(frame):
            continue
        for view, _ in observer.labelled():
            yield view
        if observer.tracks.tick - awaited >= stride and len(observer.chosen):
            awaited = observer.tracks.tick
            view = observer.view()
            observer.await_labels(view.select(trainable(view)))
