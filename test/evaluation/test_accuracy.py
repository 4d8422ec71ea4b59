"""The scorer recovers planted errors, and its intervals mean what they say."""

import numpy as np
import pytest
from scipy.signal import lfilter

from driver_tl_ros.steering.scoring import accuracy, extrapolated, outcomes, paired_difference

NAN = np.nan


def test_an_outcome_is_never_taken_across_a_gap_or_from_a_tick_that_is_not_believed():
    time, angle = 1.7e9 + np.array([0, 1, 2, 4, 5, 6]) / 10, np.array([0.0, 1, 2, 4, 5, 6])
    expected = np.array([[1, 2], [2, NAN], [NAN, NAN], [5, 6], [6, NAN], [NAN, NAN]])
    np.testing.assert_array_equal(outcomes(time, angle, (0.1, 0.2)), expected)
    expected[3:5, 0] = NAN
    np.testing.assert_array_equal(outcomes(time, angle, (0.1, 0.2), angle != 5), expected)
    assert extrapolated(time, angle, [0.2])[:, 0] == pytest.approx([0, 3, 4, 4, 7, 8])
    assert outcomes(time[:0], angle[:0], [0.1]).shape == (0, 1)


def test_errors_are_averaged_over_the_known_outcomes_alone():
    outcome = np.array([[2.0, NAN], [NAN, NAN], [-2.0, NAN]])
    predicted = np.array([[1.0, 0], [99, 0], [1, 0]])
    found = accuracy(predicted, outcome, 0.0, half_band=np.full((3, 2), 1.5))
    np.testing.assert_array_equal(found, [[2, 0], [5, NAN], [4, NAN], [0.5, NAN]])
    assert found.mse_over_hold[0] == 1.25 and np.isnan(
        accuracy(predicted, outcome, 0.0).coverage[0]
    )


def wandering(rng, count):
    """Errors that stay alike for about 2 s."""
    return lfilter([1], [1, -0.95], rng.normal(size=count + 100))[100:]


@pytest.mark.parametrize("seconds", [60, 600])
def test_the_interval_covers_the_truth_although_neighbouring_errors_are_alike(seconds):
    rng = np.random.default_rng(0)
    pairs = [
        paired_difference(wandering(rng, 10 * seconds), wandering(rng, 10 * seconds))
        for _ in range(300)
    ]
    assert 0.02 < np.mean([each.lower or each.higher for each in pairs]) < 0.11


def test_pairing_finds_a_small_gain_and_a_short_drive_has_no_interval():
    errors = wandering(np.random.default_rng(0), 3000)
    paired = paired_difference(0.97 * errors, errors)
    assert paired.lower and paired.difference == pytest.approx(-0.03 * (errors**2).mean() ** 0.5)
    assert paired_difference(errors[:300] / 2, errors[:300]).low is None
