"""The record of what was detected and learnt during a drive."""

from __future__ import annotations

from typing import NamedTuple

HISTORY = 500  # events and scores kept


class TrafficEvent(NamedTuple):
    """A scenario change, an update, or a switch to or from a fallback."""

    time: float
    kind: str  # change, new, known, adopted, rejected, fallback or reset
    text: str
    scenario: int  # the one it concerns; 0 for none


class UpdateScore(NamedTuple):
    """ADE in metres on one scenario's held-out vehicles, around one update."""

    time: float
    scenario: int
    before: float  # of the weights in use until then
    after: float  # of those in use from then on: the same, if the update was rejected
    constant_velocity: float
