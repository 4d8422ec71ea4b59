import itertools
import math

import numpy as np
import pymap3d
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.transform import Rotation
from vehicle_messages import convert, heading, message, odometry

SPEED, RATE = 15.0, 0.1


def circle(time):
    """Time, x, y, yaw, speed and yaw rate on a left turn whose heading crosses 180 degrees."""
    yaw, radius = 2.8 + RATE * (time - 100), SPEED / RATE
    x, y = radius * (math.sin(yaw) - math.sin(2.8)), radius * (math.cos(2.8) - math.cos(yaw))
    return time, x, y, math.remainder(yaw, math.tau), SPEED, RATE


def ticks(hertz, seconds=20, start=100):
    return start + np.arange(hertz * seconds) / hertz


def fix(time, error=(0, 0), origin=(48.0, 11.0), **fields):
    _, x, y, *_ = circle(time)
    latitude, longitude, _ = pymap3d.enu2geodetic(x + error[0], y + error[1], 0, *origin, 0)
    place = {"latitude": float(latitude), "longitude": float(longitude)}
    return message("sensor_msgs/NavSatFix", time, **place, **fields)


def imu(time, **fields):
    turning = {"orientation": heading(circle(time)[3]), "angular_velocity": (0, 0, RATE)}
    return message("sensor_msgs/Imu", time, **turning, **fields)


def twist(time, speed=SPEED):
    return message("geometry_msgs/TwistStamped", time, twist__linear=(speed, 0, 0))


def by_stamp(*streams):
    messages = itertools.chain(*streams)
    return sorted(messages, key=lambda item: (item.header.stamp.sec, item.header.stamp.nanosec))


def table(samples):
    return np.array([sample[:6] for sample in samples])


def errors(samples):
    return np.abs(table(samples) - [circle(sample.time) for sample in samples]).max(axis=0)


@given(st.floats(-3.1, 3.1), st.floats(-0.3, 0.3), st.floats(-0.3, 0.3), st.booleans())
def test_either_body_convention_on_any_slope(yaw, pitch, roll, z_down):
    body = Rotation.from_euler("ZYX", [yaw, pitch, roll + math.pi * z_down])
    item = odometry(
        pose__pose__orientation=body.as_quat(), twist__twist__angular=body.inv().apply([0, 0, 0.05])
    )
    (sample,), _ = convert([item])
    assert (sample.yaw, sample.yaw_rate) == pytest.approx((yaw, 0.05), abs=1e-9)


def test_reversing_standstill_and_huge_coordinates():
    items = [odometry(x=6.9e5 + 0.001, y=5.3e6, yaw=3.0, speed=speed) for speed in (-2.0, 0.0)]
    samples, _ = convert(items)
    assert [(s.x, s.speed) for s in samples] == [(6.9e5 + 0.001, -2.0), (6.9e5 + 0.001, 0.0)]


@pytest.mark.parametrize(
    ("reported", "finding"),
    [(math.degrees(RATE), "degrees a second"), (0.0, "differenced"), (-RATE, "mirrored")],
)
def test_a_yaw_rate_that_contradicts_the_heading_is_mended(reported, finding):
    samples, converter = convert([odometry(*circle(t)[:5], reported) for t in ticks(50, 5)])
    assert errors(samples[-100:])[5] < 1e-6
    assert finding in " ".join(converter.findings())


def test_an_honest_noisy_yaw_rate_is_left_alone():
    rng = np.random.default_rng(0)
    rates = rng.normal(0.002, 0.01, 3000).tolist()
    yaws = rng.normal(0, 0.003, 3000)
    items = [
        odometry(t, 0, 0, yaw, 20.0, rate)
        for t, yaw, rate in zip(ticks(10, 300), yaws, rates, strict=True)
    ]
    assert [sample.yaw_rate for sample in convert(items)[0]] == rates


def test_a_velocity_in_the_world_frame_is_recognised():
    def east_and_north(time):
        yaw = circle(time)[3]
        linear = SPEED * math.cos(yaw), SPEED * math.sin(yaw), 0
        return odometry(*circle(time), twist__twist__linear=linear)

    samples, _ = convert([east_and_north(t) for t in ticks(10)])
    assert errors(samples[2:])[4] < 1e-9


def test_a_speed_that_contradicts_the_track_is_reported():
    _, converter = convert([odometry(*circle(t)[:4], 0.0, RATE) for t in ticks(10)])
    assert "metres a second" in converter.problems("navigation")


