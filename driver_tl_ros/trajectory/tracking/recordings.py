"""Whole recordings, played through the same observer as in the car."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array, Scene
from driver_tl_ros.trajectory.tracking.observer import Observer, View
from driver_tl_ros.trajectory.tracking.windows import Windows, as_points

EGO = object()  # the car's own id among the objects
MIN_AGE = 2  # ticks; one position gives no velocity to learn from
PARKED = 90.0  # s of standing, longer than a red light; parked cars would fill the memory
DRIVING = 0.5  # m/s


class Frame(NamedTuple):
    time: float
    ids: Sequence[Hashable | None]
    points: Array  # (n,) in the world
    continuous: bool = True
    with_ego: bool = False  # the last detection is the car itself: context, and never predicted


class Labelled(NamedTuple):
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


class Framer:
    """Scenes as frames: the nearest finite objects, and the car among them."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.driven = False  # a sensor on a pole is not a car that others must avoid

    def __call__(self, scene: Scene) -> Frame:
        objects, ego = scene.objects, complex(scene.ego.x, scene.ego.y)
        ids = list(objects.ids)
        with np.errstate(invalid="ignore"):
            points = as_points(np.asarray(objects.positions, float).reshape(-1, 2))
            kept = np.flatnonzero(np.abs(points) < 1e9)  # far beyond any map, and not NaN
        if len(kept) > self._limit:
            kept = np.sort(kept[np.abs(points[kept] - ego).argsort()[: self._limit]])
        if len(kept) < len(ids):
            ids, points = [ids[row] for row in kept], points[kept]
        self.driven |= abs(scene.ego.speed) > DRIVING
        with_ego = bool(self.driven and abs(ego) < 1e9)
        if with_ego:
            ids, points = [*ids, EGO], np.append(points, ego)
        return Frame(objects.time, ids, points, scene.continuous, with_ego)


def follow(observer: Observer, frame: Frame) -> bool:
    """Show the observer a frame. True if that completes a tick. A late frame is dropped."""
    late = observer.tracks.time - frame.time
    if not frame.continuous or late > 1:
        observer.restart()
    elif not late < -1e-4:
        return False
    return observer.update(frame.time, frame.ids, frame.points)


def instructive(windows: Windows) -> Array:
    """Which of the windows (n,) are worth a label."""
    return (windows.age >= MIN_AGE) & (windows.waited < PARKED)


def labelled_windows(frames: Iterable[Frame], stride: int = 1) -> Labelled:
    """The windows at every `stride`-th tick whose vehicle stayed in sight for 4 s more."""
    return Labelled.of(list(labelled_views(frames, stride)))


def labelled_views(frames: Iterable[Frame], stride: int) -> Iterator[View]:
    observer = Observer()
    awaited = -stride
    for frame in frames:
        if not follow(observer, frame):
            continue
        for view, _ in observer.labelled():
            yield view
        if observer.tracks.tick - awaited >= stride and len(frame.ids):
            awaited = observer.tracks.tick
            view = observer.view()
            usable = instructive(view.windows)
            usable[-1] &= not frame.with_ego
            observer.await_labels(view.select(usable))
