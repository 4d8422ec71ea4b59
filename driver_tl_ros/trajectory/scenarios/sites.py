"""At a fixed site, notices that the scenario has changed, and recognises one that returns."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.scenarios.signature import BINS, contrast, mass

# Set on INTERACTION's training recordings and simulated drives.
SPANS = (12.0, 24.0, 40.0)  # s of recent traffic that are each compared with the scenario
EVERY = 2.0  # s between comparisons
DOUBTFUL = 0.5  # nats of contrast
CHANGED = 0.7
SAME = 0.4
TRIAL = 16.0  # s of fresh traffic that settle a doubt
ENOUGH = 8.0  # units of evidence, likewise
PATIENCE = 30.0  # s after which an unclear case is settled anyway
MAX_MASS = 400.0  # beyond this a signature forgets, and so follows the traffic through the day

Finding = Literal["doubt", "change", "new", "known"]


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
        if elapsed < TRIAL or (mass(vehicles) < ENOUGH and elapsed < PATIENCE):
            return None
        if self.scenario:
            return self._confirm_change(vehicles, elapsed)
        contrasts = {number: contrast(vehicles, each) for number, each in self.signatures.items()}
        # A difference shows quickly; only longer watching shows that there is none.
        if min(contrasts.values(), default=np.inf) < CHANGED and elapsed < PATIENCE:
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
        if difference < SAME or elapsed >= PATIENCE:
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
