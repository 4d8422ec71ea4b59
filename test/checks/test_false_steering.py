"""False steering is neither published nor learnt, and the check recovers when it ends."""

import math

import numpy as np
import pytest
from faults import Checked, navigated, spoilt, true_angle
from honest_drives import as_samples, drive, steered, winding

from driver_tl_ros.samples import Steering
from driver_tl_ros.steering.predictor import SteeringPredictor

SOUND = winding(60)
START, END = 121.3, 136.0


@pytest.mark.parametrize(
    ("kind", "size", "words", "ticks"),
    [
        ("stuck", 1, "frozen", 15),
        ("flickering", 1, "frozen", 15),
        ("zero", 1, "jumped", 0),
        ("invalid", 1, "819 degrees", 0),
        ("stepped", 0.3, "jumped by 1", 0),
        ("spiked", -0.2, "jumped by 11", 0),
        ("mixed", 1, "second publisher", 0),
        ("mirrored", 1, "mirrored", 10),
        ("scaled", 57.3, "jumped", 0),
        ("scaled", 1 / 15, "smaller", 10),
        ("late", 0.7, "0.7 s late", 20),
    ],
)
def test_a_passing_fault_costs_only_its_own_rows(kind, size, words, ticks):
    checked = Checked(spoilt(SOUND, kind, START, END, size))
    false = checked.errors(SOUND) > 5
    assert words in checked.reasons
    assert (false & ~checked.withheld).sum() <= ticks
    assert not (false & checked.learnt).any()
    assert checked.learnt[checked.time < START - 2.5].all()
    assert checked.learnt[(checked.time > END + 12) & (checked.time < 157)].all()
    assert "steering.sign" not in checked.reasons and "steering.unit" not in checked.reasons


@pytest.mark.parametrize(
    ("kind", "size", "words"),
    [
        ("zero", 1, "frozen: it stays at 0.0 degrees"),
        ("invalid", 1, "a code for 'invalid'"),
        ("mixed", 1, "second publisher"),
        ("unsigned", 1, "steering.sign_signal"),
        ("stepped", 0.9, "steering.offset:=0.9"),
        ("late", 0.5, "steering.time_offset:=-0.5"),
        ("late", 2.0, "steering.time_offset:=-2"),
    ],
)
def test_a_fault_that_is_there_from_the_start_is_named(kind, size, words):
    checked = Checked(spoilt(SOUND, kind, size=size))
    assert words in checked.reasons
    assert checked.withheld[100:].all()
    assert not (checked.learnt & (checked.errors(SOUND) > 5)).any()


@pytest.mark.parametrize("rate", [0.03, -0.03])
@pytest.mark.parametrize("speed", [15.0, 30.0])
def test_a_drift_is_withheld_before_it_reaches_twenty_degrees(speed, rate):
    sound = as_samples(drive(1, 50, speed, (5, 18, 30, 43), gusts=0.2))
    checked = Checked(spoilt(sound, "drifting", 25.0, size=rate))
    assert checked.withheld[checked.errors(sound) > 20].all() and not checked.withheld[:250].any()


def test_an_offset_of_seventeen_degrees_is_named_on_a_road_that_is_never_straight():
    checked = Checked(spoilt(SOUND, "stepped", size=0.3))
    ((name, value),) = checked.verdicts[checked.withheld.nonzero()[0][-1]].remedy
    assert name == "steering.offset" and value == pytest.approx(0.3, abs=0.03)
    assert checked.withheld[200:].mean() > 0.9


@pytest.mark.parametrize(("kind", "size"), [("stepped", 0.6), ("scaled", 3.0)])
def test_a_jump_in_the_first_tick_stands_until_the_turning_can_be_asked(kind, size):
    sound = steered(lambda time: 0.3 + 0.1 * np.sin(time), lambda _: 9.0, 10)
    checked = Checked(spoilt(sound, kind, 100.05, size=size))
    assert checked.withheld[1:30].all()


def test_a_code_within_the_wheels_lock_is_rejected_at_once_at_speed():
    samples = steered(lambda _: math.radians(409.5), lambda _: 25.0, 1)
    assert Checked(navigated(samples, lambda s: s._replace(yaw_rate=math.nan))).withheld.all()


