"""The windows gathered since the scenario last changed, and when they are worth an update."""

from __future__ import annotations

from collections import deque

import numpy as np

from driver_tl_ros.trajectory.dgsm.memory import is_held_out
from driver_tl_ros.trajectory.tracking.recordings import Labelled
from driver_tl_ros.trajectory.tracking.view import View
from driver_tl_ros.trajectory.tracking.windows import is_moving

CAPACITY = 6000  # windows
MIN_NEW = 100  # windows since the last update
# Of moving vehicles. With one, updates passed by luck on KITTI's development sequences.
MIN_HELD_OUT, MIN_VEHICLES = 20, 2
# Each update of one scenario gains less than the one before, so they come ever more rarely.
WAITS = (0, 250, 700, 2000, 6000)  # ticks before each; set on the simulated demo drive


class WindowBuffer:
    """Labelled views from the tick `start` on."""

    def __init__(self, start: int = 0) -> None:
        self._start = start
        self._views: deque[View] = deque()
        self._count = 0
        self._new = 0
        self._taken = start  # the tick
        self._not_before = 0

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

    def due(self, tick: int, updates: int) -> bool:
        """Whether to update a scenario that has had this many `updates`."""
        waited = tick - self._taken >= WAITS[min(updates, len(WAITS) - 1)]
        if self._new < MIN_NEW or tick < self._not_before or not waited:
            return False
        self._not_before = tick + 10  # counting again at every tick would cost latency
        moving = np.concatenate(
            [view.numbers[is_moving(view.windows.past)] for view in self._views]
        )
        held_out = moving[is_held_out(moving)]
        enough = MIN_HELD_OUT <= len(held_out) <= len(moving) - MIN_HELD_OUT
        return enough and len(np.unique(held_out)) >= MIN_VEHICLES

    def take(self, tick: int) -> Labelled:
        """Everything gathered, for an update that starts now."""
        self._new, self._taken = 0, tick
        return Labelled.of(self._views)
