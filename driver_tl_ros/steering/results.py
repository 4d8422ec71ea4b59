"""What the steering predictor returns: predictions, events and its status."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from driver_tl_ros.learning.learner import LearnerStatus
from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.samples import Array, LaneChange, State
from driver_tl_ros.signals.checks.verdict import Verdict
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.car_path import CarPath
from driver_tl_ros.steering.horizons import HORIZONS
from driver_tl_ros.steering.method import RefitSummary

REPORTED = (0.1, 0.5, 1.0, 2.0, 3.0)  # s: in steering.csv, scores and diagnostics
REPORTED_STEPS = [HORIZONS.index(horizon) for horizon in REPORTED]


class LaneIntent(NamedTuple):
    """The probabilities that the car crosses a lane line within 3 s, and what it last did."""

    left: float
    right: float
    detected: int  # lane changes, since the start
    last: LaneChange | None  # the latest of those


class SteeringPrediction(NamedTuple):
    """The steering-wheel angle at `time + horizons`, in radians, left positive."""

    time: float
    horizons: Array  # (horizons,) s
    mean: Array  # (horizons,)
    std: Array
    model: tuple[str, ...]  # for each horizon, what gave the mean, as `source` or `adapted-3`
    source_mean: Array  # by the unadapted source model
    refits: int  # adopted so far
    state: State  # the car at `time`
    verdict: Verdict  # on the signals then: confirmed or unconfirmed
    road: RoadAhead | None  # as it was known then
    path: CarPath
    intent: LaneIntent
    furthest: float  # rad that the wheel can reach at this speed
    no_road_mean: Array  # by the unadapted source model, had no road ahead been known

    @property
    def band(self) -> tuple[Array, Array]:
        """The lower and upper ends of the 90 % band."""
        half, limit = Z * self.std, self.furthest
        return np.maximum(self.mean - half, -limit), np.minimum(self.mean + half, limit)


class WithheldTick(NamedTuple):
    """A tick with no prediction, because a signal was rejected."""

    time: float
    verdict: Verdict
    state: State | None = None  # as it was measured


SteeringEvent = LaneChange | WithheldTick


class RecentError(NamedTuple):
    """Root mean square over about the last half minute, in radians; NaN before any outcome."""

    horizon: float
    predicted: float
    hold: float  # of holding the present angle


@dataclass(frozen=True)
class SteeringStatus:
    verdict: Verdict  # on the signals, at the latest tick
    clock_fault: str  # why steering and navigation cannot be paired, if they cannot
    input_warning: str  # a fault of another input, which stops learning but not predictions
    withheld_ticks: int
    last_withheld: WithheldTick | None
    last_prediction: SteeringPrediction | None
    recent_errors: tuple[RecentError, ...]
    lane_changes: int  # detected since the start
    driver: str  # whose profile is stored; empty if nothing is
    samples: int  # learnt from this driver, earlier drives included
    lane_changes_learnt: int
    last_refit: RefitSummary | None
    learner: LearnerStatus
    source_drivers: tuple[str, ...]
    source_simulated: bool
