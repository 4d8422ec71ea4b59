from dataclasses import replace

import numpy as np
import pytest
import traffic_scenes as traffic

pytest.importorskip("torch")

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets import kitti
from driver_tl_ros.evaluation.datasets.interaction import INTERACTION, find_benchmarks
from driver_tl_ros.evaluation.papers import continual_rivals, trajectory_drives, trajectory_tables
from driver_tl_ros.evaluation.papers.trajectory_runs import FAMILIES, constant_velocity, score
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.offline.tracks.track_files import read_tracks
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory.dgsm import divergence, model_file
from driver_tl_ros.trajectory.dgsm.algorithm import learn_site
from driver_tl_ros.trajectory.dgsm.memory import ContinualMethod, Schedule
from driver_tl_ros.trajectory.dgsm.training import train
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
    monkeypatch.setattr(continual_rivals, "FISHER_WINDOWS", 1)
    monkeypatch.setattr(continual_rivals, "GENERATED", 100)
    monkeypatch.setattr(divergence, "FIT", replace(divergence.FIT, steps=1))
    monkeypatch.setattr("driver_tl_ros.trajectory.dgsm.training.CHUNK", 1)


@pytest.mark.parametrize("experiment", ["default_model", "methods", "table2"])
def test_every_table_is_whole_and_has_constant_velocity(experiment, data, tmp_path):
    for table in getattr(trajectory_tables, experiment)(data, tmp_path, QUICK, 1, HERE):
        assert {len(row) for row in table.rows} == {len(table.columns)}
        assert "constant velocity" in str([table.columns, table.rows]).lower()
        assert "nan" not in str(table.rows)


def test_the_stream_counts_its_changes(data, tmp_path):
    table, learning = trajectory_drives.scenario_changes(data, tmp_path, QUICK, 0, HERE)
    assert table.rows[0][1:4] == [pytest.approx(35 / 60), 4, 0]
    _, steady, frozen, learnt = learning.rows[1]
    assert learnt == frozen < steady


def test_the_stream_goes_on_while_a_site_is_empty(tmp_path):
    frames = [frame for frame in traffic.frames(traffic.ring, 6) if not 1 < frame.time < 5]
    table = read_tracks(traffic.write_csv(tmp_path / "gap.csv", frames))
    times = [each.time for each in trajectory_drives.site_objects(table, 0.0, "a")]
    assert times == pytest.approx(np.arange(60) / 10)


def test_noise_is_on_the_observations_and_not_on_the_truth(data):
    road = find_benchmarks(data, QUICK, HERE)["MA"]
    assert constant_velocity(road.test).ade < 0.02 < constant_velocity(road.noisy_test).ade
    future = road.noisy_test.future
    assert abs(future[:, 2:] - 2 * future[:, 1:-1] + future[:, :-2]).max() < 0.01


@pytest.mark.parametrize("family", FAMILIES.values())
def test_each_other_family_forgets_less_than_fine_tuning(family, monkeypatch):
    monkeypatch.setattr(continual_rivals, "FISHER_WINDOWS", 48)
    monkeypatch.setattr(
        continual_rivals, "STIFFNESS", 1e4
    )  # the new site errs by metres here, and pulls hard
    monkeypatch.setattr(continual_rivals, "GENERATED", 1000)
    monkeypatch.setattr("driver_tl_ros.trajectory.dgsm.training.CHUNK", 512)
    first, second = (traffic.windows(each, 15).windows for each in (traffic.ring, traffic.slalom))
    rng, schedule = np.random.default_rng(0), Schedule(40, batch=32, rehearsed=0.01)
    learnt = family(model_file.read(model_file.BUILT_IN).weights).after(first, schedule, rng)
    later, plain = learnt.after(second, schedule, rng), DefaultModel(learnt.weights())
    train(plain, second, [], ContinualMethod(), schedule, rng)
    remembering = later.columns[0] if family is continual_rivals.ProgressiveModel else later
    assert score(remembering, first).ade < 0.8 * score(plain, first).ade
    assert score(later, second).ade < score(learnt, second).ade


def test_kitti_is_read_in_its_own_axes(tmp_path):
    """The camera drives forward at 10 m/s, behind a car that is 2 m to its right."""
    (tmp_path / "poses/0002").mkdir(parents=True)
    (tmp_path / "label_02").mkdir()
    poses = "".join(f"1 0 0 0 0 1 0 0 0 0 1 {n}\n" for n in range(80))
    (tmp_path / "poses/0002/CameraTrajectory.txt").write_text(poses)
    rows = "".join(f"{n} 5 Car 0 0 0 0 0 0 0 1.5 1.8 4.2 2 1.6 20 -1.5708\n" for n in range(80))
    (tmp_path / "label_02/0002.txt").write_text(rows)
    pose, seen = kitti.load(tmp_path, "labels")["0002"][-2:]
    assert (pose.x, pose.speed, *seen.positions[0], *seen.sizes[0]) == (79, 10, 20, -2, 4.2, 1.8)
    assert seen.yaws[0] == pytest.approx(0, abs=1e-4)
    label, group, _, published, *_, still, _, _ = trajectory_drives.moving_car(
        [tmp_path], tmp_path, QUICK, 1, HERE
    )[0].rows[0]
    assert (label, group) == ("KITTI labels, held out", "Moving vehicles")
    assert published < 1 and still == pytest.approx(20.5)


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
