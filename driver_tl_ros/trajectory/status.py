"""What the forecaster tells diagnostics and the report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

HISTORY = 500  # events and scores kept


class Event(NamedTuple):
    time: float
    kind: str  # change, new, known, adopted, rejected, speaker, problem or reset
    text: str
    scenario: int  # the one it concerns; 0 for none


class Score(NamedTuple):
    """ADE in metres on one scenario's held-out vehicles, around one update."""

    time: float
    scenario: int
    before: float  # of the weights in use until then
    after: float  # of those in use from then on: the same, if the update was rejected
    constant_velocity: float


@dataclass(frozen=True)
class Status:
    scenario: int  # from 1; 0 while the first seconds of one are being watched
    scenarios: int
    scenario_changes: int
    divergences: dict[int, float]  # nats from each other scenario, at the latest update
    memory_shares: dict[int, float]  # of the memory allocated to each of them then
    stored_windows: int
    model_ade: float  # metres over about the last 20 s; NaN before the first label
    constant_velocity_ade: float
    predictor: str  # who speaks
    updates_adopted: int
    updates_rejected: int
    learning: bool  # an update is under way
    paused: bool
    problem: str  # the latest; empty again once an update has been learnt and saved
    events: tuple[Event, ...]
    scores: tuple[Score, ...]
