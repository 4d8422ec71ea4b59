import errno
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import traffic_scenes as traffic
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.archive import Format
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory import availability
from driver_tl_ros.trajectory.dgsm import knowledge, lesson
from driver_tl_ros.trajectory.model.calibration import widened
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.model.scoring import Errors
from driver_tl_ros.trajectory.predictor import Forecaster
from driver_tl_ros.trajectory.referee import Guess, Referee
from driver_tl_ros.trajectory.tracking.recordings import Frame
from driver_tl_ros.trajectory.tracking.windows import as_points

QUICK = Trajectory(update_steps=20)


class PicklingWorker(InlineWorker):
    failures = 0

    def submit(self, now, job):
        self.failures -= 1
        super().submit(now, pickle.loads(pickle.dumps(job)) if self.failures < 0 else lambda: 1 / 0)


def make(path=None, parameters=QUICK):
    return Forecaster(parameters, PicklingWorker(2), path)


def drive(forecaster, seconds, start=0, layout=traffic.slalom, **where):
    frames = traffic.frames(layout, seconds, start, **where)
    return [forecaster.observe(traffic.scene(frame)) for frame in frames]


def test_it_learns_saves_privately_and_knows_the_scenario_after_a_restart(tmp_path):
    path = tmp_path / "state" / "trajectory.npz"
    first = make(path)
    drive(first, 25, shift=5e5 + 4e6j)
    status = first.status()
    assert (status.updates_adopted, status.scenario, status.problem) == (1, 1, "")
    assert status.scores[0].after < status.scores[0].before
    assert path.stat().st_mode & 0o777 == 0o600
    with np.load(path) as stored:
        assert all(np.abs(stored[n]).max(initial=0) < 1e3 for n in stored if "/" in n)

    second = make(path)
    second.pause(True)
    drive(second, 36)
    assert second.status().stored_windows == status.stored_windows
    assert [e.kind for e in second.status().events if e.scenario] == ["known"]


def test_cutting_off_the_end_changes_no_earlier_prediction():
    short, long = drive(make(), 23), drive(make(), 26)
    assert all(np.array_equal(a.positions, b.positions) for a, b in zip(short, long, strict=False))


def test_futures_move_and_turn_with_the_world():
    turn, shift = np.exp(2j), 6e5 + 5e6j
    plain, moved = make(), make()
    for frame in traffic.frames(traffic.ring, 9):
        one = plain.observe(traffic.scene(frame))
        other = moved.observe(traffic.scene(frame._replace(points=frame.points * turn + shift)))
    assert np.abs(as_points(one.positions) * turn + shift - as_points(other.positions)).max() < 0.01
    rotation = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    assert np.allclose(rotation @ one.covariances @ rotation.T, other.covariances, 0.01, 0.01)
    assert np.allclose(one.probabilities.sum(1), 1, atol=1e-5)
    assert (np.diff(one.probabilities) <= 0).all()


def test_a_lead_car_runs_north_and_the_own_car_is_not_predicted():
    forecaster = make()
    for tick in range(30):
        frame = Frame(tick / 10, ["lead"], np.array([40j + 2j * tick]))
        futures = forecaster.observe(traffic.scene(frame, 2j * tick, 20))
    assert futures.positions.shape == (1, 6, 40, 2)
    assert futures.positions[0, 0, -1] == pytest.approx([0, 98 + 80], abs=3)


def test_tracks_that_leave_are_no_longer_predicted():
    forecaster, places = make(), {"A": 0j, "B": 10j}
    frames = [Frame(n / 10, ids, [places[i] for i in ids]) for n, ids in enumerate(["AB", "B", ""])]
    assert [forecaster.observe(traffic.scene(f)).tracks.tolist() for f in frames] == [
        [0, 1],
        [1],
        [],
    ]


@given(st.integers(0, 10**6))
def test_nothing_but_finite_values_comes_out_of_any_input(seed):
    rng, forecaster, time = np.random.default_rng(seed), make(), 0.0
    for _ in range(25):
        time += rng.choice([0.1, 0.1, 0.1, 0.001, 0, -0.02, 0.9, 5, -100])
        count = rng.integers(6)
        values = rng.choice([0, 1, 3, 30, 5e6, 1e300, np.nan, np.inf], (count, 2))
        frame = Frame(time, rng.choice([None, 1, "a"], count), values.view(complex)[:, 0])
        futures = forecaster.observe(traffic.scene(frame, rng.choice([0, np.nan]) + 0j, 5))
        assert np.isfinite(futures.positions).all()
        assert (np.linalg.eigvalsh(futures.covariances) > 0).all()


