"""Scenarios at a fixed site, told apart by a histogram of how vehicles there move and meet."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.tracking.windows import PAST, Windows

# Set on INTERACTION's training recordings and simulated drives.
SPANS = (12.0, 24.0, 40.0)  # s of recent traffic that are each compared with the scenario
EVERY = 2.0  # s between comparisons
DOUBTFUL = 0.5  # nats of contrast
CHANGED = 0.7
SAME = 0.4
TRIAL = 16.0  # s of fresh traffic that settle a doubt
TRIAL_EVIDENCE = 8.0  # units of evidence, likewise
MAX_TRIAL = 30.0  # s after which an unclear case is settled anyway
MAX_MASS = 400.0  # beyond this a signature forgets, and so follows the traffic through the day

Finding = Literal["doubt", "change", "new", "known"]

# The signature. It was set on INTERACTION's training recordings and simulated sites.
SPEEDS = (4, 7, 11, 16, 22)  # m/s
CURVATURES = (-0.1, -0.06, -0.035, -0.015, -0.005, 0.005, 0.015, 0.035, 0.06, 0.1)  # 1/m
ACCELERATIONS = (-1.2, -0.4, 0.4, 1.2)  # m/s²
OFFSETS = (-20, -10, -5, -2, 2, 5, 10, 20)  # m to the left
TURNS = (-0.035, -0.01, 0.01, 0.035)  # 1/m
BEARINGS = 12
COMPASS = 16
RANGE = 40.0  # m
HALF = 9  # ticks in each of the two chords that give speed, acceleration and curvature
MIN_CHORD = 1.2  # m; a queue looks the same everywhere
PASSAGE = 40.0  # m that a vehicle drives to give one unit of evidence
FULL_SPEED = 8.0  # m/s; driving faster gives no more evidence a second

# Four histograms side by side: curvature with acceleration, curvature with speed, the neighbours'
# offsets with their courses, and curvature with compass course.
_SIZES = np.array(
    [
        (len(CURVATURES) + 1) * (len(ACCELERATIONS) + 1),
        (len(CURVATURES) + 1) * (len(SPEEDS) + 1),
        (len(OFFSETS) + 1) * BEARINGS,
        (len(TURNS) + 1) * COMPASS,
    ]
)
_STARTS = np.cumsum(_SIZES) - _SIZES
BINS = int(_SIZES.sum())
# Speed counts least, as it also changes with the hour at any one place.
WEIGHTS = np.repeat([1.0, 0.3, 1.0, 1.5], _SIZES)
SHRINKAGE = 3.0  # units of evidence


class _Sighting(NamedTuple):
    clock: float
    numbers: Array  # (n,) of the tracks
    counts: Array  # (n, BINS)


class SiteDetector:
    """Unusual traffic raises a doubt, and only the traffic after it decides which scenario it is.

    The clock runs only while vehicles move, so an empty road or a red light changes nothing.
    """

    def __init__(self, signatures: Mapping[int, Array], limit: int, last_number: int = 0) -> None:
        self.signatures = dict(signatures)  # the longest unseen first
        self.scenario = 0  # while the present one has no name yet
        self.in_doubt = True
        self._limit = limit
        self.last_number = max([last_number, *signatures])
        self._recent: deque[_Sighting] = deque()  # one for each comparison
        self._latest: list[_Sighting] = []  # since the last of them
        self._doubted = np.zeros(BINS)  # the counts that raised the doubt
        self._clock = self._compared = self._doubted_at = 0.0

    def signature(self) -> Array:
        """The current scenario's, with the recent traffic."""
        return self.signatures[self.scenario] + sum(each.counts.sum(0) for each in self._recent)

    def update(self, seconds: float, numbers: Array, counts: Array) -> Finding | None:
        """Take the `counts` (n, BINS) of tracks `numbers` (n,) over the last `seconds`."""
        moving = counts.any(1)
        if not moving.any():
            return None
        self._clock += seconds
        self._latest.append(_Sighting(self._clock, numbers[moving], counts[moving]))
        if self._clock - self._compared < EVERY:
            return None
        self._compared = self._clock
        self._recent.append(_by_vehicle(self._latest))
        self._latest = []
        return self._decide() if self.in_doubt else self._watch()

    def _watch(self) -> Finding | None:
        signature = self.signatures[self.scenario]
        while self._recent[0].clock <= self._clock - SPANS[-1]:
            signature = signature + self._recent.popleft().counts.sum(0)
        signature = signature * (MAX_MASS / max(mass(signature), MAX_MASS))
        self.signatures[self.scenario] = signature

        splits = [self._split(span) for span in SPANS]
        contrasts = [contrast(vehicles, signature + older) for vehicles, older in splits]
        if max(contrasts) < DOUBTFUL:
            return None
        vehicles, older = splits[int(np.argmax(contrasts))]
        self.signatures[self.scenario] = signature + older
        self.in_doubt, self._doubted, self._doubted_at = True, vehicles.sum(0), self._clock
        self._recent.clear()
        return "doubt"

    def _decide(self) -> Finding | None:
        vehicles, _ = self._split(np.inf)
        elapsed = self._clock - self._doubted_at
        if elapsed < TRIAL or (mass(vehicles) < TRIAL_EVIDENCE and elapsed < MAX_TRIAL):
            return None
        if self.scenario:
            return self._confirm_change(vehicles, elapsed)
        contrasts = {number: contrast(vehicles, each) for number, each in self.signatures.items()}
        # A difference shows quickly; only longer watching shows that there is none.
        if min(contrasts.values(), default=np.inf) < CHANGED and elapsed < MAX_TRIAL:
            return None
        known = [number for number, value in contrasts.items() if value < SAME]
        self.scenario = min(known, key=contrasts.__getitem__, default=self.last_number + 1)
        self.last_number = max(self.scenario, self.last_number)
        self.signatures[self.scenario] = self.signatures.pop(self.scenario, np.zeros(BINS))
        while len(self.signatures) > self._limit:
            del self.signatures[next(iter(self.signatures))]
        self.in_doubt = False
        return "known" if known else "new"

    def _confirm_change(self, vehicles: Array, elapsed: float) -> Finding | None:
        difference = contrast(vehicles, self.signatures[self.scenario])
        if difference >= CHANGED:
            self.scenario = 0
            return "change"
        if difference < SAME or elapsed >= MAX_TRIAL:
            self.signatures[self.scenario] = self.signatures[self.scenario] + self._doubted
            self.in_doubt = False
        return None

    def _split(self, span: float) -> tuple[Array, Array]:
        """Each vehicle's counts (n, BINS) over the last `span`, and the sum (BINS,) of the rest."""
        recent = [each for each in self._recent if each.clock > self._clock - span]
        older = (each.counts.sum(0) for each in self._recent if each.clock <= self._clock - span)
        return _by_vehicle(recent).counts, sum(older, np.zeros(BINS))


