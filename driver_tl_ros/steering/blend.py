"""Judges the candidate predictors on the driver's own outcomes, and weighs them."""

from __future__ import annotations

from itertools import product

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.band import usual_error
from driver_tl_ros.steering.features import ACTIVITY, STEPS

CANDIDATES = ("adapted", "source", "linear", "hold")
# What wins in lane keeping says little about a junction, so each regime is judged apart.
REGIMES = np.log([0.001, 0.004, 0.016])  # of activity, in rad per tick
PRIORS = np.array([[0.1, 0.1, 0.1, 0.7], [0.3, 0.3, 0.1, 0.3], [0.45, 0.45, 0.05, 0.05]])
PRIOR_ROWS = 6.0  # how many rows of evidence the prior weights are worth
POOLING = 0.1  # how much one regime's evidence counts in the others
MEMORY = 1500.0  # rows

_ACTIVITY_MIX = np.array([[0.5], [0.5], [0.0]])
_SUBSETS = np.array(list(product((0.0, 1.0), repeat=len(CANDIDATES)))[1:])
_PAIRS = _SUBSETS[:, :, None] * _SUBSETS[:, None, :]
_EYE = np.eye(len(CANDIDATES))
_LEFT_OUT = _EYE * (1 - _SUBSETS[:, None, :])
# On the simplex, |w - prior|² is a quadratic form too.
_PULL = np.array([(_EYE - prior) @ (_EYE - prior).T + 1e-3 for prior in PRIORS])[:, None]


def _membership(x: Array) -> Array:
    """(n, regimes), summing to one and continuous in activity."""
    level = np.log(x[:, ACTIVITY] @ _ACTIVITY_MIX + 1e-9).clip(REGIMES[0], REGIMES[-1])
    return np.asarray(np.maximum(1 - np.abs(level - REGIMES) / (REGIMES[1] - REGIMES[0]), 0))


class Blend:
    """The non-negative weights, summing to one, that would have erred least of late."""

    def __init__(self) -> None:
        self._weights = np.repeat(PRIORS[:, :, None], STEPS, axis=2)
        self._products = np.zeros((len(REGIMES), STEPS, len(CANDIDATES), len(CANDIDATES)))

    def weights(self, x: Array) -> Array:
        """(n, candidates, horizons)"""
        flat = _membership(x) @ self._weights.reshape(len(REGIMES), -1)
        return np.asarray(flat.reshape(len(x), len(CANDIDATES), STEPS))

    def learn(self, x: Array, errors: Array, emphasis: float = 1.0) -> None:
        """`errors` is (n, candidates, horizons)."""
        shares = emphasis * _membership(x).T
        by_horizon = (errors / usual_error(x)[:, None, :]).T
        self._products *= np.exp(-shares.sum(axis=1) / MEMORY)[:, None, None, None]
        self._products += (by_horizon * shares[:, None, None, :]) @ by_horizon.swapaxes(1, 2)
        forms = self._products + POOLING * self._products.sum(axis=0) + PRIOR_ROWS * _PULL
        weights = simplex_minimum(forms.reshape(-1, *_EYE.shape))
        self._weights = weights.reshape(len(REGIMES), STEPS, -1).swapaxes(1, 2).copy()


def simplex_minimum(forms: Array) -> Array:
    """For each positive definite (candidates, candidates) form A, the w that minimises wᵀAw.

    The minimum lies inside one face of the simplex, and there are few enough to try them all.
    """
    forms = forms / forms.max(axis=(1, 2), keepdims=True) + 1e-10 * _EYE
    faces = forms[:, None] * _PAIRS + _LEFT_OUT
    solutions = np.linalg.solve(faces, _SUBSETS[None, :, :, None])[..., 0]
    totals = np.where((solutions >= 0).all(axis=2), solutions.sum(axis=2), 0)  # 1 / minimum
    best = solutions[np.arange(len(forms)), totals.argmax(axis=1)]
    return np.asarray(best / best.sum(axis=1, keepdims=True))
