"""Planted errors, gains and interruptions are recovered, and the headlines say no more."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from drives import START, demo
from scipy.signal import lfilter

from driver_tl_ros import Parameters
from driver_tl_ros.report import files, frames, scores
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.report.rendering import local_pose
from driver_tl_ros.report.tables import Table
from driver_tl_ros.report.verdict import headlines
from driver_tl_ros.samples import Navigation, Objects, Steering
from driver_tl_ros.steering.predictor import SteeringPredictor


def wandering(rng, count):
    """Errors that stay alike for about 2 s."""
    return lfilter([1], [1, -0.95], rng.normal(size=count + 100))[100:]


def planted(own, rivals, **others):
    errors = {"predicted": own} | dict.fromkeys(["source", "no_road", *scores.TRIVIAL], rivals)
    return scores.SteeringErrors(np.arange(len(own)), errors | others, np.ones(len(own)))


def logged(samples):
    recorder = Recorder()
    predictor = SteeringPredictor(on_event=recorder.add_event)
    for sample in samples:
        predictor.update(sample, recorder.add)
    return recorder.finish(predictor.status(), extent=(samples[0].time, samples[-1].time))


def summarised(log, **options):
    return files.summarise(log, None, Parameters(), "drive", True, **options)


@pytest.fixture(scope="module")
def sound():
    return logged(demo(0, 40))


@pytest.mark.parametrize(
    ("factors", "text", "good"),
    [
        ((0.5, 0.5), "better than every trivial prediction at all horizons", True),
        ((0.5, 1.0), "better than every trivial prediction at 0.1 s; no clear lead at 3 s", False),
        (
            (0.5, 2.0),
            "better than every trivial prediction at 0.1 s; worse than a trivial prediction at 3 s",
            False,
        ),
        ((1.0, 1.0), "not clearly better than the best trivial prediction at any horizon", False),
    ],
)
def test_the_result_claims_only_what_was_won(sound, factors, text, good):
    errors = wandering(np.random.default_rng(0), 3000)
    by_horizon = {h: planted(f * errors, errors) for h, f in zip((0.1, 3.0), factors, strict=True)}
    summary = summarised(sound) | {"scores": scores.scores(by_horizon)}
    assert headlines(summary) == (("Inputs", "sound", True), ("Result", text, good))


@pytest.mark.parametrize("kinds", [Steering, Navigation, (Steering, Navigation)])
@pytest.mark.parametrize("start", [0, 25, 40])
def test_missing_input_is_never_called_sound(kinds, start):
    """10 s of a recording of 50 s are missing: at its start, in its middle or at its end."""
    whole = demo(0, 50)
    kept = [s for s in whole if not (isinstance(s, kinds) and 0 <= s.time - START - start < 10)]
    summary = summarised(logged([whole[0], *kept, whole[-1]]))
    (gap,) = summary["verdict"]["gaps"]
    assert (gap["start"], gap["end"]) == pytest.approx((start, start + 10), abs=0.45)
    assert summary["verdict"]["missing_ticks"] == pytest.approx(100, abs=5)
    inputs, _ = headlines(summary)
    assert not inputs.good and " s missing (2" in inputs.text
    assert any(each.startswith("missing from") for each in summary["verdict"]["warnings"])


def test_perception_that_stays_away_is_said():
    samples = demo(0, 40, True)
    assert headlines(summarised(logged(samples)))[0].good
    kept = [s for s in samples if not (isinstance(s, Objects) and 10 < s.time - START < 20.5)]
    summary = summarised(logged(kept))
    assert summary["verdict"]["lapses"] == {"objects": pytest.approx(10, abs=0.3)}
    assert headlines(summary)[0].text.startswith("no objects for ")


@pytest.mark.parametrize("jump", [-100, 7200])
def test_a_jump_of_the_clock_is_said_and_takes_no_time(jump):
    later = [each._replace(time=each.time + jump) for each in demo(30, 40)]
    summary = summarised(logged(demo(0, 30) + later))
    assert "the clock jumped" in headlines(summary)[0].text
    (gap,) = summary["verdict"]["gaps"]
    assert gap["start"] == pytest.approx(30, abs=0.3)
    assert float(gap["reason"].split()[-2]) == pytest.approx(jump, abs=0.3)
    assert summary["verdict"]["seconds"] == pytest.approx(40, abs=0.5)


def test_dropped_rows_and_what_was_left_out_reach_the_top(sound, tmp_path, capsys):
    loss, note = "12 rows have no time", "the roads of this same recording are left out"
    log = replace(sound, notes=[note])
    summary = summarised(log, losses=[loss], counts=(900, 12))
    files.show(summary)
    assert capsys.readouterr().out.splitlines()[0:4:2] == [
        "Inputs: 12 of 900 rows or messages dropped.",
        f"Warning: {loss}",
    ]
    files.write_summarised(tmp_path, log, summary)
    top = (tmp_path / "report.html").read_text().partition("<table")[0]
    assert "12 of 900" in top and loss in top and note in top
    assert json.loads((tmp_path / "summary.json").read_text())["verdict"]["dropped"] == 12
    assert not headlines(summarised(sound, losses=["the file is cut short"]))[0].good
    assert headlines(summarised(sound, counts=(900, 0)))[0].good


@pytest.mark.parametrize(("road", "learning"), [(0.5, 1.0), (1.0, 0.8), (0.5, 1.25)])
def test_the_road_s_gain_and_learning_s_are_told_apart(road, learning):
    errors = wandering(np.random.default_rng(0), 3000)
    found = scores.gains({1.0: planted(learning * road * errors, errors, source=road * errors)})
    expected = {0.5: ["-50%", "helped"], 0.8: ["-20%", "helped"], 1.25: ["+25%", "harmed"]}
    for name, factor in (("road", road), ("learning", learning)):
        rows = scores.gain_table(name, found[name]).rows
        assert [row[3::2] for row in rows] == ([] if factor == 1 else [expected[factor]])


@pytest.mark.parametrize("columns", [40, 60, 80])
def test_a_narrow_terminal_breaks_no_number(columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    numbers = [0.306 + n for n in range(9)]
    row = ["0.1 s", *numbers, "-0.00123 (-0.00456 to +0.000789)", "no clear difference"]
    Table("wide", "Wide", ["Horizon", *["Predictions"] * 9, "Difference", "Finding"], [row]).show()
    printed = capsys.readouterr().out
    words = [*(f"{each:.3g}" for each in numbers), *row[-2].split(), "difference"]
    assert set(words) <= set(printed.split())
    assert max(map(len, printed.splitlines())) <= columns
    assert printed.count("Horizon") == printed.count("0.1 s") > 1


def test_errors_are_told_apart_by_speed_and_manoeuvre():
    kind = np.arange(500) // 100  # standing, a turn, a bend, a lane change and a straight
    speed = np.array([0.0, 5, 12, 20, 30])[kind]
    yaw_rate = speed / np.array([np.inf, 20, 300, np.inf, np.inf])[kind]
    log = SimpleNamespace(speed=speed, yaw_rate=yaw_rate, automated=kind < 0)
    log.changing_lane = kind == 3
    errors = {1.0: planted(0.5 * kind, np.ones(500))}
    manoeuvres = ["Standing or reversing", "Turn", "Bend", "Lane change", "Straight"]
    for kinds, names, expected in (
        (scores.speeds(log), scores.SPEEDS, scores.SPEEDS),
        (scores.manoeuvres(log), scores.MANOEUVRES, manoeuvres),
    ):
        found = [scores.breakdown(errors, kinds, names)[name][0] for name in expected]
        assert [each["rms_degrees"]["predicted"] for each in found] == [0, 0.5, 1, 1.5, 2]
        assert [each["band_coverage"] for each in found] == [1, 1, 1, 0, 0]


def test_one_glitch_is_one_worst_moment():
    errors = np.zeros(1000)
    errors[[300, 301, 330, 700]] = 5, -6, 5, 2
    first, second = scores.worst_moments(planted(errors, errors))
    assert (first.tick, first.error, second.tick) == (301, -6, 700)
    assert first.share == pytest.approx(86 / 90)


def test_a_jump_of_the_navigation_tells_no_place():
    pose = np.array([(0, 0, 1.0), (np.cos(1), np.sin(1), 1.0), (6e5, 5e6, 2.0), (np.nan,) * 3])
    log = SimpleNamespace(pose=pose, key=np.arange(4), speed=np.full(4, 10), yaw_rate=np.zeros(4))
    expected = [[0, 1, 2, 3], [0] * 4, [0] * 4, [0, 1, 1, 1]]
    assert np.array(local_pose(log)) == pytest.approx(np.array(expected))
    log.yaw_rate[:] = np.nan
    assert local_pose(log)[3].tolist() == [False, True, False, False]


def test_frames_stay_evenly_spaced_within_their_limit_when_time_jumps_back(monkeypatch):
    monkeypatch.setattr(frames, "MAX_ROWS", 1000)
    recorder = frames.FrameRecorder(lambda each: np.full((10, 1), each.time), 1)
    for tick in [*range(800), *range(800)]:
        recorder.add(SimpleNamespace(time=tick / 10))
    kept = recorder.finish()
    assert kept.stride == 16 and (np.diff(kept.keys) > 0).all()
    assert kept.rows[::10, 0] == pytest.approx(np.tile(np.arange(0, 80, 1.6), 2))