@pytest.mark.parametrize("frame", ["imu", "imu_ned"])
def test_a_compass_heading_is_corrected_by_the_fixes(frame):
    def compass(time):
        item = imu(time, frame=frame)
        item.orientation.z, item.orientation.w = heading(math.pi / 2 - circle(time)[3])[2:]
        item.angular_velocity.z = -RATE
        return item

    samples, converter = convert([part(t) for t in ticks(10) for part in (fix, compass, twist)])
    assert errors(samples[100:])[3:].max() < 1e-3
    assert "corrected" in converter.findings()[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"x": math.nan},
        {"y": 1e300},
        {"speed": math.inf},
        {"yaw_rate": math.nan},
        {"pose__pose__orientation": (0, 0, 0, 0)},
        {"time": 0},
    ],
)
def test_bad_odometry_is_dropped(fields):
    samples, converter = convert([odometry(**fields), odometry(100.1)])
    assert len(samples) == 1 and ": 1 dropped" in converter.problems()


@pytest.mark.parametrize("order", list(itertools.permutations([fix, imu, twist])))
def test_three_topics_in_any_order_equal_odometry(order):
    samples, converter = convert([part(t) for t in ticks(20) for part in order])
    assert [sample.time for sample in samples] == pytest.approx(ticks(20))
    assert errors(samples)[3:].max() < 1e-9
    assert errors(samples)[1:3].max() < 0.01
    assert converter.problems() == ""


def test_a_speed_of_the_same_moment_is_waited_for():
    times = ticks(20, 1)
    items = [item for t in times for item in (fix(t), imu(t), twist(t, t - 90))]
    assert [sample.speed for sample in convert(items)[0]] == pytest.approx(times - 90)


@pytest.mark.parametrize("origin", [(48.0, 11.0), (-36.0, -179.9995)])
def test_different_rates(origin):
    fixes = [fix(t, origin=origin) for t in ticks(1)]
    samples, _ = convert(by_stamp(fixes, map(imu, ticks(100)), map(twist, ticks(7))))
    assert len(samples) >= 1999
    assert errors(samples).max() < 0.02


def test_samples_say_where_on_earth_they_are():
    samples, _ = convert(
        by_stamp(map(fix, ticks(1, 9, 102)), map(imu, ticks(20)), map(twist, ticks(20)))
    )
    assert samples[0].reckoned and not samples[-1].reckoned
    *degrees, x, y = samples[-1].fix
    assert (x, y) == pytest.approx(circle(110)[1:3], abs=0.02)
    assert degrees == [fix(110).latitude, fix(110).longitude]


def test_noisy_fixes_do_not_shake_the_position():
    rng = np.random.default_rng(0)
    fixes = [fix(t, rng.normal(0, 2, 2), position_covariance=[4] + [0] * 8) for t in ticks(4)]
    samples, _ = convert(by_stamp(fixes, map(imu, ticks(20)), map(twist, ticks(20))))
    steps = np.hypot(*np.diff(table(samples)[100:, 1:3], axis=0).T)
    assert np.abs(steps - SPEED / 20).max() < 0.5


def test_without_a_fix_the_position_is_reckoned():
    fixes = [fix(t, status__status=0 if t < 105 else -1, error=(t > 105, 0)) for t in ticks(4)]
    samples, converter = convert(by_stamp(fixes, map(imu, ticks(20)), map(twist, ticks(20))))
    assert errors(samples).max() < 0.02
    assert "no fix" in converter.problems("navigation")


@pytest.mark.parametrize("restart", [100, 130])
def test_the_joiner_survives_a_clock_jump(restart):
    times = [*ticks(20, 5), *ticks(20, 5, restart)]
    samples, _ = convert([part(t) for t in times for part in (fix, imu, twist)])
    assert len(samples) >= len(times) - 1
    assert errors(samples[-95:]).max() < 0.02


def test_joined_topics_that_cannot_work_say_why():
    samples, converter = convert([p for t in ticks(20, 1) for p in (fix(t), imu(t), twist(t + 18))])
    assert not samples
    assert "navigation.stamp:=receive" in converter.problems("navigation")
    raw = imu(100, orientation_covariance=[-1] + [0] * 8)
    assert "navigation.imu_topic" in convert([fix(100), raw, twist(100)])[1].problems()
