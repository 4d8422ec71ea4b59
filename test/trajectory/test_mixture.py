import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import log_softmax
from scipy.stats import chi2, multivariate_normal

from driver_tl_ros.trajectory.model.calibration import covered
from driver_tl_ros.trajectory.model.network import Mixture, covariances


def random_mixture(rng, count, modes):
    return Mixture(
        log_softmax(rng.normal(size=(count, modes)), 1),
        3 * rng.normal(size=(count, modes, 2, 1)),
        0.5 * rng.normal(size=(count, modes, 2, 1)),
        rng.normal(size=(count, modes, 1)),
    )


@given(st.integers(0, 10**6))
def test_density_is_scipys_for_the_published_covariance(seed):
    rng = np.random.default_rng(seed)
    mixture, point = random_mixture(rng, 1, 3), rng.normal(size=2)
    spreads = covariances(*mixture.factors())[0, :, 0]
    expected = [
        multivariate_normal(mean[:, 0], spread).logpdf(point)
        for mean, spread in zip(mixture.means[0], spreads, strict=True)
    ]
    found = mixture.mode_log_densities(point[None, :, None])[0, :, 0]
    assert found == pytest.approx(mixture.log_weights[0] + expected)


def test_the_region_of_one_gaussian_is_the_chi_square_ellipse():
    rng = np.random.default_rng(0)
    mixture = random_mixture(rng, 500, 1)
    offsets = 2 * rng.normal(size=(500, 2))
    inverse = np.linalg.inv(covariances(*mixture.factors())[:, 0, 0])
    level = chi2.cdf(np.einsum("ni,nij,nj->n", offsets, inverse, offsets), 2)
    inside = covered(mixture, mixture.paths()[:, 0] + (offsets @ [1, 1j])[:, None])
    clear = np.abs(level - 0.95) > 0.01
    assert (inside == (level < 0.95))[clear].all()


def test_the_region_covers_95_percent_of_the_mixtures_own_draws():
    rng = np.random.default_rng(0)
    mixture = random_mixture(rng, 3000, 4)
    modes = (mixture.log_weights + rng.gumbel(size=(3000, 4))).argmax(1)
    chosen = mixture.select((np.arange(3000), modes, None))
    (first, second), noise = chosen.factors(), rng.standard_normal((2, 3000, 1, 1))
    drawn = (chosen.paths() + first * noise[0] + second * noise[1])[:, 0]
    assert covered(mixture, drawn).mean() == pytest.approx(0.95, abs=0.015)
