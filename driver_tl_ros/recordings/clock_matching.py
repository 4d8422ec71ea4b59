"""The offset between two loggers' clocks, from the motion that both have recorded."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.signal import correlate

from driver_tl_ros.samples import Array, Navigation, Sample, Steering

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
    a, b = reference.changes, own.changes
    if min(len(a), len(b)) < MIN_OVERLAP * RATE:
        return None
    ones_a, ones_b = np.ones_like(a), np.ones_like(b)
    energy = correlate(a * a, ones_b) * correlate(ones_a, b * b)
    enough = correlate(ones_a, ones_b) >= max(MIN_OVERLAP * RATE, min(len(a), len(b)) / 2)
    fits = (
        enough * np.abs(correlate(a, b)) / np.sqrt(np.maximum(energy, 1e-6 * energy.max() + 1e-30))
    )
    best = int(fits.argmax())
    rival = fits[np.abs(np.arange(len(fits)) - best) > DISTINCT * RATE].max()
    if fits[best] < MIN_CORRELATION or 1 - rival < MARGIN * (1 - fits[best]) + 0.01:
        return None
    before, top, after = fits[best - 1 : best + 2]
    lag = (
        best - len(b) + 1 + 0.5 * (before - after) / (before - 2 * top + after)
    )  # a parabola's top
    return ClockMatch(float(reference.start - own.start + lag / RATE), float(top))


def _with_drift(whole: ClockMatch, own: Trace, reference: Trace) -> ClockMatch:
    """From the offsets of the first and the last third of what both have recorded."""
    start = max(own.start, reference.start - whole.offset)
    end = min(
        own.start + len(own.changes) / RATE,
        reference.start + len(reference.changes) / RATE - whole.offset,
    )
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
