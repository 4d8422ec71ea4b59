"""Several files of one drive as one stream of samples, on the first one's clock.

The offset between two loggers' clocks is found from the motion that both have recorded.
"""

from __future__ import annotations

import heapq
import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.standard import ROLE_OF
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Array, Navigation, Sample, Steering
from driver_tl_ros.signals.messages.catalog import NAVIGATION_PARTS

FIRST_DATE = 1e9  # s; smaller times count from a logger's start
LATENCY = 0.2  # s by which two sensors on one clock may differ
SEAM = 1.0  # s by which a file may overlap the one that it continues
RATE = 20  # Hz
LONGEST = 24 * 3600.0  # s of one file that are compared
MIN_OVERLAP = 10.0  # s, and half of the shorter file
MIN_CORRELATION = 0.6
DISTINCT = 3.0  # s from the best offset, beyond which another is a rival
MARGIN = 1.5  # times the best offset's misfit, that every rival must have
RESPONSE = 0.1  # s by which a car's yaw rate follows its wheel
# What is compared, and the seconds to add; the most exact first. On the RAV4 drive, the two speeds
# lie 0.12 s apart, and the yaw rates 0.03 s.
PAIRS = (
    ("steering", "steering", 0.0),
    ("yaw rate", "yaw rate", 0.0),
    ("steering", "yaw rate", -RESPONSE),
    ("yaw rate", "steering", RESPONSE),
    ("speed", "speed", 0.0),
)
SAME_MATCH = 1.0  # s
DRIFT_FROM = 600.0  # s of overlap; in less, a clock that is 100 ppm off gains under 0.06 s
MAX_DRIFT = 1e-3


class Trace(NamedTuple):
    """One signal's changes over a second, at RATE."""

    start: float
    changes: Array

    @property
    def end(self) -> float:
        return self.start + len(self.changes) / RATE

    def between(self, start: float, end: float) -> Trace:
        first, last = (max(round((each - self.start) * RATE), 0) for each in (start, end))
        return Trace(self.start + first / RATE, self.changes[first:last])


class ClockMatch(NamedTuple):
    offset: float  # seconds to add, at the time `at`
    correlation: float = 0.0
    signal: str = ""  # that was compared
    at: float = 0.0
    drift: float = 0.0  # seconds a second

    def shift(self, time: float) -> float:
        return self.offset + self.drift * (time - self.at)

    def then(self, other: ClockMatch) -> ClockMatch:
        """This change of clock, followed by the other."""
        offset = self.offset + other.shift(self.at + self.offset)
        return self._replace(offset=offset, drift=self.drift + other.drift)


class Motions:
    """What one file holds of steering, speed and yaw rate, and when it begins and ends."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        rows: dict[str, array[float]] = defaultdict(lambda: array("d"))
        ticks: dict[type, int] = {}
        self.start, self.end = np.inf, -np.inf
        for each in samples:
            if ticks.get(type(each)) == (tick := int(each.time * RATE)):
                continue
            ticks[type(each)] = tick
            self.start, self.end = min(self.start, each.time), max(self.end, each.time)
            if isinstance(each, Steering):
                rows["steering"].extend(each)
            elif isinstance(each, Navigation):
                rows["speed"].extend((each.time, each.speed))
                rows["yaw rate"].extend((each.time, each.yaw_rate))
        self.traces = {name: trace for name, row in rows.items() if (trace := _trace(row))}


class DriveFile:
    """One recording, the roles that it gives to the drive, and how its clock is moved."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.name = recording, recording.path.name
        self.motions = Motions(sample for _, sample in recording.samples())
        chosen = recording.assignment.chosen
        self.roles = {"navigation" if role in NAVIGATION_PARTS else role for role in chosen}
        # A measured position is better than a reckoned one, and that is better than speed alone.
        located = "speed" not in chosen or "position" in chosen
        self.rank = 2 if located else 1 if "yaw_rate" in chosen else 0
        self.clock, self.basis = ClockMatch(0.0), "the reference"

    @property
    def span(self) -> tuple[float, float]:
        """On the drive's clock."""
        return self.motions.start + self.clock.offset, self.motions.end + self.clock.offset

    def overlaps(self, other: DriveFile) -> bool:
        return min(self.span[1], other.span[1]) - max(self.span[0], other.span[0]) > SEAM

    def place(self, placed: Sequence[DriveFile]) -> None:
        """Set the clock from a file that is placed: as its next part, by motion, or by date."""
        dated = [f for f in placed if min(f.motions.end, self.motions.end) > FIRST_DATE]
        for other in dated:
            self.clock = other.clock
            same_kind = type(other.recording.log) is type(self.recording.log)
            if same_kind and other.roles == self.roles and not self.overlaps(other):
                self.basis = f"it continues {other.name}"
                return
        for other in placed:
            if found := match(self.motions, other.motions):
                if other in dated and abs(found.offset) < LATENCY and abs(found.drift) < 1e-5:
                    self.clock, self.basis = other.clock, f"it is on the clock of {other.name}"
                else:
                    fit = f"correlates at {found.correlation:.2f} with {other.name}"
                    self.clock, self.basis = found.then(other.clock), f"its {found.signal} {fit}"
                return
        for other in dated:
            self.clock = other.clock
            if self.overlaps(other):
                self.basis = f"NOT checked, since it shares no clear motion with {other.name}"
                return
        raise UserError(
            f"{self.name} shares no clear change of speed or turning with {placed[0].name}, so "
            "their clocks cannot be matched: check that it is the same drive, or give --offset"
        )

    def samples(self, lead: float) -> Iterator[tuple[float, Sample]]:
        for received, sample in self.recording.samples():
            if ROLE_OF[type(sample)] in self.roles:
                shift = lead + self.clock.shift(sample.time)
                # Stamps are what is matched, and a bag's recorder may have had another clock.
                late = received - sample.time if 0 <= received - sample.time < SEAM else 0.0
                yield sample.time + shift + late, sample._replace(time=sample.time + shift)


