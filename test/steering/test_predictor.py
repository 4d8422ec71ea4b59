"""The steering core on pieces of the demo drive."""

import numpy as np
import pytest
from drives import START, demo, scaled
from predicting import Core

from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.samples import Automation, LaneChange, Navigation, Steering
from driver_tl_ros.steering import learner, source as sources
from driver_tl_ros.steering.features import SPEED
from driver_tl_ros.steering.iwgpr import ulsif
from driver_tl_ros.steering.method import Refit
from driver_tl_ros.steering.observer import KEY_PER_TICK
from driver_tl_ros.steering.rows import MANOEUVRE_ROWS, ORDINARY_ROWS, Buffer, Rows
from driver_tl_ros.steering.source import MOST_ROWS, Weighting, train


@pytest.fixture(scope="module")
def minute():
    return Core().feed(demo(0, 70))


def error_over_hold(core):
    angles = np.array([each.state.angle for each in core.predictions])
    return np.mean((core.means[:-5, 4] - angles[5:]) ** 2) / np.mean(
        (angles[:-5] - angles[5:]) ** 2
    )


def test_it_adapts_and_beats_holding_the_angle(minute):
    assert minute.predictions[-1].model[0].startswith("adapted") and len(minute.buffer.manoeuvres)
    assert error_over_hold(minute) < 0.5


@pytest.mark.parametrize("method", ["default", "paper"])
def test_cutting_off_the_end_changes_no_earlier_prediction(method):
    whole, cut = (
        Core(f"learning.method:={method}").feed(demo(0, end, objects=True)) for end in (45, 31.37)
    )
    assert cut.predictions[-1].model[0].startswith("adapted")
    assert np.array_equal(cut.means, whole.means[: len(cut.predictions)])
    assert np.array_equal(
        [each.std for each in cut.predictions],
        [each.std for each in whole.predictions[: len(cut.predictions)]],
    )


def test_a_mirrored_drive_gives_mirrored_predictions(minute):
    def mirrored(each):
        return (
            each._replace(y=-each.y, yaw=-each.yaw, yaw_rate=-each.yaw_rate)
            if isinstance(each, Navigation)
            else each
        )

    means = Core().feed(map(mirrored, scaled(demo(0, 12), -1))).means
    assert means == pytest.approx(-minute.means[: len(means)], abs=1e-9)


def test_huge_coordinates_and_a_moved_origin_change_nothing(minute):
    def moved(each):
        return (
            each._replace(x=each.x + 5e6 * (1 + (each.time > START + 9)))
            if isinstance(each, Navigation)
            else each
        )

    assert np.array_equal(Core().feed(map(moved, demo(0, 70))).means, minute.means)


def test_a_loop_in_mid_lane_change_keeps_the_model_and_learns_nothing_twice(minute):
    middle = (minute.lane_changes[-1].start + minute.lane_changes[-1].end) / 2 - START
    core = Core().feed(demo(0, middle))
    core.feed(demo(0, 3))
    assert core.predictions[-1].model[0].startswith("adapted")
    core.feed(demo(3, 70)).feed(demo(0, 70))
    assert len(core.buffer.manoeuvres) == len(minute.buffer.manoeuvres)
    assert len(set(core.buffer.rows.key)) == len(core.buffer.rows)


def test_automated_steering_is_predicted_but_not_learnt():
    core = Core().feed([Automation(START - 1, True), *demo(0, 40)])
    core.predictor.close()
    assert len(core.predictions) > 390 and not len(core.buffer.rows)
    assert len(core.feed([Automation(START + 40, False), *demo(40, 70)]).buffer.rows)


def test_nothing_is_learnt_until_a_named_automation_signal_has_come():
    core = Core("automation.topic:=/lane_keeper").feed(demo(0, 40))
    core.predictor.close()
    assert not len(core.buffer.rows)


@pytest.mark.parametrize("speed", [0.0, -2.0])
def test_a_wheel_held_at_a_standstill_or_in_reverse_is_predicted_to_stay(speed):
    times = (START + np.arange(1000) / 50).tolist()
    core = Core().feed(
        each for t in times for each in (Steering(t, 3.0), Navigation(t, 0, 0, 0, speed, 0))
    )
    assert core.means == pytest.approx(3.0, abs=1e-6)
    assert all((each.std > 0).all() for each in core.predictions)
    core.predictor.close()
    assert not len(core.buffer.rows)


def test_a_sensor_spike_is_not_extrapolated_or_learnt():
    def spiked(each):
        return (
            each._replace(angle=6.0)
            if isinstance(each, Steering) and 20.05 < each.time - START < 20.45
            else each
        )

    core = Core().feed(map(spiked, demo(0, 50)))
    assert np.abs(core.means).max() <= 6.0 + 1e-6
    assert np.nanmax(np.abs(core.buffer.rows.y)) < 1


