"""The road ahead and the vehicle ahead must show in the published steering."""

import numpy as np
import pytest
from drives import demo
from planted import driven, over_hold, weaving
from predicting import Core
from scipy.ndimage import gaussian_filter1d

from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import Navigation, RoadLine

SECONDS = 70


def bends(seed):
    """The steering that a winding road asks for."""
    angles = gaussian_filter1d(np.random.default_rng(seed).normal(size=10 * SECONDS), 12)
    return 0.25 * angles / angles.std()


def one_pass(seed, start=1000.0, road=0):
    """Each pass has a driver's own small corrections, which leave the car in its lane."""
    return driven(
        bends(road) + np.gradient(np.gradient(weaving(SECONDS, 2.0, seed, 0.1))), start=start
    )


def centre_line(road):
    poses = [each for each in driven(bends(road)) if isinstance(each, Navigation)]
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


@pytest.mark.parametrize("road", [1, 2])
def test_the_path_of_another_road_does_little_harm(blind, road):
    misled = Core().feed([centre_line(road), *one_pass(1)]).predictions
    for horizon in (0.1, 1.0, 3.0):  # both roads begin alike, and nothing shows the parting before
        assert over_hold(misled, horizon) < 1.2 * over_hold(blind, horizon)
        assert over_hold(misled[100:], horizon) < 1.1 * over_hold(blind[100:], horizon)


def test_the_vehicle_ahead_is_an_input():
    seeing, not_seeing = (
        Core(roads=RoadTracker(sources=())).feed(demo(0, 15, objects)).means
        for objects in (True, False)
    )
    assert np.abs(seeing - not_seeing).max() > np.radians(0.1)
