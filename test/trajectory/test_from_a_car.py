"""What the shipped weights make of a moving car's perception."""

import numpy as np
import pytest
from traffic_scenes import from_a_car

from driver_tl_ros.adas.traffic_messages import NO_ID, cloud_points, view_points
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Navigation, ObjectClass, RoadLine
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor
from driver_tl_ros.trajectory.tracking.frames import PoseFilter
from driver_tl_ros.trajectory.tracking.windows import HORIZON, as_pairs, as_points


def published(samples, predictor=None):
    predictor = predictor or TrajectoryPredictor(paused=True)
    return [futures for sample in samples for futures in predictor.update(sample)]


def ade(futures, objects):
    """By id."""
    paths = as_points(futures.positions[:, 0])
    return {
        key: np.abs(path - [objects(futures.time + ahead)[key] for ahead in HORIZON]).mean()
        for key, path in zip(futures.ids, paths, strict=True)
    }


def oncoming(time):
    return {"a": 70 - 12 * time + 3.5j}


def test_a_new_object_follows_its_reported_velocity_from_the_first_frame():
    first = published(from_a_car(0.1, oncoming, velocities=[[-12, 0]], yaws=[np.pi]))[0]
    assert ade(first, oncoming)["a"] < 4  # standing still errs by 25 m


def test_without_a_reported_velocity_half_a_second_is_enough():
    assert ade(published(from_a_car(0.5, oncoming, noise=0.05))[-1], oncoming)["a"] < 2.5


@pytest.mark.parametrize(
    "wrong", [{"velocities": [[0, 0]]}, {"velocities": [[12, 0]]}, {"yaws": [1.2]}, {"yaws": [0.0]}]
)
def test_reports_that_contradict_the_positions_do_no_harm(wrong):
    told, untold = (published(from_a_car(1.5, oncoming, **each))[-1] for each in (wrong, {}))
    assert ade(told, oncoming)["a"] < ade(untold, oncoming)["a"] + 0.5


def test_a_sensor_whose_velocities_were_wrong_is_not_believed_about_a_new_object():
    def objects(time):
        return {
            **oncoming(time),
            "b": 30 + 15 * time,
            **({"parked": 90 - 4j} if time > 2.85 else {}),
        }

    def first_future(velocities):
        samples = from_a_car(3, objects, velocities=lambda time: velocities[: len(objects(time))])
        return ade(published(samples)[-1], objects)["parked"]

    assert first_future([[9, 9], [-9, 9], [0, 20]]) < 0.5 * first_future(
        [[-12, 0], [15, 0], [0, 20]]
    )


def test_pedestrians_and_cyclists_keep_their_own_pace_and_clutter_has_no_future():
    def objects(time):
        return {"walker": 60 + (1.3 * time - 6) * 1j, "bike": 40 + 5 * time - 3j, "bush": 70 + 5j}

    classes = [ObjectClass.PEDESTRIAN, ObjectClass.CYCLIST, ObjectClass.CLUTTER]
    futures = published(from_a_car(2, objects, noise=0.03, classes=classes))[-1]
    assert (futures.ids, futures.classes.tolist()) == (("walker", "bike"), classes[:2])
    assert futures.probabilities[:, 0].tolist() == [1, 1]
    assert max(ade(futures, objects).values()) < 0.4


def test_unclassified_objects_are_told_apart_by_size_and_motion():
    def objects(t):
        return {
            "post": 70 + 4j,
            "stopped": 90 + 0j,
            "walker": 60 + 1.3j * t,
            "reflection": 30 + 15 * t,
            "echo": 15 * t,
        }

    futures = published(from_a_car(2, objects, sizes=[[0.4, 0.4]] * 4 + [[4.5, 1.8]]))[-1]
    assert dict(zip(futures.ids, futures.classes, strict=True)) == {
        "walker": ObjectClass.PEDESTRIAN,
        "reflection": ObjectClass.UNSTATED,
        "stopped": ObjectClass.UNSTATED,
    }


def test_clutter_that_drives_like_a_car_is_one():
    samples = from_a_car(1, oncoming, classes=[ObjectClass.CLUTTER], sizes=[[4.5, 1.8]])
    assert [len(futures.ids) for futures in published(samples)][::9] == [0, 1]


