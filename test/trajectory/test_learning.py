from dataclasses import replace

import numpy as np
import pytest
import traffic_scenes as traffic
from hypothesis import given, strategies as st

pytest.importorskip("torch")

import torch

from driver_tl_ros.evaluation.papers.stgcnn import SocialStgcnn, graphs
from driver_tl_ros.parameters.schema import walk
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory.dgsm import model_file
from driver_tl_ros.trajectory.dgsm.algorithm import learn_scenario
from driver_tl_ros.trajectory.dgsm.memory import (
    METHODS,
    ContinualMethod,
    Scenario,
    Schedule,
    allocate,
    split,
    store,
)
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model import network
from driver_tl_ros.trajectory.model.calibration import calibrated, covered, window_errors
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.scenarios.sites import BINS
from driver_tl_ros.trajectory.tracking.windows import Windows


@pytest.fixture(scope="module")
def start():
    return model_file.read(model_file.BUILT_IN).weights


@pytest.fixture(scope="module")
def slalom():
    return traffic.windows(traffic.slalom)


def scenario(number, seen):
    rng = np.random.default_rng(0)
    return Scenario(number, *(part.shuffled(rng) for part in split(seen)), {}, np.zeros(BINS))


def test_the_model_is_small_and_every_method_can_be_chosen(start):
    assert sum(array.size for array in start.values()) < 1e6
    rules = {name: rule for name, _, rule in walk(Trajectory())}
    assert set(rules["method"].choices) == set(METHODS)


def test_numpy_and_torch_compute_the_same_model(start, slalom):
    """Rehearsal's targets come from NumPy, so torch must find no drift from them at first."""
    model, windows = DefaultModel(start), slalom.windows[:200]
    batch = model.prepare(windows, np.ones(200, bool), np.random.default_rng(0))
    assert model.loss(*map(torch.as_tensor, batch)).item() == pytest.approx(0.2, abs=1e-5)


def test_absent_neighbours_and_trails_have_no_say(start, slalom):
    alone = replace(slalom.windows[:50], courses=np.zeros((50, 8), np.complex64))
    alone = replace(alone, likeness=0 * alone.likeness)
    junk = replace(alone, neighbours=alone.neighbours + 5, trails=alone.trails - 7j)
    assert np.allclose(network.predict(start, alone).means, network.predict(start, junk).means)


def test_memory_protects_a_scenario_that_fine_tuning_forgets(start, slalom):
    first, second = scenario(1, slalom), scenario(2, traffic.windows(traffic.ring))
    rng, schedule = np.random.default_rng(0), Schedule(50, batch=48, constrained=0.02, refresh=2)
    parameters, model = Trajectory(memory=1000), DefaultModel(start)
    stored = learn_scenario(model, (), first, parameters, schedule, rng).scenarios
    learnt = window_errors(model.weights(), first.held_out).mean()
    assert learnt < 0.5 * window_errors(start, first.held_out).mean()

    forgotten = {}
    for method in METHODS:
        later = DefaultModel(model.weights())
        learn_scenario(later, stored, second, replace(parameters, method=method), schedule, rng)
        forgotten[method] = window_errors(later.weights(), first.held_out).mean() - learnt
    plain = forgotten.pop("fine-tune")
    assert plain > 0.1
    for method, loss in forgotten.items():
        assert loss < (0.2 if METHODS[method].rehearse else 0.9) * plain, method


def test_calibration_widens_only_the_scenario_that_needs_it(start, slalom):
    parts = [slalom.windows[::4], traffic.windows(traffic.road).windows[::4]]
    after = calibrated(start, parts)
    surprising, plain = (
        (network.predict(after, part).log_scales - network.predict(start, part).log_scales)[..., -1]
        for part in parts
    )
    assert abs(plain.mean()) < 0.2 * surprising.mean()


def test_calibration_widens_regions_that_are_too_narrow(start, slalom):
    windows = slalom.windows[::4]
    before, after = (network.predict(w, windows) for w in (start, calibrated(start, [windows])))
    assert covered(after, windows.future).mean() > covered(before, windows.future).mean() + 0.05
    assert np.array_equal(before.means, after.means)


@given(st.lists(st.floats(0, 1e6), max_size=50))
def test_allocation_stays_within_the_memory(divergences):
    assert sum(allocate(divergences, 3500)) <= 3500


def test_allocation_follows_the_papers_rule():
    assert allocate([2.0, 4.0, 1.0], 3500) == [583, 1166, 291]
    assert allocate([0.0, 0.0], 3500) == [1750, 1750]


@pytest.mark.parametrize("limit", [16, 64])
def test_fifty_scenarios_fit_in_the_same_memory(limit):
    stored = ()
    for number in range(1, 51):
        latest = Scenario(number, Windows.blank(5000), Windows.blank(800), {}, np.zeros(BINS))
        stored = store(stored, latest, 3500, limit)
        assert 3400 < sum(map(len, stored)) <= 3500
        assert all(each.memory.past.base is None for each in stored)
    assert [each.number for each in stored] == list(range(1, 51))[-limit:]


def test_the_graph_is_the_normalised_inverse_distance():
    windows = Windows.blank(1)
    windows.neighbours[0, :2], windows.courses[0, :2] = [[4], [3j]], 1
    affinity = np.array([[1, 1 / 4, 1 / 3], [1 / 4, 1, 1 / 5], [1 / 3, 1 / 5, 1]])
    scale = np.diag(affinity.sum(1) ** -0.5)
    adjacency = graphs(windows)[1][0, 7]
    assert adjacency[:3, :3] == pytest.approx(scale @ affinity @ scale, abs=1e-6)
    assert not adjacency[:3, 3:].any()


def test_social_stgcnn_learns_and_its_samples_follow_its_gaussians(slalom):
    model, rng, windows = SocialStgcnn(0), np.random.default_rng(0), slalom.windows[::10]
    before = np.abs(model.predict(windows).paths()[:, 0] - windows.future).mean()
    train(model, slalom.windows, [], ContinualMethod(), Schedule(60, batch=16), rng)
    mixture = model.predict(windows)
    assert np.abs(mixture.paths()[:, 0] - windows.future).mean() < 0.4 * before
    samples = model.alternatives(windows, rng).transpose(1, 0, 2)
    assert np.mean([covered(mixture, s) for s in samples]) == pytest.approx(0.95, abs=0.02)
