import numpy as np
import pytest
from planted_futures import car, futures
from scipy.stats import norm

from driver_tl_ros import ConflictMonitor, ObjectClass
from driver_tl_ros.adas.conflicts import conflicts


@pytest.mark.parametrize("yaw", [0.0, 2.2])
def test_a_stopped_car_ahead_and_a_crossing_one_meet_the_car_and_the_others_do_not(yaw):
    users = {
        "stopped": (44.6, 0),
        "crossing": (40 - 20j, 10j),
        "crossed earlier": (40 - 5j, 10j),
        "next lane": (30 + 3.5j, 0),
        "same speed": (15, 20),
        "oncoming": (100 + 3.5j, -20),
    }
    found = conflicts(car(yaw=yaw), futures(users, yaw=yaw))
    assert found.ids == tuple(users)
    assert found.probabilities == pytest.approx([1, 1, 0, 0, 0, 0], abs=0.02)
    assert found.times[:2] == pytest.approx([2.05, 1.9], abs=0.06)
    assert np.hypot(*found.positions[0]) == pytest.approx(41, abs=1.2)
    assert np.isnan(found.times[2:]).all()


@pytest.mark.parametrize("aside", [0.0, 1.5, 3.0])
def test_the_probability_is_that_of_the_outlines_overlapping(aside):
    found = conflicts(car(std=0.6), futures({7: (30 + 1j * aside, 0)}, std=0.8, chance=0.5))
    exact = norm.cdf(1.8, aside) - norm.cdf(-1.8, aside)
    assert found.probabilities[0] == pytest.approx(exact / 2, abs=0.01)


def test_a_pedestrian_is_narrower_than_a_truck_and_an_empty_road_has_no_conflicts():
    scene = futures({1: (30 + 1.8j, 0), 2: (30 + 1.8j, 0)})
    scene = scene._replace(classes=np.array([ObjectClass.PEDESTRIAN, ObjectClass.TRUCK]))
    assert conflicts(car(), scene).probabilities == pytest.approx([0, 1], abs=0.02)
    assert conflicts(car(), futures({})).positions.shape == (0, 2)


def test_a_scene_is_paired_with_its_own_ticks_path_in_either_order():
    paths = [car(time) for time in (10.0, 10.1, 10.3)]  # 10.2 was withheld
    scenes = [futures({1: (44.6, 0)}, time=time) for time in (10.04, 10.1, 10.24, 10.34)]
    for order in (paths + scenes, scenes + paths):
        monitor = ConflictMonitor()
        assert [each.time for item in order for each in monitor.update(item)] == [
            10.04,
            10.1,
            10.34,
        ]
