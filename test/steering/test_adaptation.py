"""What is planted in a drive must show in the published error, against a twin that is paused."""

import numpy as np
import pytest
from planted import driven, echoing, inside_band, over_hold, weaving
from predicting import Core

from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.steering import adaptation, source as sources
from driver_tl_ros.steering.adaptation import AdaptiveIWGPR
from driver_tl_ros.steering.drive import observe, run
from driver_tl_ros.steering.features import design, precision
from driver_tl_ros.steering.rows import joined

PAUSED = "learning.enabled:=false"
# A habit that alternates with speed, which no one fit to all speeds can follow.
HABITS = {4.0: -1, 6.0: 1, 9.0: -1, 15.0: 1, 23.0: -1, 33.0: -1}


def rows_of(samples):
    return observe(aligned(samples)).rows()


def next_day(name, *overrides, ratio=15.0):
    samples = driven(weaving(25, 1.5, 9), start=9000, ratio=ratio)
    return Core(f"driver:={name}", *overrides).feed(samples).predictions


@pytest.fixture(scope="module")
def mixed_source():
    drives = [
        driven(echoing(80, sign, seed), speed, 1000.0 * seed)
        for seed, (speed, sign) in enumerate(HABITS.items(), 1)
    ]
    return sources.train({"everybody": joined(map(rows_of, drives))})


@pytest.fixture(scope="module")
def target_rows():
    return rows_of(driven(echoing(90, HABITS[15.0], 0)))


@pytest.mark.parametrize("horizon", [0.1, 1.0, 2.0])
def test_a_habit_is_learnt(horizon, habit_twins):
    learning, paused = (over_hold(each.predictions[-400:], horizon) for each in habit_twins)
    assert learning < 0.6 * paused


@pytest.fixture(scope="module")
def habit_twins():
    samples = driven(weaving(120, 1.5, 0))
    return Core().feed(samples), Core(PAUSED).feed(samples)


def test_a_paused_predictor_publishes_the_source_alone(habit_twins):
    learning, paused = habit_twins
    assert {name for each in paused.predictions for name in each.model} == {"source"}
    assert np.array([each.source_mean for each in learning.predictions]) == pytest.approx(
        paused.means
    )
    assert learning.predictions[-1].model[0] == f"adapted-{learning.status.learner.adopted}"


def test_the_importance_weights_mend_a_covariate_shift(mixed_source, target_rows):
    early, late = target_rows[:150], target_rows[160:]
    unweighted = mixed_source.fit.coefficients
    refit = mixed_source.weighting(early, unweighted)()
    errors = [
        np.mean((design(late.x).change(c) - late.y)[:, 4] ** 2) for c in (refit.model, unweighted)
    ]
    assert errors[0] < 0.85 * errors[1] and refit.summary.error_ratio < 1


def test_an_adopted_refit_shows_in_the_prediction(mixed_source, target_rows, monkeypatch):
    monkeypatch.setattr(adaptation, "FAMILIAR_ROWS", 1.0)
    method = AdaptiveIWGPR.of(mixed_source).update(target_rows[:20])
    refitted = method.adopted(method.refit(target_rows[:150])().model)
    late = target_rows[160:]
    errors = [
        np.mean((each.predict(late.x).mean - late.y)[:, 4] ** 2) for each in (refitted, method)
    ]
    assert errors[0] < 0.98 * errors[1]


def test_a_refit_that_does_no_better_than_the_model_in_use_is_refused(mixed_source, target_rows):
    perfect = sources.train({"the driver": target_rows}).fit.coefficients
    refit = mixed_source.weighting(target_rows, perfect)()
    assert refit.model is None and refit.summary.error_ratio > 1


def test_the_recursion_is_the_textbook_gp_on_all_rows_at_once(target_rows, monkeypatch):
    monkeypatch.setattr(adaptation, "MEMORY", np.inf)
    monkeypatch.setattr(sources, "OUTLIER", np.inf)
    method, rows = AdaptiveIWGPR.of(sources.load()), target_rows[:60]
    for start in (0, 20, 40):
        method = method.update(rows[start : start + 20])
    known, ahead = design(rows.x), design(target_rows.x[100:110]).linear
    prior = np.linalg.inv(method.prior)
    kernel = known.linear @ prior @ known.linear.T + np.diag(1 / precision(rows.x))
    residual = rows.y - known.change(method.source.fit.coefficients)
    expected = ahead @ prior @ known.linear.T @ np.linalg.solve(kernel, residual)
    solved = ahead @ method.mix.corrections[0]
    assert solved[:, 2:] == pytest.approx(expected[:, 2:], abs=1e-7)


def test_a_run_over_an_observed_drive_gives_the_predictors_numbers(habit_twins):
    made = run(observe(aligned(driven(weaving(120, 1.5, 0)))), AdaptiveIWGPR.of(sources.load()))
    live = habit_twins[0].predictions
    assert made.change == pytest.approx(np.array([p.mean - p.state.angle for p in live]), abs=1e-9)
    assert made.std == pytest.approx(np.array([p.std for p in live]), abs=1e-9)


def test_the_band_calibrates_on_the_driver(habit_twins):
    learning, paused = (inside_band(each.predictions[-700:], 0.5).mean() for each in habit_twins)
    assert 0.85 < learning < 0.95 and abs(paused - 0.9) > 0.07


def test_a_drivers_own_profile_beats_a_strangers_and_serves_another_car():
    for name, period in (("ann", 1.5), ("bo", 5.0)):
        Core(f"driver:={name}").feed(driven(weaving(120, period, 0))).predictor.close()
    own, stranger, nobody = (next_day(name, PAUSED) for name in ("ann", "bo", "cy"))
    assert over_hold(own, 1.0) < 0.6 * min(over_hold(stranger, 1.0), over_hold(nobody, 1.0))
    in_a_van = next_day("ann", PAUSED, "steering.ratio:=24", ratio=24)
    means = [np.array([each.mean for each in made]) for made in (own, in_a_van)]
    assert means[1] * 15 / 24 == pytest.approx(means[0], abs=2e-3)


def test_a_habit_that_changes_within_a_drive_is_followed():
    angles = np.concatenate([echoing(300, 1, 0), echoing(400, -1, 1)])
    drive = observe(aligned(driven(angles)))
    made = run(drive, AdaptiveIWGPR.of(sources.load()))
    ours, frozen = (
        (each - drive.change)[-600:-30, 7] for each in (made.change, made.source_change)
    )
    assert np.mean(ours**2) < 0.9 * np.mean(frozen**2)
