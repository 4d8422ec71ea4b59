"""Several passes as one line: the likeliest branch, averaged."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, grid, within
from driver_tl_ros.road.memory.matching import Passes
from driver_tl_ros.road.odometer import Odometer

PARTING = 0.25
ONE_PASS = 0.9


def averaged(passes: Passes, odometer: Odometer, indicator: int) -> RoadEstimate | None:
    distances = grid(odometer.speed)
    car = int(distances.searchsorted(0.0))
    headings = passes.headings_at(distances)
    headings -= headings[:, car, None]
    places = passes.car[:, None] + distances
    known = (places[:, :-1] >= passes.start[:, None]) & (places[:, 1:] <= passes.end[:, None])
    weights = known * (passes.weight * known[:, car])[:, None]
    if not weights.any():
        return None
    ends = headings[:, -1]
    tolerance = PARTING + 0.25 * np.abs(ends)
    votes = within(ends - ends[:, None], tolerance) @ weights.sum(axis=1) * (weights[:, car] > 0)
    main = headings[votes.argmax()]
    together = within(headings[:, 1:] - main[1:], PARTING + 0.25 * np.abs(main[1:]))
    together[:, car:] = np.minimum.accumulate(together[:, car:], axis=1)
    branch = weights * together
    total = branch.sum(axis=0)
    turns = (branch * (headings[:, 1:] - headings[:, :-1])).sum(axis=0) / (total + 1e-30)
    doubt = (1 - (ONE_PASS * passes.match)[:, None] * together * (weights > 0)).prod(axis=0)
    confidence = (1 - doubt) * total / (weights.sum(axis=0) + 1e-30)
    cells = np.flatnonzero(total)
    start, end = cells[0], cells[-1] + 1
    heading = np.zeros(end - start + 1)
    turns[start:end].cumsum(out=heading[1:])
    return RoadEstimate(
        odometer.distance + distances[start : end + 1],
        heading,
        np.append(confidence[start], confidence[start:end]),
        int(np.count_nonzero(passes.match * known[:, car] > 0.3)),
    )
