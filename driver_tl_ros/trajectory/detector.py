"""Notices that the scenario has changed, and recognises one that returns."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.signature import BINS, contrast, mass

SPANS = (12.0, 24.0, 40.0)  # s of recent traffic that are each compared with the scenario
EVERY = 2.0  # s between comparisons
CHANGED = 0.6  # nats of contrast
SAME = 0.35
SETTLING = 20.0  # s of traffic after a change, before the scenario is named
ENOUGH = 8.0  # units of evidence, likewise
MAX_MASS = 400.0  # beyond this a signature forgets, and so follows the traffic through the day


Finding = Literal["change", "new", "known"]


class _Sighting(NamedTuple):
    clock: float
    numbers: Array  # (n,) of the tracks
    counts: Array  # (n, BINS)


class Detector:
    """Its clock runs only while vehicles move, so an empty road or a red light changes nothing."""

    def __init__(self, signatures: Mapping[int, Array], limit: int) -> None:
        self.signatures = dict(signatures)  # the longest unseen first
        self.scenario = 0  # 0 while it is not yet named
        self.contrast = 0.0
        self._limit = limit
        self._last_number = max(signatures, default=0)
        self._recent: deque[_Sighting] = deque()
        self._clock = self._compared = self._began = 0.0

    def signature(self) -> Array:
        """The current scenario's, with the recent traffic."""
        return self.signatures[self.scenario] + sum(each.counts.sum(0) for each in self._recent)

    def update(self, seconds: float, numbers: Array, counts: Array) -> Finding | None:
        """Take the `counts` (n, BINS) of tracks `numbers` (n,) over the last `seconds`."""
        moving = counts.any(1)
        if not moving.any():
            return None
        self._clock += seconds
        self._recent.append(_Sighting(self._clock, numbers[moving], counts[moving]))
        if self._clock - self._compared < EVERY:
            return None
        self._compared = self._clock
        return self._watch() if self.scenario else self._name()

    def _watch(self) -> Finding | None:
        signature = self.signatures[self.scenario]
        while self._recent[0].clock <= self._clock - SPANS[-1]:
            signature = signature + self._recent.popleft().counts.sum(0)
        signature = signature * (MAX_MASS / max(mass(signature), MAX_MASS))
        self.signatures[self.scenario] = signature

        splits = [self._split(span) for span in SPANS]
        contrasts = [contrast(vehicles, signature + older) for vehicles, older in splits]
        best = int(np.argmax(contrasts))
        self.contrast = contrasts[best]
        if self.contrast < CHANGED:
            return None
        self.signatures[self.scenario] = signature + splits[best][1]
        self.scenario, self.contrast, self._began = 0, 0.0, self._clock
        self._recent.clear()  # it holds some of both scenarios
        return "change"

    def _name(self) -> Finding | None:
        vehicles, _ = self._split(np.inf)
        elapsed = self._clock - self._began
        if elapsed < SETTLING or (mass(vehicles) < ENOUGH and elapsed < 3 * SETTLING):
            return None
        contrasts = {number: contrast(vehicles, each) for number, each in self.signatures.items()}
        known = [number for number, value in contrasts.items() if value < SAME]
        if known:
            self.scenario = min(known, key=contrasts.__getitem__)
        else:
            self.scenario = self._last_number = self._last_number + 1
        self.signatures[self.scenario] = self.signatures.pop(self.scenario, np.zeros(BINS))
        while len(self.signatures) > self._limit:
            del self.signatures[next(iter(self.signatures))]
        return "known" if known else "new"

    def _split(self, span: float) -> tuple[Array, Array]:
        """Each vehicle's counts (n, BINS) over the last `span`, and the sum (BINS,) of the rest."""
        older = np.zeros(BINS)
        vehicles: dict[int, Array] = {}
        for clock, numbers, counts in self._recent:
            if clock <= self._clock - span:
                older += counts.sum(0)
            else:
                for number, row in zip(numbers.tolist(), counts, strict=True):
                    vehicles[number] = vehicles.get(number, 0) + row
        return np.array(list(vehicles.values())), older
