"""A position with no yaw rate or heading gives the turning, and with it the sign of steering."""

import math

import numpy as np
import pymap3d
import pytest
from faults import Checked, spoilt
from honest_drives import columns, steered, winding
from vehicle_messages import convert, message, topic_of

from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation
from driver_tl_ros.signals.navigation.reckoner import Locator
from driver_tl_ros.steering.predictor import SteeringPredictor

SOUND = winding(90, rate=10)
RECEIVERS = [(1, 0.0), (1, 0.02), (1, 0.3), (2, 0.05), (10, 0.3)]  # ticks a fix; noise in metres


def tracked(samples, every=1, noise=0.0):
    locator = Locator(load(None, ["navigation.position:=metres"]).navigation, turns=False)
    errors, result = np.random.default_rng(0).normal(0, noise, (len(samples), 2)) @ (1, 1j), []
    for tick, (wheel, pose) in enumerate(zip(samples[::2], samples[1::2], strict=True)):
        if tick % every == 0:
            locator.position(pose.time, complex(pose.x, pose.y) + complex(errors[tick]))
        result += [wheel, *locator.speed(pose.time, pose.speed)]
    return result


@pytest.mark.parametrize(("noise", "heading", "rate"), [(0.0, 0.015, 0.04), (0.05, 0.05, 0.09)])
def test_heading_and_yaw_rate_come_from_the_track(noise, heading, rate):
    got, true = columns(tracked(SOUND, noise=noise))[:, 50:], columns(SOUND)[:, 50:]
    assert np.sqrt(np.mean(np.angle(np.exp(1j * (got[4] - true[4]))) ** 2)) < heading
    assert np.sqrt(np.mean((got[6] - true[6]) ** 2)) < rate * true[6].std() / 0.1


@pytest.mark.parametrize(("every", "noise"), RECEIVERS)
def test_honest_steering_is_confirmed(every, noise):
    checked = Checked(tracked(SOUND, every, noise))
    assert checked.verdict.confirmed and not checked.withheld.any(), checked.reasons
    assert not checked.states[-1].reckoned


@pytest.mark.parametrize(("every", "noise"), RECEIVERS)
def test_mirrored_steering_is_advised_its_sign(every, noise):
    checked = Checked(tracked(spoilt(SOUND, "mirrored"), every, noise))
    assert checked.verdict.remedy == (("steering.sign", -1),)
    assert not checked.learnt[30:].any()


@pytest.mark.parametrize("noise", [0.0, 0.05, 0.3])
def test_stopping_and_reversing_turn_no_heading_round(noise):
    def speed(time):
        return np.interp(time, [0, 15, 20, 30, 33, 40, 43, 50], [10, 10, 0, 0, -3, -3, 0, 8])

    sound = steered(lambda time: 0.8 * np.sin(0.5 * time), speed, 70, 10)
    samples = tracked(sound, noise=noise)
    assert not Checked(samples).withheld.any()
    errors = np.angle(np.exp(1j * (columns(samples)[4] - columns(sound)[4])))
    assert np.abs(errors[30:]).max() < 0.5


def test_the_track_gives_a_path_and_a_remembered_road(tmp_path):
    def predictions(day, samples):
        parameters = load(None, [f"roads:={tmp_path / 'roads.npz'}"])
        with SteeringPredictor(parameters, in_car=True) as predictor:
            later = (each._replace(time=each.time + 86400 * day) for each in samples)
            return [made for each in later for made in predictor.update(each)]

    first = predictions(0, tracked(SOUND, noise=0.02))[300:800]
    second = predictions(1, tracked(winding(90, rate=20), every=2, noise=0.02))[300:800]
    assert not any(each.road for each in first)
    assert np.mean([each.road is not None for each in second]) > 0.8
    places = columns(SOUND)[2:4].T
    errors = []
    for made in first:
        path, tick = made.path, round(10 * (made.time - SOUND[0].time))
        assert path.in_world
        errors.append(
            np.hypot(*(path.positions[np.abs(path.times - 1).argmin()] - places[tick + 10]))
        )
    assert np.mean(errors) < 0.5


def test_fixes_and_a_speed_are_enough_in_a_bag():
    items = []
    for pose in SOUND[1:200:2]:
        latitude, longitude, _ = map(float, pymap3d.enu2geodetic(pose.x, pose.y, 0, 48, 11, 0))
        items += [
            message("sensor_msgs/NavSatFix", pose.time, latitude=latitude, longitude=longitude),
            message("geometry_msgs/TwistStamped", pose.time, twist__linear=(pose.speed, 0, 0)),
        ]
    last = convert(items, f"speed.topic:={topic_of(items[1])}")[0][-1]
    assert isinstance(last, Navigation) and last.fix and not last.reckoned
    assert abs(math.remainder(last.yaw - SOUND[199].yaw, math.tau)) < 0.03


def test_a_logged_track_shows_the_sign(real_data):
    path = real_data / "loggers" / "track_but_no_yaw_rate.csv"
    settings = ["steering.field:=Steering Angle", "steering.unit:=deg", "speed.field:=Speed (MPH)"]
    samples = Recording(path, load(None, settings)).samples()
    assert Checked(sample for _, sample in samples).verdict.remedy == (("steering.sign", -1),)
