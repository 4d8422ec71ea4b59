import copy
import errno
import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import traffic_scenes as traffic
from hypothesis import given, strategies as st

pytest.importorskip("torch")

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.storage import Format
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory.dgsm import model_file, update
from driver_tl_ros.trajectory.model.calibration import HeldOutErrors, covered
from driver_tl_ros.trajectory.model.network import Mixture
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor
from driver_tl_ros.trajectory.scores import Candidates, Group, Selector
from driver_tl_ros.trajectory.tracking.frames import Frame
from driver_tl_ros.trajectory.tracking.windows import as_points

QUICK = Trajectory(update_steps=20)


class PicklingWorker(InlineWorker):
    failures = 0

    def submit(self, now, job):
        self.failures -= 1
        super().submit(now, pickle.loads(pickle.dumps(job)) if self.failures < 0 else lambda: 1 / 0)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return tmp_path / "driver_tl_ros" / "trajectory.npz"


def make(in_car=False, parameters=QUICK, worker=None):
    worker = worker or PicklingWorker(2)
    return TrajectoryPredictor(Parameters(trajectory=parameters), worker=worker, in_car=in_car)


def drive(predictor, seconds, start=0, layout=traffic.slalom, **where):
    frames = traffic.frames(layout, seconds, start, **where)
    return traffic.play(predictor, map(traffic.scene, frames))


def observe(predictor, *arguments):
    (futures,) = traffic.play(predictor, [traffic.scene(*arguments)])
    return futures


def test_it_learns_saves_privately_and_knows_the_scenario_after_a_restart(path):
    first = make(in_car=True)
    drive(first, 25, shift=5e5 + 4e6j)
    status = first.status()
    assert (status.learner.adopted, status.scenario, status.learner.problems) == (1, 1, ())
    assert status.scores[0].after < status.scores[0].before
    assert path.stat().st_mode & 0o777 == 0o600
    with np.load(path) as stored:
        assert all(np.abs(stored[n]).max(initial=0) < 1e3 for n in stored if "/" in n)

    second = make(in_car=True)
    second.pause(True)
    drive(second, 36)
    assert second.status().stored_windows == status.stored_windows
    assert [e.kind for e in second.status().events if e.scenario] == ["known"]
    assert any("scenario 1 is recognised" in each.text for each in second.status().events)


def test_cutting_off_the_end_changes_no_earlier_prediction():
    short, long = drive(make(), 23), drive(make(), 26)
    assert all(np.array_equal(a.positions, b.positions) for a, b in zip(short, long, strict=False))


def test_futures_move_and_turn_with_the_world():
    turn, shift = np.exp(2j), 6e5 + 5e6j
    plain, moved = make(), make()
    for frame in traffic.frames(traffic.ring, 9):
        one = observe(plain, frame)
        other = observe(moved, frame._replace(points=frame.points * turn + shift))
    assert np.abs(as_points(one.positions) * turn + shift - as_points(other.positions)).max() < 0.01
    rotation = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    assert np.allclose(rotation @ one.covariances @ rotation.T, other.covariances, 0.01, 0.01)
    assert np.allclose(one.probabilities.sum(1), 1, atol=1e-5)
    assert (np.diff(one.probabilities) <= 0).all()


def test_a_lead_car_runs_north_and_the_own_car_is_not_predicted():
    predictor = make()
    for tick in range(30):
        frame = Frame(tick / 10, ["lead"], np.array([40j + 2j * tick]))
        futures = observe(predictor, frame, 2j * tick, 20, np.pi / 2)
    assert futures.positions.shape == (1, 6, 40, 2)
    assert futures.positions[0, 0, -1] == pytest.approx([0, 98 + 80], abs=3)


def test_tracks_that_leave_are_no_longer_predicted():
    predictor, places = make(), {"A": 5j, "B": 10j}
    frames = [Frame(n / 10, ids, [places[i] for i in ids]) for n, ids in enumerate(["AB", "B", ""])]
    assert [observe(predictor, f).tracks.tolist() for f in frames] == [
        [0, 1],
        [1],
        [],
    ]


