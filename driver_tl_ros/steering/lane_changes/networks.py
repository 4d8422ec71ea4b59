"""The lane-change networks in NumPy: their weights files, a dense stack, and the crossing network.

A lane change and a bend both show as sideways acceleration. A lane change adds one lane's width to
the path within a few seconds, and then the road goes on as it would have. So the crossing network,
which is causal and convolutional, gives its verdict only when it has seen what follows.
"""

from __future__ import annotations

from collections import deque
from functools import cache
from pathlib import Path

import numpy as np

from driver_tl_ros.learning.storage import Format
from driver_tl_ros.samples import PERIOD, Array

FORMAT = Format("lane-change network", 1)
DATA = Path(__file__).parents[2] / "data"
Layers = list[tuple[Array, Array]]  # each one's weights (inputs, outputs) and bias

TICKS = 5  # states per step
STEP = TICKS * PERIOD
DELAY = 17  # steps from a line crossing to the output for it
# Each block reads the present and two earlier moments, this many steps apart. One marked 0 reads
# two fading averages instead: how much this driver weaves, and how winding this road is.
DILATIONS = (1, 2, 4, 8, 0, 1, 3, 9)
FADING = (STEP / 70, STEP / 15)
_SIDES = np.array([1.0, -1.0, 1.0, -1.0])


def write(layers: Layers, path: Path) -> None:
    arrays: dict[str, Array] = {}
    for n, (weight, bias) in enumerate(layers):
        arrays |= {f"weight{n}": weight, f"bias{n}": bias}
    FORMAT.write(path, {"origin": "simulated"}, arrays)


@cache
def built_in(name: str) -> Layers:
    arrays = FORMAT.read(DATA / name, lambda _, arrays: arrays)
    ordered = [each.astype(np.float32) for each in arrays.values()]
    return list(zip(ordered[::2], ordered[1::2], strict=True))


def dense(inputs: Array, layers: Layers) -> Array:
    """The last layer's outputs, with a ReLU between each two layers."""
    for n, (weight, bias) in enumerate(layers):
        inputs = (np.maximum(inputs, 0, out=inputs) if n else inputs).dot(weight)
        inputs += bias
    return inputs


def features(acceleration: Array, speed: Array) -> Array:
    """(n, 3) from sideways acceleration and speed. The first two are odd in left and right."""
    gentle, whole = np.tanh(acceleration * 1.5), np.tanh(acceleration / 4) * 8
    return np.array([gentle, whole, np.sqrt(speed / 10) - 1.3], np.float32).T


class CrossingNetwork:
    """Runs step by step. It looks for changes to the left, in the drive and in its mirror image."""

    def __init__(self, layers: Layers) -> None:
        self._entry, self._exit = layers[:1], layers[-1:]
        blank = np.zeros((len(_SIDES), len(layers[0][1])), np.float32)
        self._blocks = [
            (_Delayed(blank, steps) if steps else _Averaged(blank), layers[2 * n + 1 : 2 * n + 3])
            for n, steps in enumerate(DILATIONS)
        ]

    def step(self, accelerations: tuple[float, float], speed: float) -> Array:
        """For two drives, (2, 2, 2): left then right, log-odds DELAY steps ago and log duration."""
        both = np.array(accelerations).repeat(2) * _SIDES
        hidden = dense(features(both, np.full(len(both), speed)), self._entry)
        for taps, layers in self._blocks:
            hidden = hidden + dense(np.concatenate(taps(hidden), axis=1), layers)
        return dense(hidden, self._exit).reshape(2, 2, 2)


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
