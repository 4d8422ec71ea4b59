"""Whole recordings, played through the same observer as in the car."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.sensing.frames import Frame
from driver_tl_ros.trajectory.tracking.observer import UNLIMITED, Observer
from driver_tl_ros.trajectory.tracking.relevance import is_vehicle
from driver_tl_ros.trajectory.tracking.view import View
from driver_tl_ros.trajectory.tracking.windows import Windows

PARKED = 90.0  # s of standing, longer than a red light; parked cars would fill the memory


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


def instructive(view: View) -> Array:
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
            observer.await_labels(view.select(instructive(view)))
