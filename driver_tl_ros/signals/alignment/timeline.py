"""One stream's recent samples in stamp order, whatever order and however often they arrive."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from typing import Generic, TypeVar

from driver_tl_ros.samples import Sample

S = TypeVar("S", bound=Sample)

MAX_DISORDER = 1.0  # s; anything older is a jump in time, not a late message
TOLERANCE = 1e-6  # s; float stamps resolve a quarter of a microsecond


class Timeline(Generic[S]):
    """A stamp far from the others is believed only once the next sample confirms it."""

    def __init__(self, max_gap: float, capacity: int = 4096) -> None:
        self.max_gap = max_gap
        self._capacity = capacity
        self.times: list[float] = []
        self.samples: list[S] = []
        self.newest = -math.inf
        self._doubted: S | None = None

    def add(self, sample: S) -> bool:
        """Returns True if time jumped back, in which case all earlier samples are gone."""
        time = sample.time
        step = time - self.newest
        if TOLERANCE < step <= self.max_gap or not self.times:
            self._append(sample)
        elif -MAX_DISORDER <= step <= TOLERANCE:
            index = bisect_left(self.times, time - TOLERANCE)
            if self.times[index] - time > TOLERANCE:
                self.times.insert(index, time)
                self.samples.insert(index, sample)
                self._trim()
        else:
            return self._leap(sample)
        return False

    def around(self, time: float) -> tuple[S, S, float] | None:
        """The samples either side of `time` and the share of the later one; None in a gap."""
        times = self.times
        index = bisect_left(times, time - TOLERANCE)
        if index == len(times):
            return None
        after = self.samples[index]
        if after.time - time <= TOLERANCE:
            return after, after, 0.0
        if index == 0 or after.time - times[index - 1] > self.max_gap:
            return None
        before = self.samples[index - 1]
        return before, after, (time - before.time) / (after.time - before.time)

    def latest(self, time: float, max_age: float = math.inf) -> S | None:
        """The last sample stamped at or before `time`."""
        index = bisect_right(self.times, time + TOLERANCE) - 1
        return self.samples[index] if index >= 0 and time - self.times[index] <= max_age else None

    def between(self, after: float, time: float) -> list[S]:
        """The samples later than `after`, up to the first at or past `time`."""
        times = self.times
        return self.samples[bisect_right(times, after) : bisect_left(times, time - TOLERANCE) + 1]

    def following(self, time: float) -> float:
        """The first stamp at or after `time`, which must not be past the newest."""
        return self.times[bisect_left(self.times, time - TOLERANCE)]

    def _leap(self, sample: S) -> bool:
        doubted, self._doubted = self._doubted, sample
        if doubted is None or not 0 < sample.time - doubted.time <= self.max_gap:
            return False
        backwards = doubted.time < self.newest
        if backwards:
            self.times.clear()
            self.samples.clear()
        self._append(doubted)
        self._append(sample)
        return backwards

    def _append(self, sample: S) -> None:
        self.newest = sample.time
        self.times.append(sample.time)
        self.samples.append(sample)
        self._doubted = None
        if len(self.times) > self._capacity:
            self._trim()

    def _trim(self) -> None:
        if len(self.times) > self._capacity:
            del self.times[: self._capacity // 4]
            del self.samples[: self._capacity // 4]