@given(st.integers(0, 10**6))
def test_nothing_but_finite_values_comes_out_of_any_input(seed):
    rng, predictor, time = np.random.default_rng(seed), make(), 0.0
    for _ in range(25):
        time += rng.choice([0.1, 0.1, 0.1, 0.001, 0, -0.02, 0.9, 5, -100])
        count = rng.integers(6)
        values = rng.choice([0, 1, 3, 30, 5e6, 1e300, np.nan, np.inf], (count, 2))
        frame = Frame(time, rng.choice([None, 1, "a"], count), values.view(complex)[:, 0])
        for futures in traffic.play(predictor, [traffic.scene(frame, complex(time), 1)]):
            assert np.isfinite(futures.positions).all()
            assert (np.linalg.eigvalsh(futures.covariances) > 0).all()


def test_only_the_nearest_of_too_many_objects_are_predicted():
    frame = Frame(0, range(50), 10.0 * np.arange(50, 0, -1))
    futures = observe(make(parameters=replace(QUICK, max_vehicles=3)), frame)
    assert futures.origins[:, 0].tolist() == [30, 20, 10]


def test_constant_velocity_is_published_where_it_is_better(tmp_path):
    stored = model_file.read(model_file.BUILT_IN)
    poor = {**stored.weights, "path_out_bias": stored.weights["path_out_bias"] + 2}
    model_file.write(replace(stored, weights=poor), tmp_path / "poor.npz")
    predictor = make(parameters=replace(QUICK, model=str(tmp_path / "poor.npz")))
    futures = drive(predictor, 10, layout=traffic.road)
    status = predictor.status()
    assert (futures[0].predictor, futures[-1].predictor) == ("d-gsm", "constant-velocity")
    assert futures[-1].probabilities[0].tolist() == [1, 0, 0, 0, 0, 0]
    assert status.constant_velocity_ade < 0.1 < status.model_ade
    assert any("publishing constant-velocity" in each.text for each in status.events)


def test_regions_widen_while_they_miss_and_narrow_again():
    selector, groups = Selector(), np.full(5, Group.MOVING)
    unit = Mixture(np.zeros((5, 1)), *np.zeros((2, 5, 1, 2, 40)), np.zeros((5, 1, 40)))

    def scale_after(miss, ticks):
        future = np.full((5, 40), miss + 0j)
        for _ in range(ticks):
            published = selector.published(unit, 0 * future, future, groups, 0 * groups)
            candidates = Candidates(groups, published, *[future] * 4, 0 * future)
            selector.score(candidates, future, np.arange(5), covered(published, future))
        return np.exp(published.log_scales[0, 0, 0, -1])

    assert scale_after(4, 100) == pytest.approx(4 / 5.99**0.5, rel=0.1)
    assert scale_after(2, 300) == pytest.approx(2 / 5.99**0.5, rel=0.1)


@pytest.mark.parametrize(
    ("current", "past", "refused"),
    [(0.9, 0.54, False), (1.1, 0.4, True), (0.5, 0.56, True), (np.nan, 0.5, True)],
)
def test_an_update_must_hold_up_on_every_scenario(current, past, refused):
    """The past one has already crept from 0.50 to 0.53 m, which counts against its allowance."""
    errors = {1: HeldOutErrors(0.53, past, 2), 2: HeldOutErrors(1.0, current, 2)}
    assert bool(update.refusal(errors, 2, {1: np.array([0.5])})) == refused


def test_refused_weights_are_never_used(monkeypatch):
    monkeypatch.setattr(update, "refusal", lambda *_: "it is worse")
    learning, paused = make(), make()
    paused.pause(True)
    assert np.array_equal(drive(learning, 23)[-1].positions, drive(paused, 23)[-1].positions)
    assert (learning.status().learner.rejected, paused.status().stored_windows) == (1, 0)


