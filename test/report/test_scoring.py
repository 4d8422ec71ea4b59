"""Planted errors and habits are recovered, and intervals mean what they say."""

import json
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from driver_tl_ros.report import frames
from driver_tl_ros.report.page.series import local_pose
from driver_tl_ros.report.scoring import breakdown
from driver_tl_ros.report.scoring.errors import PREDICTORS, SteeringErrors
from driver_tl_ros.report.scoring.scores import scores
from driver_tl_ros.report.verdict import headline
from driver_tl_ros.road.ahead import RoadAhead, RoadSource
from driver_tl_ros.samples import LaneChange, Objects, State
from driver_tl_ros.steering.data.features import REFERENCE_CAR
from driver_tl_ros.steering.data.outcomes import Labeller
from driver_tl_ros.steering.data.rows import joined
from driver_tl_ros.steering.habits import habits


def wandering(rng, count):
    """Errors that stay alike for about 2 s."""
    return lfilter([1], [1, -0.95], rng.normal(size=count + 100))[100:]


def planted(own, rivals):
    errors = dict.fromkeys(PREDICTORS, rivals) | {"predicted": own}
    return SteeringErrors(np.arange(len(own)), errors, np.ones(len(own)))


@pytest.mark.parametrize(
    ("factors", "ending", "good"),
    [
        ((0.5, 0.5), "beat the trivial predictions at every horizon.", True),
        ((0.5, 2.0), "predictions at 0.1 s, but lost to a trivial prediction at 3 s.", False),
        (
            (1.0, 1.0),
            "not clearly better than the best trivial prediction at any horizon.",
            False,
        ),
    ],
)
def test_the_headline_claims_only_what_was_won(out, factors, ending, good):
    errors = wandering(np.random.default_rng(0), 3000)
    summary = json.loads((out / "summary.json").read_text())
    by_horizon = {h: planted(f * errors, errors) for h, f in zip((0.1, 3.0), factors, strict=True)}
    summary |= {"scores": scores(by_horizon), "driver": "Cy"}
    assert not headline(summary).good  # its inputs had a fault
    summary["verdict"] |= {"warnings": [], "withheld_ticks": 0}
    summary["parameters"] |= {"source": "/data/fleet.npz", "learning.method": "paper"}
    text, found = headline(summary)
    assert text.startswith("The inputs were sound") and text.endswith(ending) and found == good
    assert "(as published), predicting driver Cy from the source fleet.npz" in text


def test_errors_are_told_apart_by_speed_and_manoeuvre():
    kind = np.arange(500) // 100  # standing, a turn, a bend, a lane change and a straight
    speed = np.array([0.0, 5, 12, 20, 30])[kind]
    yaw_rate = speed / np.array([np.inf, 20, 300, np.inf, np.inf])[kind]
    log = SimpleNamespace(speed=speed, yaw_rate=yaw_rate, automated=kind < 0)
    log.changing_lane = kind == 3
    errors = {1.0: planted(0.5 * kind, np.ones(500))}
    manoeuvres = ["Standing or reversing", "Turn", "Bend", "Lane change", "Straight"]
    for kinds, names, expected in (
        (breakdown.speeds(log), breakdown.SPEEDS, breakdown.SPEEDS),
        (breakdown.manoeuvres(log), breakdown.MANOEUVRES, manoeuvres),
    ):
        found = [breakdown.breakdown(errors, kinds, names)[name][0] for name in expected]
        assert [each["rms_degrees"]["predicted"] for each in found] == [0, 0.5, 1, 1.5, 2]
        assert [each["band_coverage"] for each in found] == [1, 1, 1, 0, 0]


def test_one_glitch_is_one_worst_moment():
    errors = np.zeros(1000)
    errors[[300, 301, 330, 700]] = 5, -6, 5, 2
    first, second = breakdown.worst_moments(planted(errors, errors))
    assert (first.tick, first.error, second.tick) == (301, -6, 700)
    assert first.share == pytest.approx(86 / 90)


def test_a_jump_of_the_navigation_tells_no_place():
    pose = np.array([(0, 0, 1.0), (np.cos(1), np.sin(1), 1.0), (6e5, 5e6, 2.0), (np.nan,) * 3])
    log = SimpleNamespace(pose=pose, key=np.arange(4), speed=np.full(4, 10), yaw_rate=np.zeros(4))
    assert np.array(local_pose(log)) == pytest.approx(np.array([[0, 1, 2, 3], [0] * 4, [0] * 4]))


def test_frames_stay_evenly_spaced_within_their_limit_when_time_jumps_back(monkeypatch):
    monkeypatch.setattr(frames, "MAX_ROWS", 1000)
    recorder = frames.FrameRecorder(lambda each: np.full((10, 1), each.time), 1)
    for tick in [*range(800), *range(800)]:
        recorder.add(SimpleNamespace(time=tick / 10))
    kept = recorder.finish()
    assert kept.stride == 16 and (np.diff(kept.keys) > 0).all()
    assert kept.rows[::10, 0] == pytest.approx(np.tile(np.arange(0, 80, 1.6), 2))


def labelled(angle, seconds, objects=lambda time: None, road=lambda time: None):
    """A labeller that has seen a drive at 20 m/s, and its rows."""
    labeller, parts = Labeller(), []
    for time in np.arange(10 * seconds) / 10:
        recent = tuple(angle(time - ago / 50) for ago in (4, 3, 2, 1, 0))
        state = State(1.7e9 + time, angle(time), 0, 0, 0, 20.0, 0, recent, objects=objects(time))
        labeller.add(state, road(time), REFERENCE_CAR)
        parts += filter(None, [labeller.labelled()])
    return labeller, joined(each.rows for each in parts)


@pytest.mark.parametrize("duration", [6.0, 9.0])
@pytest.mark.parametrize("kept", [200, 12])
def test_a_lane_change_s_habits_are_recovered_even_from_thinned_rows(duration, kept):
    """It starts at 10 s, 40 m behind a vehicle that is 4 m/s slower."""

    def angle(time):
        return 0.1 * math.sin(math.tau * min(max((time - 10) / duration, 0), 1))

    def ahead(time):
        return Objects(time, False, (1,), np.array([[80 - 4 * time, 0]]), None, None)

    labeller, _ = labelled(angle, 25, ahead)
    rows = labeller.during(LaneChange(1.7e9 + 10, 1.7e9 + 10 + duration, 1)).rows.as_manoeuvre()
    peak = math.degrees(0.1 * math.tau / duration)
    assert habits(rows.thinned(kept))[:5] == pytest.approx((1, duration, peak, 2, 10), 0.04)
    assert habits(replace(rows, manoeuvre=~rows.manoeuvre)) == (0, *[None] * 5)


@pytest.mark.parametrize("lead", [0.0, 0.8])
def test_how_early_a_driver_turns_into_bends_is_recovered(lead):
    def curvature(time):
        return 0.004 * np.sin(time / 1.5)

    def road(time):
        distance = np.arange(-80.0, 120.0)
        turn = curvature(time + (distance - 0.5) / 20).cumsum()
        return RoadAhead(distance, turn - turn[80], np.ones(200), RoadSource.PATH)

    _, rows = labelled(lambda time: REFERENCE_CAR.angle(curvature(time + lead), 20), 40, road=road)
    assert habits(rows).bend_lead == pytest.approx(lead, abs=0.11)
