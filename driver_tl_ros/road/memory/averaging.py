"""Several passes as one line: the likeliest branch, averaged."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, grid, within
from driver_tl_ros.road.memory.matching import Passes
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import Array

# Set by hand, and checked on the Genesis drives and on UAH's drivers D1-D3.
PARTING = 0.2  # rad between two passes, at which they are on different branches
LINES = 0.25  # and this share of the turn, since drivers take a bend on different lines
RECENT = 15  # cells behind the car, over which its turn is compared with each pass's
RECENT_TURN = 0.12  # rad between the two that count as unlike
LEAD = 12  # cells before two passes are seen to part, at which they began to
ONE_PASS = 0.9  # that the car goes where one earlier pass went
JUNCTION = 1 / 12  # 1/m: so tight a turn is probably a junction, where it may go another way
JUNCTION_DOUBT = 0.3  # the share of confidence that it costs
INDICATED = 5.0  # times likelier, for a branch on the side of the indicator


def averaged(passes: Passes, odometer: Odometer, indicator: int) -> RoadEstimate | None:
    """None if no pass leads on from the car."""
    distances = grid(odometer.speed)
    car = int(distances.searchsorted(0.0))
    headings = passes.headings_at(distances)
    headings -= headings[:, car, None]
    turns = headings[:, 1:] - headings[:, :-1]  # (passes, cells), as are all that follow
    places = passes.car[:, None] + distances
    known = (places[:, :-1] >= passes.start[:, None]) & (places[:, 1:] <= passes.end[:, None])
    known &= known[:, car, None]
    if not known.any():
        return None
    likely = known * passes.match[:, None]
    likely[:, car:] *= _taken(turns[:, car:], distances[car:], odometer)
    weights = likely * passes.similarity[:, None]
    branch = shaping = weights
    if len(weights) > 1:
        # Past a junction, one pass that turned as the car did outweighs many that did not.
        back = max(car - RECENT, 0)
        own = odometer.headings(odometer.distance + distances[back]) - odometer.heading
        alike = within(headings[:, back] - own, RECENT_TURN) * passes.match
        weights *= (alike / alike.max())[:, None] ** 2
        ends = headings[:, -1]
        if indicator:
            weights *= np.where(indicator * (ends - ends.mean()) > PARTING, INDICATED, 1.0)[:, None]
        votes = _together(ends, ends[:, None]) @ weights[:, car:].sum(axis=1)
        main = (votes * known[:, car]).argmax()
        together = _together(headings[:, 1:], headings[main, 1:])
        together[:, car:] = np.minimum.accumulate(together[:, car:], axis=1)
        branch, likely, shaping = weights * together, likely * together, weights * together
        # A pass has begun to leave before that shows, and must not straighten the branch.
        shaping[:, car:-LEAD] = weights[:, car:-LEAD] * together[:, car + LEAD :]
    share = branch.sum(axis=0) / (weights.sum(axis=0) + 1e-300)
    # More passes make the road surer, but not that the car is on it or slow enough for it.
    surest = likely.max(axis=0) + 1e-300
    confidence = share * surest * (1 - (1 - ONE_PASS) ** (likely.sum(axis=0) / surest))
    mean = (shaping * turns).sum(axis=0) / (shaping.sum(axis=0) + 1e-300)
    cells = np.flatnonzero(known.any(axis=0))
    start, end = cells[0], cells[-1] + 1
    heading = np.zeros(end - start + 1)
    mean[start:end].cumsum(out=heading[1:])
    return RoadEstimate(
        odometer.distance + distances[start : end + 1],
        heading,
        np.append(confidence[start], confidence[start:end]),
        int(np.count_nonzero(known[:, car])),
    )


def _together(headings: Array, others: Array) -> Array:
    return within(headings - others, PARTING + LINES * np.abs(others))


def _taken(turns: Array, distances: Array, odometer: Odometer) -> Array:
    """That the car takes the turns up to each cell."""
    curvature = np.abs(turns) / distances[1]
    taken = odometer.can_take(curvature, distances[1:])
    taken *= 1 - JUNCTION_DOUBT + JUNCTION_DOUBT * within(curvature, JUNCTION)
    return np.minimum.accumulate(taken, axis=1)