@pytest.mark.parametrize(("before", "after", "recovers"), [(0.15, 0.0, True), (0.0, 0.4, False)])
def test_a_sensor_that_finds_its_zero_is_believed_again(before, after, recovers):
    samples = spoilt(winding(110, rate=25), "stepped", end=130, size=before)
    checked = Checked(spoilt(samples, "stepped", 130, size=after))
    assert checked.withheld[301:320].all()
    assert checked.verdict.confirmed == recovers


def test_a_sensor_that_freezes_in_a_long_bend_is_noticed_before_it_is_confirmed():
    sound = steered(lambda t: np.interp(t, [10, 11], [0.9, 0.7]), lambda _: 9.0, 14)
    checked = Checked(spoilt(sound, "stuck"))
    assert not checked.withheld[:100].any() and checked.withheld[120:].all()


def test_a_yaw_rate_that_was_unknown_for_a_while_is_compared_again():
    gapped = navigated(SOUND, lambda s: s._replace(yaw_rate=math.nan) if 110 < s.time < 112 else s)
    checked = Checked(spoilt(gapped, "scaled", 120.0, size=3.0))
    assert not checked.withheld[:200].any() and checked.withheld[250:].all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_wild_states_raise_nothing_and_leave_the_response_finite(seed):
    rng, states = np.random.default_rng(seed), Checked(SOUND).states
    for tick in rng.integers(len(states), size=60):
        field = rng.choice(["time", "angle", "x", "yaw", "speed", "yaw_rate"])
        value = float(rng.choice([0.0, 1e-300, -1e-9, 3.0, -150.0, 1e9]))
        states[tick] = states[tick]._replace(**{field: value}, readings=())
    checked = Checked(states)
    assert np.isfinite(checked.check.response).all()
    assert checked.withheld[np.abs(checked.angle) > 100].all()


def test_a_held_wheel_is_learnt_only_once_it_moves_again():
    def angle(time):
        return 0.4 * np.sin(np.minimum(time, 15) + np.maximum(time - 22, 0))

    checked = Checked(steered(angle, lambda _: 12.0, 30))
    assert checked.verdicts[215].believed_until < 115
    assert checked.learnt[:270].all()


def test_a_frozen_sensor_is_noticed_without_a_yaw_rate():
    blind = navigated(SOUND, lambda each: each._replace(yaw_rate=math.nan))
    checked = Checked(spoilt(blind, "stuck", START))
    assert "frozen" in checked.verdict.reason
    assert not checked.learnt[checked.time > START].any()


def test_an_unrelated_signal_is_rejected():
    other = true_angle(steered(lambda t: 0.2 * np.sin(2.3 * t), lambda _: 1.0))
    samples = [s._replace(angle=other(s.time)) if isinstance(s, Steering) else s for s in SOUND]
    checked = Checked(samples)
    assert "some other signal" in checked.verdict.reason and not checked.learnt.any()


@pytest.mark.parametrize("seconds", [0.5, 1.0])
def test_steering_that_a_logger_interpolated_is_named_and_not_learnt(seconds):
    checked = Checked(spoilt(SOUND, "interpolated", size=seconds))
    (finding,) = checked.verdict.findings
    assert "interpolated" in finding and f"every {seconds:g} s" in finding
    assert not checked.learnt[50:].any()


def test_a_glitch_before_steering_is_confirmed_casts_no_doubt_on_the_time_before():
    checked = Checked(spoilt(SOUND, "invalid", 103, 103.1))
    verdict = next(each for each in checked.verdicts if each.rejected)
    assert verdict.believed_until == -math.inf and 100 < verdict.suspect_from < 103
    assert checked.verdicts[150].confirmed


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["stuck", "stepped", "spiked", "mirrored", "mixed", "late"])
def test_no_far_angle_is_published_with_a_narrow_band(kind, seed):
    start, seconds, size = np.random.default_rng([seed, *kind.encode()]).uniform(
        [112, 0.2, 0.3], [120, 12, 2.5]
    )
    sound, predictor = SOUND[: 2 * 50 * 36], SteeringPredictor()
    truth = true_angle(sound)
    samples = spoilt(sound, kind, start, start + seconds, size)
    predictions = [each for sample in samples for each in predictor.update(sample)]
    errors = [
        (p.time, abs(p.mean[0] - truth(p.time + p.horizons[0])), p.std[0]) for p in predictions
    ]
    false = [time for time, error, std in errors if error > max(math.radians(10), 3 * std)]
    assert len(false) <= 20  # the two seconds that it may take to notice
    assert len(predictions) >= 10 * (start - 100) - 2
