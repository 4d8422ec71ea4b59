"""uLSIF, the weighted GP and IWMS against other libraries, and on degenerate input."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import norm

from driver_tl_ros.steering.iwgpr import gp, iwms, paper, ulsif
from driver_tl_ros.steering.rows import folds_of

seeds = st.integers(0, 10**6)


def regression(seed, count=60):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 3))
    return (
        x,
        np.sin(x[:, :1]) + x[:, 1:2] + 0.1 * rng.normal(size=(count, 1)),
        rng.lognormal(size=count),
    )


def fitted(x, y, weights, width, noise):
    basis = gp.Basis(x, width)
    return gp.posterior(basis, gp.sums(basis(x), y, weights), noise)


def oracle(x, y, weights, width, noise, points):
    sklearn = pytest.importorskip("sklearn.gaussian_process")
    model = sklearn.GaussianProcessRegressor(
        sklearn.kernels.RBF(width), alpha=noise**2 / weights, optimizer=None
    )
    mean, std = model.fit(x, y[:, 0]).predict(points, return_std=True)
    return mean, std**2


@given(seeds, st.floats(0.5, 2), st.floats(0.05, 1))
def test_the_weighted_gp_is_scikit_learns(seed, width, noise):
    x, y, weights = regression(seed)
    points = regression(seed + 1)[0]
    mean, variance = fitted(x, y, weights, width, noise).predict(points)
    expected = oracle(x, y, weights, width, noise, points)
    assert mean[:, 0] == pytest.approx(expected[0], abs=2e-3)
    assert variance == pytest.approx(expected[1], abs=2e-4)


def test_the_iwms_loss_is_the_weighted_cross_validated_density():
    x, y, ratios = regression(0)
    fold = np.arange(60) // 12
    scoring = np.concatenate([ratios[:45], np.ones(15)])
    training = iwms.Training(x, y, fold, ratios[:45])
    search = iwms.Search(training, iwms.Grid((0.7, 1.5), (0.0, 0.5, 1.0), (0.1, 0.4)), x)
    assert len(search.candidates) == 12
    for candidate, loss in zip(search.candidates, search.losses, strict=True):
        density = np.empty(60)
        for held in (fold == each for each in range(5)):
            weights = scoring[~held] ** candidate.flattening
            mean, variance = oracle(
                x[~held], y[~held], weights, candidate.width, candidate.noise, x[held]
            )
            density[held] = norm.logpdf(y[held, 0], mean, np.sqrt(variance + candidate.noise**2))
        assert loss[0] == pytest.approx(-np.average(density, weights=scoring), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_ulsif_is_densratios(seed):
    densratio = pytest.importorskip("densratio").densratio
    rng = np.random.default_rng(seed)
    source, target = rng.normal(size=(200, 2)), rng.normal(0.5, 0.6, size=(50, 2))
    expected = densratio(
        target, source, method="uLSIF", sigma=[0.8], lambda_=[0.1], kernel_num=50, verbose=False
    )
    centres = np.asarray(expected.kernel_info.centers)
    assert ulsif.ratio(source, target, centres, 0.8, 0.1) == pytest.approx(
        expected.compute_density_ratio(source), rel=1e-6
    )


def weights_between(source, target):
    return ulsif.importance(
        source, target, np.arange(len(source)) // 20, np.arange(len(target)) // 20
    )


def test_the_weights_recover_a_known_ratio_and_name_their_limits():
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(1500, 1)), rng.normal(0.7, 0.6, size=(800, 1))
    truth = norm.pdf(source[:, 0], 0.7, 0.6) / norm.pdf(source[:, 0])
    assert np.abs(weights_between(source, target).weights - truth).mean() < 0.15
    same = weights_between(source, source)
    assert same.overlap and np.abs(same.weights - 1).mean() < 0.15
    far = weights_between(source, target + 100)
    assert (far.overlap, far.effective_size) == (False, 0) and (far.weights == 1).all()


@pytest.mark.parametrize(
    "weights", [np.ones(50), np.zeros(50), np.tile([0, 1e12], 25)], ids=["one", "zero", "extreme"]
)
def test_equal_rows_with_conflicting_targets_stay_finite(weights):
    x, y = np.ones((50, 2)), np.arange(50.0)[:, None]
    mean, variance = fitted(x, y, weights, 1.0, 0.1).predict(np.vstack([x[:1], 9 * x[:1]]))
    assert mean[0, 0] == pytest.approx(
        np.average(y[:, 0], weights=weights) if weights.any() else 0, abs=0.05
    )
    assert np.isfinite(mean).all() and (variance >= 0).all()


def test_a_constant_column_changes_nothing():
    x, y, _ = regression(2, 100)
    padded, group = np.column_stack([x, np.full(100, 7.0)]), np.arange(100) // 10
    expected = paper.regress(x, y, group, 70).predict(x)
    assert np.array(paper.regress(padded, y, group, 70).predict(padded)) == pytest.approx(
        np.array(expected), abs=1e-4
    )


@given(st.lists(st.integers(-5, 5), min_size=1))
def test_folds_never_part_a_group(groups):
    folds = folds_of(np.array(groups), 5)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == min(5, len(set(groups)))
