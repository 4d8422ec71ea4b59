"""Live inputs that are not on the default topics."""

import math
from itertools import cycle

import numpy as np
import pytest
from drives import START, demo
from predicting import Core

pytest.importorskip("rclpy", reason="ROS 2 is absent")
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import Imu, NavSatFix

from benchmarks.rig import seconds
from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.nodes.base import stamp
from driver_tl_ros.nodes.inbox import message_class
from driver_tl_ros.nodes.navigation_node import ImuPairing
from driver_tl_ros.recordings.bags.standard import TOPICS, encode
from driver_tl_ros.samples import Navigation, Steering
from driver_tl_ros.system import topics

NAVIGATION = f"{topics.NAMESPACE}/navigation"
FROZEN = "learning.enabled:=false"  # as a node is on old stamps
DBC = (
    'VERSION ""\nBU_: EPS\nBO_ 37 STEER: 8 EPS\n SG_ ANGLE : 0|32@1- (0.00001,0) [0|0] "deg" EPS\n'
)


def assert_as_offline(rig, samples, tolerance):
    offline = Core(FROZEN).feed(samples).by_tick()
    rig.wait(lambda: rig.predicted_until > samples[-1].time - 0.2)
    live = rig.next_angles()
    ticks = sorted(live.keys() & offline.keys())
    assert len(ticks) >= 0.95 * len(offline)
    assert [live[t] for t in ticks] == pytest.approx(
        [offline[t].mean[0] for t in ticks], abs=tolerance
    )


def in_parts(sample):
    fix, imu, twist = (
        NavSatFix(latitude=48 + sample.y / 111e3, longitude=11 + sample.x / 74e3),
        Imu(),
        TwistStamped(),
    )
    fix.status.status = 0
    imu.orientation.z, imu.orientation.w = math.sin(sample.yaw / 2), math.cos(sample.yaw / 2)
    imu.angular_velocity.z, twist.twist.linear.x = sample.yaw_rate, sample.speed
    for message in (fix, imu, twist):
        message.header.stamp = stamp(sample.time)
    return fix, imu, twist


def await_joined(rig, publish):
    """Sends later poses until the steering node hears the navigation node."""
    poses = cycle(each for each in demo(30, 90) if isinstance(each, Navigation))

    def heard():
        publish(next(poses))
        rig.settle()
        return rig.value("navigation input", "seconds since a message") not in ("", "inf")

    rig.wait(heard)


@pytest.mark.parametrize("twist_every", [1, 5])
def test_three_navigation_topics_are_joined_across_a_clock_jump(rig, twist_every):
    kinds = "sensor_msgs/msg/NavSatFix", "sensor_msgs/msg/Imu", "geometry_msgs/msg/TwistStamped"
    parts = [rig.publisher(f"/gps/{kind.rpartition('/')[2].lower()}", kind) for kind in kinds]
    rig.start_node("steering")
    rig.start_node("navigation")
    rig.connect(*parts, node=NAVIGATION)
    rig.wait(lambda: rig.value("navigation input", "topic") == topics.JOINED_ODOMETRY)
    rig.connect(Steering)

    def publish_parts(sample):
        for publisher, message in zip(parts, in_parts(sample), strict=True):
            publisher.publish(message)

    await_joined(rig, publish_parts)
    for samples in (demo(20, 23), demo(0, 8)):
        rig.heard[topics.NEXT].clear()
        count = 0
        for sample in samples:
            if isinstance(sample, Steering):
                rig.send(sample)
                continue
            for publisher, message, every in zip(
                parts, in_parts(sample), (6, 1, twist_every), strict=True
            ):
                if count % every == 0:
                    publisher.publish(message)
            count += 1
            if count % 5 == 0:
                rig.settle()
    rig.heard[topics.NEXT][:] = [
        each for each in rig.heard[topics.NEXT] if seconds(each.header.stamp) < START + 10
    ]
    assert_as_offline(rig, samples, 5e-4)


def test_message_filters_releases_an_imu_with_its_twist_even_after_a_jump_back():
    pytest.importorskip("message_filters", reason="message_filters is absent")
    released = []
    pairing = ImuPairing(released.append)
    for time in (20.0, 20.1, 3.0, 3.1):
        _, imu, twist = in_parts(Navigation(time, 0.0, 0.0, 0.0, 1.0, 0.0))
        pairing.add("imu", imu)
        assert imu not in released
        pairing.add("twist", twist)
        assert released[-1] is imu


def test_a_car_with_only_speed_and_yaw_rate_is_answered(rig):
    twists = rig.publisher("/twist", "geometry_msgs/msg/TwistStamped")
    rig.command("run", "--no-rviz", "--no-trajectory", "-p", "speed.topic:=/twist")
    rig.connect(twists, node=NAVIGATION)
    rig.wait(lambda: rig.value("navigation input", "topic") == topics.JOINED_ODOMETRY)
    rig.connect(Steering)

    def publish_twist(sample):
        twist = in_parts(sample)[2]
        twist.twist.angular.z = sample.yaw_rate
        twists.publish(twist)
        rig.settle()

    await_joined(rig, publish_twist)
    for sample in demo(0, 3):
        rig.send(sample) if isinstance(sample, Steering) else publish_twist(sample)
    assert_as_offline(rig, demo(0, 3), 2e-3)


def test_the_only_topic_that_fits_is_taken_and_a_second_is_reported(rig):
    wheel = rig.publisher("/chassis/wheel", TOPICS[Steering][1])
    rig.start_node("steering")
    rig.connect(wheel, Navigation)
    for sample in demo(0, 3):
        wheel.publish(encode(sample)) if isinstance(sample, Steering) else rig.send(sample)
        if isinstance(sample, Navigation):
            rig.settle()
    assert_as_offline(rig, demo(0, 3), 1e-7)
    rig.publisher("/arm/joints", TOPICS[Steering][1])
    rig.wait(
        lambda: rig.reports(
            "steering input", "/arm/joints, /chassis/wheel; choose one with steering.topic"
        )
    )


def test_steering_is_found_among_other_can_frames(rig, tmp_path):
    frame = pytest.importorskip("can_msgs.msg", reason="can_msgs is absent").Frame
    (tmp_path / "car.dbc").write_text(DBC)
    bus = rig.publisher("/from_can_bus", "can_msgs/msg/Frame")
    rig.start_node(
        "steering", f"steering.dbc:={tmp_path}/car.dbc", "steering.signals:=[STEER.ANGLE]"
    )
    rig.connect(bus, Navigation)
    for sample in demo(0, 4):
        if isinstance(sample, Navigation):
            rig.send(sample)
            continue
        data = np.array([round(math.degrees(sample.angle) * 1e5), 0], "<i4").view(np.uint8)
        for number in range(20, 60):
            message = frame(id=number, dlc=8, data=data if number == 37 else ~data)
            message.header.stamp = stamp(sample.time)
            bus.publish(message)
        rig.settle()
    assert_as_offline(rig, demo(0, 4), 1e-5)


def test_a_missing_message_package_is_named():
    with pytest.raises(
        MissingPackageError, match=r"^/wheel is .*: install and source the package no_such_msgs$"
    ):
        message_class("no_such_msgs/msg/SteeringReport", "/wheel")
