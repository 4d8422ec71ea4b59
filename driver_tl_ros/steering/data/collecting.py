"""A driver's rows from a whole drive, for training a source model."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from driver_tl_ros.samples import LaneChange, State
from driver_tl_ros.steering.data.outcomes import Labeller
from driver_tl_ros.steering.data.rows import Rows, joined


def collect(states: Iterable[State], detect: Callable[[State], LaneChange | None]) -> Rows:
    labeller, parts = Labeller(), []
    for state in states:
        if outcomes := labeller.record(state, labeller.features(state)):
            parts.append(outcomes.ordinary())
        if (lane_change := detect(state)) and (outcomes := labeller.during(lane_change)):
            parts.append(outcomes.learnable().as_manoeuvre())
    if outcomes := labeller.flush():
        parts.append(outcomes.ordinary())
    return joined(parts).distinct()
