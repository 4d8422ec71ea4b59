"""False navigation is corrected or blamed, and never makes steering look wrong."""

import math

import numpy as np
import pymap3d
import pytest
from faults import Checked, navigated
from honest_drives import winding
from scipy.spatial.transform import Rotation
from vehicle_messages import convert, odometry

from driver_tl_ros.samples import Navigation

SOUND = winding(30, rate=10)
POSES = SOUND[1::2]
RIGHT = math.pi / 2


def degrees(pose):
    return pymap3d.enu2geodetic(pose.x, pose.y, 0, 48, 11, 0)[:2]


def ecef(pose):
    return pymap3d.enu2ecef(pose.x, pose.y, 0, 38, -122, 0)


def message(pose, fields=None, **changes):
    return odometry(*pose._replace(**changes)[:6], **(fields or {}))


def ned(pose, frame):
    turned = {"yaw": RIGHT - pose.yaw, "yaw_rate": -pose.yaw_rate}
    return message(pose, {"frame": frame}, x=pose.y, y=pose.x, **turned)


def sideways(pose):
    return message(pose, {"twist__twist__linear": (0, -pose.speed, 0)}, yaw=pose.yaw + RIGHT)


# The message for a true pose, and a word of what the user is told.
CERTAIN = {
    "ned": (lambda p: ned(p, "odom_ned"), "north-east-down"),
    "backwards": (lambda p: message(p, yaw=p.yaw + math.pi, speed=-p.speed), "backwards"),
    "sideways": (sideways, "+90 degrees"),
    "from north": (lambda p: message(p, yaw=p.yaw - RIGHT), "-90 degrees"),
    "heading reversed": (lambda p: message(p, yaw=p.yaw + math.pi), "180 degrees"),
    "speed reversed": (lambda p: message(p, speed=-p.speed), "reverse"),
    "km/h": (lambda p: message(p, speed=p.speed * 3.6), "km/h"),
    "mph": (lambda p: message(p, speed=p.speed * 2.237), "miles"),
    "lat lon": (lambda p: message(p, {"pose__pose__position": (*degrees(p), 0)}), "degrees"),
    "lon lat": (lambda p: message(p, {"pose__pose__position": (*degrees(p)[::-1], 0)}), "degrees"),
    "ecef": (lambda p: message(p, {"pose__pose__position": ecef(p)}), "ECEF"),
}
UNCERTAIN = {
    "compass": (lambda p: message(p, yaw=RIGHT - p.yaw, yaw_rate=-p.yaw_rate), "clockwise"),
    "clockwise, sound gyro": (lambda p: message(p, yaw=-p.yaw), "clockwise"),
    "askew": (lambda p: message(p, yaw=p.yaw + 0.6), "degrees off the direction"),
    "x and y swapped": (lambda p: message(p, x=p.y, y=p.x), "mirrored position"),
    "flat ecef": (lambda p: message(p, x=ecef(p)[0], y=ecef(p)[1]), "ECEF"),
}


def converted(build, *overrides):
    poses, converter = convert([build(pose) for pose in POSES], *overrides)
    samples = list(SOUND)
    samples[1::2] = poses
    return Checked(samples, *overrides), converter


def assert_sound(checked, first):
    """From the tick `first` on."""
    assert not checked.withheld[first:].any() and checked.verdict.confirmed, checked.reasons
    got = np.array([Navigation(s.time, *s[2:7])[:6] for s in checked.states[first:]])
    true = np.array([pose[:6] for pose in POSES[first:]])
    assert np.abs(np.diff(got[:, 1:4] - true[:, 1:4], axis=0)).max() < 0.05
    assert abs(math.remainder(got[0, 3] - true[0, 3], math.tau)) < 0.02
    assert got[:, 4:] == pytest.approx(true[:, 4:], abs=0.02)


def following(remedy):
    return [f"{name}:={value}" for name, value in remedy]


@pytest.mark.parametrize("name", CERTAIN)
def test_what_the_data_makes_certain_is_corrected_and_stated(name):
    build, word = CERTAIN[name]
    checked, converter = converted(build)
    assert word in " ".join(converter.findings())
    assert "steering." not in checked.reasons
    assert_sound(checked, 120)
    checked, converter = converted(
        build, *following(converter.navigation.motion.corrections().remedy)
    )
    assert_sound(checked, 0)
    assert not converter.navigation.motion.corrections()


@pytest.mark.parametrize("name", UNCERTAIN)
def test_the_rest_is_blamed_and_the_advice_is_right(name):
    build, word = UNCERTAIN[name]
    checked, _ = converted(build)
    assert checked.verdict.blame == "navigation" and word in checked.verdict.reason
    assert "steering." not in checked.reasons and not checked.learnt.any()
    assert_sound(converted(build, *following(checked.verdict.remedy))[0], 40)


def test_north_east_down_in_a_frame_that_does_not_say_so():
    checked, _ = converted(lambda pose: ned(pose, "local"))
    assert "cannot tell" in checked.verdict.reason and not checked.learnt.any()
    assert_sound(converted(lambda pose: ned(pose, "local"), "navigation.axes:=ned")[0], 0)


def test_a_setting_of_the_users_is_not_overruled():
    checked, converter = converted(message, "navigation.speed_scale:=3.6")
    assert checked.verdict.remedy == (("navigation.speed_scale", 1.0),)
    assert "km/h" in converter.problems()


def test_a_pose_that_is_earth_centred_throughout_is_refused_by_name():
    tilted = Rotation.from_euler("ZY", [-122, 52], degrees=True).as_quat()
    fields = {"pose__pose__position": ecef(POSES[0]), "pose__pose__orientation": tilted}
    samples, converter = convert([odometry(**fields)])
    assert not samples and "ECEF" in converter.problems()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda s: POSES[120]._replace(time=s.time), "frozen"),
        (lambda s: s._replace(x=POSES[120].x, y=POSES[120].y), "frozen"),
        (lambda s: s._replace(yaw=POSES[120].yaw, yaw_rate=0.0), "navigation"),
        (lambda s: s._replace(speed=0.0), "speed"),
        (lambda s: s._replace(yaw_rate=0.0), "yaw rate"),
        (lambda s: s._replace(yaw_rate=math.degrees(s.yaw_rate)), "yaw rate"),
    ],
    ids=["all", "position", "heading", "speed", "gyro dead", "gyro in degrees"],
)
def test_a_passing_fault_is_blamed_on_navigation_and_ends(change, words):
    checked = Checked(
        navigated(winding(45, rate=10), lambda s: change(s) if 112 <= s.time < 122 else s)
    )
    assert any(v.blame == "navigation" and words in v.reason for v in checked.verdicts)
    assert not checked.learnt[135:215].any()
    assert checked.learnt[:80].all() and checked.verdict.confirmed
    assert "steering." not in checked.reasons
