"""A driver's rows from a whole drive, for training a source model."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import LaneChange, State
from driver_tl_ros.steering.data.observer import DriverObserver
from driver_tl_ros.steering.data.rows import Rows, joined


def collect(
    states: Iterable[State],
    detect: Callable[[State], LaneChange | None],
    inputs: Inputs | None = None,
    roads: RoadTracker | None = None,
) -> Rows:
    """The rows that the signal check vouches for.

    No roads file is read: one made of this same drive would show each row its own future.
    """
    observer = DriverObserver(inputs or Inputs(), roads or RoadTracker())
    pending: deque[tuple[float, Rows]] = deque()
    believed = []
    for state in states:
        tick = observer.observe(state)
        while pending and pending[0][0] <= observer.check.verdict.believed_until:
            believed.append(pending.popleft()[1])
        if observer.interrupted:
            pending.clear()
        if tick and (outcomes := observer.labeller.labelled()):
            pending.append((outcomes.end, outcomes.ordinary()))
        if (change := detect(state)) and (outcomes := observer.labeller.during(change)):
            pending.append((outcomes.end, outcomes.rows.as_manoeuvre()))
    return joined(believed).distinct()
