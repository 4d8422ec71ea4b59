"""Steering predictions against what the driver then did, for the nodes, replay and studies.

Arrays are (ticks, horizons) unless stated, and NaN marks an outcome that is unknown.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from driver_tl_ros.samples import PERIOD, RATE, Array

ON_TIME = 0.01  # s by which a tick may miss the moment that was predicted
BLOCK = 30 * RATE  # predictions: longer than any one manoeuvre
SHORTEST_BLOCK = 6 * RATE  # twice the furthest horizon
MIN_BLOCKS, MAX_BLOCKS = 8, 500
RESAMPLES = 2000
LEVEL = 0.95


def outcomes(
    time: Array, angle: Array, horizons: Sequence[float], believed: Array | None = None
) -> Array:
    """The angle that came, from each tick's `time` and `angle`.

    It is unknown across a gap, beyond the end, and where either tick is not `believed`.
    """
    ahead = np.rint(np.multiply(horizons, RATE)).astype(int)
    later = np.minimum(np.arange(len(time))[:, None] + ahead, len(time) - 1)
    known = np.abs(time[later] - time[:, None] - horizons) < ON_TIME
    if believed is not None:
        known &= believed[later] & believed[:, None]
    return np.where(known, angle[later], np.nan)


def extrapolated(time: Array, angle: Array, horizons: Sequence[float]) -> Array:
    """The angle if the last tick's rate lasts. After a gap, the rate is 0."""
    follows = np.abs(np.diff(time, prepend=time[:1]) - PERIOD) < ON_TIME
    rate = np.diff(angle, prepend=angle[:1]) / PERIOD * follows
    return np.asarray(angle[:, None] + rate[:, None] * horizons)


class Accuracy(NamedTuple):
    """Each array is (horizons,), and NaN where there is nothing to average."""

    predictions: Array  # that have an outcome
    mse: Array
    hold_mse: Array  # of holding the present angle, on the same ticks
    coverage: Array  # the share of outcomes inside the band

    @property
    def rms(self) -> Array:
        return np.asarray(np.sqrt(self.mse))

    @property
    def hold_rms(self) -> Array:
        return np.asarray(np.sqrt(self.hold_mse))

    @property
    def mse_over_hold(self) -> Array:
        return np.asarray(self.mse / np.where(self.hold_mse > 0, self.hold_mse, np.nan))


def accuracy(
    predicted: Array, outcome: Array, held: Array | float, half_band: Array | None = None
) -> Accuracy:
    """`held` is the present angle, (ticks, 1); or 0, if the others are changes of angle."""
    known = np.isfinite(outcome)
    count = known.sum(axis=0)

    def mean(values: Array) -> Array:
        return np.asarray(np.where(known, values, 0).sum(axis=0) / np.where(count, count, np.nan))

    error = predicted - outcome
    inside = np.full_like(error, np.nan) if half_band is None else np.abs(error) <= half_band
    return Accuracy(count, mean(error**2), mean((held - outcome) ** 2), mean(inside))


class PairedDifference(NamedTuple):
    """One root mean square error less another. The interval is None if there is too little data."""

    difference: float
    low: float | None
    high: float | None

    @property
    def lower(self) -> bool:
        """Whether the first error is the lower beyond doubt."""
        return self.high is not None and self.high < 0

    @property
    def higher(self) -> bool:
        return self.low is not None and self.low > 0

    def __str__(self) -> str:
        interval = (
            "too short to tell" if self.low is None else f"{self.low:+.3g} to {self.high:+.3g}"
        )
        return f"{self.difference:+.3g} ({interval})"


def paired_difference(first: Array, second: Array) -> PairedDifference:
    """`first` and `second` are errors at the same moments, in order of time.

    Errors a second apart are nearly equal, so whole blocks of the drive are resampled, never rows.
    """
    count = len(first)
    squares = np.column_stack([first, second]) ** 2
    difference = float(np.subtract(*np.sqrt(squares.mean(axis=0))))
    if count < MIN_BLOCKS * SHORTEST_BLOCK:
        return PairedDifference(difference, None, None)
    blocks = min(max(count // BLOCK, MIN_BLOCKS), MAX_BLOCKS)
    sums = np.add.reduceat(squares, np.arange(blocks) * count // blocks)
    resampled = np.sqrt(_draws(blocks) @ sums / count)
    # Plain percentiles are too narrow for few blocks. These are Hesterberg's expanded ones.
    tail = ndtr(np.sqrt(blocks / (blocks - 1)) * stdtrit(blocks - 1, (1 - LEVEL) / 2))
    low, high = np.quantile(resampled[:, 0] - resampled[:, 1], [tail, 1 - tail]).tolist()
    return PairedDifference(difference, low, high)


@lru_cache(2)
def _draws(blocks: int) -> Array:
    """(RESAMPLES, blocks) how often each block is drawn."""
    chances = np.full(blocks, 1 / blocks)
    return np.random.default_rng(0).multinomial(blocks, chances, RESAMPLES).astype(float)