@pytest.mark.parametrize("factor", [-1, 57.3, 1 / 57.3])
def test_wrong_steering_is_never_learnt(factor):
    core = Core().feed(scaled(demo(0, 70), factor))
    core.predictor.close()
    assert core.status.verdict.rejected and core.status.verdict.remedy
    assert not len(core.buffer.rows) and len(core.predictions) < 350


def test_advice_on_the_unit_follows_the_topic_in_use():
    def remedy(unit):
        core = Core()
        core.predictor.describe_inputs({}, unit)
        return core.feed(scaled(demo(0, 40), 1 / 57.3)).status.verdict.remedy

    assert remedy("wheel_deg") == (("steering.unit", "rad"),) != remedy("wheel_rad")


def test_batches_give_the_same_predictions(minute):
    core = Core(batched=True).feed(demo(0, 70))
    core.predictions += core.predictor.flush()
    assert core.means == pytest.approx(minute.means, abs=1e-10)
    assert core.status.last_prediction is core.predictions[-1] and core.predictions[0].refits == 0
    assert [each.model for each in core.predictions] == [each.model for each in minute.predictions]


def test_a_failed_fit_keeps_the_model_and_is_tried_again(monkeypatch):
    core = Core()
    with monkeypatch.context() as patch:
        patch.setattr(ulsif, "importance", lambda *_: np.linalg.cholesky(-np.eye(2)))
        core.feed(demo(0, 45))
    assert (
        "a refit failed: LinAlgError" in core.status.learner.problems[0]
        and np.isfinite(core.means).all()
    )
    core.feed(demo(45, 60))
    assert core.status.last_refit and not core.status.learner.problems


def test_a_lane_change_starts_a_refit_and_a_refused_one_is_counted(monkeypatch):
    monkeypatch.setattr(learner, "GROWTH", (10**6, 10**6))  # so nothing else starts one
    monkeypatch.setattr(Weighting, "__call__", lambda _: Refit(None, "refused"))
    change = LaneChange(START + 30, START + 36, 1)
    core = Core(detector=lambda state: change if abs(state.time - START - 40) < 0.01 else None)
    assert core.feed(demo(0, 39)).status.last_refit is None
    status = core.feed(demo(39, 50)).status
    assert (status.learner.adopted, status.learner.rejected, status.lane_changes_learnt) == (
        0,
        1,
        1,
    )


def test_a_slow_worker_gets_one_job_at_a_time():
    class Counting(InlineWorker):
        jobs = 0

        def submit(self, now, job):
            self.jobs += 1
            super().submit(now, job)

    worker = Counting(1000)
    assert len(Core(worker=worker).feed(demo(0, 70)).predictions) > 690 and worker.jobs == 1


def test_a_lane_change_that_is_reported_at_its_end_is_learnt_whole():
    change = LaneChange(START + 30, START + 36, 1)
    core = Core(detector=lambda state: change if abs(state.time - change.end) < 0.01 else None)
    assert core.feed(demo(0, 50)).buffer.rows.manoeuvre.sum() == 61


def copies(row, count, speed, drive, manoeuvre=False):
    """`count` moments like `row`, of one drive."""
    x = np.tile(row, (count, 1))
    x[:, SPEED] = speed
    ticks = np.arange(count) + drive * 10**6
    labels = ticks * KEY_PER_TICK, ticks, np.full(count, manoeuvre), np.full(count, drive)
    return Buffer(Rows(x, np.zeros((count, 14)), *labels))


def test_a_full_buffer_is_shared_evenly_by_situations_drives_and_times(minute):
    row = minute.buffer.rows.x[0]
    buffer = copies(row, 600, 4, 1).merged(copies(row, 3000, 4, 2, manoeuvre=True))
    for drive in (3, 4, 5):
        buffer = buffer.merged(copies(row, 20_000, 30, drive))
    rows = buffer.rows
    assert len(rows) == ORDINARY_ROWS + MANOEUVRE_ROWS
    assert np.bincount(rows.drive).tolist() == [0, 600, MANOEUVRE_ROWS, 4800, 4800, 4800]
    assert rows.group[rows.manoeuvre][-1] == 2 * 10**6 + 2999  # the newest lane changes stay
    assert np.diff(rows.group[rows.drive == 3]).max() < 20


def test_a_large_fleet_is_stored_within_bounds():
    built_in = sources.load().rows
    fleet = train({str(n): built_in[built_in.drive == n % 8] for n in range(64)})
    assert len(fleet.rows) <= MOST_ROWS and np.bincount(fleet.rows.drive).min() > 300
