"""The paper's transfer baseline, which gives the change of angle, (n, horizons)."""

from __future__ import annotations

import warnings

import numpy as np
from scipy.linalg import eigh
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.features import ANGLE
from driver_tl_ros.steering.iwgpr import paper
from driver_tl_ros.steering.rows import Rows, joined

BDA_ROWS = 1500  # of the source
BDA_BALANCE = 0.5  # μ: the conditional distributions' share of the distance
BDA_DIMENSIONS = 6  # of the seven inputs: the direction in which the drivers differ most goes
BDA_CLASSES = 5
COMPONENTS = 4


def bda_gmr(source: Rows, target: Rows, x: Array, seed: int) -> Array:
    """Balanced distribution adaptation (Wang et al. 2017), then Gaussian mixture regression."""
    source = source.thinned(BDA_ROWS)
    rows = joined([source, target])
    angles = paper.angles(rows)
    inputs, outputs = paper.Scaling.of(rows.x[:, paper.INPUTS]), paper.Scaling.of(angles)
    points = inputs(rows.x[:, paper.INPUTS])
    projection = _bda(points, angles[:, 0], np.arange(len(rows)) < len(source))
    mixture = GaussianMixture(COMPONENTS, reg_covar=1e-4, max_iter=30, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixture.fit(np.hstack([points @ projection, outputs(angles)]))
    mean = _conditional_mean(mixture, inputs(x[:, paper.INPUTS]) @ projection)
    return np.asarray(mean * outputs.scale + outputs.mean - x[:, ANGLE, None])


def _bda(points: Array, output: Array, is_source: Array) -> Array:
    """The unit-variance directions along which the two drivers' means differ least.

    For regression, the classes of the conditional term are quantile bands of the output.
    """

    def discrepancy(chosen: Array) -> Array:
        sides = points[chosen & is_source], points[chosen & ~is_source]
        if not all(map(len, sides)):
            return np.zeros((points.shape[1],) * 2)
        gap = sides[0].mean(axis=0) - sides[1].mean(axis=0)
        return np.outer(gap, gap)

    classes = np.digitize(output, np.quantile(output, np.arange(1, BDA_CLASSES) / BDA_CLASSES))
    conditional = np.mean([discrepancy(classes == each) for each in range(BDA_CLASSES)], axis=0)
    distance = (1 - BDA_BALANCE) * discrepancy(classes >= 0) + BDA_BALANCE * conditional
    identity = np.eye(points.shape[1])
    _, directions = eigh(distance + 0.01 * identity, np.cov(points.T) + 1e-6 * identity)
    return np.asarray(directions[:, :BDA_DIMENSIONS])


def _conditional_mean(mixture: GaussianMixture, points: Array) -> Array:
    size = points.shape[1]
    evidence, means = [], []
    for weight, mean, covariance in zip(
        mixture.weights_, mixture.means_, mixture.covariances_, strict=True
    ):
        own, cross = covariance[:size, :size], covariance[:size, size:]
        evidence.append(
            np.log(weight) + np.atleast_1d(multivariate_normal.logpdf(points, mean[:size], own))
        )
        means.append(mean[size:] + (points - mean[:size]) @ np.linalg.solve(own, cross))
    return np.asarray(np.einsum("kn,knh->nh", softmax(evidence, axis=0), means))
