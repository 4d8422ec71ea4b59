"""What is planted in a drive must show in the published error, against a twin that is paused."""

from dataclasses import replace

import numpy as np
import pytest
from planted import driven, inside_band, over_hold, weaving
from predicting import Core
from scipy.signal import lfilter

from driver_tl_ros.experiments.steering.drives import aligned
from driver_tl_ros.steering.data.collecting import collect
from driver_tl_ros.steering.data.rows import joined
from driver_tl_ros.steering.iwgpr import inputs, recursive, transfer
from driver_tl_ros.steering.iwgpr.recursive import RecursiveIWGPR
from driver_tl_ros.steering.iwgpr.source import train
from driver_tl_ros.steering.refit import RefitJob
from driver_tl_ros.steering.storage import source_file

PAUSED = "learning.enabled:=false"
# A habit that alternates with speed, which no one fit to all speeds can follow.
HABITS = {4.0: -1, 6.0: 1, 9.0: -1, 15.0: 1, 23.0: -1, 33.0: -1}


def echoing(seconds, sign, seed):
    """Each move of the wheel is made again, or taken back, 0.8 s later."""
    moves = np.random.default_rng(seed).normal(0, 0.012, 10 * seconds)
    return lfilter([1], [1, -0.97], lfilter([1], [1, *[0] * 7, -0.8 * sign], moves))


def rows_of(samples):
    return collect(aligned(samples), lambda _: None)


def next_day(name, *overrides, ratio=15.0):
    samples = driven(weaving(25, 1.5, 9), start=9000, ratio=ratio)
    return Core(f"driver:={name}", *overrides).feed(samples).predictions


@pytest.fixture(scope="module")
def mixed_source():
    drives = [
        driven(echoing(80, sign, seed), speed, 1000.0 * seed)
        for seed, (speed, sign) in enumerate(HABITS.items(), 1)
    ]
    return train({"everybody": joined(map(rows_of, drives))})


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


def test_the_importance_weights_alone_mend_a_covariate_shift(mixed_source, monkeypatch):
    monkeypatch.setattr(RecursiveIWGPR, "learnt", lambda self, rows, earlier: self)
    samples = driven(echoing(100, HABITS[15.0], 0))
    learning, paused = (
        over_hold(Core(*each, source=mixed_source).feed(samples).predictions[-400:], 0.5)
        for each in ((), (PAUSED,))
    )
    assert learning < 0.85 * paused


def test_a_refit_is_judged_on_rows_that_had_no_part_in_it(mixed_source, target_rows):
    def refit(rows):
        return RefitJob(mixed_source, rows, mixed_source.model, rows.key[:0])()

    honest = refit(target_rows)
    tested = ~np.isin(target_rows.key, honest.keys)
    assert honest.model and 0.2 < tested.mean() < 0.5
    # The test rows change, and now do just what the model in use says.
    in_use = RecursiveIWGPR.of(mixed_source.model, mixed_source.model)
    says = in_use.conditioned(target_rows[~tested]).predict(target_rows.x).mean
    refused = refit(replace(target_rows, y=np.where(tested[:, None], says, target_rows.y)))
    assert refused.model is None and refused.summary.error_ratio > 1
    assert refused.summary[1:] == honest.summary[1:]


def test_the_recursion_is_the_textbook_gp_on_all_rows_at_once(target_rows, monkeypatch):
    monkeypatch.setattr(recursive, "MEMORY", np.inf)
    source, rows = source_file.load().model, target_rows[:60]
    method = RecursiveIWGPR.of(source, source)
    for start in (0, 20, 40):
        method = method.learnt(rows[start : start + 20], method)
    features, ahead = source.design(rows.x).features, source.design(target_rows.x[100:110])
    ridge = np.full(len(source.gram), recursive.RIDGE)
    residual = (rows.y - source.change(rows.x)) / inputs.UNIT
    for trust, coefficients in zip(recursive.TRUST, method.solution.coefficients, strict=False):
        prior = np.linalg.inv(trust * (recursive.SOURCE_ROWS * source.gram + np.diag(ridge)))
        kernel = features @ prior @ features.T + np.diag(1 / inputs.precision(rows.x))
        gain = ahead.features @ prior @ features.T @ np.linalg.solve(kernel, residual)
        expected = ahead.change(source.coefficients) + gain * inputs.UNIT
        assert ahead.change(coefficients) == pytest.approx(expected, abs=1e-7)


def test_the_guard_holds_the_angle_while_the_gp_errs_more_than_that(monkeypatch):
    monkeypatch.setattr(recursive, "TRUST", recursive.TRUST * 1e9)  # so the GP cannot learn
    model = source_file.load()
    wrong = transfer.WeightedSource(
        model.model.basis, model.model.coefficients + 1, model.model.gram
    )
    core = Core(source=replace(model, model=wrong)).feed(driven(weaving(20, 3.0, 0)))
    last = core.predictions[-1]
    assert last.model[0] == "hold" and last.mean[0] == last.state.angle


def test_the_band_calibrates_on_the_driver(habit_twins):
    learning, paused = (inside_band(each.predictions[-700:], 0.5).mean() for each in habit_twins)
    assert 0.85 < learning < 0.95 and abs(paused - 0.9) > 0.07


def test_all_that_was_learnt_is_there_after_a_restart():
    core = Core("driver:=ann").feed(driven(weaving(120, 1.5, 0)))
    core.predictor.close()
    x = core.buffer.rows.x[-20:]
    before, after = (
        each.predictor.learner.method.predict(x) for each in (core, Core("driver:=ann"))
    )
    assert np.abs(after.mean - before.mean).max() < 0.03 * np.abs(before.mean).max()
    assert after.std == pytest.approx(before.std, rel=0.03)


def test_a_drivers_own_profile_beats_a_strangers_and_serves_another_car():
    for name, period in (("ann", 1.5), ("bo", 5.0)):
        Core(f"driver:={name}").feed(driven(weaving(120, period, 0))).predictor.close()
    own, stranger, nobody = (next_day(name, PAUSED) for name in ("ann", "bo", "cy"))
    assert over_hold(own, 1.0) < 0.6 * min(over_hold(stranger, 1.0), over_hold(nobody, 1.0))
    in_a_van = next_day("ann", PAUSED, "steering.ratio:=24", ratio=24)
    means = [np.array([each.mean for each in made]) for made in (own, in_a_van)]
    assert means[1] * 15 / 24 == pytest.approx(means[0], abs=2e-3)


def test_old_rows_fade(target_rows):
    source, rows = source_file.load().model, target_rows[:50]
    once = RecursiveIWGPR.of(source, source).learnt(rows, RecursiveIWGPR.of(source, source))
    twice = once.learnt(rows, once)
    expected = once.statistics.gram * (1 + np.exp(-50 / recursive.MEMORY))
    assert twice.statistics.gram == pytest.approx(expected, rel=1e-9, abs=1e-9)
