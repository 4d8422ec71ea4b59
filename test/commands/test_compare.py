"""Replays side by side, and a batch's names."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from drives import START, demo, published
from planted_roads import LAP, drive, road, samples

from driver_tl_ros.recordings.bags.standard import write_bag


def row(printed, horizon):
    (line,) = (each for each in printed.splitlines() if each.startswith(f"  {horizon} s  "))
    return re.split(r"\s{2,}", line.strip())


def test_a_comparison_with_the_frozen_replay_is_what_learning_gained(
    run, bags, tmp_path, monkeypatch
):
    assert (
        run("replay", bags / "good/a", "--out", "frozen", "-p", "learning.enabled:=false")[0] == 0
    )
    assert run("replay", bags / "good/a", "--out", "[b]learning")[0] == 0
    code, printed = run("compare", "frozen", "[b]learning")
    assert code == 0 and re.search(r"learning.enabled +False +True", printed)
    frozen, learning = (
        json.loads((tmp_path / out / "summary.json").read_text())["scores"][1]
        for out in ("frozen", "[b]learning")
    )
    assert frozen["difference_degrees"]["source"] == {"difference": 0, "low": 0, "high": 0}
    _, count, own, first, *_, difference, _ = row(printed, 0.5)
    assert "[b]learning against the first, frozen" in printed
    assert int(count) == learning["predictions"]
    expected = [learning["rms_degrees"][each] for each in ("predicted", "source")]
    assert [float(own), float(first)] == pytest.approx(expected, 0.01)
    paired = [float(each) for each in re.findall(r"[-+][\d.e-]+", difference)]
    assert paired == pytest.approx(list(learning["difference_degrees"]["source"].values()), 0.01)

    monkeypatch.setenv("COLUMNS", "80")
    narrow = run("compare", "frozen", "[b]learning")[1]
    assert {word for cell in row(printed, 0.5) for word in cell.split()} <= set(narrow.split())
    assert max(map(len, narrow.splitlines())) <= 80


def test_the_twin_is_the_frozen_replay_on_a_lap_driven_twice(run, tmp_path):
    write_bag(tmp_path / "laps", samples(drive(road(*LAP * 2), 12.0, START, wander=0.002)))
    assert run("replay", "laps", "--out", "frozen", "-p", "learning.enabled:=false")[0] == 0
    assert run("replay", "laps", "--out", "learning")[0] == 0
    rows = pd.read_csv(tmp_path / "learning/steering.csv").query("horizon == 3.0")
    frozen = list(published(tmp_path / "frozen", 3.0).values())
    assert rows.source.tolist() == pytest.approx(frozen, abs=1e-6)

    first_lap, second_lap = rows[: len(rows) // 3], rows[len(rows) // 2 :].dropna()
    assert first_lap.no_road.tolist() == pytest.approx(first_lap.source.tolist(), abs=1e-6)
    errors = [np.std(second_lap[name] - second_lap.measured) for name in ("source", "no_road")]
    assert errors[0] < 0.8 * errors[1]
    gains = json.loads((tmp_path / "frozen/summary.json").read_text())["gains"]
    assert gains["learning"] == [] and gains["road"][-1]["difference_degrees"]["difference"] < 0


def test_a_batch_keeps_its_names_and_other_drives_are_not_paired(run, tmp_path):
    write_bag(tmp_path / "uah/D5/NORMAL", demo(0, 25))
    write_bag(tmp_path / "uah/D6/NORMAL", [s._replace(time=s.time - 400) for s in demo(400, 425)])
    assert run("replay", "uah", "--out", "one", "--jobs", "1")[0] == 0
    assert {each.parent.name for each in tmp_path.glob("one/*/report.html")} == {
        "D5_NORMAL",
        "D6_NORMAL",
    }
    assert row(run("compare", "one")[1], 0.5)[-1] == "another drive: not paired"

    shutil.copytree(tmp_path / "one/D5_NORMAL", tmp_path / "two/D5_NORMAL")
    printed = run("compare", "one", "two")[1]
    assert "not in every batch: D6_NORMAL" in printed
    assert row(printed, 0.5)[-2:] == ["+0 (too short to tell)", "no clear difference"]

    assert "two or more" in run("compare", "one/D5_NORMAL")[0]
    assert "absent is not the output folder" in run("compare", "one/D5_NORMAL", "absent")[0]
    released = f"time,horizon,steering,std,model\n{START},0.1,0,1,hold\n"
    (tmp_path / "two/D5_NORMAL/steering.csv").write_text(released)
    assert "by this release" in run("compare", "one", "two")[0]
