"""The road ahead from earlier passes.

The car is placed along each pass, roughly by position and then closely by shape. The passes of the
likeliest branch are then averaged.
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, grid, reach, within
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.road.recognition import SameRecording
from driver_tl_ros.road.recording import RADIUS, LinkStore
from driver_tl_ros.road.roads import LINK, MAX_PASSES, TURN_UNIT
from driver_tl_ros.samples import Array, State

REFRESH = 0.95  # s between matches; more often was no better on UAH or the Genesis lap

TRACK = 32  # links of the car's own track that are compared by position
BASELINE = 6  # links over which the direction of travel is taken
JOINED = 8.0  # m by which the gap between two tracks differs where they were not yet one road
MAX_SLOPE = 0.5  # of the car's track across a pass, at which its match is halved
SHARED_LINKS = 4  # that the car must have driven along a pass to match it fully
MIN_MATCH = 0.05
SHAPE_STEP = 0.1  # s between the curvatures that are compared, and between the shifts tried
SHAPE = 120  # such steps of the car's past
SHIFTS = 12  # either way
JUDGED = 10  # steps compared, at which a pass's own fit counts half in its similarity
GYRO_NOISE = 1e-4  # rad in a step: shapes closer than this are equally good
# Tuned on UAH's drivers D1-D3, and on simulated passes of the Genesis lap with and without 5 m
# of position error.
BESIDE = 15.0  # m across the road at which a match is halved
POSITION_MEMORY = 4.0  # s over which the position along a pass is averaged
POSITION_ERROR = 0.08  # s along the road, of a Cauchy prior: a clear shape overrules it
EVIDENCE = 0.1  # the power of the shapes' mismatch, for each step, that makes a likelihood
SHAPE_MEMORY = 60.0  # steps; set by hand

_AGES = np.arange(TRACK)
_SPAN = np.arange(-2, TRACK + 2)
_SHIFTS = np.arange(-SHIFTS, SHIFTS + 1)
_PRIOR = 1 / (1 + (_SHIFTS * SHAPE_STEP / POSITION_ERROR) ** 2)
_DECAY = np.exp(np.arange(SHAPE) / -SHAPE_MEMORY)
_POWERS = np.arange(3)[:, None]
_MOVES = np.arange(SHAPE + 2 * SHIFTS)[:, None] + (_SHIFTS + SHIFTS)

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


class RememberedRoad:
    def __init__(self, store: LinkStore, odometer: Odometer) -> None:
        self._store, self._odometer = store, odometer
        self.same_recording = SameRecording(store, odometer)
        self.restart()

    def restart(self) -> None:
        self._estimate: RoadEstimate | None = None
        self._due = -math.inf

    def estimate(self, state: State) -> RoadEstimate | None:
        if state.time >= self._due and cmath.isfinite(self._odometer.position):
            self._due = state.time + REFRESH
            passes = find_passes(self._store, self._odometer, self.same_recording)
            self._estimate = passes and averaged(passes, self._odometer, state.indicator or 0)
        return self._estimate


class Passes(NamedTuple):
    """Earlier passes near the car, one a row. Metres count from the first column of `headings`."""

    headings: Array  # (k, n) radians at each metre, held beyond the pass's ends
    start: Array  # (k,) the metre at which it begins
    end: Array
    car: Array  # (k,) the metre at which the car is
    match: Array  # (k,) from 0 to 1: that the car is on it
    similarity: Array  # (k,) of its shape to the car's own, the best being 1

    def headings_at(self, distances: Array) -> Array:
        """(k, len(distances)), at those distances from the car."""
        rows, columns = self.headings.shape
        places = (self.car[:, None] + distances).clip(0, columns - 1.001)
        whole = places.astype(int)
        flat = whole + np.arange(0, rows * columns, columns)[:, None]
        before = self.headings.take(flat)
        return before + (places - whole) * (self.headings.take(flat + 1) - before)


def find_passes(store: LinkStore, odometer: Odometer, same: SameRecording) -> Passes | None:
    links = store.nearest(odometer.position)
    driven = odometer.distance - odometer.start
    if not len(links) or driven < LINK:
        return None
    own = odometer.positions(odometer.distance - LINK * _AGES[: int(driven // LINK) + 1])
    first, last = store.extent(links)
    back = min(BASELINE, len(own) - 1)
    chords = (
        store.links.positions[np.minimum(links + 1, last)]
        - store.links.positions[np.maximum(links - back, first)]
    )
    along = np.flatnonzero((chords * (own[0] - own[back]).conjugate()).real > 0)
    if not len(along) or not np.isfinite(own.sum()):
        return None
    links, first, last = links[along], first[along], last[along]
    offset, shared, match = _by_position(store, own, links, first, last, odometer.speed)
    match *= ~same.left_out(links, first, offset)
    best = np.argsort(match.round(1), kind="stable")[-MAX_PASSES:]  # the newest, of equals
    best = best[match[best] > MIN_MATCH]
    if not len(best):
        return None
    links, first, last, match = links[best], first[best], last[best], match[best]

    step = max(SHAPE_STEP * odometer.speed, 1.0)
    margin = SHIFTS * step + RADIUS + LINK
    behind = int((SHAPE * step + margin) // LINK)
    ahead = int((reach(odometer.speed)[1] + margin) // LINK)
    rows = links[:, None] + np.arange(-behind, ahead)
    inside = (rows >= first[:, None]) & (rows <= last[:, None])
    turns = store.links.turns.take(rows, axis=0, mode="clip") * (inside * TURN_UNIT)[:, :, None]
    headings = np.zeros((len(links), (behind + ahead) * LINK + 1))
    turns.reshape(len(links), -1).cumsum(axis=1, out=headings[:, 1:])
    start, end = (first - links + behind) * LINK, (last + 1 - links + behind) * LINK
    return _by_shape(
        Passes(headings, start, end, behind * LINK + offset[best], match, match),
        odometer,
        step,
        shared[best],
    )


def _by_position(
    store: LinkStore, own: Array, links: Array, first: Array, last: Array, speed: float
) -> tuple[Array, Array, Array]:
    """The car's metres beyond each of `links`, the metres driven along that pass, and its match.

    `own` is the car's track, newest first, with a point for each link's length.
    """
    count = len(own)
    rows = links[:, None] - _SPAN[: count + 4]
    inside = np.minimum(np.maximum(rows, first[:, None]), last[:, None])
    theirs = store.links.positions[inside]
    chords = theirs[:, :-4] - theirs[:, 4:]
    lengths = np.abs(chords) + 1e-6
    tangents = chords / lengths
    gaps = (own - theirs[:, 2:-2]) * tangents.conj()  # real along the pass, imaginary across it
    across = gaps.imag
    # Only the stretch since the car joined the pass counts.
    shared = np.minimum.accumulate(within(across - across[:, :1], JOINED), axis=1)
    shared *= (rows == inside)[:, 2:-2]
    # Where a late fix has folded the track, its chord is short and its direction is not known.
    weights = shared * np.minimum(lengths / (2 * LINK), 1.0) ** 2
    weights *= np.exp(_AGES[:count] * (-LINK / max(POSITION_MEMORY * speed, LINK)))
    offset = (weights * gaps.real).sum(axis=1) / (weights.sum(axis=1) + 1e-9)
    recent = min(2, count - 1)
    slope = (across[:, 0] - across[:, recent]) / (recent * LINK)
    match = within(across[:, 0], BESIDE) * within(slope, MAX_SLOPE)
    together = shared.sum(axis=1)
    length = np.where(together > TRACK - 1, np.inf, LINK * (together - 1))
    return offset, length, match * np.minimum(together / SHARED_LINKS, 1.0)


def _by_shape(passes: Passes, odometer: Odometer, step: float, shared: Array) -> Passes:
    """Shift each pass to where its curvature is most like the car's own over the last seconds.

    Only the last `shared` metres of each are compared.
    """
    count = min(SHAPE, int((odometer.distance - odometer.start) / step))
    own = odometer.headings(odometer.distance - step * np.arange(count + 1))
    own = own[:-1] - own[1:]
    distances = step * np.arange(SHIFTS, -SHIFTS - count - 1, -1)
    theirs = passes.headings_at(distances)
    known = (distances[1:] > SHIFTS * step - shared[:, None]) * 1.0
    theirs = known * (theirs[:, :-1] - theirs[:, 1:])
    # The weighted squared difference at every shift, as three products: column j of each matrix
    # holds its terms moved to shift j.
    terms = np.zeros((3, count + 4 * SHIFTS))
    terms[:, 2 * SHIFTS : -2 * SHIFTS] = _DECAY[:count] * own**_POWERS
    moved = terms[:, _MOVES[: count + 2 * SHIFTS]]
    compared = known @ moved[0] + 1e-6
    errors = (theirs**2 @ moved[0] - 2 * theirs @ moved[1] + known @ moved[2]) / compared
    errors += GYRO_NOISE**2
    posterior = errors.min(axis=1, keepdims=True) / errors
    posterior = _PRIOR * posterior ** (EVIDENCE * compared[:, SHIFTS, None])
    posterior /= posterior.sum(axis=1, keepdims=True)
    # A pass that the car has only just joined is taken to fit as well as the others.
    error, compared = (posterior * errors).sum(axis=1), compared[:, SHIFTS]
    error = (error * compared + JUDGED * (error @ compared) / compared.sum()) / (compared + JUDGED)
    return passes._replace(
        car=passes.car + step * (posterior @ _SHIFTS), similarity=np.sqrt(error.min() / error)
    )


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
