"""Judges the candidate predictors on the driver's own outcomes, and weighs them."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import ACTIVITY, ROUGHNESS, STEPS
from driver_tl_ros.steering.iwgpr.band import usual_error

CANDIDATES = ("adapted", "source", "linear", "momentum", "hold")
# What wins in lane keeping says little about a junction, so each regime is judged apart. They run
# from a faint or jittery wheel to a sweeping one.
REGIMES = np.log([0.001, 0.004, 0.016])
POOLING = 0.05  # how much one regime's evidence counts in the others
MEMORY = 4000.0  # rows
LEVELLING = 0.4  # 1 would judge errors relative to the usual, and 0 in plain degrees

# The weights before any evidence, in each regime, and how many rows of evidence they are worth.
PRIOR = np.array(
    [[0.05, 0.05, 0.2, 0.1, 0.6], [0.1, 0.1, 0.25, 0.25, 0.3], [0.25, 0.25, 0.1, 0.35, 0.05]]
)
PRIOR_ROWS = 6.0
# GPs that know real driving keep most of the say for this many rows, unless they clearly fail.
TRUSTED = np.array([0.6, 0.4, 0.0, 0.0, 0.0])
TRUST_ROWS = 8000.0
PATIENCE = 1.2  # trust lapses while they err this much more than the best of the others

_ACTIVITY_MIX = np.array([[0.5], [0.5], [0.0]])
_FAINTEST, _SPACING = np.exp(REGIMES[0]), REGIMES[1] - REGIMES[0]
_EYE = np.eye(len(CANDIDATES))
# On the simplex, |w - prior|² is a quadratic form too.
_OFFSETS = _EYE - PRIOR[:, None, None, :]
_PULL = PRIOR_ROWS * (_OFFSETS @ _OFFSETS.swapaxes(2, 3) + 1e-3)


def _membership(x: Array) -> Array:
    """(n, regimes), summing to one and continuous in the features."""
    sweep = x[:, ACTIVITY] @ _ACTIVITY_MIX / (2 * x[:, ROUGHNESS, None] + 0.01) ** 2
    level = np.minimum(np.log(np.maximum(sweep, _FAINTEST)), REGIMES[-1])
    return np.asarray(np.maximum(1 - np.abs(level - REGIMES) / _SPACING, 0))


class Blend:
    """The non-negative weights, summing to one, that would have erred least of late.

    A blend is `trusting` where the GPs have seen real driving.
    """

    def __init__(self, trusting: bool) -> None:
        self._trusting = trusting
        self._rows = 0.0
        self._products = np.zeros((len(REGIMES), STEPS, *_EYE.shape))
        self._solve()

    def weights(self, x: Array) -> Array:
        """(n, candidates, horizons)"""
        return np.asarray(_membership(x) @ self._weights).reshape(len(x), len(CANDIDATES), STEPS)

    def learn(self, x: Array, errors: Array, emphasis: float = 1.0) -> None:
        """`errors` is (n, candidates, horizons)."""
        shares = emphasis * _membership(x).T
        by_horizon = (errors / usual_error(x, LEVELLING)[:, None, :]).T
        self._rows += shares.sum()
        self._products *= np.exp(-shares.sum(axis=1) / MEMORY)[:, None, None, None]
        self._products += (by_horizon * shares[:, None, None, :]) @ by_horizon.swapaxes(1, 2)
        self._solve()

    def _solve(self) -> None:
        pooled = self._products.sum(axis=0)
        forms = self._products + POOLING * pooled + _PULL
        weights = simplex_minimum(forms.reshape(-1, *_EYE.shape)).reshape(len(REGIMES), STEPS, -1)
        errors = pooled.diagonal(axis1=1, axis2=2).mean(axis=0)
        if self._trusting and errors[:2].min() <= PATIENCE * errors[2:].min():
            weights += (TRUSTED - weights) * TRUST_ROWS / (TRUST_ROWS + self._rows)
        self._weights = weights.swapaxes(1, 2).reshape(len(REGIMES), -1)


def simplex_minimum(forms: Array) -> Array:
    """For each positive definite (candidates, candidates) form A, weights w that make wᵀAw small.

    The best weights of either sign are found, the most negative candidate leaves, and so on.
    """
    forms = forms / forms.max(axis=(1, 2), keepdims=True) + 1e-10 * _EYE
    active = np.ones(forms.shape[:2])
    while True:
        faces = np.where(active[:, :, None] * active[:, None, :], forms, _EYE)
        weights = np.linalg.solve(faces, active[:, :, None])[:, :, 0]
        lowest = weights.min(axis=1, keepdims=True)
        if not lowest.min() < 0:
            return np.asarray(weights / weights.sum(axis=1, keepdims=True))
        active[(weights == lowest) & (lowest < 0)] = 0
