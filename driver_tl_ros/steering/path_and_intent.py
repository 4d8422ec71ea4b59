"""What an ADAS acts on, beside the steering: the car's path, and the lane-change intent."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driver_tl_ros.learning.learner import RETRY, LearnerStatus
from driver_tl_ros.learning.workers import within
from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.samples import Array, LaneChange, State
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.car_path import CarPath, MotionTrends, PathModel, TrendFilter
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector
from driver_tl_ros.steering.lane_changes.intent import LaneHistory
from driver_tl_ros.steering.lane_changes.intent_learner import IntentLearner
from driver_tl_ros.steering.lane_changes.readings import (
    MIN_SPEED,
    LaneReading,
    read_lane,
    read_road,
)
from driver_tl_ros.steering.profile import Profile
from driver_tl_ros.steering.results import LaneIntent

MAX_GAP = 2.0  # s without a state, after which the past says nothing about the intent


class _Unpredicted(NamedTuple):
    trends: MotionTrends
    reading: LaneReading
    rate: float  # lane changes a minute
    learnable: bool
    detected: int
    last: LaneChange | None


class PathAndIntent:
    """`observe` each state, and `predict` for one or several at a time.

    Before `learn`, and before observing a state that is not continuous, the states so far
    must have been predicted. Then the results are the same, however many were predicted at once.
    """

    def __init__(
        self, profile: Profile | None, detector: Callable[[State], LaneChange | None] | None = None
    ) -> None:
        self.detected = 0  # lane changes
        self.intent, self.path = IntentLearner(profile), PathModel()
        self._given_detector, self._detector = detector, LaneChangeDetector()
        self._trends, self._history = TrendFilter(), LaneHistory()
        self._due: list[_Unpredicted] = []
        self._last: LaneChange | None = None
        self._time = self._retried_at = -math.inf
        self._unsaved: list[IntentLearner] = []  # of earlier drivers, until the disk takes them

    def observe(
        self, state: State, road: RoadAhead | None, response: SteeringResponse, own: bool
    ) -> LaneChange | None:
        """Returns a lane change that has just been detected. `own`: the driver is being learnt."""
        if not state.continuous:
            self._trends = TrendFilter()
            self.path.interrupt()
            if not 0 < state.time - self._time < MAX_GAP:
                self._history = LaneHistory()
        on_road = read_road(road, state.speed)
        given = self._given_detector
        if change := given(state) if given else self._detector.update(state, on_road):
            self.detected, self._last = self.detected + 1, change
            self.intent.note(change)
        reading = read_lane(state, on_road, response, change.direction if change else 0)
        watched = not (math.isnan(state.yaw_rate) and math.isnan(reading.offset))
        learnable = own and watched and state.speed >= MIN_SPEED
        trends = self._trends.update(state, on_road, road.leaving if road else 0.0, response)
        self._due.append(
            _Unpredicted(trends, reading, self._detector.rate, learnable, self.detected, self._last)
        )
        if not state.continuous:
            self.intent.drop_after(self._time)
        self._time = state.time
        return change

    def predict(
        self, mean: Array, std: Array, without_road: Array
    ) -> list[tuple[CarPath, LaneIntent]]:
        """For each state since the last call, from its predicted steering (states, horizons).

        `std` is for a car that follows the road, and `without_road` is the mean with no road known.
        """
        due, self._due = self._due, []
        trends = np.array([each.trends for each in due])
        paths = self.path.predict(trends, mean, std, without_road)
        features = self._history.extend([each.reading for each in due])
        rates = np.array([each.rate for each in due])
        chances = self.intent.model.probabilities(features, rates).tolist()
        made = []
        for path, row, sides, each in zip(paths, features, chances, due, strict=True):
            if each.learnable:
                self.intent.collect(path.time, row, sides)
            else:
                self.intent.drop_after(path.time)
            made.append((path, LaneIntent(sides[0], sides[1], each.detected, each.last)))
        return made

    def learn(self, believed_until: float) -> None:
        """Call about every 2 s."""
        self.path.learn()
        self.intent.learn(self._time, believed_until)
        if self._unsaved and not within(self._time, self._retried_at, RETRY):
            self._retried_at = self._time
            self._unsaved = [each for each in self._unsaved if each.close()]

    def change_driver(self, profile: Profile | None, believed_until: float) -> None:
        if self.intent.close(believed_until):
            self._retried_at = self._time
            self._unsaved.append(self.intent)
        self.intent = IntentLearner(profile)
        self._due = [each._replace(learnable=False) for each in self._due]

    def reset(self) -> None:
        self.intent.reset()
        self.path = PathModel()

    def with_problems(self, status: LearnerStatus) -> LearnerStatus:
        problems = filter(None, (each.problem for each in (self.intent, *self._unsaved)))
        notes = (*status.notes, *self.intent.notes)
        return replace(status, problems=(*status.problems, *problems), notes=notes)

    def close(self, believed_until: float) -> str:
        """Save every driver. Returns why that failed, if it did."""
        problems = [self.intent.close(believed_until), *(each.close() for each in self._unsaved)]
        return "; ".join(filter(None, problems))
