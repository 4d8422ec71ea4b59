"""New passes added to stored ones, within the limits of a roads file."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.road.memory.roads import LINK, MAX_PASSES, Roads
from driver_tl_ros.road.memory.store import cells
from driver_tl_ros.samples import Array

MAX_KILOMETRES = 20_000
MIN_LINKS = 4  # of a pass
PLACE = 64.0  # m; the side of the squares in which passes are counted
APPROACH = 32  # links kept either side of a rarely driven stretch, so that its branch stays whole


def merged(stored: Roads, new: Roads) -> Roads:
    """Adding the same passes again, or a run that has since driven on, adds only what is new."""
    repeated = np.isin(_fingerprints(stored), _fingerprints(new))
    roads = Roads.joined([stored.only(_by_pass(stored, ~repeated) > 0), new])
    kept = _near(roads, _later_visits(roads) < MAX_PASSES)
    kept &= _by_pass(roads, kept) >= MIN_LINKS
    kept[np.flatnonzero(kept)[: -MAX_KILOMETRES * 1000 // LINK]] = False
    return roads.only(kept)


def _fingerprints(roads: Roads) -> Array:
    """Equal for links that are the same recording, and for almost no others."""
    halves = np.ascontiguousarray(roads.turns).view(np.int64)
    return cells(roads.positions, 0.25) + 1_000_003 * halves[:, 0] + halves[:, 1]


def _by_pass(roads: Roads, marked: Array) -> Array:
    """For each link, how many of its pass's links are marked."""
    passes = roads.first.cumsum() - 1
    return np.bincount(passes, marked)[passes]


def _later_visits(roads: Roads) -> Array:
    """For each link, how often its square was crossed later, in about the same direction."""
    steps = np.diff(roads.positions, prepend=0j)
    squares = cells(roads.positions, PLACE)
    enters = roads.first | (np.diff(squares, prepend=0) != 0)
    starts = np.flatnonzero(enters)
    if not len(starts):
        return starts
    travel = np.add.reduceat(steps * ~roads.first, starts)
    keys = squares[starts] * 8 + np.rint(np.angle(travel) / (np.pi / 4)).astype(int) % 8
    order = np.argsort(keys, kind="stable")
    later = np.empty(len(keys), int)
    later[order] = keys[order].searchsorted(keys[order], "right") - 1 - np.arange(len(keys))
    return later[enters.cumsum() - 1]


def _near(roads: Roads, marked: Array) -> Array:
    """The links within APPROACH of a stretch of their pass that is marked for two squares on end.

    A pass that only clips the corner of a square is rare there, but it is no other road.
    """
    window = int(2 * PLACE) // LINK
    rare = _around(roads, ~marked, window // 2) == 0
    return _around(roads, rare, APPROACH + window // 2) > 0


def _around(roads: Roads, marked: Array, links: int) -> Array:
    """For each link, how many of those in its pass and within `links` of it are marked."""
    bounds = np.append(np.flatnonzero(roads.first), len(roads))
    passes, index = roads.first.cumsum() - 1, np.arange(len(roads))
    total = np.append(0, marked.cumsum())
    low, high = np.maximum(index - links, bounds[passes]), index + links + 1
    return total[np.minimum(high, bounds[passes + 1])] - total[low]
