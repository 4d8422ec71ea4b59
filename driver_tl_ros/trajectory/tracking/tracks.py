"""Detections at any rate, with or without ids, as tracks on a 10 Hz grid."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np

from driver_tl_ros.samples import PERIOD, Array, ObjectClass
from driver_tl_ros.trajectory.tracking.association import NEW, associate
from driver_tl_ros.trajectory.tracking.windows import FUTURE, PAST, Report

# Set by hand, and checked on INTERACTION's training recordings and KITTI's development sequences.
MAX_GAP = 1.05  # s unseen before a track ends; shorter gaps are bridged by a straight line
LENGTH = PAST + FUTURE
TOP_SPEED = 50.0  # m/s, of a vehicle seen only once
REACH = 2.0  # m: position noise, yet less than the distance between lanes
REACH_GROWTH = 4.0  # m/s: the error of the estimated velocity
MAX_TAKEOVER = 3.0  # m by which a track may be off for a detection without its id to continue it
VELOCITY_LAG = 0.3  # s

_TRACK = np.dtype(
    [
        ("number", np.int64),  # never reused, and rising with the row
        ("time", float),  # of the latest detection
        ("point", complex),
        ("velocity", complex),
        ("step", complex),  # the velocity between the latest two detections
        ("interval", float),  # the seconds between them
        ("span", float),  # seconds from the first detection to the latest
        ("tick", np.int64),  # the latest one that `path` holds
        ("age", np.int64),  # measured ticks in `path`, and before it
        ("path", complex, LENGTH),  # ends at the current tick
        ("course", complex),  # a unit vector; 0 until the vehicle has moved
        ("moved", float),  # when it last did
        ("trail", complex),  # where it last left a trail
        ("start", complex),  # where it was first seen
        ("walked", bool),  # whether it has ever moved at walking pace
        ("driven", bool),  # or faster
        ("votes", np.float32, len(ObjectClass)),
        ("reported", complex, len(Report)),
        ("trust", np.float32, 2),
    ],
    align=True,
)


class Tracks:
    """One row of `table` for each object that was seen in the last second."""

    def __init__(self) -> None:
        self.table = np.zeros(0, _TRACK)
        self.tick = 0
        self.time = -math.inf  # of the latest message
        self._ids: list[Hashable | None] = []
        self._epoch = 0.0  # the time of tick 0
        self._count = 0

    @property
    def tick_time(self) -> float:
        return self._epoch + self.tick * PERIOD

    def clear(self) -> None:
        self.time = -math.inf

    def update(self, time: float, ids: Sequence[Hashable | None], points: Array) -> Array:
        """Take the next message, later than the last, and return each detection's row."""
        interval = time - self.time
        self._advance(time)
        alive = time - self.table["time"] <= MAX_GAP
        if not alive.all():
            self._keep(alive)
        table = self.table
        unseen = time - table["time"]
        seen_once = table["span"] == 0
        reach = REACH + unseen * np.where(seen_once, TOP_SPEED, REACH_GROWTH)
        # Over a gap, only an id can vouch for so wide a reach: a row of parked cars would drive.
        takeover = np.where(unseen > 1.5 * interval, reach.clip(max=MAX_TAKEOVER), reach)
        expected = table["point"] + unseen * table["velocity"]
        rows = associate(ids, points, self._ids, expected, reach, takeover)
        new = rows == NEW
        if not new.all():
            self._extend(rows[~new], time, points[~new])
        if new.any():
            rows[new] = self._begin(time, points[new])
        named = dict(zip(rows.tolist(), ids, strict=True))
        taken = set(ids)
        self._ids = [
            named.get(row, None if key in taken else key) for row, key in enumerate(self._ids)
        ]
        return rows

    def _advance(self, time: float) -> None:
        interval, self.time = time - self.time, time
        if interval > MAX_GAP:
            self._keep(np.zeros(len(self.table), bool))
            self.tick += LENGTH
            self._epoch = time - self.tick * PERIOD
            return
        # A message that jitter makes a little early still completes its tick.
        tick = math.floor((time + min(interval, PERIOD) / 4 - self._epoch) / PERIOD)
        if tick > self.tick:
            path = self.table["path"]
            path[:, : self.tick - tick] = path[:, tick - self.tick :]
            self.tick = tick

    def _keep(self, chosen: Array) -> None:
        self.table = self.table[chosen]
        self._ids = [key for key, kept in zip(self._ids, chosen, strict=True) if kept]

    def _extend(self, rows: Array, time: float, points: Array) -> None:
        table = self.table
        unseen = time - table["time"][rows]
        velocity = (points - table["point"][rows]) / unseen
        missing = self.tick - table["tick"][rows]
        for back in range(missing.max()):
            due = missing > back
            offset = self.tick_time - back * PERIOD - time
            table["path"][rows[due], -1 - back] = (points + offset * velocity)[due]
        span = table["span"][rows] + unseen
        gain = np.minimum(unseen / np.minimum(span, VELOCITY_LAG), 1)
        table["velocity"][rows] += gain * (velocity - table["velocity"][rows])
        table["step"][rows], table["interval"][rows] = velocity, unseen
        table["age"][rows] += missing
        table["span"][rows] = span
        table["tick"][rows] = self.tick
        table["time"][rows] = time
        table["point"][rows] = points

    def _begin(self, time: float, points: Array) -> Array:
        born = np.zeros(len(points), _TRACK)
        born["number"] = self._count + np.arange(len(points))
        born["time"] = born["moved"] = time
        born["point"] = born["start"] = points
        born["path"] = points[:, None]
        born["trail"] = np.inf
        born["tick"] = self.tick
        born["age"] = abs(time - self.tick_time) < 1e-3  # between ticks, it marks neither
        self._count += len(points)
        self._ids += [None] * len(points)
        # As bytes, because NumPy is slow to match the fields of two structured arrays.
        self.table = np.concatenate([self.table.view(np.uint8), born.view(np.uint8)]).view(_TRACK)
        return np.arange(len(self.table) - len(points), len(self.table))
