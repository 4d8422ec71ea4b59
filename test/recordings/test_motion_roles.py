import math
from pathlib import Path

import pytest
from vehicle_messages import joint, marker, markers, odometry, record

from driver_tl_ros import load_parameters, read_samples
from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation, Objects, Steering
from driver_tl_ros.signals.aligner import SceneBuilder
from driver_tl_ros.signals.messages.catalog import ODOMETRY, PARTS
from driver_tl_ros.signals.navigation.reckoner import Reckoner
from driver_tl_ros.signals.roles import assign

REPORT = {"/velocity": "autoware_vehicle_msgs/msg/VelocityReport"}
TWIST = {"/cmd_vel": PARTS["twist"][0]}


def chosen(topics, *overrides):
    return assign(topics, load_parameters(None, overrides), ["navigation"]).names


def test_a_navigation_unit_comes_first_and_a_twist_must_be_named():
    assert chosen(REPORT) == {"yaw_rate": "/velocity", "speed": "/velocity"}
    assert chosen(REPORT | {"/odom": ODOMETRY}) == {"navigation": "/odom"}
    assert chosen(TWIST) == {}
    assert chosen(TWIST | {"/odom": ODOMETRY}, "speed.topic:=/cmd_vel") == {"speed": "/cmd_vel"}


def test_fields_and_units_of_any_message_give_the_motion():
    entries = [("/wheel", 1, joint(0.1, 1)), ("/chassis", 1, odometry(1, 0, 0, 0, 72, 9))]
    settings = ["speed.topic:=/chassis", "speed.unit:=kph", "yaw_rate.topic:=/chassis"]
    settings += ["yaw_rate.unit:=deg/s", "yaw_rate.scale:=-1"]
    *_, pose = read_samples(record(Path("bag"), entries), load_parameters(None, settings))
    assert pose[4:6] == pytest.approx((20, -math.pi / 20))
    with pytest.raises(UserError, match="km/h, mph"):
        Recording("bag", load_parameters(None, [*settings, "speed.unit:=fast"]))


def test_a_slow_speed_is_held_and_a_silent_yaw_rate_becomes_unknown():
    reckoner, poses = Reckoner(load_parameters().navigation, turns=True), []
    for tick in range(60):
        poses += reckoner.yaw_rate(tick / 10, 0.1) if tick < 30 else ()
        poses += reckoner.speed(tick / 10, 10.0) if tick % 10 == 0 else ()
    assert {round(each.time * 10) for each in poses} >= set(range(10, 30))
    assert poses[-1].speed == 10 and math.isnan(poses[-1].yaw_rate + poses[-1].x)


def test_an_unknown_pose_survives_a_standard_bag_and_gives_no_scene():
    (pose,) = Reckoner(load_parameters().navigation, turns=False).speed(1.0, 10.0)
    write_bag(Path("bag"), [Steering(0.0, 0.1), pose])
    assert str(list(read_samples("bag"))[1]) == str(pose)
    builder = SceneBuilder()
    builder.add(pose)
    assert not builder.add(Objects(1.0, False, (), *[None] * 3)) and "yaw rate" in builder.fault({})


def test_navigation_and_objects_need_no_steering():
    entries = [("/odom", 1, odometry(1)), ("/objects", 1, markers(marker()))]
    recording = Recording(record(Path("bag"), entries), load_parameters())
    assert [type(sample) for _, sample in recording.samples()] == [Navigation, Objects]
    assert "Only trajectories" in str(recording.notes)


def test_messages_logged_at_time_zero_do_not_stretch_a_bag():
    times = [0, 0, 1.5e9, 1.5e9 + 60]
    bag = Bag(record(Path("bag"), [("/wheel", time, joint(0.0)) for time in times]))
    assert bag.end - bag.start == pytest.approx(60)
