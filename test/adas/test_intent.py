import shutil
from pathlib import Path

import numpy as np
import pytest
from planted_lanes import START, changing, predicted, to_and_fro

from driver_tl_ros import Parameters, SteeringPredictor
from driver_tl_ros.learning.storage import Format
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.signals.checks.verdict import Belief, Verdict
from driver_tl_ros.steering.lane_changes import intent, intent_learner
from driver_tl_ros.steering.lane_changes.readings import LaneReading
from driver_tl_ros.steering.profile import Profile

DRIVE = changing(100, to_and_fro(100))


def intents(states, predictor=None):
    """By tenths of a second: left and right."""
    made = predicted(predictor or SteeringPredictor(batched=True), states)
    return {round((each.time - START) * 10): np.array(each.intent[:2]) for each in made}


def driving(name="ann"):
    return SteeringPredictor(Parameters(driver=name), batched=True)


def stored(name="ann"):
    return intent_learner.IntentFile(Profile(name)).file.load() or intent_learner.NO_EXAMPLES


@pytest.mark.parametrize("side", [1, -1])
def test_a_change_is_flagged_a_second_early_on_its_side_and_lane_keeping_is_not(side):
    found = intents(changing(45, [(35, side)]))
    assert found[340][::side][0] > 0.8 and found[340][::side][1] < 0.05
    assert max(found[tick].max() for tick in range(30, 300)) < 0.3


def test_each_kind_of_evidence_moves_the_probability():
    plain = changing(40, [(35, 1)], camera=False, lead=0)
    blind = intents(plain)
    assert blind[340][0] > 3 * blind[280][0]
    assert intents(changing(40, [(35, 1)], camera=False, lead=4))[325][0] > 2 * blind[325][0]

    def chance(**signals):
        reading = LaneReading(0.0, 0, 0, 0, 0, 0, 0, 25.0, np.nan, 0, 0, 0)
        rows = np.tile(reading, (300, 1))
        rows[-20:] = reading._replace(turning=0.4, wheel=0.4, offset=np.nan)
        for name, values in signals.items():
            rows[-len(values) :, LaneReading._fields.index(name)] = values
        inputs = intent.LaneHistory().extend(list(map(LaneReading._make, rows)))[-1:]
        return intent.IntentModel().probabilities(inputs, np.ones(1))[0, 0]

    known, bend = np.ones(300), np.full(20, 0.4)
    assert chance(beside=np.ones(60)) < 0.7 * chance()
    assert chance(lead=np.linspace(0.3, 0.7, 100)) > chance()
    in_a_bend = chance(road_confidence=known, road_here=bend, road_ahead=bend)
    assert in_a_bend < 0.5 * chance(road_confidence=known)


def test_without_a_camera_the_same_move_is_likelier_where_lane_changes_are_common():
    def peak(crossings, camera=False):
        found = intents(changing(205, [*crossings, (200, 1)], camera=camera))
        return max(found[tick][0] for tick in range(1970, 2000))

    rare, common = peak([]), peak(to_and_fro(180))
    assert rare < 0.4 * common and common > 0.2 and peak([], camera=True) > 0.8


def test_a_drivers_habit_is_learnt_and_the_next_drive_starts_from_it():
    """This driver turns the indicator off again at once, 3 s before each crossing."""

    def habit(seconds, seed):
        crossings = to_and_fro(seconds)
        states = changing(seconds, crossings, seed)
        shown = {round(10 * (START + at)) - n: s for at, s in crossings for n in range(20, 31)}
        return [each._replace(indicator=-shown.get(round(each.time * 10), 0)) for each in states]

    with driving() as predictor:
        predicted(predictor, habit(300, 0))
    stranger, own = intents(habit(30, 1)), intents(habit(30, 1), driving())
    assert own[178][0] > max(stranger[178][0] + 0.2, 0.8) and own[100].max() < 0.1


def test_a_replayed_drive_is_stored_once_and_drivers_are_kept_apart():
    for _ in range(2):
        with driving() as predictor:
            predicted(predictor, DRIVE)
            predictor.switch_driver("bo")
    assert stored().crossed.sum(0).tolist() == pytest.approx([20, 20], abs=2)
    assert not len(stored("bo").keys)


@pytest.mark.parametrize("cause", ["paused", "automated", "no yaw rate or camera", "no camera"])
def test_nothing_is_learnt_that_is_not_known_to_be_the_drivers(cause):
    changes = {
        "paused": {},
        "automated": {"automated": True},
        "no yaw rate or camera": {"yaw_rate": np.nan, "lane_offset": np.nan, "indicator": 0},
        "no camera": {"lane_offset": np.nan},
    }
    with driving() as predictor:
        predictor.pause(cause == "paused")
        predicted(predictor, [each._replace(**changes[cause]) for each in DRIVE[:600]])
    assert not len(stored().keys)


def test_a_rejection_drops_what_was_not_yet_believed(monkeypatch):
    def rejecting(check, state):
        now = state.time - START
        belief = Belief.REJECTED if 70 < now < 72 else Belief.CONFIRMED
        check.verdict = Verdict(belief, believed_until=START + (35 if 35 < now < 73 else now))
        return check.verdict

    monkeypatch.setattr(SignalCheck, "update", rejecting)
    with driving() as predictor:
        predicted(predictor, DRIVE)
    assert stored().crossed.sum(0).tolist() == [10, 10]  # those at 20 s and 80 s


def test_reset_and_forget_hold_for_the_intent_too(private_state):
    with driving() as predictor:
        predicted(predictor, DRIVE[:700])
        predictor.reset()
        assert not len(stored().keys) and not len(predictor.path_and_intent.intent.examples.keys)
        assert list(private_state.rglob("intent.npz.reset-1"))
        predicted(predictor, DRIVE[700:950])
        Profile("ann").forget()
        predicted(predictor, DRIVE[950:])
    assert not list(private_state.rglob("*.npz*"))


def test_the_first_version_opens_and_a_later_one_is_left_alone():
    path = intent_learner.IntentFile(Profile("ann")).file.path
    path.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "stored" / "intent-1.npz", path)
    assert driving().path_and_intent.intent.examples.crossed.sum() > 30

    Format(intent_learner.FORMAT.name, 99).write(path, {}, {})
    before = path.read_bytes()
    with driving() as predictor:
        predicted(predictor, DRIVE[:500])
        assert "upgrade" in predictor.status().learner.notes[0]
    assert path.read_bytes() == before


def test_a_long_history_gives_the_same_features_in_any_pieces():
    rows = np.random.default_rng(0).uniform(0, 1, (3000, len(LaneReading._fields)))
    readings, history = list(map(LaneReading._make, rows)), intent.LaneHistory()
    pieces = np.concatenate([history.extend(readings[n : n + 7]) for n in range(0, 3000, 7)])
    np.testing.assert_allclose(pieces, intent.LaneHistory().extend(readings), atol=1e-6)
    assert pieces[-1, intent.COLUMNS["lead"][0]] == pytest.approx(rows[-5:, -3].mean())