def arrange(recordings: Sequence[Recording], offsets: Sequence[float]) -> list[DriveFile]:
    """`offsets`, if given, are the seconds to add to each file after the first.

    Where files overlap, each role comes from the first that has it, and navigation from the best.
    """
    files = list(map(DriveFile, recordings))
    for index, file in enumerate(files[1:], 1):
        if offsets:
            file.clock, file.basis = ClockMatch(offsets[index - 1]), "as --offset says"
        else:
            file.place(files[:index])
    for role in ROLE_OF.values():
        givers = [file for file in files if role in file.roles]
        if role == "navigation":
            givers.sort(key=lambda file: -file.rank)
        for index, file in enumerate(givers):
            if any(role in other.roles and file.overlaps(other) for other in givers[:index]):
                file.roles.remove(role)
    return files


def merged_samples(files: Sequence[DriveFile]) -> Iterator[tuple[float, Sample]]:
    """A bag has no negative times, so a drive with some begins whole seconds later."""
    start = min(file.motions.start + file.clock.shift(file.motions.start) for file in files)
    lead = max(-math.floor(start), 0)
    return heapq.merge(*(file.samples(lead) for file in files), key=itemgetter(0))


def match(own: Motions, reference: Motions) -> ClockMatch | None:
    """What brings `own` onto the reference's clock; None unless one offset clearly fits best."""
    found = [
        (result._replace(offset=result.offset + lag, signal=first), first, second)
        for first, second, lag in PAIRS
        if first in own.traces and second in reference.traces
        if (result := _best_offset(own.traces[first], reference.traces[second]))
    ]
    if not found:
        return None
    surest = max((each[0] for each in found), key=lambda each: each.correlation)
    best, first, second = next(f for f in found if abs(f[0].offset - surest.offset) < SAME_MATCH)
    return _with_drift(best, own.traces[first], reference.traces[second])


def _trace(row: array[float]) -> Trace | None:
    times, values = np.frombuffer(row).reshape(-1, 2).T
    kept = np.isfinite(values) & (np.abs(times - np.median(times)) < LONGEST / 2)
    times, first = np.unique(times[kept], return_index=True)
    if not len(times) or times[-1] - times[0] < MIN_OVERLAP:
        return None
    even = np.interp(np.arange(times[0], times[-1], 1 / RATE), times, values[kept][first])
    return Trace(times[0], even[RATE:] - even[:-RATE])


def _best_offset(own: Trace, reference: Trace) -> ClockMatch | None:
    """By normalised cross-correlation. Either signal may be mirrored."""
    from scipy.signal import correlate  # a second to import, which one file alone should not pay

    a, b = reference.changes, own.changes
    if min(len(a), len(b)) < MIN_OVERLAP * RATE:
        return None
    ones_a, ones_b = np.ones_like(a), np.ones_like(b)
    energy = correlate(a * a, ones_b) * correlate(ones_a, b * b)
    enough = correlate(ones_a, ones_b) >= max(MIN_OVERLAP * RATE, min(len(a), len(b)) / 2)
    norm = np.sqrt(np.maximum(energy, 1e-6 * energy.max() + 1e-30))
    fits = enough * np.abs(correlate(a, b)) / norm
    best = int(fits.argmax())
    rival = fits[np.abs(np.arange(len(fits)) - best) > DISTINCT * RATE].max()
    if fits[best] < MIN_CORRELATION or 1 - rival < MARGIN * (1 - fits[best]) + 0.01:
        return None
    before, top, after = fits[best - 1 : best + 2]
    between = 0.5 * (before - after) / (before - 2 * top + after)  # the top of a parabola
    lag = best - len(b) + 1 + between
    return ClockMatch(float(reference.start - own.start + lag / RATE), float(top))


def _with_drift(whole: ClockMatch, own: Trace, reference: Trace) -> ClockMatch:
    """From the offsets of the first and the last third of what both have recorded."""
    start = max(own.start, reference.start - whole.offset)
    end = min(own.end, reference.end - whole.offset)
    third = (end - start) / 3
    if 3 * third < DRIFT_FROM:
        return whole
    early, late = (
        _best_offset(
            own.between(t, t + third), reference.between(t + whole.offset, t + whole.offset + third)
        )
        for t in (start, end - third)
    )
    if not (early and late) or abs(drift := (late.offset - early.offset) / (2 * third)) > MAX_DRIFT:
        return whole
    return whole._replace(at=(start + end) / 2, drift=drift)
