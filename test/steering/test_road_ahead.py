"""The road ahead and the vehicle ahead must show in the published steering."""

import numpy as np
import pytest
from drives import demo
from planted import driven, over_hold, weaving
from planted_roads import drive, queueing, road, samples
from predicting import Core
from scipy.ndimage import gaussian_filter1d

from driver_tl_ros.road.tracker import RoadTracker, learn
from driver_tl_ros.samples import Navigation, RoadLine

SECONDS = 70


def bends(seed):
    """The steering that a winding road asks for."""
    angles = gaussian_filter1d(np.random.default_rng(seed).normal(size=10 * SECONDS), 12)
    return 0.25 * angles / angles.std()


def one_pass(seed, start=1000.0):
    """Each pass has a driver's own small corrections, which leave the car in its lane."""
    return driven(
        bends(0) + np.gradient(np.gradient(weaving(SECONDS, 2.0, seed, 0.1))), start=start
    )


def centre_line(seed):
    poses = [each for each in driven(bends(seed)) if isinstance(each, Navigation)]
    return RoadLine(999.0, True, np.array([(each.x, each.y) for each in poses]))


@pytest.fixture(scope="module")
def blind():
    return Core().feed(one_pass(1)).predictions


@pytest.mark.parametrize("horizon", [1.0, 3.0])
def test_a_second_pass_is_predicted_far_better_than_the_first(blind, horizon, second_pass):
    assert over_hold(second_pass, horizon) < 0.4 * over_hold(blind, horizon)


@pytest.fixture(scope="module")
def second_pass():
    core = Core().feed(one_pass(2, start=100.0))
    core.predictions.clear()
    return core.feed(one_pass(1)).predictions


def test_a_path_helps_from_the_first_seconds(blind):
    guided = Core().feed([centre_line(0), *one_pass(1)]).predictions
    assert over_hold(guided[:200], 3.0) < 0.4 * over_hold(blind[:200], 3.0)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_path_of_another_road_does_little_harm(blind, seed):
    misled = Core().feed([centre_line(seed), *one_pass(1)]).predictions
    for horizon in (0.1, 1.0, 3.0):  # both roads begin alike, and nothing shows the parting before
        assert over_hold(misled, horizon) < 1.2 * over_hold(blind, horizon)
        assert over_hold(misled[100:], horizon) < 1.1 * over_hold(blind[100:], horizon)


@pytest.mark.parametrize("flaw", ["noise", "fold"])
def test_a_rough_path_does_no_harm(blind, flaw):
    line = centre_line(0)
    points, ticks = line.points.copy(), np.arange(len(line.points))
    if flaw == "noise":
        points += np.random.default_rng(0).normal(0, 0.3, points.shape)
    else:  # as a late fix leaves in a recorded track
        points = points[np.where(ticks % 150 > 140, ticks - 12, ticks)]
    guided = Core().feed([line._replace(points=points), *one_pass(1)]).predictions
    assert over_hold(guided, 1.0) < 1.1 * over_hold(blind, 1.0)
    assert over_hold(guided, 3.0) < 0.8 * over_hold(blind, 3.0)


def after(earlier, states):
    """(ticks, horizons) the predicted change of angle, in degrees."""
    made = Core(roads=RoadTracker(learn(earlier))).feed(samples(states)).predictions
    return np.degrees([each.mean - each.state.angle for each in made])


def test_a_car_that_waits_before_a_known_turn_is_not_expected_to_steer():
    junction = road((150, 0), (25, 1 / 16), (100, 0))
    waiting = queueing(junction, [0, 10, 19, 50, 55, 65], [10, 10, 0, 0, 5, 5])
    changes = after(drive(junction, 6), waiting)
    assert np.abs(changes[220:490]).max() < 5
    assert changes[500:540, -1].max() > 40


def test_a_queue_with_a_biased_gyro_is_not_remembered_as_a_bend():
    straight = road((400, 0))
    speeds = [10, 10, 0, 0, 1, 1, 10, 10]
    earlier = queueing(straight, [0, 10, 15, 25, 27, 70, 76, 95], speeds, bias=0.01)
    assert np.abs(after(earlier, drive(straight, 12))).max() < 7  # 22 with the bias left in


def test_the_vehicle_ahead_is_an_input():
    seeing, not_seeing = (
        Core(roads=RoadTracker(sources=())).feed(demo(0, 15, objects)).means
        for objects in (True, False)
    )
    assert np.abs(seeing - not_seeing).max() > np.radians(0.1)
