"""A small dense network that judges a change to the left, in a drive and in its mirror image."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.samples import Array

FORMAT = Format("lane-change perceptron", 1)
DATA = Path(__file__).parents[2] / "data"


class Perceptron:
    """Two hidden layers. `mirror` is -1 for each input whose sign changes in a mirror, else 1."""

    def __init__(self, weights: dict[str, Array]) -> None:
        first, self._first_bias, self._second, self._second_bias, self.last, self.last_bias = (
            weights[f"{kind}{layer}"] for layer in range(3) for kind in ("weight", "bias")
        )
        self._first = np.array([first, first * weights["mirror"][:, None]])

    def hidden(self, inputs: Array) -> Array:
        """(2, n, units), left then right, from (n, inputs)."""
        inner = np.maximum(inputs @ self._first + self._first_bias, 0)
        return np.asarray(np.maximum(inner @ self._second + self._second_bias, 0))

    def outputs(self, inputs: Array) -> Array:
        """(2, n, outputs)"""
        return np.asarray(self.hidden(inputs) @ self.last + self.last_bias)


@cache
def built_in(name: str) -> Perceptron:
    return FORMAT.read(DATA / name, lambda _, weights: Perceptron(weights))
