import numpy as np
import pytest
from planted_futures import car, futures
from scipy.stats import norm
from traffic_scenes import from_a_car

from driver_tl_ros import ConflictMonitor, ObjectClass, TrajectoryPredictor
from driver_tl_ros.adas.conflicts import conflicts
from driver_tl_ros.parameters.inputs import Vehicle
from driver_tl_ros.parameters.loading import load
from simulation import ROOT, encounters

CENTRED = Vehicle(front=2.3, rear=2.3)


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
    found = conflicts(car(yaw=yaw), futures(users, yaw=yaw), CENTRED)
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


def test_the_outline_is_the_settings_and_autowares_is_from_the_rear_axle():
    """The car stands. One road user's tail is 3.75 m ahead, and another's nose 1.5 m behind."""
    standing = car()._replace(positions=np.zeros((30, 2)), speeds=np.zeros(30))
    scene = futures({"ahead": (6.05, 0), "behind": (-3.8, 0)}, std=0.005)

    def found(*settings):
        monitor = ConflictMonitor(load(*settings))
        return (monitor.update(standing) + monitor.update(scene))[0].probabilities

    assert found() == pytest.approx([0, 0], abs=0.02)
    assert found(ROOT / "config/autoware.yaml") == pytest.approx([1, 0], abs=0.02)
    assert found(None, ["vehicle.rear:=1.6"]) == pytest.approx([0, 1], abs=0.02)


def test_outlines_at_any_angle_meet_when_polygons_do():
    """Fast and thin ones too, which pass through each other between two steps."""
    rng, path, vehicle, times = np.random.default_rng(0), car(std=1e-4), Vehicle(), encounters.TIMES
    times = times[times <= 3]

    def corners(points, yaw, *outline):
        return encounters.corners(encounters.PlantedPath(points, yaw + 0 * times, 0, 0), *outline)

    own, outcomes = corners(20 * times + 0j, 0, vehicle.front, vehicle.rear, vehicle.width), []
    for _ in range(150):
        velocity, yaw = complex(*rng.normal(0, 25, 2)), rng.uniform(-np.pi, np.pi)
        start, size = 40 + complex(*rng.normal(0, 4, 2)) - 2 * velocity, rng.uniform(0.3, (12, 2.5))
        scene = futures({1: (start, velocity)}, std=1e-4)
        scene = scene._replace(yaws=np.array([yaw]), sizes=size[None])
        other = corners(start + velocity * times, yaw, size[0] / 2, size[0] / 2, size[1])
        gaps, found = encounters.gaps(own, other), conflicts(path, scene)
        if gaps.min() == 0:
            assert found.probabilities[0] > 0.99
            assert found.times[0] == pytest.approx(times[gaps.argmin()] + 0.04, abs=0.07)
        elif gaps.min() > 0.6:  # the polygons are compared only every 0.02 s
            assert found.probabilities[0] == 0
        outcomes.append(gaps.min() == 0)
    assert 40 < sum(outcomes) < 110


def car_at(seconds):
    path = car(seconds, std=0.2)
    return path._replace(positions=path.positions + np.array([20 * seconds, 0]))


def seen_from_the_car(seconds, objects, **reported):
    """The conflicts of a car that drives along x at 20 m/s, after `seconds`."""
    predictor = TrajectoryPredictor(paused=True)
    for sample in from_a_car(seconds + 0.1, objects, lambda time: 20 * time + 0j, 0.03, **reported):
        predictor.track(sample)
    return conflicts(car_at(seconds), predictor.catch_up()[0]).probabilities.max(initial=0)


@pytest.mark.parametrize("kind", [ObjectClass.TRUCK, ObjectClass.UNSTATED, ObjectClass.CLUTTER])
@pytest.mark.parametrize("before_impact", [2.5, 0.5])
def test_a_lorry_across_the_lane_is_a_conflict_and_one_along_the_next_lane_is_not(
    kind, before_impact
):
    def lorry(yaw):
        place = {1: 40 + 20 * before_impact + 4.95 + 4j}
        reported = {"yaws": [yaw], "sizes": [[10, 2.5]], "classes": [kind]}
        return seen_from_the_car(2, lambda _: place, **reported)

    assert lorry(np.pi / 2) > 0.9
    assert lorry(0) < 0.1


def test_a_vehicle_that_heads_for_the_car_is_not_trusted_to_follow_the_road():
    def oncoming(time):
        return {1: 70 + (3.5 - time) * (20 - 8j)}

    assert seen_from_the_car(2, oncoming, yaws=[np.angle(-20 + 8j)], sizes=[[4.5, 1.8]]) > 0.7


def test_a_jump_of_the_measured_pose_moves_no_conflict():
    path = car()._replace(positions=car().positions + np.array([0, 3.5]))
    found = conflicts(path, futures({"next lane": (30 + 3.5j, 0), "own lane": (30, 0)}))
    assert found.probabilities == pytest.approx([0, 1], abs=0.02)


def test_each_branch_of_the_path_counts_by_its_probability():
    shift = np.column_stack([np.zeros(30), car().times ** 2])
    std = np.sqrt(0.05**2 + 0.3 * shift**2)
    path = car()._replace(leaving=0.3, off_road=shift, std=std)
    found = conflicts(path, futures({"on the road": (55, 0), "off it": (55 + 7j, 0)}))
    assert found.probabilities == pytest.approx([0.7, 0.3], abs=0.02)
    assert found.positions[:, 1] == pytest.approx([0, 6.3], abs=0.7)


def test_planted_collisions_are_foretold_and_wide_misses_are_not():
    found = list(encounters.encounters(6, seed=2, faulty=False))
    seen = [each for each in found if each.predicted[1]]
    alarms = np.array([encounters.probability(each.predicted[1]) > 0.5 for each in seen])
    gaps = np.array([each.gap for each in seen])
    assert alarms[gaps == 0].mean() > 0.9
    assert alarms[gaps > 1].mean() < 0.1


def test_a_long_block_gives_what_single_scenes_do():
    times = np.arange(400) / 10
    paths = [
        car(time, std=0.5)._replace(leaving=time / 50, off_road=np.ones((30, 2))) for time in times
    ]
    scenes = [
        futures({k: (40 + 0.1j * time * k, 0) for k in range(n % 3)}, time)
        for n, time in enumerate(times)
    ]
    found = ConflictMonitor().update_many(paths + scenes)
    for block, path, scene in zip(found, paths, scenes, strict=True):
        assert block.probabilities == pytest.approx(conflicts(path, scene).probabilities)


def test_a_lead_car_that_brakes_hard_is_expected_to_go_on_braking():
    def lead(time):
        return {1: 20 * time + 24.75 - 3 * max(time - 1, 0) ** 2}  # it is hit after 3.5 s

    assert seen_from_the_car(2, lead, yaws=[0], sizes=[[4.6, 1.8]]) > 0.8


def test_a_cut_in_is_believed_unless_this_trackers_sideways_speeds_have_been_wrong():
    def cut_in(wobble):
        def objects(time):
            aside = 3.5 - 0.9 * max(time - 11, 0)
            far = 20 * time + 60 + 1j * (wobble * np.sin(4 * time) - 7)
            return {1: 20 * time + 2 + 1j * aside, 2: far, 3: far + 20}

        predictor = TrajectoryPredictor(paused=True)
        scene = predictor.update_many(from_a_car(12.1, objects, lambda t: 20 * t + 0j, 0.02))[-1]
        return conflicts(car_at(12), scene).probabilities[0]

    assert cut_in(wobble=0) > 0.8 > 0.7 > cut_in(wobble=0.4)
