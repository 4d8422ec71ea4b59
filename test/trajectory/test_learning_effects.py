"""Each test fails if its part of the learning is disconnected from what is published."""

from dataclasses import replace

import numpy as np
import pytest
import traffic_scenes as traffic

pytest.importorskip("torch")

from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory.dgsm import algorithm, model_file
from driver_tl_ros.trajectory.dgsm.memory import Scenario, Schedule, split
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor
from driver_tl_ros.trajectory.tracking.windows import as_points


def outcomes(layout, seconds, paused):
    """For the last 10 s: each published future with 2 s of past, and the true one."""
    parameters = Parameters(trajectory=Trajectory(update_steps=40))
    predictor = TrajectoryPredictor(parameters, worker=InlineWorker(1))
    predictor.pause(paused)
    frames = list(traffic.frames(layout, seconds + 4))
    published = traffic.play(predictor, map(traffic.scene, frames[:-40]))
    where = [dict(zip(frame.ids, frame.points, strict=True)) for frame in frames]
    for tick in range(len(published) - 100, len(published), 3):
        for row, key in enumerate(frames[tick].ids):
            if key in where[tick - 20] and key in where[tick + 40]:
                yield published[tick], row, [each[key] for each in where[tick + 1 : tick + 41]]


def test_a_new_scenario_is_published_better_than_by_a_paused_twin():
    def ade(paused):
        found = outcomes(traffic.slalom, 33, paused)
        return np.mean([abs(as_points(f.positions[row, 0]) - true) for f, row, true in found])

    assert ade(paused=False) < 0.75 * ade(paused=True)


def test_published_regions_grow_to_hold_traffic_that_surprises_the_network():
    def inside(futures, row, true):
        """Within the 99 % ellipse of any mode."""
        miss = futures.positions[row, :, -1] - (true[-1].real, true[-1].imag)
        white = np.linalg.solve(futures.covariances[row, :, -1], miss[..., None])[..., 0]
        return ((miss * white).sum(1) < 9.2).any()

    def swerving(age, number):
        return 12 * age + 1j * (30 * (number % 6) + 12 * np.sin(0.9 * age + number))

    assert np.mean([inside(*each) for each in outcomes(swerving, 30, paused=True)]) > 0.9


def test_stored_weights_that_do_worse_here_give_way_to_the_starting_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    start = model_file.read(model_file.BUILT_IN)
    poor = {**start.weights, "path_out_bias": start.weights["path_out_bias"] + 0.5}
    model_file.write(replace(start, weights=poor), tmp_path / "driver_tl_ros/trajectory.npz")
    scenes = list(map(traffic.scene, traffic.frames(traffic.ring, 8)))
    stored, fresh = (
        traffic.play(TrajectoryPredictor(in_car=in_car, paused=True), scenes)
        for in_car in (True, False)
    )
    assert not np.allclose(stored[30].positions, fresh[30].positions, atol=0.5)
    assert np.array_equal(stored[-1].positions, fresh[-1].positions)


def test_training_draws_more_from_the_past_scenario_that_differs_more(monkeypatch):
    def scenario(number, layout):
        return Scenario(number, *split(traffic.windows(layout, 20)), {}, np.zeros(1))

    drawn = []
    monkeypatch.setattr(algorithm, "train", lambda _, __, past, *rest: drawn.extend(past))
    past = [scenario(1, traffic.road), scenario(2, traffic.ring)]
    model = DefaultModel(model_file.read(model_file.BUILT_IN).weights)
    rng = np.random.default_rng(0)
    algorithm.learn_scenario(model, past, scenario(3, traffic.road), Trajectory(), Schedule(1), rng)
    (_, alike), (_, unlike) = drawn
    assert alike < 0.5 * unlike
