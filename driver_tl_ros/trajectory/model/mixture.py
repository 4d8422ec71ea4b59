"""A prediction: several modes, each a bivariate Gaussian at every step."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import Array


class Mixture(NamedTuple):
    """NumPy arrays, or tensors while training. Mode 0 is the most likely.

    A step's covariance is L Lᵀ, with L = [[sx, 0], [shear·sy, sy]].
    """

    log_weights: Any  # (n, modes)
    means: Any  # (n, modes, 2, steps)
    log_scales: Any  # (n, modes, 2, steps) of sx and sy
    shears: Any  # (n, modes, steps)

    def at(self, steps: slice) -> Mixture:
        return Mixture(self.log_weights, *(part[..., steps] for part in self[1:]))

    def select(self, rows: Any) -> Mixture:
        return Mixture(*(part[rows] for part in self))

    def paths(self) -> Array:
        """The means as points (n, modes, steps)."""
        return self.means[:, :, 0] + 1j * self.means[:, :, 1]

    def mode_log_densities(self, positions: Any, xp: Any = np) -> Any:
        """log(weight · density) (n, modes, steps) of `positions` (n, 2, steps)."""
        white = (positions[:, None] - self.means) * xp.exp(-self.log_scales)
        along = white[:, :, 0]
        across = white[:, :, 1] - self.shears * along
        log_area = self.log_scales.sum(2) + math.log(2 * math.pi)
        return self.log_weights[..., None] - 0.5 * (along**2 + across**2) - log_area

    def factors(self) -> tuple[Array, Array]:
        """The two columns of L as points (n, modes, steps), which turn as any vector does."""
        scales = np.exp(self.log_scales)
        return scales[:, :, 0] + 1j * (self.shears * scales[:, :, 1]), 1j * scales[:, :, 1]

    def draw(self, rng: np.random.Generator) -> Array:
        """One path (n, steps) from each row, with independent noise at every step."""
        rows = np.arange(len(self.means))
        modes = (self.log_weights + rng.gumbel(size=self.log_weights.shape)).argmax(1)
        chosen = self.select((rows[:, None], modes[:, None]))
        first, second = chosen.factors()
        noise = rng.standard_normal((2, *first.shape))
        return (chosen.paths() + first * noise[0] + second * noise[1])[:, 0]


def covariances(first: Array, second: Array) -> Array:
    """L Lᵀ (..., 2, 2), from the columns of L as points."""
    result = np.empty((*first.shape, 2, 2), first.real.dtype)
    xx, yy = first.real**2 + second.real**2, first.imag**2 + second.imag**2
    floor = (
        8 * np.finfo(xx.dtype).eps * (xx + yy)
    )  # rounding would leave a very thin ellipse indefinite
    result[..., 0, 0], result[..., 1, 1] = xx + floor, yy + floor
    result[..., 0, 1] = result[..., 1, 0] = first.real * first.imag + second.real * second.imag
    return result
