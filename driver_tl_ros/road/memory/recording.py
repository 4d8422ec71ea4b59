"""The car's own driving, cut into links and added to the store."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.memory.roads import LINK, TURN_UNIT, Roads
from driver_tl_ros.road.memory.store import RADIUS, LinkStore
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import Array

BATCH = 5.0  # s between cuts
MAX_BATCH = 400.0  # m; the odometer keeps no more
CLEARANCE = RADIUS + 2 * LINK  # m driven before a link can be matched: it is then out of reach
MAX_JUMP = 70.0  # m between links, beyond which the position has jumped and a new pass begins
MAX_WAITING = 720  # batches that wait for the signals to be confirmed: an hour
LOOP_SLACK = 5.0  # s by which a recording's second playing may start before its first did


class Batch(NamedTuple):
    links: Roads
    times: Array  # (n,) at each link's end
    end: float  # by the odometer


class RoadRecorder:
    """A link waits until the signals of its time are believed, and the car has left it behind."""

    def __init__(self, store: LinkStore, odometer: Odometer) -> None:
        self._store, self._odometer = store, odometer
        self._waiting: deque[Batch] = deque()
        self._cut_to = 0.0
        self._cut_at = self._believed_until = -math.inf
        self._began = math.inf  # the first time on the present clock
        self._last = complex(math.nan)  # where the last link of an open pass starts

    def update(self, believed_until: float, paused: bool) -> None:
        odometer, waiting = self._odometer, self._waiting
        self._believed_until = believed_until
        if paused:
            self._cut_to, self._last = odometer.distance, complex(math.nan)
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
        """All that this run has driven with signals that were believed."""
        self._cut()
        stored = self._store.roads(self._store.given, self._store.count)
        return Roads.joined([stored, *(batch.links for batch in self._believed())])

    def _believed(self) -> Iterable[Batch]:
        for links, times, end in self._waiting:
            kept = times <= self._believed_until
            if kept.any():
                count = int(kept.sum())
                head = Roads(links.positions[:count], links.turns[:count], links.first[:count])
                yield Batch(head, times[:count], end)

    def _cut(self) -> None:
        odometer = self._odometer
        self._cut_at = odometer.time
        count = int((odometer.distance - self._cut_to) // LINK)
        if not count:
            return
        metres = self._cut_to + np.arange(count * LINK + 1)
        self._cut_to = float(metres[-1])
        positions = odometer.positions(metres[:-1:LINK]).round(2)
        headings = np.rint(odometer.headings(metres) / TURN_UNIT)
        turns = (headings[1:] - headings[:-1]).clip(-32767, 32767).astype(np.int16)
        first = ~(np.abs(positions - np.append(self._last, positions[:-1])) < MAX_JUMP)
        links, times = Roads(positions, turns.reshape(-1, LINK), first), metres[LINK::LINK]
        self._last = positions[-1]
        known = np.isfinite(positions)
        if len(self._waiting) >= MAX_WAITING or not known.all():
            self._last = complex(math.nan)
        else:
            self._waiting.append(Batch(links, odometer.times(times), self._cut_to))
