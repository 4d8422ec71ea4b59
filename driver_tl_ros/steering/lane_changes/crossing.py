"""What each kind of evidence gives the detector."""

from __future__ import annotations

from typing import NamedTuple

DURATION = 6.0  # s that a typical manoeuvre takes


class Crossing(NamedTuple):
    time: float
    direction: int  # +1 left, -1 right
    duration: float  # of the whole manoeuvre
    odds: float  # logarithmic
    early: bool = False  # judged against the road, before the manoeuvre's aftermath was seen
