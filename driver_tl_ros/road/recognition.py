"""Which remembered passes came from the very recording that is being played.

Such a pass holds the drive's own future. A copy of a recording may be cut, converted or given
another clock, so it is recognised by its contents. Its track coincides with the car's, and it has
the same noise in its turns, which two real passes never share. A simulated drive with no noise can
be driven again exactly, so it counts as the same recording only if its stamps agree too.
"""

from __future__ import annotations

import numpy as np

from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.road.recording import LinkStore
from driver_tl_ros.road.roads import LINK, STAMP_UNIT, STAMPS, TURN_UNIT
from driver_tl_ros.samples import Array

FEWEST, ENOUGH = 3, 24  # links behind the car: to compare their noise, and to be sure
RECHECK = 400.0  # m after which passes that were found to be others are compared again
SAME_TIME = 0.1  # s
NOISE_STEP = 0.25  # s between the headings whose third difference is taken as the noise
# The median gap between two tracks in metres: of a copy with rounded positions, of a simulated
# drive that is driven again, and of a copy in which even the positions' noise is the same.
NEAR_TRACK, SAME_TRACK, EXACT_TRACK = 1.0, 0.05, 0.01
# The unlikeness of two noises is 0 if they are the same, and about 0.7 if they are independent.
SAME_NOISE, SIMILAR_NOISE = 0.2, 0.3  # the second is enough on the same track

_BACK = np.arange(ENOUGH + 2)  # the nearest links may start ahead of the car
_AROUND = np.array([[-1.0], [0.0], [1.0]])  # m


class SameRecording:
    """A drive is left out while one of its passes may be a copy, and for good once that is sure."""

    def __init__(self, store: LinkStore, odometer: Odometer) -> None:
        self._store, self._odometer = store, odometer
        self._recognised: list[int] = []  # drive numbers
        self._cleared: dict[int, float] = {}  # by a pass's first link: until which distance
        self.kilometres = 0.0  # of those drives

    def left_out(self, links: Array, first: Array, offset: Array) -> Array:
        """For passes from `first` on, in which the car is `offset` metres beyond `links`."""
        store, here = self._store, self._odometer.distance
        given, drives = links < store.given, store.links.drives[links].tolist()
        self._cleared = {start: until for start, until in self._cleared.items() if until > here}
        suspects = list(self._recognised)
        others: dict[int, bool] = {}
        for n in np.flatnonzero(given).tolist():
            start = int(first[n])
            if drives[n] in suspects or start in self._cleared:
                continue
            copy, compared = self._compare(int(links[n]), start, here - offset[n])
            if copy:
                suspects.append(drives[n])
            if copy and compared >= ENOUGH:
                self._recognised.append(drives[n])
                own = np.count_nonzero(store.links.drives[: store.given] == drives[n])
                self.kilometres += own * LINK / 1000
            # A pass may come by more than once.
            others[start] = others.get(start, True) and not copy and compared >= ENOUGH
        self._cleared |= {start: here + RECHECK for start, other in others.items() if other}
        return np.asarray(given & [drive in suspects for drive in drives])

    def _compare(self, link: int, first: int, place: float) -> tuple[bool, int]:
        """Whether a pass may be a copy, and over how many links. `link` starts near `place`."""
        odometer, theirs = self._odometer, self._store.links
        links, places = link - _BACK, place - LINK * _BACK
        inside = (links >= first) & (places >= odometer.start - 0.5) & (places <= odometer.distance)
        links, places = links[inside][::-1], places[inside][::-1]
        compared = len(links)
        if not len(links):
            return bool(abs(theirs.positions[link] - odometer.position) < LINK), 0
        for _ in range(3):  # slide the links along the car's track
            behind, own, ahead = odometer.positions(places + _AROUND)
            gaps = theirs.positions[links] - own
            places = places + _median((gaps * np.exp(-1j * np.angle(ahead - behind))).real)
        gap = _median(abs(gaps))
        if not gap < NEAR_TRACK:
            return False, compared
        if (stamped := theirs.stamps[links] > 0).any():
            lag = odometer.times(places) / STAMP_UNIT + 1 - theirs.stamps[links]
            lag = (lag[stamped] + STAMPS / 2) % STAMPS - STAMPS / 2
            return gap < SAME_TRACK and _median(abs(lag)) * STAMP_UNIT < SAME_TIME, compared
        if odometer.is_noiseless():
            return False, compared
        # A copy's yaw rate may come from another sensor.
        if compared < FEWEST or (gap < EXACT_TRACK and not odometer.has_noiseless_track()):
            return True, compared
        unlike = self._unlikeness(theirs.turns[links[:-1]].ravel(), places[0])
        return unlike < (SIMILAR_NOISE if gap < SAME_TRACK else SAME_NOISE), compared

    def _unlikeness(self, turns: Array, place: float) -> float:
        """Of the noise in the car's heading and in a pass's turns, which begin at `place`."""
        odometer = self._odometer
        theirs = np.append(0.0, turns.cumsum() * TURN_UNIT)
        own = odometer.headings(place + np.arange(len(theirs)))
        step = min(max(round(NOISE_STEP * odometer.speed), 1), len(turns) // 5)
        noise = np.array([own, theirs])
        for _ in range(3):
            noise = noise[:, step:] - noise[:, :-step]
        return _median(abs(noise[0] - noise[1])) / (_median(abs(noise).sum(0)) + TURN_UNIT)


def _median(values: Array) -> float:
    """A tenth of the cost of NumPy's, for a few values."""
    return float(np.sort(values)[len(values) // 2])
