"""Predictions stay within a wheel's reach, and the band is honest in each situation."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from planted import CAR, driven, inside_band, outcomes, weaving
from predicting import Core

from driver_tl_ros import read_samples
from driver_tl_ros.evaluation.datasets import logs
from driver_tl_ros.steering.horizons import HORIZONS, STEPS
from driver_tl_ros.steering.publishing import furthest, within_reach

LOCK, FASTEST = np.radians(520), np.radians(801)


def rates(angle, means):
    return np.diff(np.column_stack([angle, means])) / np.diff(HORIZONS, prepend=0)


@given(st.integers(0, 10**6), st.floats(-5, 60))
def test_no_change_takes_the_wheel_too_far_or_too_fast(seed, speed):
    rng = np.random.default_rng(seed)
    limit = furthest(CAR, speed)
    angle = rng.uniform(-limit, limit, (20, 1))
    means = within_reach(angle, rng.standard_cauchy((20, STEPS)), np.full((20, 1), limit))
    assert np.abs(means).max() < LOCK and np.abs(rates(angle, means)).max() < FASTEST
    assert np.abs(CAR.curvature(means, speed)).max() * speed**2 < 31


def test_an_ordinary_prediction_is_left_as_it_is():
    change = np.linspace(0.02, 0.5, STEPS)[None]
    assert np.array_equal(within_reach(np.ones((1, 1)), change, np.full((1, 1), 4.0)), 1 + change)


def test_a_wheel_spun_to_full_lock_is_not_predicted_to_pass_it():
    spin = np.radians(500) * (1 - np.cos(np.linspace(0, np.pi, 13))) / 2
    core = Core().feed(driven(np.concatenate([np.zeros(60), spin, np.full(20, spin[-1])]), 3.0))
    angles = [each.state.angle for each in core.predictions]
    assert max(angles) == spin[-1] and np.abs(core.means).max() < LOCK
    assert np.abs(rates(angles, core.means)).max() < FASTEST


def test_a_real_turn_after_a_straight_is_not_overshot(real_data):
    (drive,) = logs.load(real_data / "csv", "openlka_g70.csv")
    assert np.degrees(np.abs(Core().feed(drive.samples).means).max()) < 260  # it goes to 178


def test_a_long_stop_does_not_close_the_band():
    moving = weaving(30, 3.0, 0)
    angles = np.concatenate([moving, np.full(900, moving[-1]), moving[::-1]])
    speeds = np.interp(np.arange(1500), [250, 300, 1200, 1250], [12, 0, 0, 12])
    after = Core().feed(driven(angles, speeds)).predictions[1200:1330]
    assert all(inside_band(after, horizon)[:100].mean() >= 0.8 for horizon in (0.1, 0.5, 1.0))


@pytest.mark.parametrize("horizon", [0.1, 0.5, 1.0, 2.0, 3.0])
def test_the_band_is_honest_in_each_real_situation(red_light, horizon):
    made, _, _ = outcomes(red_light, horizon)
    inside = inside_band(red_light, horizon)
    speed, angle = np.array([(each.state.speed, each.state.angle) for each in made]).T
    rate = np.abs(np.diff(angle, prepend=angle[0]))
    standing = np.flatnonzero(np.convolve(np.abs(speed) < 0.1, np.ones(300), "full") == 300)
    assert inside[:100].mean() >= 0.8
    assert inside[standing[-1] + 1 :][:100].mean() >= 0.8
    assert inside[rate >= np.quantile(rate, 0.9)].mean() >= 0.8


@pytest.fixture(scope="module")
def red_light(real_data):
    return Core().feed(read_samples(real_data / "faults" / "red_light")).predictions