def test_only_the_nearest_of_too_many_objects_are_predicted():
    frame = Frame(0, range(50), 10.0 * np.arange(50, 0, -1))
    futures = make(parameters=replace(QUICK, max_vehicles=3)).observe(traffic.scene(frame))
    assert futures.origins[:, 0].tolist() == [30, 20, 10]


def test_constant_velocity_speaks_where_it_is_better(tmp_path):
    known = knowledge.read(knowledge.BUILT_IN)
    poor = {**known.weights, "path_out_bias": known.weights["path_out_bias"] + 2}
    knowledge.write(replace(known, weights=poor), tmp_path / "poor.npz")
    forecaster = make(parameters=replace(QUICK, model=str(tmp_path / "poor.npz")))
    futures = drive(forecaster, 10, layout=traffic.road)
    status = forecaster.status()
    assert (futures[0].predictor, futures[-1].predictor) == ("d-gsm", "constant-velocity")
    assert futures[-1].probabilities.shape[1] == 1
    assert status.constant_velocity_ade < 0.1 < status.model_ade


def test_regions_widen_while_they_miss_and_narrow_again():
    referee, future = Referee(), np.full((5, 40), 4 + 0j)
    unit = Mixture(np.zeros((5, 1)), *np.zeros((2, 5, 1, 2, 40)), np.zeros((5, 1, 40)))
    for _ in range(100):
        referee.score(Guess(widened(unit, referee.widening), future), future)
    assert np.exp(referee.widening) == pytest.approx(4 / 5.99**0.5, rel=0.08)
    for _ in range(300):
        referee.score(Guess(widened(unit, referee.widening), future), 0 * future)
    assert referee.widening == 0


@pytest.mark.parametrize(
    ("current", "past", "refused"),
    [(0.9, 0.54, False), (1.1, 0.4, True), (0.5, 0.56, True), (np.nan, 0.5, True)],
)
def test_an_update_must_hold_up_on_every_scenario(current, past, refused):
    """The past one has already crept from 0.50 to 0.53 m, which counts against its allowance."""
    errors = {1: Errors(0.53, past, 2), 2: Errors(1.0, current, 2)}
    assert bool(lesson.refusal(errors, 2, {1: np.array([0.5])})) == refused


def test_refused_weights_are_never_used(monkeypatch):
    monkeypatch.setattr(lesson, "refusal", lambda *_: "it is worse")
    learning, paused = make(), make()
    paused.pause(True)
    assert np.array_equal(drive(learning, 23)[-1].positions, drive(paused, 23)[-1].positions)
    assert (learning.status().updates_rejected, paused.status().stored_windows) == (1, 0)


def test_a_failed_job_is_reported_and_learning_recovers():
    worker = PicklingWorker(2)
    worker.failures = 1
    forecaster = Forecaster(QUICK, worker, None)
    drive(forecaster, 23)
    assert "learning failed: ZeroDivisionError" in forecaster.status().problem
    drive(forecaster, 20, 23)
    assert (forecaster.status().problem, forecaster.status().updates_adopted) == ("", 1)


def test_a_full_disk_is_reported_and_the_save_is_made_up_for(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    forecaster = make(tmp_path / "state.npz")
    with monkeypatch.context() as patch:
        patch.setattr(Format, "write", full)
        drive(forecaster, 25)
    assert "No space left" in forecaster.status().problem
    assert forecaster.status().updates_adopted == 1
    forecaster.pause(True)
    drive(forecaster, 30, 25)
    assert forecaster.status().problem == ""
    assert knowledge.read(tmp_path / "state.npz").scenarios


def test_reset_drops_the_update_under_way_and_sets_the_stored_state_aside(tmp_path):
    forecaster, second = make(tmp_path / "state.npz"), 0
    while not forecaster.status().learning:
        drive(forecaster, 1, second := second + 1)
    forecaster.reset()
    drive(forecaster, 5, second + 1)
    forecaster.close()
    assert forecaster.status().stored_windows == 0
    assert make(tmp_path / "state.npz").status().stored_windows == 0
    assert knowledge.read(next(tmp_path.glob("state.npz.reset-*"))).scenarios


def test_damaged_state_is_set_aside(tmp_path):
    half = knowledge.BUILT_IN.read_bytes()[:400_000]
    (tmp_path / "state.npz").write_bytes(half)
    assert "set aside" in make(tmp_path / "state.npz").status().problem
    assert (tmp_path / "state.npz.damaged-1").read_bytes() == half


def test_without_torch_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setattr(availability, "find_spec", lambda _: None)
    with pytest.raises(UserError, match="pip install torch"):
        make()


def test_the_forecasters_own_process_needs_no_torch():
    code = "import sys, driver_tl_ros.trajectory.predictor; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
