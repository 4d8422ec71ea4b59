import json
from pathlib import Path

import numpy as np
import pytest
from overlaps import overlaps
from scipy.spatial import KDTree

import driver_tl_ros
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation, Objects

DATA = Path(driver_tl_ros.__file__).parent / "data"


@pytest.fixture(scope="module")
def samples():
    return [sample for _, sample in Recording(DATA / "demo", Inputs()).samples()]


@pytest.fixture(scope="module")
def scenes(samples):
    return [sample for sample in samples if isinstance(sample, Objects)]


def test_the_built_in_data_is_small_and_labelled():
    assert sum(path.stat().st_size for path in DATA.rglob("*") if path.is_file()) < 10e6
    assert Recording(DATA / "demo", Inputs()).simulated


def test_each_scenario_is_long_and_busy_enough_to_learn(scenes):
    scenarios = json.loads((DATA / "demo_truth.json").read_text())["scenarios"]
    assert [each["name"] for each in scenarios] == ["street", "roundabouts", "motorway", "street"]
    times, counts = np.array([(scene.time, len(scene.ids)) for scene in scenes]).T
    for part in np.split(counts, np.searchsorted(times, [each["start"] for each in scenarios[1:]])):
        assert len(part) > 900
        assert 6 <= part.mean() <= 12


def test_the_drive_ends_with_its_first_street_again(samples):
    poses = np.array([each[:3] for each in samples if isinstance(each, Navigation)])
    first = poses[poses[:, 0] < poses[0, 0] + 110, 1:]
    last = poses[poses[:, 0] > poses[-1, 0] - 80, 1:]
    assert KDTree(first).query(last)[0].max() < 8  # within its three lanes


def test_no_vehicle_drives_through_another(scenes):
    assert not [scene.time for scene in scenes if overlaps(scene)]


@pytest.mark.parametrize(
    ("x", "y", "yaw", "expected"),
    [(4.2, 0, 0, True), (4.4, 0, 0, False), (0, 2, 0, False), (0, 2.8, 1.57, True)],
)
def test_overlap_with_the_ego_car(x, y, yaw, expected):
    scene = Objects(0.0, False, (1,), np.array([[x, y]]), np.array([yaw]), np.array([[4.0, 2.0]]))
    assert overlaps(scene) == expected
