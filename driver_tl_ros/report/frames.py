"""What the bird's-eye view draws, in the car's frame, thinned in time to a fixed size."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from driver_tl_ros.adas.messages import shown_road
from driver_tl_ros.learning.storage import Format
from driver_tl_ros.samples import RATE, Array, Navigation, Objects, State
from driver_tl_ros.signals.timeline import carried_velocities, rotation
from driver_tl_ros.steering.results import SteeringPrediction

if TYPE_CHECKING:
    from driver_tl_ros.adas.conflicts import Conflicts
    from driver_tl_ros.trajectory.futures import Futures

MAX_ROWS = 200_000  # of one layer; with these the report of any hour stays under 15 MB
FIRST_STRIDE = 2  # ticks between frames; it doubles whenever a layer is full
ROAD_STRIDE = 5  # the road changes slowly
ROAD_POINTS = 16
MIN_PROBABILITY = 0.1  # of a conflict that is drawn
CAR_SIZE = (4.6, 1.9)  # m, where perception gives none
UNKNOWN_SPEED = -1.0
FUTURE_STEPS = slice(RATE - 1, None, RATE)  # every second
PATH_STEPS = slice(4, None, 5)  # every half second

_FORMAT = Format("frames", 1)  # hands a live run to its report; not kept


class TickKeys:
    """Numbers the ticks so that they ascend even when time jumps back."""

    def __init__(self) -> None:
        self._time, self._offset = -math.inf, 0

    def __call__(self, time: float) -> int:
        self._offset += (time < self._time) << 40
        self._time = time
        return round(time * RATE) + self._offset


class Frames(NamedTuple):
    """One layer of the view."""

    stride: int  # ticks
    keys: Array  # (frames,) from TickKeys
    counts: Array  # (frames,) rows in each
    rows: Array  # (rows, columns)

    def save(self, path: Path) -> None:
        _FORMAT.write(path, {}, self.to_arrays(""))

    @staticmethod
    def load(path: Path) -> Frames:
        return _FORMAT.read(path, lambda _, arrays: Frames.from_arrays(arrays, ""))

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        return {prefix + name: np.asarray(each) for name, each in self._asdict().items()}

    @staticmethod
    def from_arrays(arrays: dict[str, Array], prefix: str) -> Frames:
        stride, *others = (arrays[prefix + name] for name in Frames._fields)
        return Frames(int(stride), *others)


class FrameRecorder:
    """Keeps `rows(result, *context)` for the first result of every stride."""

    def __init__(
        self, rows: Callable[..., Array], columns: int, stride: int = FIRST_STRIDE
    ) -> None:
        self._rows, self._none = rows, np.zeros((0, columns), np.float32)
        self._key, self._stride = TickKeys(), stride
        self._frames: dict[int, tuple[int, Array]] = {}  # by key // stride
        self._count = 0

    def add(
        self, result: SteeringPrediction | Objects | Futures | Conflicts, *context: Any
    ) -> None:
        key = self._key(result.time)
        if key // self._stride in self._frames:
            return
        rows = self._rows(result, *context).astype(np.float32, copy=False)
        self._frames[key // self._stride] = key, rows
        self._count += len(rows)
        if self._count > MAX_ROWS:
            frames, self._frames = self._frames, {}
            self._stride *= 2
            for frame in frames.values():
                self._frames.setdefault(frame[0] // self._stride, frame)
            self._count = sum(len(rows) for _, rows in self._frames.values())

    def finish(self) -> Frames:
        keys = np.array([key for key, _ in self._frames.values()], np.int64)
        parts = [rows for _, rows in self._frames.values()]
        counts = np.array([len(each) for each in parts], np.int64)
        return Frames(
            self._stride, keys, counts, np.nan_to_num(np.concatenate([self._none, *parts]))
        )


def object_recorder(numbers: dict[Any, int]) -> FrameRecorder:
    """Rows are the id's number, x, y, yaw, length, width and the speed over the ground.

    Add objects that are in the car's frame, with the car's state. New ids join `numbers`.
    """

    def rows(objects: Objects, car: State) -> Array:
        table = np.empty((len(objects.ids), 7))
        table[:, 0] = [numbers.setdefault(each, len(numbers)) for each in objects.ids]
        table[:, 1:3], table[:, 3] = objects.positions, objects.yaws
        table[:, 4:6] = np.where(objects.sizes > 0, objects.sizes, CAR_SIZE)
        table[:, 6] = UNKNOWN_SPEED
        if (velocities := objects.velocities) is not None:
            if objects.relative:
                ego = Navigation(car.time, car.x, car.y, car.yaw, car.speed, car.yaw_rate)
                velocities = velocities + carried_velocities(objects.positions, ego)
            table[:, 6] = np.fmax(np.hypot(*velocities.T), UNKNOWN_SPEED)
        return table

    return FrameRecorder(rows, 7)


def road_recorder() -> FrameRecorder:
    """Rows are x and y."""
    none = np.zeros((0, 2), np.float32)

    def rows(prediction: SteeringPrediction) -> Array:
        return shown_road(prediction.road, ROAD_POINTS) if prediction.road else none

    return FrameRecorder(rows, 2, ROAD_STRIDE)


def path_recorder() -> FrameRecorder:
    """Rows are x, y and the standard deviation across the car's path."""

    def rows(prediction: SteeringPrediction) -> Array:
        path, car = prediction.path, prediction.state
        points = path.positions[PATH_STEPS]
        if math.isfinite(car.x):  # or else the path is in the car's frame already
            points = (points - (car.x, car.y)) @ rotation(-car.yaw)
        return np.concatenate([points, path.std[PATH_STEPS, 1:]], axis=1)

    return FrameRecorder(rows, 3)


def conflict_recorder() -> FrameRecorder:
    """Rows are the track's number, the probability and the time."""

    def rows(conflicts: Conflicts) -> Array:
        table = np.column_stack([conflicts.tracks, conflicts.probabilities, conflicts.times])
        return np.asarray(table[conflicts.probabilities >= MIN_PROBABILITY])

    return FrameRecorder(rows, 3)


def futures_recorder() -> FrameRecorder:
    """Rows are the track's number, its x and y, and each second's step along its likeliest path."""

    def rows(futures: Futures) -> Array:
        ego = futures.ego
        line = np.concatenate([futures.origins[:, None], futures.positions[:, 0, FUTURE_STEPS]], 1)
        steps = np.diff((line - (ego.x, ego.y)) @ rotation(-ego.yaw), axis=1, prepend=0)
        return np.column_stack([futures.tracks, steps.reshape(-1, 10)])

    return FrameRecorder(rows, 11)
