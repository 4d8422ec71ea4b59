"""The road ahead at every tick, from whichever source knows it best."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Protocol

import numpy as np

from driver_tl_ros.learning.learner import LearnerStatus
from driver_tl_ros.road import camera, trails
from driver_tl_ros.road.agreement import Agreement
from driver_tl_ros.road.ahead import RoadAhead, RoadEstimate, RoadSource
from driver_tl_ros.road.memory.recording import RoadRecorder
from driver_tl_ros.road.memory.roads import Roads
from driver_tl_ros.road.memory.source import RememberedRoad
from driver_tl_ros.road.memory.store import LinkStore
from driver_tl_ros.road.odometer import STANDING, Odometer
from driver_tl_ros.road.path import PathRoad
from driver_tl_ros.samples import State
from driver_tl_ros.signals.checks.verdict import Verdict

JUDGED_AT = 1.5  # s ahead, where the sources' confidences are compared
MIN_CONFIDENCE = 0.1
MARGIN = 0.05  # a source that can be no more than this much surer is not asked
MIN_LENGTH = 3.0  # m ahead: a line that ends at the car is no road ahead
# The most that each source's confidence can be, in the order in which they are asked.
CEILINGS = {
    RoadSource.PATH: 1.0,
    RoadSource.MEMORY: 1.0,
    RoadSource.CAMERA: camera.CONFIDENCE,
    RoadSource.TRAILS: trails.CONFIDENCE,
}
# A lane's own line is still the way back during a lane change, which differs from it a lot.
LENIENCY = {RoadSource.CAMERA: 4.0}


class RoadEstimator(Protocol):
    def estimate(self, state: State) -> RoadEstimate | None:
        """The same object until it has a better one. It is not asked at every tick."""

    def restart(self) -> None:
        """The odometer has begun a new stretch."""


class RoadTracker:
    """`roads` were driven before this run. Without RoadSource.MEMORY, none is used or recorded."""

    def __init__(
        self, roads: Roads | None = None, sources: Collection[RoadSource] = tuple(RoadSource)
    ) -> None:
        self.paused = False  # nothing is recorded
        self._odometer = odometer = Odometer()
        self._remembers = RoadSource.MEMORY in sources
        store = LinkStore(roads or Roads())
        self._recorder = RoadRecorder(store, odometer)
        estimators: dict[RoadSource, RoadEstimator] = {
            RoadSource.PATH: PathRoad(odometer),
            RoadSource.MEMORY: RememberedRoad(store, odometer),
            RoadSource.CAMERA: camera.CameraRoad(odometer),
            RoadSource.TRAILS: trails.TrailRoad(odometer),
        }
        self._sources = [
            (source, ceiling, estimators[source], Agreement(odometer, LENIENCY.get(source, 1.0)))
            for source, ceiling in CEILINGS.items()
            if source in sources
        ]

    def update(self, state: State, verdict: Verdict | None = None) -> RoadAhead | None:
        """Call it on every state, rejected ones too. With no `verdict`, all are believed."""
        odometer = self._odometer
        rejected = verdict is not None and verdict.rejected
        if rejected or not odometer.continues(state):
            if self._remembers:
                self._recorder.end_pass(state.time, rejected)
            for _, _, estimator, _ in self._sources:
                estimator.restart()
            if rejected:
                odometer.interrupt(state.time)
                return None
        odometer.advance(state)
        if self._remembers:
            self._recorder.update(verdict.believed_until if verdict else state.time, self.paused)
        return self._best(state) if state.speed > -STANDING else None

    def driven(self) -> Roads:
        """What this run has recorded, without the roads that it was given."""
        return self._recorder.driven()

    def with_problems(self, status: LearnerStatus) -> LearnerStatus:
        """`status`, and what went wrong with the roads file, if this tracker keeps one."""
        return status

    def close(self) -> str:
        """Save, if this tracker keeps a file. Returns why that failed, if it did."""
        return ""

    def _best(self, state: State) -> RoadAhead | None:
        here = self._odometer.distance
        there = here + JUDGED_AT * self._odometer.speed
        best, best_score = None, MIN_CONFIDENCE
        for source, ceiling, estimator, agreement in self._sources:
            if best_score >= (1 - MARGIN) * ceiling:
                break
            estimate = estimator.estimate(state)
            if estimate is None or estimate.distance[-1] < here + MIN_LENGTH:
                continue
            factor = agreement.update(estimate, state)
            score = factor * float(np.interp(there, estimate.distance, estimate.confidence))
            if score > best_score:
                best, best_score = (source, agreement, factor), score
        if best is None:
            return None
        source, agreement, factor = best
        assert agreement.estimate is not None
        distance, heading, confidence, passes = agreement.estimate
        turn, leaving = heading - agreement.heading, 1 - min(best_score, 0.98)
        return RoadAhead(distance - here, turn, factor * confidence, source, passes, leaving)


def learn(states: Iterable[State]) -> Roads:
    """The roads of one drive whose signals are all believed."""
    tracker = RoadTracker(sources=[RoadSource.MEMORY])
    for state in states:
        tracker.update(state)
    return tracker.driven()