def test_a_failed_job_is_reported_and_learning_recovers():
    worker = PicklingWorker(2)
    worker.failures = 1
    predictor = make(worker=worker)
    drive(predictor, 23)
    assert "ZeroDivisionError" in predictor.status().learner.problems[0]
    drive(predictor, 20, 23)
    assert (predictor.status().learner.problems, predictor.status().learner.adopted) == ((), 1)


def test_a_full_disk_is_reported_and_the_save_is_made_up_for(path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    predictor = make(in_car=True)
    with monkeypatch.context() as patch:
        patch.setattr(Format, "write", full)
        drive(predictor, 25)
    assert "No space left" in predictor.status().learner.problems[0]
    assert predictor.status().learner.adopted == 1
    predictor.pause(True)
    drive(predictor, 30, 25)
    assert not predictor.status().learner.problems
    assert model_file.read(path).scenarios


def test_reset_sets_the_stored_state_aside(path):
    predictor, second = make(in_car=True), 0
    while not predictor.status().learner.adopted:
        drive(predictor, 1, second := second + 1)
    drive(predictor, 3, second + 1)
    predictor.reset()
    drive(predictor, 5, second + 4)
    predictor.close()
    assert predictor.status().stored_windows == 0
    assert make(in_car=True).status().stored_windows == 0
    assert model_file.read(next(path.parent.glob("trajectory.npz.reset-*"))).scenarios


def test_damaged_state_is_set_aside(path):
    half = model_file.BUILT_IN.read_bytes()[:400_000]
    path.parent.mkdir()
    path.write_bytes(half)
    assert "set aside" in make(in_car=True).status().learner.notes[0]
    assert path.with_suffix(".npz.damaged-1").read_bytes() == half


def test_a_backlog_is_tracked_and_only_its_newest_scene_is_predicted():
    late, prompt = make(), make()
    scenes = list(map(traffic.scene, traffic.frames(traffic.ring, 3)))
    for scene in scenes:
        late.track(scene.ego)
        late.track(scene.objects)
    (newest,) = late.catch_up()
    assert np.array_equal(newest.positions, traffic.play(prompt, scenes)[-1].positions)
    assert late.catch_up() == []


def test_with_no_arguments_nothing_is_stored(path):
    with TrajectoryPredictor() as predictor:
        drive(predictor, 1)
    assert not path.parent.exists()


def test_without_torch_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setattr(update, "find_spec", lambda _: None)
    with pytest.raises(UserError, match="pip install torch"):
        make()


def test_the_predictors_own_process_needs_no_torch():
    code = "import sys, driver_tl_ros.trajectory.predictor; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def seen_from_a_car(seconds):
    def objects(time):
        passing = {
            n: 10 * time + traffic.slalom(time - 1.5 * n, n)
            for n in range(99)
            if 0 < time - 1.5 * n < 12
        }
        return {**passing, "parked": 150 + 0.2 * time - 3j}

    return list(traffic.from_a_car(seconds, objects, lambda time: 10 * time + 0j, noise=0.03))


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        assert (one.time, one.ids) == (other.time, other.ids)
        assert np.array_equal(one.positions, other.positions)
        assert np.array_equal(one.covariances, other.covariances)


def test_blocks_of_samples_give_exactly_what_single_ones_do():
    samples, single, blocks = seen_from_a_car(25), make(), make()
    samples = samples[:100] + samples[130:]  # a gap, which ends every track
    expected = [futures for sample in samples for futures in single.update(sample)]
    assert_same(blocks.update_many(samples[:333]) + blocks.update_many(samples[333:]), expected)
    assert blocks.status().learner.adopted == 1
    assert blocks.status().drive == single.status().drive


def test_a_copy_made_during_an_update_goes_on_as_the_original_does():
    samples, original = iter(seen_from_a_car(28)), make()
    while not original.status().learner.fitting:
        original.update_many(islice(samples, 7))
    copies, rest = [copy.deepcopy(original), pickle.loads(pickle.dumps(original))], list(samples)
    expected = original.update_many(rest)
    assert original.status().learner.adopted == 1
    for each in copies:
        assert_same(each.update_many(rest), expected)
