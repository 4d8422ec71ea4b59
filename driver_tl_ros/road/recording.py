"""The passes that a run can match: those that it was given, and those that it records."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.road.roads import (
    COLUMN,
    LINK,
    STAMP_UNIT,
    STAMPS,
    TURN_UNIT,
    Roads,
    cells,
    drive_number,
)
from driver_tl_ros.samples import Array

RADIUS = 40.0  # m searched: a 1 Hz receiver can be a second late
CELL = 2 * RADIUS
RUN_LINKS = 1_000_000 // LINK  # what one run remembers of its own driving: 1,000 km
MAX_NEARBY = 1024  # links from one cell column, so that a thousandth lap costs no more

BATCH = 5.0  # s between cuts
MAX_BATCH = 400.0  # m; the odometer keeps no more
CLEARANCE = RADIUS + 2 * LINK  # m driven before a link can be matched: it is then out of reach
MAX_JUMP = 70.0  # m between links, beyond which the position has jumped and a new pass begins
MAX_WAITING = 720  # batches that wait for the signals to be confirmed: an hour
UNSAVED = 0  # the drive number of what is driven during a pause
LOOP_SLACK = 5.0  # s by which a recording's second playing may start before its first did


class CellIndex:
    """Link numbers, sorted by cell."""

    def __init__(self, positions: Array, first: int) -> None:
        keys = cells(positions, CELL)
        self._links = np.argsort(keys, kind="stable").astype(np.int32)
        self._keys = keys[self._links]
        self._links += first

    def extend(self, later: CellIndex) -> None:
        places = self._keys.searchsorted(later._keys, "right")
        self._keys = np.insert(self._keys, places, later._keys)
        self._links = np.insert(self._links, places, later._links)

    def around(self, position: complex) -> list[Array]:
        """The links of the four cells that hold everything within RADIUS."""
        key = int((position.real - RADIUS) // CELL) * COLUMN + int((position.imag - RADIUS) // CELL)
        a, b, c, d = self._keys.searchsorted((key, key + 2, key + COLUMN, key + COLUMN + 2))
        return [self._links[start:end] for start, end in ((a, b), (c, d)) if start < end]


class LinkStore:
    """`links` is in use up to `count`. Those from `given` on are this run's own."""

    def __init__(self, roads: Roads) -> None:
        self.given = self.count = len(roads)
        # Pages that are never written take no memory.
        size = self.given + RUN_LINKS
        self.links = Roads(*(np.zeros((size, *a.shape[1:]), a.dtype) for a in roads.arrays))
        self._put(roads, 0)
        self._times = np.zeros(RUN_LINKS)
        self._bounds = np.append(np.flatnonzero(roads.first), self.count)  # of the passes
        self._given_index = CellIndex(roads.positions, 0)
        self._run_index = CellIndex(self.links.positions[:0], 0)

    def add(self, links: Roads, times: Array) -> None:
        """Links that are not `first` continue the last pass. When full, the older half goes."""
        if self.count + len(links) > len(self.links):
            self._keep(RUN_LINKS // 2, self.count - self.given)
        start, end = self.count, self.count + len(links)
        self._put(links, start)
        self._times[start - self.given : end - self.given] = times
        first = self.links.first[start:end]
        first[:1] |= start == self.given
        self._bounds = np.concatenate([self._bounds[:-1], start + np.flatnonzero(first), [end]])
        self._run_index.extend(CellIndex(links.positions, start))
        self.count = end

    def forget_from(self, time: float) -> None:
        """Forget what this run drove at `time` or later."""
        self._keep(0, int(self._times[: self.count - self.given].searchsorted(time)))

    def forget_times(self) -> None:
        """Another clock begins, so all that is here counts as earlier than any of its times."""
        self._times[: self.count - self.given] = -np.inf

    def nearest(self, position: complex) -> Array:
        """In the order driven, the link at which each pass comes nearest, if within RADIUS."""
        found = self._given_index.around(position) + self._run_index.around(position)
        if not found:
            return np.zeros(0, int)
        links = np.sort(np.concatenate(found))[-MAX_NEARBY:].astype(int)
        gaps = np.abs(self.links.positions[links] - position)
        links, gaps = links[gaps < RADIUS], gaps[gaps < RADIUS]
        if not len(links):
            return links
        # A visit is a run of links of one pass. A late fix may put a few of them out of reach.
        passes = self._bounds.searchsorted(links, "right")
        new = np.ones(len(links), bool)
        new[1:] = (links[1:] - links[:-1] > 6) | (passes[1:] != passes[:-1])
        return links[np.lexsort((gaps, new.cumsum()))[new]]

    def extent(self, links: Array) -> tuple[Array, Array]:
        """The first and the last link of each one's pass."""
        passes = self._bounds.searchsorted(links, "right")
        return self._bounds[passes - 1], self._bounds[passes] - 1

    def _put(self, links: Roads, start: int) -> None:
        for own, new in zip(self.links.arrays, links.arrays, strict=True):
            own[start : start + len(new)] = new

    def _keep(self, start: int, end: int) -> None:
        """Of this run's links, only those from `start` to `end`."""
        kept = self.links[self.given + np.arange(start, end)]
        times = self._times[start:end].copy()
        self._bounds = np.append(self._bounds[self._bounds < self.given], self.given)
        self.count, self._run_index = self.given, CellIndex(self.links.positions[:0], 0)
        self.add(kept, times)


class Batch(NamedTuple):
    links: Roads
    times: Array  # (n,) at each link's end
    end: float  # by the odometer


class RoadRecorder:
    """A link waits until the signals of its time are believed, and the car has left it behind."""

    def __init__(self, store: LinkStore, odometer: Odometer) -> None:
        self._store, self._odometer = store, odometer
        self._waiting: deque[Batch] = deque()
        self._cut_to = odometer.distance
        self._cut_at = self._believed_until = -math.inf
        self._began = math.inf  # the first time on the present clock
        self._last = complex(math.nan)  # where the last link of an open pass starts
        self._paused, self._paused_to = False, -math.inf  # the odometer's distance
        self._drive = 0  # its number, from the first link on

    def update(self, believed_until: float, paused: bool) -> None:
        odometer, waiting = self._odometer, self._waiting
        self._believed_until = believed_until
        if paused != self._paused:
            self._cut()  # so that a batch is on one side of it
        self._paused = paused
        if paused:
            self._paused_to = odometer.distance
        if odometer.time - self._cut_at >= BATCH or odometer.distance - self._cut_to > MAX_BATCH:
            self._cut()
        while (
            waiting
            and odometer.distance - waiting[0].end >= CLEARANCE
            and waiting[0].times[-1] <= believed_until
        ):
            self._store.add(*waiting.popleft()[:2])

    def end_pass(self, next_time: float, rejected: bool) -> None:
        """Call before the odometer restarts at `next_time`, and at every rejected state."""
        self._cut()
        self._cut_to, self._last = self._odometer.distance, complex(math.nan)
        went_back = next_time <= self._odometer.time
        if rejected or went_back:
            self._waiting = deque(self._believed())
        if went_back:
            while self._waiting:
                self._store.add(*self._waiting.popleft()[:2])
            if next_time > self._began - LOOP_SLACK:
                self._store.forget_from(next_time)  # played again: what it recorded is the future
            else:
                self._store.forget_times()
                self._began = next_time
        self._began, self._cut_at = min(self._began, next_time), next_time

    def driven(self) -> Roads:
        """All that this run has driven with signals that were believed, except during a pause."""
        self._cut()
        stored = self._store.links[self._store.given : self._store.count]
        roads = Roads.joined([stored, *(batch.links for batch in self._believed())])
        return roads.only(roads.drives != UNSAVED)

    def _believed(self) -> Iterable[Batch]:
        for links, times, end in self._waiting:
            kept = times <= self._believed_until
            if kept.any():
                yield Batch(links[kept], times[kept], end)

    def _cut(self) -> None:
        odometer = self._odometer
        self._cut_at = odometer.time
        count = int((odometer.distance - self._cut_to) // LINK)
        if not count:
            return
        metres = self._cut_to + np.arange(count * LINK + 1)
        self._cut_to = float(metres[-1])
        starts = metres[:-1:LINK]
        positions = odometer.positions(starts).round(2)
        if len(self._waiting) >= MAX_WAITING or not np.isfinite(positions).all():
            self._last = complex(math.nan)
            return
        headings = np.rint(odometer.headings(metres) / TURN_UNIT)
        turns = np.diff(headings).clip(-32767, 32767).astype(np.int16).reshape(-1, LINK)
        first = ~(np.abs(positions - np.append(self._last, positions[:-1])) < MAX_JUMP)
        self._last = positions[-1]
        stamps = np.zeros(count, np.uint16)
        if odometer.is_noiseless():
            stamps[:] = 1 + np.rint(odometer.times(starts) / STAMP_UNIT) % STAMPS
        self._drive = self._drive or drive_number(positions[0], turns[0], stamps[0])
        drives = np.where(starts <= self._paused_to, UNSAVED, self._drive).astype(np.uint32)
        links = Roads(positions, turns, first, drives, stamps)
        self._waiting.append(Batch(links, odometer.times(starts + LINK), self._cut_to))