def test_five_hundred_posts_push_out_neither_the_lead_car_nor_the_next_lane():
    posts = {n: n // 2 * 0.4 - 20 + (-1) ** n * 6j for n in range(500)}
    predictor = TrajectoryPredictor(Parameters(trajectory=Trajectory(max_vehicles=8)), paused=True)
    samples = from_a_car(1, lambda t: {**posts, "lead": 80 + 15 * t, **oncoming(t)})
    futures = published(samples, predictor)
    assert all("lead" in each.ids and len(each.ids) == 8 for each in futures)
    assert all("a" in each.ids for each in futures[4:])


def test_parked_cars_stay_parked_and_the_poses_drift_is_learnt():
    """The odometry is 4 % long, so in its frame the ground moves at 0.4 m/s."""
    pytest.importorskip("torch")

    def parked(time):
        return {n: 12 * n + 0.4 * time - 2.8j for n in range(40) if -5 < 12 * n - 9.6 * time < 70}

    predictor = TrajectoryPredictor()
    futures = published(from_a_car(12, parked, lambda time: 10 * time + 0j, noise=0.08), predictor)
    moved = [np.linalg.norm(f.positions[:3, 0, -1] - f.origins[:3], axis=1) for f in futures[20:]]
    assert np.percentile(moved, 90) < 1.5
    scores = predictor.status().drive["standing"]
    assert scores.published.ade < 0.8 * min(scores.standing_still.ade, scores.starting_weights.ade)


def bend(distance):
    """Straight along x up to 0, then to the left at a radius of 70 m."""
    return complex(distance) if distance < 0 else 70j * (1 - np.exp(1j * distance / 70))


def test_a_follower_is_expected_to_take_the_bend_that_the_car_has_taken():
    def objects(time):
        return {"behind": bend(12 * time - 70)}

    def error(ego):
        return ade(published(from_a_car(5.5, objects, ego))[-1], objects)["behind"]

    assert error(lambda t: bend(12 * t - 30)) < 0.7 * error(lambda t: 12 * t - 30 + 0j)


def test_a_lead_car_is_expected_to_follow_the_road_ahead():
    def objects(time):
        return {"lead": bend(12 * time - 40)}

    road = RoadLine(0.0, True, as_pairs(np.array([bend(each) for each in range(-100, 100)])))
    samples = list(from_a_car(3, objects, lambda time: bend(12 * time - 60)))
    mapped, blind = (
        ade(published(each)[-1], objects)["lead"] for each in ([road, *samples], samples)
    )
    assert mapped < 0.85 * blind


def test_the_drives_scores_are_those_of_what_was_published():
    def objects(time):
        return {"a": 30 + 15 * time + 3 * np.sin(time), "parked": 150 - 5j}

    predictor = TrajectoryPredictor(paused=True)
    futures, scores = published(from_a_car(10, objects), predictor), predictor.status().drive
    errors = [ade(each, objects)["a"] for each in futures[20:60:4]]
    assert scores["moving"].futures == scores["standing"].futures == len(errors)
    assert scores["moving"].published.ade == pytest.approx(np.mean(errors), abs=1e-3)
    assert scores["standing"].standing_still.fde == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("stale", [0.0, 0.05])
def test_a_jittery_position_is_smoothed_and_a_steady_one_is_left_alone(stale):
    rng, smoother, errors = np.random.default_rng(0), PoseFilter(), []
    for time in np.arange(300) / 10:
        pose = Navigation(time, 20 * (time + stale * rng.uniform(-1, 1)), 0, 0, 20.4, 0)
        errors.append(smoother.smoothed(pose).x - 20 * time)
    assert np.abs(errors[200:]).mean() <= 6 * stale  # as measured: 10 * stale
    assert np.abs(np.diff(errors[20:])).mean() <= stale  # as measured: 13 * stale


def test_clouds_carry_the_perceptions_ids_and_one_fits_floats():
    uuid, far = "00112233445566778899aabbccddeeff", 4e6 + 5e6j

    def objects(time):
        return {key: far + 20 + 15 * time + 4j * n for n, key in enumerate([7, "cars/12", uuid])}

    futures = published(from_a_car(1, objects, lambda time: far + 15 * time))[-1]
    firsts = cloud_points(futures)[::80]
    assert firsts["id"].tolist() == [7, 12, NO_ID]
    assert firsts["uuid"][2].tobytes().hex() == uuid
    assert view_points(futures)[0].tolist()[:2] == pytest.approx([21.5, 0], abs=0.1)


@pytest.mark.parametrize("kind", [ObjectClass.PEDESTRIAN, ObjectClass.CLUTTER])
def test_what_stands_just_behind_a_reversing_car_has_a_future(kind):
    samples = from_a_car(0.3, lambda _: {"behind": -1.8}, classes=[kind])
    pose = Navigation(0, 0, 0, 0, -1.0, 0)
    reversing = [
        pose._replace(time=each.time, x=-each.time)
        if isinstance(each, Navigation)
        else each._replace(in_world=True, positions=np.array([[-1.8, 0]]))
        for each in samples
    ]
    assert published(reversing)[-1].ids == ("behind",)
