"""A Gaussian process whose row i has noise variance σn² / weight i.

The Gaussian kernel is represented at a set of centres (the Nyström method), so that a fit is
linear in the number of rows. With every row as a centre it is the exact process.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from driver_tl_ros.samples import Array

JITTER = 1e-8  # keeps equal centres from making the kernel matrix singular


def squared_distances(a: Array, b: Array) -> Array:
    """(len(a), len(b))"""
    result = a @ (-2 * b.T)
    result += np.einsum("ij,ij->i", a, a)[:, None]
    result += np.einsum("ij,ij->i", b, b)
    return np.maximum(result, 0, out=result)


def cholesky(matrix: Array) -> Array:
    """The lower factor of a symmetric matrix, which is overwritten."""
    factor, failure = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failure:
        raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
    return np.asarray(factor)


def inverse_root(factor: Array) -> Array:
    """R such that R Rᵀ is the inverse of factor factorᵀ."""
    return np.asarray(lapack.dtrtri(factor, lower=True)[0].T)


class Basis:
    """Features whose inner product is the Gaussian kernel."""

    def __init__(self, centres: Array, width: float) -> None:
        self._centres, self._width = centres, width
        gram = gaussian(squared_distances(centres, centres), width)
        self._whitening = inverse_root(cholesky(gram + JITTER * np.eye(len(centres))))

    def __call__(self, points: Array) -> Array:
        """(n, centres)"""
        kernel = gaussian(squared_distances(points, self._centres), self._width)
        return np.asarray(kernel @ self._whitening)


def gaussian(squared_distances: Array, width: float) -> Array:
    return np.exp(squared_distances * (-0.5 / width**2))


def unexplained(features: Array) -> Array:
    """(n,) the prior variance that the centres cannot represent."""
    return np.maximum(1 - _row_norms(features), 0)


def _row_norms(matrix: Array) -> Array:
    return np.asarray((matrix[:, None, :] @ matrix[:, :, None])[:, 0, 0])


@dataclass(frozen=True)
class GaussianProcess:
    basis: Basis
    coefficients: Array  # (m, outputs)
    root: Array  # (m, m): the coefficients' posterior covariance is root rootᵀ
    noise: float  # σn

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean (n, outputs), and the variance (n,) of the function, without the noise."""
        features = self.basis(points)
        variance = _row_norms(features @ self.root) + unexplained(features)
        return features @ self.coefficients, variance


class Sums(NamedTuple):
    """All that a fit needs to know of its rows."""

    gram: Array  # (m, m) Φᵀ W Φ
    moment: Array  # (m, outputs) Φᵀ W y

    def plus(self, other: Sums, share: float = 1.0) -> Sums:
        gram = share * other.gram
        gram += self.gram
        return Sums(gram, self.moment + share * other.moment)


def sums(features: Array, y: Array, weights: Array) -> Sums:
    roots = np.sqrt(weights)[:, None]
    scaled = features * roots
    return Sums(scaled.T @ scaled, scaled.T @ (y * roots))


def solve(rows: Sums, ridge: float) -> tuple[Array, Array]:
    """The coefficients, and the Cholesky factor of gram + ridge I."""
    matrix = rows.gram.copy()
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    diagonal += ridge + 1e-13 * diagonal.max()  # weights of 1e12 would drown σn² in rounding
    factor = cholesky(matrix)
    return lapack.dpotrs(factor, rows.moment, lower=True)[0], factor


def posterior(basis: Basis, rows: Sums, noise: float) -> GaussianProcess:
    coefficients, factor = solve(rows, noise**2)
    return GaussianProcess(basis, coefficients, noise * inverse_root(factor), noise)


def spread_centres(points: Array, count: int) -> Array:
    """Up to `count` of the points, each the furthest from those chosen before it."""
    if len(points) <= count:
        return points
    norms = _row_norms(points)
    distances = np.full(len(points), np.inf)
    chosen = [int(norms.argmin())]
    for _ in range(count - 1):
        last = chosen[-1]
        np.minimum(distances, norms + norms[last] - 2 * (points @ points[last]), out=distances)
        chosen.append(int(distances.argmax()))
    return points[chosen]
