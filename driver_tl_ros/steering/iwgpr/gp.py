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


class KernelInputs(NamedTuple):
    points: Array  # (n, d) where the Gaussian kernel is evaluated
    amplitude: Array  # (n, 1) its prior standard deviation there
    linear: Array  # (n, k) the inputs of a linear kernel that is added to it

    def take(self, index: Array | slice) -> KernelInputs:
        return KernelInputs(self.points[index], self.amplitude[index], self.linear[index])


def plain(points: Array) -> KernelInputs:
    """For a Gaussian kernel of unit variance alone."""
    return KernelInputs(points, np.ones((len(points), 1)), points[:, :0])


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
    """Features whose inner product is the kernel.

    The first `mirrored` coordinates change sign between a left and a right manoeuvre. If there
    are any, the kernel is k(a, b) - k(a, mirror b), so that one side teaches the other.
    """

    def __init__(self, centres: Array, width: float, mirrored: int = 0) -> None:
        self.centres, self.width, self.mirrored = centres, width, mirrored
        self.size = len(centres)
        if mirrored:
            signs = np.where(np.arange(centres.shape[1]) < mirrored, -1, 1)
            centres = np.vstack([centres, centres * signs])
        self._slopes = np.ascontiguousarray(centres.T) / width**2
        self._offsets = -0.5 * (centres**2).sum(axis=1) / width**2
        gram = self._kernel(self.centres)
        self._whitening = inverse_root(cholesky(gram + JITTER * np.eye(self.size)))

    def __call__(self, inputs: KernelInputs) -> Array:
        """(n, size + k)"""
        smooth = self._kernel(inputs.points) @ self._whitening
        smooth *= inputs.amplitude
        return np.concatenate([smooth, inputs.linear], axis=1) if inputs.linear.shape[1] else smooth

    def unexplained(self, inputs: KernelInputs, features: Array) -> Array:
        """(n,) the prior variance that the centres cannot represent."""
        prior = inputs.amplitude[:, 0] ** 2
        if self.mirrored:
            prior = prior * -np.expm1(
                -2 * _row_norms(inputs.points[:, : self.mirrored]) / self.width**2
            )
        return np.maximum(prior - _row_norms(features[:, : self.size]), 0)

    def _kernel(self, points: Array) -> Array:
        values = points @ self._slopes
        values += self._offsets
        values -= (0.5 / self.width**2) * _row_norms(points)[:, None]
        np.exp(values, out=values)
        return values[:, : self.size] - values[:, self.size :] if self.mirrored else values


def _row_norms(matrix: Array) -> Array:
    return np.asarray((matrix[:, None, :] @ matrix[:, :, None])[:, 0, 0])


@dataclass(frozen=True)
class GaussianProcess:
    basis: Basis
    coefficients: Array  # (m, outputs)
    root: Array  # (m, m): the coefficients' posterior covariance is root rootᵀ
    noise: float  # σn

    def mean(self, inputs: KernelInputs) -> Array:
        return np.asarray(self.basis(inputs) @ self.coefficients)

    def predict(self, inputs: KernelInputs) -> tuple[Array, Array]:
        """The mean (n, outputs), and the variance (n,) of the function, without the noise."""
        features = self.basis(inputs)
        return features @ self.coefficients, self.variance(inputs, features)

    def variance(self, inputs: KernelInputs, features: Array) -> Array:
        return _row_norms(features @ self.root) + self.basis.unexplained(inputs, features)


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


def solve(rows: Sums, ridge: Array | float) -> tuple[Array, Array]:
    """The coefficients, and the Cholesky factor of gram + diag(ridge)."""
    matrix = rows.gram.copy()
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    diagonal += ridge + 1e-13 * diagonal.max()  # weights of 1e12 would drown σn² in rounding
    factor = cholesky(matrix)
    return lapack.dpotrs(factor, rows.moment, lower=True)[0], factor


def posterior(basis: Basis, rows: Sums, noise: float, ridge: Array | float) -> GaussianProcess:
    """`ridge` is σn² over each feature's prior variance."""
    coefficients, factor = solve(rows, ridge)
    return GaussianProcess(basis, coefficients, noise * inverse_root(factor), noise)


def fit(
    basis: Basis, inputs: KernelInputs, y: Array, weights: Array, noise: float
) -> GaussianProcess:
    return posterior(basis, sums(basis(inputs), y, weights), noise, noise**2)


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
