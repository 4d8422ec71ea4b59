"""The windows gathered since the scenario last changed, and when they are worth an update."""

from __future__ import annotations

from collections import deque

import numpy as np

from driver_tl_ros.trajectory.dgsm.memory import is_held_out
from driver_tl_ros.trajectory.tracking.observer import View
from driver_tl_ros.trajectory.tracking.recordings import Labelled

CAPACITY = 6000  # windows
MIN_NEW = 100  # windows since the last update
MIN_HELD_OUT = 20
# Each update in one place gains less than the one before, so they come ever more rarely.
# Set on the simulated demo drive.
FIRST_WAIT, LONGEST_WAIT, SLOWING = 200, 6000, 1.8  # ticks


class WindowBuffer:
    def __init__(self, start: int = 0) -> None:
        self._start = start
        self._views: deque[View] = deque()
        self._count = 0
        self._new = 0
        self._wait: float = FIRST_WAIT
        self._not_before = 0.0

    def since(self, tick: int) -> WindowBuffer:
        """The buffer of a new scenario, which began at `tick`."""
        buffer = WindowBuffer(tick)
        for view in self._views:
            buffer.add(view)
        return buffer

    def add(self, view: View) -> None:
        if view.tick < self._start:
            return
        self._views.append(view)
        self._count += len(view.numbers)
        self._new += len(view.numbers)
        while self._count > CAPACITY:
            self._count -= len(self._views.popleft().numbers)

    def due(self, tick: int) -> bool:
        if self._new < MIN_NEW or tick < self._not_before:
            return False
        self._not_before = tick + 10  # counting again at every tick would cost latency
        held_out = is_held_out(np.concatenate([view.numbers for view in self._views])).sum()
        return bool(MIN_HELD_OUT <= held_out <= self._count - MIN_HELD_OUT)

    def take(self, tick: int) -> Labelled:
        """Everything gathered, for an update that starts now."""
        self._new = 0
        self._not_before = tick + self._wait
        self._wait = min(self._wait * SLOWING, LONGEST_WAIT)
        return Labelled.of(self._views)
