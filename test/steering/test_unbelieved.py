"""What the steering predictor does with a verdict, and with a forgotten driver."""

import math

import numpy as np
import pytest
from drives import START, demo
from predicting import Core, rejecting_late

from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.samples import Steering
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.signals.checks.verdict import Verdict
from driver_tl_ros.steering import profile
from driver_tl_ros.steering.profile import Profile


@pytest.fixture
def late_rejection(monkeypatch):
    monkeypatch.setattr(SignalCheck, "update", rejecting_late)


def test_a_fault_noticed_late_leaves_no_trace_once_it_is_over(late_rejection):
    def shaken(each):
        faulty = isinstance(each, Steering) and 20.2 < each.time - START < 29
        return each._replace(angle=0.2 * math.sin(7 * each.time)) if faulty else each

    clean = Core("driver:=clean").feed(demo(0, 45))
    faulty = Core("driver:=faulty").feed(map(shaken, demo(0, 45)))
    assert not [each for each in faulty.predictions if 26 <= each.time - START < 30]
    assert faulty.status.withheld_ticks == 40
    for ours, theirs in zip(faulty.predictions[-140:], clean.predictions[-140:], strict=True):
        assert np.array_equal([ours.mean, ours.std], [theirs.mean, theirs.std])
    for core in (clean, faulty):
        core.predictor.close()
    assert len(Profile("faulty").load().rows) > 50
    assert Profile("faulty").file.path.read_bytes() == Profile("clean").file.path.read_bytes()


def test_rows_that_were_never_believed_are_not_stored(monkeypatch):
    monkeypatch.setattr(SignalCheck, "update", lambda check, state: Verdict())
    core = Core("driver:=ann").feed(demo(0, 40))
    core.predictor.close()
    assert len(core.predictions) > 390 and not profile.stored()


def test_a_prediction_is_published_before_any_job_starts():
    calls = []

    class Noting(InlineWorker):
        def submit(self, now, job):
            calls.append(("job", now))
            super().submit(now, job)

    predictor = Core(worker=Noting(2)).predictor
    for sample in demo(0, 50):
        predictor.update(sample, lambda each: calls.append(("published", each.time)))
    jobs = [index for index, (kind, _) in enumerate(calls) if kind == "job"]
    assert jobs and all(calls[index - 1] == ("published", calls[index][1]) for index in jobs)


def test_a_paused_predictor_still_uses_the_stored_profile():
    Core("driver:=ann").feed(demo(0, 40)).predictor.close()
    before = Profile("ann").file.path.read_bytes()
    core = Core("driver:=ann", "learning.enabled:=false").feed(demo(40, 65))
    core.predictor.close()
    assert core.predictions[0].model[0] == "adapted-0"
    assert Profile("ann").file.path.read_bytes() == before


def test_a_driver_forgotten_in_mid_drive_stays_gone_and_is_unlearnt():
    core = Core("driver:=ann").feed(demo(0, 30))
    assert profile.stored() and core.predictions[-1].model[0] != "source"
    earlier = core.buffer.rows.key
    Profile("ann").forget()
    assert "source" in {each.model[0] for each in core.feed(demo(30, 32.2)).predictions[-22:]}
    core.feed(demo(32.2, 60))
    assert not profile.stored() and "forgotten" in core.status.learner.notes[0]
    core.predictor.switch_driver("ann")
    core.feed(demo(60, 80)).predictor.close()
    assert len(stored := Profile("ann").load().rows.key) and not np.isin(stored, earlier).any()


def test_a_job_that_was_handed_over_before_the_forgetting_saves_nothing():
    class Slow(InlineWorker):
        def submit(self, now, job):
            Profile("ann").forget()
            super().submit(now, job)

    Core("driver:=ann", worker=Slow(2)).feed(demo(0, 30)).predictor.close()
    assert not profile.stored()


def test_an_earlier_driver_who_was_never_saved_can_be_forgotten(private_state):
    private_state.mkdir(parents=True)
    (private_state / "drivers").write_text("in the way")
    core = Core("driver:=ann").feed(demo(0, 30))
    core.predictor.switch_driver("bo")
    Profile("ann").forget()
    (private_state / "drivers").unlink()
    core.predictor.switch_driver("ann")
    assert not core.status.samples
    core.predictor.close()
    assert not profile.stored()
