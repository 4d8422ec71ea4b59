import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

pytest.importorskip("vehiclemodels", reason="the simulator's packages are for development only")

from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.samples import PERIOD, Navigation, Objects, Steering
from simulation.car import STEP, Car, Model
from simulation.closed_loop import drive
from simulation.driver import Hands, Style
from simulation.geometry import SPACING, line_from
from simulation.journey import Journey
from simulation.noise import drift
from simulation.sensors import CONSUMER, EPOCH, SURVEY, Sensors, sense
from simulation.tracks import smooth_track

MODEL = Model(2, wheelbase=2.7, ratio=15.0, understeer=0.002)
SIZE = (4.6, 1.85)
CAN_STEP = math.radians(0.1)


def along_bends(speed, rng):
    radius = speed**2 + 10
    bends = [(5 * speed, 0), (0.4 * radius, 0.4), (0.4 * radius, -0.4), (10 * speed, 0)]
    line = line_from(np.zeros(3), bends, 2.5 * speed)
    distances = np.arange(0, SPACING * (len(line) - 1), speed * PERIOD)
    points = [np.interp(distances / SPACING, range(len(line)), axis) for axis in line.T[:2]]
    return smooth_track(0, np.transpose(points), SIZE, rng)


def test_a_quarter_circle_ends_where_geometry_says():
    end = line_from(np.array([1.0, 2.0, 0.0]), [(200, math.pi / 2)])[-1]
    radius = 400 / math.pi
    np.testing.assert_allclose(end, [1 + radius, 2 + radius, math.pi / 2], atol=0.01)


def test_drift_has_unit_variance():
    assert drift(200_000, 10, np.random.default_rng(0)).std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("speed", [1, 3, 15, 35])
def test_steady_cornering_obeys_the_bicycle_model(speed):
    car = Car(MODEL, 0, 0, 0, speed)
    for _ in range(500):
        car.step(0.2, 0.0)
    assert car.yaw_rate == pytest.approx(speed * 0.2 / 15 / (2.7 + 0.002 * speed**2), rel=0.01)


@given(st.integers(0, 1000), st.floats(3, 35))
@settings(max_examples=10)
def test_any_driver_keeps_to_a_winding_lane(seed, speed):
    rng = np.random.default_rng(seed)
    motion = drive(along_bends(speed, rng), Style.draw(rng), MODEL, rng)
    assert 0.01 < motion.errors.std() < 0.6
    assert np.abs(motion.errors).max() < 1.5


def test_hands_react_late_and_then_mostly_hold_still():
    rng = np.random.default_rng(0)
    style = Style.draw(rng)
    hands = Hands(style, rng)
    angles = np.array([hands.step(0.3 * (i >= 100), 10.0) for i in range(3000)])
    assert np.abs(angles[: 100 + round(style.delay / STEP)]).max() < 0.05
    assert angles[400:].mean() == pytest.approx(0.3, abs=0.02)
    assert (np.abs(np.diff(angles[400::10])) < CAN_STEP).mean() > 0.4


def test_a_stop_in_a_sharp_corner_is_smooth():
    steps = np.concatenate([np.full(40, 0.5), np.zeros(30), np.full(40, 0.5)])
    travelled = steps.cumsum()
    corner = np.column_stack([travelled.clip(max=20), (travelled - 20).clip(min=0)])
    track = smooth_track(0, corner, SIZE, np.random.default_rng(0))
    assert np.ptp(track.yaws) == pytest.approx(math.pi / 2, abs=0.15)
    assert np.abs(np.diff(track.yaws)).max() < 0.2
    assert track.speeds.min() == pytest.approx(0, abs=0.05)


def test_a_driver_who_anticipates_turns_in_earlier():
    def onset(anticipation):
        rng = np.random.default_rng(2)
        style = replace(
            Style.draw(rng), anticipation=anticipation, fluency=1.0, noise=0.0, kick=0.0
        )
        motion = drive(along_bends(15.0, rng), style, MODEL, rng)
        return motion.times[np.argmax(motion.angles > 0.1)]

    assert 0.15 < onset(-0.2) - onset(0.2) < 0.6


@pytest.mark.parametrize(
    ("rate", "degrees", "unit", "metres"),
    [(50, 0.1, SURVEY, (0, 0.1)), (10, 1.5, CONSUMER, (0.5, 8))],
)
def test_sensors_report_the_truth_with_their_faults(rate, degrees, unit, metres):
    rng, step = np.random.default_rng(1), math.radians(degrees)
    track = along_bends(15.0, rng)
    motion = drive(track, Style.draw(rng), MODEL, rng)
    journey = Journey(track, [smooth_track(0, track.positions[20:], SIZE, rng)], [], [], None)
    samples = sense(motion, journey, Sensors(rate, step, 0.03, unit), rng)
    stamps, readings = np.array([s for s in samples if isinstance(s, Steering)]).T
    assert np.median(np.diff(stamps)) == pytest.approx(1 / rate, rel=0.02)
    np.testing.assert_allclose(readings / step, (readings / step).round(), atol=1e-6)
    states = aligned(samples)
    times, angles = np.array([(s.time - EPOCH, s.angle) for s in states]).T
    errors = angles - np.interp(times, motion.times, motion.angles)
    assert errors.mean() == pytest.approx(0.03, abs=0.003)
    assert 0 < errors.std() < 2 * step
    times, ys = np.array([(s.time - EPOCH, s.y) for s in samples if isinstance(s, Navigation)]).T
    assert (
        metres[0]
        < np.abs(ys - np.interp(times, motion.times, motion.poses[:, 1])).mean()
        < metres[1]
    )
    first = next(s for s in samples if isinstance(s, Objects))
    np.testing.assert_allclose(first.positions, [[30 - SIZE[0] / 2, 0]], atol=1.0)
