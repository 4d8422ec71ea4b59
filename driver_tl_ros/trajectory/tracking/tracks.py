"""Detections at any rate, with or without ids, as tracks on a 10 Hz grid."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from driver_tl_ros.samples import PERIOD, Array, ObjectClass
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

# Association
NEW = -1
ID_REACH = 2.0  # times the reach, for a detection that has the id of the track

# The check of reported velocities and headings
BIAS_LAG = 1.5  # s, long enough for position noise to average out
# The disagreement in m/s at which trust is halved, for velocity and for heading: a constant, a
# share of the speed, and metres of position noise over the track's age. Set on simulated sensors.
TOLERANCE = np.array([1.5, 0.7]), np.array([0.1, 0.2]), 0.5
MIN_CHECKED_SPEED = 3.0  # m/s; a slower object agrees with anything
SENSOR_MEMORY = 20  # messages
NO_TRUST, FULL_TRUST = 0.45, 0.8  # mean agreement of a sensor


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
        # After a gap the wide reach needs an id, or a track would hop along a row of parked cars.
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
        self.table = join_tracks([self.table, born])
        return np.arange(len(self.table) - len(points), len(self.table))


def join_tracks(tables: Sequence[Array]) -> Array:
    """Joined as bytes, because NumPy is slow to match the fields of structured arrays."""
    return np.concatenate([each.view(np.uint8) for each in tables]).view(_TRACK)


def associate(
    ids: Sequence[Hashable | None],
    points: Array,
    track_ids: Sequence[Hashable | None],
    expected: Array,
    reach: Array,
    takeover: Array,
) -> Array:
    """The row of each detection's track, or NEW.

    `expected` (tracks,) is where each track should be by now, and `reach` how far off it may be.
    An id that turns up out of reach has been reused. Detections without a known id take over the
    nearest free tracks within `takeover`, which also mends a track whose id has changed.
    """
    row_of = {key: row for row, key in enumerate(track_ids) if key is not None}
    if len(set(ids)) < len(ids):  # an id that several detections share identifies none of them
        seen: set[Hashable] = set()
        for key in ids:
            if key in seen:
                row_of.pop(key, None)
            seen.add(key)
    rows = np.array([row_of.get(key, NEW) for key in ids], dtype=np.intp)
    if not len(expected):
        return rows
    rows[np.abs(points - expected[rows]) > ID_REACH * reach[rows]] = NEW

    loose = np.flatnonzero(rows == NEW)
    if len(loose):
        free = np.flatnonzero(np.bincount(rows - NEW, minlength=len(expected) + 1)[1:] == 0)
        distance = np.abs(points[loose, None] - expected[free])
        within = distance <= takeover[free]
        # Leaving a pair apart costs as much as the widest reach, so no good match is given up
        # for the sake of two poor ones.
        found, taken = linear_sum_assignment(np.where(within, distance, takeover.max() + 1))
        matched = within[found, taken]
        rows[loose[found[matched]]] = free[taken[matched]]
    return rows


class ReportChecker:
    """How far reported velocities and headings agree with the positions.

    This is kept for each track, and for the sensor as a whole, which also serves new tracks.
    """

    def __init__(self) -> None:
        self._agreement = np.full(2, FULL_TRUST)

    def update(self, table: Array, rows: Array, reports: Array) -> None:
        """Take `reports` (n, 2), velocity and heading, of the tracks that were just extended."""
        span, interval = table["span"][rows], table["interval"][rows]
        velocity, step = table["velocity"][rows], table["step"][rows]
        known, old, seconds = np.isfinite(reports), span > 0, np.maximum(span, 1e-3)
        # The gains of the two low-pass filters.
        quick = np.where(old, interval / np.minimum(seconds, VELOCITY_LAG), 1).clip(max=1)
        slow = np.minimum(interval / np.minimum(seconds, BIAS_LAG), 1)
        reported = np.where(known[:, 0], reports[:, 0], step)
        heading = np.where(known[:, 1], reports[:, 1], 0)

        state = table["reported"][rows]
        # Detectors confuse front and back, so only the heading's axis counts.
        earlier = state[:, Report.EARLIER_HEADING]
        earlier *= np.where((earlier * heading.conj()).real < 0, -1, 1)
        earlier += quick * (heading - earlier)
        lagged = state[:, Report.EARLIER_VELOCITY]
        lagged += quick * (reported - lagged)
        slip = 1j * heading * (step * heading.conj()).imag
        state[:, Report.BIAS] += slow * (reported - step - state[:, Report.BIAS])
        state[:, Report.SLIP] += slow * (slip - state[:, Report.SLIP])
        state[:, Report.VELOCITY], state[:, Report.HEADING] = reported, heading
        table["reported"][rows] = state

        speed = np.abs(velocity)
        miss = np.stack([np.abs(lagged - velocity), (velocity * earlier.conj()).imag], 1)
        base, share, noise = TOLERANCE
        tolerance = base + share * speed[:, None] + (noise / span.clip(1e-6))[:, None]
        agreement = known / (1 + (miss / tolerance) ** 4)
        fast = np.maximum(speed, np.abs(lagged)) > MIN_CHECKED_SPEED
        checked = known & (fast & (span > 0.15))[:, None]
        count = checked.sum(0)
        change = (agreement * checked).sum(0) - count * self._agreement
        self._agreement += change / (count + SENSOR_MEMORY)
        sensor = ((self._agreement - NO_TRUST) / (FULL_TRUST - NO_TRUST)).clip(0, 1)
        table["trust"][rows] = np.where(agreement * sensor > 0.2, agreement * sensor, 0)
