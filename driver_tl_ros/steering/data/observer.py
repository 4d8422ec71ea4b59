"""States to feature rows and outcomes, as far as the signals are believed."""

from __future__ import annotations

import math

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import State
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.steering.data.outcomes import Labeller, Tick


class DriverObserver:
    """The car and `train-source` share it, so that a source knows the rows that a car will make."""

    def __init__(self, inputs: Inputs, roads: RoadTracker) -> None:
        self.check = SignalCheck(inputs)
        self.roads = roads
        self.labeller = Labeller()
        self.road: RoadAhead | None = None
        self.interrupted = False  # the rows that the check has not yet vouched for are void
        self._time = -math.inf

    def observe(self, state: State) -> Tick | None:
        """None while a signal is rejected."""
        verdict = self.check.update(state)
        self.road = self.roads.update(state, verdict)
        # After a jump back, the same times will come again, as other moments.
        self.interrupted = verdict.rejected or state.time <= self._time
        self._time = state.time
        if self.interrupted:
            self.labeller = Labeller()
        if verdict.rejected:
            return None
        return self.labeller.add(state, self.road, self.check.response)
