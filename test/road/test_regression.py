import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression, Ridge

from driver_tl_ros.learning.regression import OnlineRegression

X = np.random.default_rng(0).normal(size=(2000, 3))
BATCHES = np.split(np.arange(len(X)), 100)


def least_squares(regression, x, y):
    for rows in BATCHES:
        regression.update(x[rows], y[rows] - x[rows] @ regression.weights, np.ones(len(rows)))
    return regression.weights


def test_least_squares_in_batches_is_ridge_regression():
    y = X @ [[1, 0], [-2, 1], [0, 3]] + np.random.default_rng(1).normal(size=(len(X), 2))
    ours = least_squares(OnlineRegression(np.zeros((3, 2)), [0.05] * 3), X, y)
    assert ours == pytest.approx(Ridge(400, fit_intercept=False).fit(X, y).coef_.T)


def test_complex_weights_are_found_and_a_spread_of_zero_keeps_the_prior():
    x = X[:, :2] * np.exp(1j * X[:, 2:])
    ours = least_squares(OnlineRegression([0j, 1], [10, 0]), x, x @ [2 - 1j, 1])
    assert ours[0] == pytest.approx(2 - 1j, abs=1e-3) and ours[1] == 1


def test_forgetting_follows_a_change():
    y = X[:, 0] * np.repeat([1, -1], len(X) // 2)
    found = [least_squares(OnlineRegression([0] * 3, [1] * 3, f), X, y)[0] for f in (0, 1e-3)]
    assert found == pytest.approx([0, -1], abs=0.1)


def test_logistic_regression_agrees_with_scikit_learn():
    y = X @ [1, -0.5, 0] + np.random.default_rng(1).logistic(size=len(X)) > 0
    ours = OnlineRegression([0] * 3, [1] * 3)
    for rows in BATCHES:
        p = expit(X[rows] @ ours.weights)
        ours.update(X[rows], y[rows] - p, p * (1 - p))
    oracle = LogisticRegression(fit_intercept=False).fit(X, y)
    assert ours.weights == pytest.approx(oracle.coef_[0], abs=0.03)


def test_a_quantile_is_found():
    ours, ones = OnlineRegression([0], [1]), np.ones((20, 1))
    for rows in BATCHES:
        ours.update(ones, (X[rows, 0] > ours.weights) - 0.1, np.full(20, norm.pdf(norm.ppf(0.9))))
    assert ours.weights[0] == pytest.approx(norm.ppf(0.9), abs=0.1)
