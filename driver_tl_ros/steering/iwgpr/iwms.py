"""Importance-weighted model selection: K-fold cross-validation of the weighted GP over a grid.

Each fold's sums are computed once for each width and flattening. Every candidate is then a small
Cholesky factorisation, whatever the number of rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.iwgpr import gp
from driver_tl_ros.steering.rows import in_proportion

FOLDS = 5
DENSITY_ROWS = 128  # of each fold, drawn by weight, get a predictive variance


class Training(NamedTuple):
    """Source rows first, then target rows."""

    points: Array  # (n, d)
    y: Array  # (n, outputs)
    fold: Array  # (n,)
    importance: Array  # (source rows,) ω


class Candidate(NamedTuple):
    width: float  # σf
    flattening: float  # v: a source row weighs ω^v
    noise: float  # σn


class Grid(NamedTuple):
    widths: Sequence[float]
    flattenings: Sequence[float]
    noises: Sequence[float]


class Search:
    """`losses` (candidates, outputs) is the weighted negative log predictive density."""

    def __init__(self, training: Training, grid: Grid, centres: Array) -> None:
        self._training = training
        self._weights = np.ones(len(training.y))
        self._weights[: len(training.importance)] = training.importance
        self._folds = [np.flatnonzero(training.fold == fold) for fold in np.unique(training.fold)]
        self._bases = {width: gp.Basis(centres, width) for width in grid.widths}
        self._totals: dict[tuple[float, ...], gp.Sums] = {}  # by width and flattening
        self.candidates = [Candidate(*each) for each in product(*grid)]
        losses = [loss for width in grid.widths for loss in self._try_width(width, grid)]
        self.losses = np.array(losses) / self._weights.sum()

    def posterior(self, candidate: Candidate) -> gp.GaussianProcess:
        return gp.posterior(
            self._bases[candidate.width], self._totals[candidate[:2]], candidate.noise
        )

    def _try_width(self, width: float, grid: Grid) -> Iterator[Array]:
        points, y = self._training[:2]
        folds = [(self._bases[width](points[i]), y[i], self._weights[i]) for i in self._folds]
        scorers = [_Density(*fold) for fold in folds]
        for flattening in grid.flattenings:
            parts = [gp.sums(features, y, weights**flattening) for features, y, weights in folds]
            everything = self._totals[width, flattening] = reduce(gp.Sums.plus, parts)
            rests = [everything.plus(part, -1.0) for part in parts]
            for noise in grid.noises:
                scores = [score(rest, noise) for score, rest in zip(scorers, rests, strict=True)]
                yield np.sum(scores, axis=0)


class _Density:
    """A fold's weighted sum of negative log predictive densities (eq. 33 and 34)."""

    def __init__(self, features: Array, y: Array, weights: Array) -> None:
        if len(y) > DENSITY_ROWS:
            drawn = in_proportion(weights, DENSITY_ROWS)
            features, y = features[drawn], y[drawn]
            weights = np.full(DENSITY_ROWS, weights.sum() / DENSITY_ROWS)
        self._features, self._y, self._weights = features, y, weights
        self._unexplained = gp.unexplained(features)

    def __call__(self, other_folds: gp.Sums, noise: float) -> Array:
        coefficients, factor = gp.solve(other_folds, noise**2)
        whitened = blas.dtrsm(1.0, factor, self._features.T, lower=True)
        leverage = np.einsum("ij,ij->j", whitened, whitened)
        variance = (noise**2 * (1 + leverage) + self._unexplained)[:, None]
        errors = self._features @ coefficients - self._y
        return np.asarray(self._weights @ (errors**2 / variance + np.log(2 * np.pi * variance)) / 2)
