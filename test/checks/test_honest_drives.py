"""Sound signals are not withheld."""

import math

import numpy as np
import pytest
from faults import Checked, navigated
from honest_drives import as_samples, drive, steered, winding

from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import State, Steering

MOST = 0.005  # of the ticks


def assert_believed(items):
    checked = Checked(items)
    assert checked.withheld.mean() <= MOST, checked.reasons
    assert not any(verdict.findings for verdict in checked.verdicts)
    return checked


def stepped(samples, degrees=1.5):
    step = math.radians(degrees)
    return [
        s._replace(angle=round(s.angle / step) * step) if isinstance(s, Steering) else s
        for s in samples
    ]


def random_drive(seed):
    rng = np.random.default_rng(seed)
    states = drive(
        seed,
        speed=rng.uniform(8, 42),
        gusts=rng.uniform(0, 0.6),
        bank=rng.uniform(0, 0.6),
        understeer=rng.uniform(0.0005, 0.004),
        offset=rng.uniform(-0.2, 0.2) * rng.integers(2),
        delay=rng.uniform(-0.1, 0.8) * rng.integers(2),
        gyro_noise=rng.choice([0.001, 0.02]),
        lane_changes=(5, 30)[: 2 * rng.integers(2)],
    )
    return stepped(as_samples(states), rng.choice([0.1, 1.5]))


@pytest.mark.parametrize("seed", range(25))
def test_gusts_banking_lag_and_coarse_steps(seed):
    assert_believed(random_drive(seed))


def parking(time):
    """To and fro with the wheel from lock to lock, partly at a standstill."""
    return np.where(
        time < 20, 0.5 * np.sin(time * math.pi / 5), 9 * np.tanh(2 * np.sin((time - 20) / 2) ** 3)
    )


def shunting(time):
    return np.interp(time, [0, 14, 20], [10, 10, 0]) + (time > 22) * 2.5 * np.sin((time - 22) / 3)


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("rate", [10, 100])
def test_parking_and_reversing(signed, rate):
    samples = steered(parking, shunting, 70, rate)
    checked = assert_believed(
        navigated(samples, lambda s: s if signed else s._replace(speed=abs(s.speed)))
    )
    assert checked.verdict.confirmed


def test_an_emergency_swerve():
    def swerve(time):  # 120 degrees each way, at up to 750 degrees a second
        phase = np.clip(time - 20, 0, 2)
        return 0.1 * np.sin(time) + 2.1 * np.sin(math.pi * phase) * np.tanh(4 * phase * (2 - phase))

    assert_believed(steered(swerve, lambda _: 15.0, 30))


def test_slow_steering_that_is_republished_quickly():
    samples = winding(30, rate=100)
    angles = [each.angle for each in samples[::2]]
    samples[::2] = [s._replace(angle=angles[k // 10 * 10]) for k, s in enumerate(samples[::2])]
    assert_believed(samples)


def test_a_noisy_wheel_and_a_plain_receiver():
    rng = np.random.default_rng(0)
    noisy = [
        s._replace(angle=s.angle + rng.normal(0, 0.005))
        if isinstance(s, Steering)
        else s._replace(x=s.x + rng.normal(0, 1), y=s.y + rng.normal(0, 1))
        for s in winding(60)
    ]
    assert_believed(noisy)


def test_a_position_that_changes_once_a_second_and_an_origin_that_moves():
    samples = winding(40)
    poses = samples[1::2]
    samples[1::2] = [
        s._replace(x=poses[k // 50 * 50].x + 900 * (k > 1000), y=poses[k // 50 * 50].y)
        for k, s in enumerate(poses)
    ]
    assert_believed(samples)


@pytest.mark.parametrize(
    "name", ["genesis_cpg_slow_lap", "genesis_rfs_path1", "genesis_rfs_path3", "rav4_ros1.bag"]
)
def test_real_bags(real_data, name):
    recording = Recording(real_data / "bags" / name, load(), ["steering", "navigation"])
    assert assert_believed(sample for _, sample in recording.samples()).verdict.confirmed
    assert not recording.converter.navigation.motion.corrections()


def test_real_logs(real_data):
    paths = sorted((real_data / "csv").glob("*.csv"))
    assert paths
    for path in paths:
        log = np.loadtxt(path, delimiter=",", skiprows=1, max_rows=5000)
        time, angle, speed, rate = log.T
        rate = rate if "openlka" in path.name else rate * math.nan
        yaw = np.cumsum(np.nan_to_num(rate) * np.diff(time, prepend=time[0]))
        table = np.column_stack([time, angle, 0 * yaw, 0 * yaw, yaw, speed, rate])
        assert_believed(as_samples(State(*row) for row in table.tolist()))
