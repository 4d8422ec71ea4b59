"""The links that a run can match: those it was given, and those it adds, found by position."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.road.memory.roads import LINK, Roads
from driver_tl_ros.samples import Array

RADIUS = 40.0  # m searched: a 1 Hz receiver can be a second late
CELL = 2 * RADIUS
COLUMN = 1 << 32
RUN_LINKS = 1_000_000 // LINK  # what one run remembers of its own driving: 1,000 km
MAX_NEARBY = 1024  # links from one cell column, so that a thousandth lap costs no more


def cells(positions: Array, size: float = CELL) -> Array:
    """One integer for each square of side `size`, which ascends with y within a column."""
    keys = np.floor(positions.real / size).astype(np.int64)
    keys *= COLUMN
    keys += np.floor(positions.imag / size).astype(np.int64)
    return keys


class CellIndex:
    """Link numbers, sorted by cell."""

    def __init__(self, positions: Array, first: int) -> None:
        keys = cells(positions)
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
    """Its arrays are as in Roads, up to `count`. Links from `given` on are this run's own."""

    def __init__(self, roads: Roads) -> None:
        self.given = self.count = len(roads)
        # Pages that are never written take no memory.
        self.positions = np.zeros(self.given + RUN_LINKS, complex)
        self.turns = np.zeros((self.given + RUN_LINKS, LINK), np.int16)
        self.positions[: self.given], self.turns[: self.given] = roads.positions, roads.turns
        self._times = np.zeros(RUN_LINKS)
        self._bounds = np.append(np.flatnonzero(roads.first), self.count)  # of the passes
        self._given_index = CellIndex(roads.positions, 0)
        self._run_index = CellIndex(self.positions[:0], 0)

    def add(self, links: Roads, times: Array) -> None:
        """Links that are not `first` continue the last pass. When full, the older half goes."""
        if self.count + len(links) > len(self.positions):
            self._keep(RUN_LINKS // 2, self.count - self.given)
        start, end = self.count, self.count + len(links)
        self.positions[start:end], self.turns[start:end] = links.positions, links.turns
        self._times[start - self.given : end - self.given] = times
        first = links.first.copy()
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

    def roads(self, start: int, end: int) -> Roads:
        first = np.zeros(end - start, bool)
        first[self._bounds[(self._bounds >= start) & (self._bounds < end)] - start] = True
        return Roads(self.positions[start:end].copy(), self.turns[start:end].copy(), first)

    def nearest(self, position: complex) -> Array:
        """In the order driven, the link at which each pass comes nearest, if within RADIUS."""
        found = self._given_index.around(position) + self._run_index.around(position)
        if not found:
            return np.zeros(0, int)
        links = np.sort(np.concatenate(found))[-MAX_NEARBY:].astype(int)
        gaps = np.abs(self.positions[links] - position)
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

    def _keep(self, start: int, end: int) -> None:
        """Of this run's links, only those from `start` to `end`."""
        kept, times = (
            self.roads(self.given + start, self.given + end),
            self._times[start:end].copy(),
        )
        self._bounds = np.append(self._bounds[self._bounds < self.given], self.given)
        self.count, self._run_index = self.given, CellIndex(self.positions[:0], 0)
        self.add(kept, times)
