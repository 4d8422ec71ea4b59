"""A replay says first how far its signals can be believed, and scores only what can."""

import json
import math
import re

import pytest
from drives import START, demo, published
from faults import spoilt
from predicting import rejecting_late

from driver_tl_ros.offline import replay as replaying
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.samples import Navigation, Steering
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.steering import profile


def replayed(run, folder, samples):
    write_bag(folder / "bag", samples)
    code, printed = run("replay", folder / "bag", "--out", folder / "out")
    assert code == 0
    summary = json.loads((folder / "out/summary.json").read_text())
    assert next(iter(summary)) == "verdict"
    above_the_scores = (folder / "out/report.html").read_text().partition("<table")[0]
    return printed.partition("RMS")[0], summary, above_the_scores


def test_an_unconfirmed_sign_is_said_first(run, tmp_path):
    times = [START + n / 50 for n in range(1000)]
    straight = [
        sample
        for t in times
        for sample in (
            Steering(t, 0.002 * math.sin(t)),
            Navigation(t, 20 * (t - START), 0, 0, 20, 0),
        )
    ]
    printed, summary, top = replayed(run, tmp_path, straight)
    assert summary["verdict"]["steering"] == "unconfirmed"
    assert printed.startswith("Inputs: steering could not be checked") and "unconfirmed" in top


def test_steering_that_ends_early_is_said_first(run, tmp_path):
    samples = [s for s in demo(0, 45) if not (isinstance(s, Steering) and s.time > START + 30)]
    printed, summary, top = replayed(run, tmp_path, samples)
    assert summary["verdict"]["missing_ticks"] == pytest.approx(150, abs=2)
    third = r"s missing \(3[34] % of the drive\)"
    assert re.search(third, printed.splitlines()[0]) and re.search(third, top)


def test_a_fault_that_is_noticed_late_is_unscored_and_the_replay_goes_on(
    run, tmp_path, monkeypatch
):
    monkeypatch.setattr(SignalCheck, "update", rejecting_late)

    def false(each):
        faulty = isinstance(each, Steering) and 20.2 < each.time - START < 29
        return each._replace(angle=8.0) if faulty else each

    printed, summary, top = replayed(run, tmp_path, map(false, demo(0, 40)))
    assert printed.startswith("Inputs: 4.0 s withheld (10 % of the drive).")
    assert "withheld from 25.9 to 29.9 s" in printed and "withheld from 25.9" in top
    ticks = {tick - round(10 * START) for tick in published(tmp_path / "out", 0.5)}
    assert set(range(10, 390)) - ticks == set(range(260, 300))
    assert summary["verdict"]["suspect_ticks"] == 59
    assert all(score["rms_degrees"]["hold"] < 15 for score in summary["scores"][:3])


@pytest.mark.parametrize(
    ("kind", "start", "end", "named"),
    [("invalid", 30, 36, "withheld from"), ("interpolated", 0, 50, "interpolated")],
)
def test_what_the_check_finds_is_said_first(run, tmp_path, kind, start, end, named):
    samples = spoilt(demo(0, 50), kind, START + start, START + end)
    _, summary, top = replayed(run, tmp_path, samples)
    assert named in " ".join(summary["verdict"]["warnings"]) and named in top
    assert summary["scores"][1]["rms_degrees"]["hold"] < 15


def test_a_log_survives_the_hand_over_from_a_node(run, bags, tmp_path, monkeypatch):
    def through_a_file(log):
        log.save(tmp_path / "log")
        loaded = SteeringLog.load(tmp_path / "log")
        assert (loaded.withheld, loaded.models) == (log.withheld, log.models)
        assert loaded.suspect.tolist() == log.suspect.tolist()
        assert (loaded.habits, list(loaded.layers)) == (log.habits, list(log.layers))
        return loaded.withheld[0].reason

    monkeypatch.setattr(replaying, "refusal", through_a_file)
    assert "mirrored" in run("replay", bags / "mirrored", "--out", "out")[0]


def test_a_driver_forgotten_during_one_bag_is_not_stored_from_the_next(run, bags, monkeypatch):
    def forgetting(log):
        monkeypatch.setattr(replaying, "refusal", lambda _: "")
        profile.find("ann").forget()
        return ""

    monkeypatch.setattr(replaying, "refusal", forgetting)
    assert run("replay", bags / "good", "--out", "out", "--driver", "ann")[0] == 0
    assert not profile.stored()
