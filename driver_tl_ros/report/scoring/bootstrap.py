"""The difference of two predictors' errors on the same moments, with its uncertainty.

Errors a second apart are nearly equal, so whole blocks of the drive are resampled, never rows.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from driver_tl_ros.samples import RATE, Array

BLOCK = 30 * RATE  # predictions: longer than any one manoeuvre
SHORTEST_BLOCK = 6 * RATE  # twice the furthest horizon
MIN_BLOCKS, MAX_BLOCKS = 8, 500
RESAMPLES = 2000
LEVEL = 0.95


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
    """`first` and `second` are errors at the same moments, in order of time."""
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
