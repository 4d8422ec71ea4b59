"""Importance-weighted model selection: K-fold cross-validation of the weighted GP over a grid.

Each fold's sums are computed once for each width and flattening. Every candidate is then a small
Cholesky factorisation, whatever the number of rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.rows import in_proportion
from driver_tl_ros.steering.iwgpr import gp

FOLDS = 5
DENSITY_ROWS = 128  # of each fold, drawn by weight, get a predictive variance


class Training(NamedTuple):
    """Source rows first, then target rows."""

    inputs: gp.KernelInputs
    y: Array  # (n, outputs)
    fold: Array  # (n,)
    importance: Array  # (source rows,) ω
    precision: Array  # (n,) what a row weighs before ω
    scoring: Array  # (n,) what a row weighs in the loss


class Candidate(NamedTuple):
    width: float  # σf
    flattening: float  # v: a source row weighs ω^v
    noise: float  # σn


class Grid(NamedTuple):
    widths: Sequence[float]
    flattenings: Sequence[float]
    noises: Sequence[float]


class Search:
    """`losses` (candidates, outputs) is the weighted negative log predictive density.

    With `free_scale` the predictive variance is the one that fits best, which leaves half the log
    of the weighted squared error. Otherwise it is the GP's own, as published.
    """

    def __init__(
        self,
        training: Training,
        grid: Grid,
        centres: Array,
        mirrored: int = 0,
        free_scale: bool = False,
    ) -> None:
        self._training = training
        self._free_scale = free_scale
        self._folds = [np.flatnonzero(training.fold == fold) for fold in np.unique(training.fold)]
        self._bases = {width: gp.Basis(centres, width, mirrored) for width in grid.widths}
        self._totals: dict[tuple[float, ...], gp.Sums] = {}  # by width and flattening
        self._features: list[Array] = []
        self.candidates: list[Candidate] = []
        self.losses = np.concatenate([self._try_width(width, grid) for width in grid.widths])

    def posterior(self, candidate: Candidate) -> gp.GaussianProcess:
        basis = self._bases[candidate.width]
        return gp.posterior(basis, self._totals[candidate[:2]], candidate.noise, candidate.noise**2)

    def average(self, shares: Array) -> tuple[Array, Array]:
        """The candidates of a grid of one width, averaged with `shares` (candidates, outputs).

        Returns the coefficients, and the Gram matrix of the weighted rows.
        """
        totals = [self._totals[candidate[:2]] for candidate in self.candidates]
        fits = [
            gp.solve(total, candidate.noise**2)[0]
            for total, candidate in zip(totals, self.candidates, strict=True)
        ]
        grams = np.array([total.gram for total in totals])
        return (shares[:, None] * fits).sum(axis=0), np.tensordot(shares.mean(axis=1), grams, 1)

    def _try_width(self, width: float, grid: Grid) -> Array:
        training, basis = self._training, self._bases[width]
        self._features = [basis(training.inputs.take(index)) for index in self._folds]
        scorers = [
            (_SquaredError if self._free_scale else _Density)(training, index, basis, features)
            for index, features in zip(self._folds, self._features, strict=True)
        ]
        weights = training.precision.copy()
        count = len(training.importance)
        target = self._sums(weights, slice(count, None))
        losses = []
        for flattening in grid.flattenings:
            weights[:count] = training.precision[:count] * training.importance**flattening
            source = self._sums(weights, slice(0, count))
            parts = [t.plus(s) for s, t in zip(source, target, strict=True)]
            everything = self._totals[width, flattening] = reduce(gp.Sums.plus, parts)
            rests = [everything.plus(part, -1.0) for part in parts]
            for noise in grid.noises:
                candidate = Candidate(width, flattening, noise)
                fits = [gp.solve(rest, noise**2) for rest in rests]
                self.candidates.append(candidate)
                losses.append(
                    sum(score(*fit, noise) for score, fit in zip(scorers, fits, strict=True))
                )
        mean = np.array(losses) / training.scoring.sum()
        return 0.5 * np.log(np.maximum(mean, 1e-30)) if self._free_scale else mean

    def _sums(self, weights: Array, rows: slice) -> list[gp.Sums]:
        parts = []
        for index, features in zip(self._folds, self._features, strict=True):
            part = slice(*np.searchsorted(index, rows.indices(len(weights))[:2]))
            parts.append(
                gp.sums(features[part], self._training.y[index[part]], weights[index[part]])
            )
        return parts


class _SquaredError:
    """A fold's weighted sum of squared errors, from its sums."""

    def __init__(self, training: Training, index: Array, basis: gp.Basis, features: Array) -> None:
        voting = training.scoring[index] > 0
        y, weights = training.y[index[voting]], training.scoring[index[voting]]
        self._sums = gp.sums(features[voting], y, weights)
        self._energy = weights @ y**2

    def __call__(self, coefficients: Array, factor: Array, noise: float) -> Array:
        slope = self._sums.gram @ coefficients - 2 * self._sums.moment
        return np.asarray(self._energy + np.einsum("ij,ij->j", coefficients, slope))


class _Density:
    """A fold's weighted sum of negative log predictive densities (eq. 33 and 34)."""

    def __init__(self, training: Training, index: Array, basis: gp.Basis, features: Array) -> None:
        weights = training.scoring[index]
        drawn = np.arange(len(index))
        if len(index) > DENSITY_ROWS:
            drawn = in_proportion(weights, DENSITY_ROWS)
            weights = np.full(DENSITY_ROWS, weights.sum() / DENSITY_ROWS)
        self._weights = weights
        self._features = features[drawn]
        self._y = training.y[index[drawn]]
        self._unexplained = basis.unexplained(training.inputs.take(index[drawn]), self._features)

    def __call__(self, coefficients: Array, factor: Array, noise: float) -> Array:
        whitened = blas.dtrsm(1.0, factor, self._features.T, lower=True)
        leverage = np.einsum("ij,ij->j", whitened, whitened)
        variance = (noise**2 * (1 + leverage) + self._unexplained)[:, None]
        errors = self._features @ coefficients - self._y
        return np.asarray(self._weights @ (errors**2 / variance + np.log(2 * np.pi * variance)) / 2)
