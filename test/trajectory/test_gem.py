import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize

pytest.importorskip("torch")

import torch

from driver_tl_ros.trajectory.dgsm.training import Constraints


def project(past, gradient):
    tensors = (torch.tensor(np.array(each), dtype=torch.float32) for each in (past, gradient))
    return Constraints(next(tensors)).project(next(tensors)).numpy()


@pytest.mark.parametrize("scale", [1, 1e-6, 1e-25, 1e12])
def test_repeated_and_zero_memories_at_any_scale(scale):
    past = scale * np.array([[1.0, 0], [1, 0], [0, 0]])
    assert project(past, scale * np.array([-1.0, 1])) / scale == pytest.approx([0, 1], abs=1e-6)


def test_a_harmless_gradient_is_untouched():
    assert project([[1, 0], [0, 1]], [2, 3]).tolist() == [2, 3]
    assert project([[0, 0]], [-2, 3]).tolist() == [-2, 3]


def test_opposed_memories_leave_only_what_is_across_both():
    assert project([[1, 0], [-1, 0]], [-1, 1]) == pytest.approx([0, 1], abs=1e-6)


@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(1, 8))
def test_agrees_with_the_primal_problem_on_dependent_gradients(seed, scenarios, rank):
    rng = np.random.default_rng(seed)
    past = rng.normal(size=(scenarios, rank)) @ rng.normal(size=(rank, 10))
    gradient = rng.normal(size=10)
    oracle = minimize(
        lambda x: 0.5 * ((x - gradient) ** 2).sum(),
        np.zeros(10),
        jac=lambda x: x - gradient,
        constraints={"type": "ineq", "fun": lambda x: past @ x + 1e-9, "jac": lambda x: past},
        options={"ftol": 1e-12},
    )
    scales = 10.0 ** rng.uniform(-8, 8, (scenarios, 1))
    assert project(past * scales, gradient) == pytest.approx(oracle.x, abs=2e-3)
