"""A small causal convolutional network that tells lane changes from bends by heading alone.

Both show as sideways acceleration. A lane change adds one lane's width to the path within a few
seconds, and then the road goes on as it would have, so the network needs to see what follows.
"""

from __future__ import annotations

from collections import deque
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.samples import PERIOD, Array

FORMAT = Format("lane-change network", 1)
BUILT_IN = Path(__file__).parents[2] / "data" / "lane_changes.npz"

TICKS = 5  # states per step
STEP = TICKS * PERIOD
DELAY = 17  # steps from a line crossing to the output for it
# Each block reads the present and two earlier moments, this many steps apart. One marked 0 reads
# two fading averages instead: how much this driver weaves, and how winding this road is.
DILATIONS = (1, 2, 4, 8, 0, 1, 3, 9)
FADING = (STEP / 70, STEP / 15)


def features(acceleration: Array, speed: Array) -> Array:
    """(..., 3) from sideways acceleration and speed. The first two are odd in left and right."""
    gentle, whole = np.tanh(acceleration * 1.5), np.tanh(acceleration / 4) * 8
    return np.stack([gentle, whole, np.sqrt(speed / 10) - 1.3], -1).astype(np.float32)


@cache
def built_in() -> dict[str, Array]:
    def arrays(_: dict[str, Any], weights: dict[str, Array]) -> dict[str, Array]:
        return {name: array.astype(np.float32) for name, array in weights.items()}

    return FORMAT.read(BUILT_IN, arrays)


class Network:
    """Runs step by step. It looks for changes to the left, in the drive and in its mirror image."""

    def __init__(self, weights: dict[str, Array], drives: int = 1) -> None:
        layers = [(weights[f"weight{i}"], weights[f"bias{i}"]) for i in range(len(weights) // 2)]
        self._entry, self._exit = layers[0], layers[-1]
        blank = np.zeros((2 * drives, len(self._entry[1])), np.float32)
        taps = [_Delayed(blank, steps) if steps else _Averaged(blank) for steps in DILATIONS]
        self._blocks = list(zip(taps, layers[1:-1:2], layers[2:-1:2], strict=True))

    def step(self, accelerations: Array, speed: float) -> Array:
        """(drives, 2, 2), left then right: log-odds DELAY steps ago, and log duration."""
        both = (accelerations[:, None] * (1, -1)).ravel()
        hidden = features(both, np.full(len(both), speed))
        hidden = hidden @ self._entry[0] + self._entry[1]
        for taps, (wide, wide_bias), (narrow, narrow_bias) in self._blocks:
            inner = np.concatenate(taps(hidden), axis=1) @ wide + wide_bias
            hidden = hidden + np.maximum(inner, 0) @ narrow + narrow_bias
        return (hidden @ self._exit[0] + self._exit[1]).reshape(-1, 2, 2)


class _Delayed:
    def __init__(self, blank: Array, steps: int) -> None:
        self._steps = steps
        self._past = deque([blank] * (2 * steps + 1), maxlen=2 * steps + 1)

    def __call__(self, hidden: Array) -> tuple[Array, Array, Array]:
        self._past.append(hidden)
        return self._past[0], self._past[self._steps], hidden


class _Averaged:
    def __init__(self, blank: Array) -> None:
        self._means = np.array([blank, blank])
        self._rates = np.array(FADING, np.float32)[:, None, None]

    def __call__(self, hidden: Array) -> tuple[Array, Array, Array]:
        self._means += self._rates * (hidden - self._means)
        return self._means[0], self._means[1], hidden
