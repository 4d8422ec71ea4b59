"""What the trajectory predictor tells diagnostics and the report."""

from __future__ import annotations

from dataclasses import dataclass

from driver_tl_ros.learning.learner import LearnerStatus
from driver_tl_ros.trajectory.adaptation.events import TrafficEvent, UpdateScore
from driver_tl_ros.trajectory.scoring.results import GroupScores


@dataclass(frozen=True)
class TrajectoryStatus:
    """A snapshot of a TrajectoryPredictor."""

    scenario: int  # from 1; 0 while the first seconds of one are being watched
    road_type: str  # of that scenario; empty at a fixed site
    scenarios: int
    scenario_changes: int
    divergences: dict[int, float]  # nats from each other scenario, at the latest update
    memory_shares: dict[int, float]  # of the memory allocated to each of them then
    stored_windows: int
    # Recent ADE in metres, over about 20 s; NaN before the first label.
    model_ade: float  # on moving vehicles
    constant_velocity_ade: float
    standing_model_ade: float  # on standing ones
    standing_still_ade: float
    drive: dict[str, GroupScores]  # since the start: moving, standing, new, vulnerable and all
    predictor: str  # of the moving vehicles: d-gsm or constant-velocity
    learner: LearnerStatus
    events: tuple[TrafficEvent, ...]
    scores: tuple[UpdateScore, ...]
