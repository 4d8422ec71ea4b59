"""What the trajectory predictor tells diagnostics and the report."""

from __future__ import annotations

from dataclasses import dataclass

from driver_tl_ros.learning.learner import LearnerStatus
from driver_tl_ros.trajectory.adaptation.events import TrafficEvent, UpdateScore


@dataclass(frozen=True)
class TrajectoryStatus:
    """A snapshot of a TrajectoryPredictor."""

    scenario: int  # from 1; 0 while the first seconds of one are being watched
    scenarios: int
    scenario_changes: int
    divergences: dict[int, float]  # nats from each other scenario, at the latest update
    memory_shares: dict[int, float]  # of the memory allocated to each of them then
    stored_windows: int
    model_ade: float  # metres over about the last 20 s; NaN before the first label
    constant_velocity_ade: float
    predictor: str  # whose futures are published: the network's or constant velocity's
    learner: LearnerStatus
    events: tuple[TrafficEvent, ...]
    scores: tuple[UpdateScore, ...]
