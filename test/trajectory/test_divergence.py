import numpy as np
import pytest
import traffic_scenes as traffic

pytest.importorskip("torch")

from driver_tl_ros.trajectory.dgsm import divergence as module
from driver_tl_ros.trajectory.model.network import random_layers


def gaussian(mean, scale):
    """A density whose components are all the same Gaussian, whatever the condition."""
    layers = random_layers(module.DENSITY_SHAPES, np.random.default_rng(0))
    weights = {name: np.zeros_like(array) for name, array in layers.items()}
    bias = weights["mixture_bias"].reshape(-1, 1 + 2 * module.OUTCOMES)
    bias[:, 1 : 1 + module.OUTCOMES] = mean
    bias[:, 1 + module.OUTCOMES :] = np.log(np.expm1(scale - module.MIN_SCALE))
    return module.Density(weights)


def test_monte_carlo_kl_is_the_closed_form_for_gaussians():
    x = np.zeros((50, module.DENSITY_SHAPES["hidden"][1]), np.float32)
    found = module.conditional_kl(gaussian(0, 1), gaussian(1, 2), x, np.random.default_rng(0), 200)
    assert found == pytest.approx(module.OUTCOMES * (np.log(2) + 2 / 8 - 0.5), rel=0.02)


def test_a_scenario_is_nearer_to_more_of_itself_than_to_another():
    rng = np.random.default_rng(0)
    samples = [
        traffic.windows(each).windows for each in (traffic.ring, traffic.ring, traffic.slalom)
    ]
    ring, again, slalom = [(module.fit_density(each, rng), each) for each in samples]
    assert module.divergence(ring, slalom, 0.5, rng) > 3 * module.divergence(ring, again, 0.5, rng)