def _by_vehicle(sightings: Sequence[_Sighting]) -> _Sighting:
    """All of them as one, with a single row for each vehicle."""
    numbers, rows = np.unique(np.concatenate([s.numbers for s in sightings]), return_inverse=True)
    adding = csr_matrix((np.ones(len(rows)), (rows, np.arange(len(rows)))))
    return _Sighting(
        sightings[-1].clock, numbers, adding @ np.concatenate([s.counts for s in sightings])
    )


def evidence(windows: Windows, seconds: float, courses: Array | None = None) -> Array:
    """Each window's counts (n, BINS), if it stands for `seconds` of driving.

    Give the world `courses` (n,) only at a fixed site, where they tell one roundabout from
    another. From a car they would make every corner a new scenario.
    """
    past = windows.past
    late, early = past[:, -1] - past[:, -1 - HALF], past[:, -1 - HALF] - past[:, -1 - 2 * HALF]
    half = HALF * PERIOD
    speed = (np.abs(late) + np.abs(early)) / (2 * half)
    moving = (windows.age == PAST) & (np.minimum(np.abs(late), np.abs(early)) > MIN_CHORD)
    weight = moving * np.minimum(speed, FULL_SPEED) * seconds / PASSAGE
    curvature = np.angle(late * early.conj()) / np.maximum(speed * half, 0.1)
    bend = np.digitize(curvature, CURVATURES)
    push = np.digitize((np.abs(late) - np.abs(early)) / half**2, ACCELERATIONS)

    places = windows.neighbours[..., -1]
    near = (windows.courses != 0) & (np.abs(places) < RANGE)
    bearing = _sector(windows.courses, BEARINGS)
    meeting = _STARTS[2] + np.digitize(places.imag, OFFSETS) * BEARINGS + bearing

    counts = np.zeros((len(past), BINS))
    rows = np.arange(len(past))
    counts[rows, bend * (len(ACCELERATIONS) + 1) + push] = weight
    counts[rows, _STARTS[1] + bend * (len(SPEEDS) + 1) + np.digitize(speed, SPEEDS)] = weight
    share = near * (weight / np.maximum(near.sum(1), 1))[:, None]
    np.add.at(counts, (rows[:, None], meeting), share)
    if courses is not None:
        heading = np.digitize(curvature, TURNS) * COMPASS + _sector(courses, COMPASS)
        counts[rows, _STARTS[3] + heading] = weight
    return counts


def _sector(directions: Array, sectors: int) -> Array:
    return np.rint(np.angle(directions) * sectors / (2 * np.pi)).astype(int) % sectors


def mass(counts: Array) -> float:
    """The units of evidence in `counts` (..., BINS)."""
    return float(counts[..., : _SIZES[0]].sum())


def contrast(vehicles: Array, signature: Array) -> float:
    """How unlike `signature` (BINS,) the counts `vehicles` (n, BINS) are, in nats.

    Each vehicle is predicted from the other recent ones, once by themselves and once pooled with
    the signature. No vehicle votes for itself, so one odd driver is not a new scenario, and a
    signature that rests on little evidence is contradicted only by a lot.
    """
    others = np.maximum(vehicles.sum(0) - vehicles, 0)
    pooled = _normalised(others + signature + np.repeat(1 / _SIZES, _SIZES))
    apart = _normalised(others + SHRINKAGE * pooled)
    log_ratio = float((vehicles * np.log(apart / pooled)).sum(0) @ WEIGHTS)
    return log_ratio / (mass(vehicles) + SHRINKAGE)


def _normalised(counts: Array) -> Array:
    return counts / np.repeat(np.add.reduceat(counts, _STARTS, axis=1), _SIZES, axis=1)
