from dataclasses import replace

import pytest
import traffic_scenes as traffic

pytest.importorskip("torch")

from driver_tl_ros.errors import UserError
from driver_tl_ros.experiments.trajectory import changes as continual_changes
from driver_tl_ros.experiments.trajectory import continual
from driver_tl_ros.experiments.trajectory import methods as continual_methods
from driver_tl_ros.experiments.trajectory import paper as continual_paper
from driver_tl_ros.experiments.trajectory.data import INTERACTION, find_benchmarks
from driver_tl_ros.experiments.trajectory.runs import constant_velocity, score
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory.adaptation import model_file
from driver_tl_ros.trajectory.adaptation.site_learning import learn_site
from driver_tl_ros.trajectory.dgsm import divergence
from driver_tl_ros.trajectory.model.default_model import DefaultModel

QUICK = Parameters(trajectory=Trajectory(site_steps=1, memory=500))
HERE = Fleet(jobs=1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """INTERACTION's layout, with a straight road at the first site and rings at the others."""
    root = tmp_path_factory.mktemp("data")
    for name, (folder, tested) in INTERACTION.items():
        layout = traffic.road if name == "MA" else traffic.ring
        for number in (tested[0], 20):
            path = root / "recorded_trackfiles" / folder / f"vehicle_tracks_{number:03}.csv"
            traffic.write_csv(path, traffic.frames(layout, 7))
    return [root]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(divergence, "FIT", replace(divergence.FIT, steps=1))
    monkeypatch.setattr("driver_tl_ros.trajectory.dgsm.training.CHUNK", 1)


@pytest.mark.parametrize("experiment", [continual, continual_methods, continual_paper])
def test_every_table_is_whole_and_has_constant_velocity(experiment, data, tmp_path):
    for table in experiment.run(data, tmp_path, QUICK, 1, HERE):
        assert {len(row) for row in table.rows} == {len(table.columns)}
        assert "constant velocity" in str([table.columns, table.rows]).lower()
        assert "nan" not in str(table.rows)


def test_the_stream_counts_its_changes(data, tmp_path):
    table, learning = continual_changes.run(data, tmp_path, QUICK, 0, HERE)
    assert table.rows[0][1:4] == [pytest.approx(35 / 60), 4, 0]
    _, steady, frozen, learnt = learning.rows[1]
    assert learnt == frozen < steady


def test_noise_is_on_the_observations_and_not_on_the_truth(data):
    road = find_benchmarks(data, QUICK, HERE)["MA"]
    assert constant_velocity(road.test).ade < 0.02 < constant_velocity(road.noisy_test).ade
    future = road.noisy_test.future
    assert abs(future[:, 2:] - 2 * future[:, 1:-1] + future[:, :-2]).max() < 0.01


def test_missing_sites_are_named(tmp_path):
    with pytest.raises(UserError, match="DR_USA_Intersection_MA"):
        find_benchmarks([tmp_path], QUICK, HERE)


def test_a_real_freeway_is_predicted_better_than_by_constant_velocity(real_data):
    freeway = find_benchmarks([real_data], QUICK, HERE, needed=())["US101"]
    stored, _ = learn_site(
        model_file.read(model_file.BUILT_IN), freeway.train, Trajectory(site_steps=60)
    )
    learnt = score(DefaultModel(stored.weights), freeway.test)
    assert learnt.ade < 0.95 * constant_velocity(freeway.test).ade
