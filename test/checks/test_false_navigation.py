"""False navigation is corrected or blamed, and never makes steering look wrong."""

import math
import re

import numpy as np
import pymap3d
import pytest
from faults import Checked, navigated
from honest_drives import winding
from scipy.spatial.transform import Rotation
from vehicle_messages import convert, odometry

from driver_tl_ros.samples import Navigation, Steering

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


def ferried(skew, speed_by, before=20):
    """The messages of a drive that goes on a ferry for 100 s, with the car `skew` to its course."""
    time = np.arange(1000) / 10
    speed, rate = 8 * np.minimum(time / 15, 1) * np.minimum(time[::-1] / 15, 1), 0.01
    road = winding(before + 0.1, rate=10) if before else []
    start = road[-1] if road else POSES[0]
    stopped = start.time + 2  # after a gap, which stands for the boarding
    yaw = start.yaw + rate * time
    track = complex(start.x, start.y) + np.cumsum(speed * np.exp(1j * (yaw + skew))) / 10
    result = [each if isinstance(each, Steering) else message(each) for each in road]
    for t, v, heading, place in zip(stopped + time, speed, yaw, track, strict=True):
        linear = (v * math.cos(skew), v * math.sin(skew), 0) if speed_by == "unit" else (0, 0, 0)
        pose = Navigation(t, place.real, place.imag, heading, 0.0, rate)
        result += [Steering(t, 0.02), message(pose, {"twist__twist__linear": linear})]
    shift = stopped + 2
    for each in winding(30, speed=9.0, rate=10, heading=float(yaw[-1])):
        each = each._replace(time=each.time + shift)
        if isinstance(each, Navigation):
            each = message(each, x=each.x + track[-1].real, y=each.y + track[-1].imag)
        result.append(each)
    return result


@pytest.mark.parametrize("before", [20, 0])
@pytest.mark.parametrize("speed_by", ["unit", "wheels"])
@pytest.mark.parametrize("skew", [0.0, math.pi, RIGHT, 0.7])
def test_a_ferry_changes_no_setting_and_is_forgotten_within_ten_seconds(skew, speed_by, before):
    items = ferried(skew, speed_by, before)
    poses, converter = convert([each for each in items if not isinstance(each, Steering)])
    items[1::2] = poses
    checked = Checked(items)
    assert not checked.withheld[-200:].any() and checked.verdict.confirmed, checked.reasons
    assert not converter.navigation.motion.corrections()
    assert ":=" not in checked.reasons or not before  # at first it may as well be the mounting


@pytest.mark.parametrize("degrees", [3.0, -1.5, 8.0])
def test_a_unit_that_is_mounted_a_few_degrees_off_is_corrected(degrees):
    off = math.radians(degrees)
    true = winding(40, speed=20.0, rate=10)[1::2]
    items = [
        message(
            pose,
            {"twist__twist__linear": (pose.speed * math.cos(off), -pose.speed * math.sin(off), 0)},
            yaw=pose.yaw + off,
        )
        for pose in true
    ]
    poses, converter = convert(items)
    assert abs(math.remainder(poses[-1].yaw - true[-1].yaw, math.tau)) < math.radians(0.3)
    assert poses[-1].speed == pytest.approx(true[-1].speed, abs=0.02)
    said = re.search(r"(\S+) degrees.*navigation.mount_yaw:=(\S+)", converter.findings()[0])
    assert float(said[1]) == pytest.approx(math.degrees(float(said[2])), abs=0.06)
    poses, _ = convert(items, "navigation.mount_yaw:=0.001")
    assert math.remainder(poses[-1].yaw - true[-1].yaw, math.tau) == pytest.approx(off - 0.001)
