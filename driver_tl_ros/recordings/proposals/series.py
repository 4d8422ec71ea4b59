"""The start of a recording on one 10 Hz grid, where its signals can be compared."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import RATE, Array

TICKS = 1800 * RATE  # that are looked at
MIN_TICKS = 3 * RATE  # that two series must share


class Series(NamedTuple):
    names: tuple[str, ...]  # the signals that are summed, or one column
    unit: str  # as the file states it
    values: Array  # (ticks,), NaN before the first
    sign_signal: str = ""
    bus: str = ""


class Proposal(NamedTuple):
    """Settings, with the reason that goes beside them in the parameter file."""

    values: dict[str, Any]
    reason: str


def on_grid(times: Array, values: Array, start: float, ticks: int) -> Array:
    """The latest value at each tick."""
    known = np.isfinite(values)
    latest = np.searchsorted(
        np.maximum.accumulate(times[known]), start + np.arange(ticks) / RATE, "right"
    )
    return np.asarray(np.append(np.nan, values[known])[latest])


def changes(values: Array) -> Array:
    """Over a second. A sensor's offset and a banked road shift levels, but not these."""
    return np.asarray(values[RATE:] - values[:-RATE])


def correlation(first: Array, second: Array) -> float:
    both = np.isfinite(first + second)
    first, second = first[both], second[both]
    norm = float(np.sqrt((first @ first) * (second @ second)))
    return float(first @ second) / norm if norm and len(first) >= MIN_TICKS else 0.0


def peak(values: Array) -> float:
    """The largest size, but for glitches."""
    known = np.abs(values[np.isfinite(values)])
    return float(np.percentile(known, 99)) if len(known) else 0.0


def levels(values: Array) -> int:
    """How many values it takes: more for a finer signal, and one for a dead one."""
    return len(np.unique(values[np.isfinite(values)]))
