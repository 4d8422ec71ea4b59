"""Where the car is along each earlier pass: roughly by position, then closely by shape."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.ahead import reach, within
from driver_tl_ros.road.memory.roads import LINK, MAX_PASSES, TURN_UNIT
from driver_tl_ros.road.memory.store import RADIUS, LinkStore
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import Array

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


def find_passes(store: LinkStore, odometer: Odometer) -> Passes | None:
    links = store.nearest(odometer.position)
    driven = odometer.distance - odometer.start
    if not len(links) or driven < LINK:
        return None
    own = odometer.positions(odometer.distance - LINK * _AGES[: int(driven // LINK) + 1])
    first, last = store.extent(links)
    back = min(BASELINE, len(own) - 1)
    chords = (
        store.positions[np.minimum(links + 1, last)]
        - store.positions[np.maximum(links - back, first)]
    )
    along = np.flatnonzero((chords * (own[0] - own[back]).conjugate()).real > 0)
    if not len(along) or not np.isfinite(own.sum()):
        return None
    links, first, last = links[along], first[along], last[along]
    offset, shared, match = _by_position(store, own, links, first, last, odometer.speed)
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
    turns = store.turns.take(rows, axis=0, mode="clip") * (inside * TURN_UNIT)[:, :, None]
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
    theirs = store.positions[inside]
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
