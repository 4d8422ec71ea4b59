"""`driver-tl` as a user runs it."""

import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from drives import START, demo, published
from mcap.reader import make_reader

from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.recordings.kinds import bags_in
from driver_tl_ros.steering import source as sources

OUTPUTS = ("steering.csv", "lane_changes.csv", "intent.csv", "summary.json", "report.html")


def test_replay_writes_the_same_files_every_time(run, bags, tmp_path, private_state):
    for out in ("one", "two"):
        assert run("replay", bags / "good/b<script>", "--out", out)[0] == 0
    texts = [[(tmp_path / out / name).read_text() for name in OUTPUTS] for out in ("one", "two")]
    assert texts[0] == texts[1]
    assert len({(tmp_path / out / "outputs.mcap").read_bytes() for out in ("one", "two")}) == 1
    steering, lane_changes, _, summary, _ = texts[0]
    rows = list(csv.DictReader(steering.splitlines()))
    assert list(rows[0])[:5] == ["time", "horizon", "steering", "std", "model"]
    assert [row["horizon"] for row in rows[:3]] == ["0.1", "0.5", "1.0"] and len(rows) > 3 * 590
    assert rows[0]["model"] in ("hold", "source") and all(float(row["std"]) > 0 for row in rows)
    changes = list(csv.DictReader(lane_changes.splitlines()))
    assert changes and all(
        START + 400 < float(c["start"]) < float(c["end"]) and c["direction"] in ("left", "right")
        for c in changes
    )
    assert json.loads(summary)["parameters"]["steering.ratio"] == 15
    assert not private_state.exists()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["absent"], "there is no recording at"),
        (["blind"], "steering.topic"),
        (["good/a", "--source", "absent.npz"], "absent.npz"),
        (["good/a", "-p", "steering.sing:=1"], "steering.sign"),
        (["mirrored"], "steering.sign"),
        (["degrees"], "steering.unit"),
        (["late"], "/ins/odometry is stamped 18.0 s ahead"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_profile(run, bags, arguments, named, private_state):
    message, _ = run(
        "replay", bags / arguments[0], *arguments[1:], "--out", "out", "--driver", "ann"
    )
    assert named in message and "\n" not in message
    assert not private_state.exists()


def test_a_profile_is_listed_shown_used_as_a_source_and_forgotten(run, bags, tmp_path):
    assert run("replay", bags / "good/a", "--out", "out", "--driver", "=Ann/[b]")[0] == 0
    assert "=Ann/[b]" in run("drivers", "list")[1]
    found = json.loads((tmp_path / "out/summary.json").read_text())["lane_changes_learnt"]
    shown = run("drivers", "show", "=Ann/[b]")[1]
    assert found and f"Lane changes learnt: {found}\n" in shown
    habits = json.loads((tmp_path / "out/summary.json").read_text())["habits"]["driver"]
    assert re.search(rf"A lane change takes, s +{habits['duration']:.1f} +[\d.]+ \(", shown)
    assert (
        run("train-source", bags / "good/b<script>", "--driver", "=Ann/[b]", "--out", "model")[0]
        == 0
    )
    assert len(sources.load("model").drivers) == 2
    assert run("replay", bags / "good/a", "--out", "out", "--source", "model")[0] == 0
    assert run("drivers", "forget", "=Ann/[b]")[0] == 0
    assert "there is no driver" in run("drivers", "show", "=Ann/[b]")[0]


def test_train_source_overwrites_nothing_but_a_source_model(run, bags, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "is not a source model" in run("train-source", bags / "good", "--out", "notes")[0]
    assert (tmp_path / "notes").read_text() == "mine"


def test_one_bad_bag_costs_none_of_the_others(run, bags, tmp_path):
    message, printed = run("replay", bags / "good", bags / "mirrored", "--out", "out")
    assert "1 of 3 bags failed" in message and "steering.sign" in printed
    assert all((tmp_path / "out" / name / "report.html").exists() for name in ("a", "b<script>"))
    assert len((tmp_path / "out/summary.csv").read_text().splitlines()) == 4
    message, _ = run(
        "train-source", bags / "good", bags / "mirrored", "--out", "model", "--jobs", "1"
    )
    assert "1 of 3 bags failed" in message and sources.load("model").drivers == ("good",)


def test_bags_are_found_in_nested_folders(tmp_path):
    found = ["ann/may/a", "ann/split", "bo/one.bag", "bo/two.mcap"]
    for name in ("ann/may/a/metadata.yaml", "ann/split/s_0.db3", "ann/split/s_1.db3", *found[2:]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert bags_in(tmp_path) == [tmp_path / name for name in found]


def test_a_dask_cluster_gives_the_same_results(run, bags, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for name, options in (
            ("here", ["--jobs", "1"]),
            ("there", ["--cluster", cluster.scheduler_address]),
        ):
            assert run("replay", bags / "good", "--out", name, *options)[0] == 0
            assert run("train-source", bags / "good", "--out", f"{name}/model", *options)[0] == 0
            assert run("experiment", "toy", "--seeds", "1", "--out", name, *options)[0] == 0
    for name in ("a/steering.csv", "summary.csv", "model", "toy.csv"):
        assert (tmp_path / "here" / name).read_bytes() == (tmp_path / "there" / name).read_bytes()


def test_the_urban_experiment_takes_a_folder_of_bags_for_each_driver(run, tmp_path):
    write_bag(tmp_path / "ann" / "monday", demo(0, 130))
    write_bag(tmp_path / "bo" / "monday", demo(300, 473))
    write_bag(tmp_path / "cy" / "monday", demo(0, 20))
    options = "--seeds", "1", "--jobs", "1", "--out", "out"
    assert run("experiment", "urban", "ann", "bo", "cy", *options)[0] == 0
    assert "cy has" in (tmp_path / "out/left_out.csv").read_text()
    with (tmp_path / "out/one_source_driver.csv").open() as file:
        mse = {row[1]: float(row[2]) for row in csv.reader(file) if row[0] == "0.1 s"}
    assert len(mse) == 7 and mse["default"] < mse["hold last value"]
    assert (tmp_path / "out/one_source_driver.png").exists() and (
        tmp_path / "out/ablation.md"
    ).exists()


def test_help_loads_nothing_heavy():
    probe = (
        "import sys, driver_tl_ros.cli.main; print({'torch', 'rclpy', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_replay_follows_the_traffic_too(run, tmp_path):
    pytest.importorskip("torch")
    write_bag(tmp_path / "bag", demo(60, 190, objects=True))
    assert run("replay", "bag", "--out", "out")[0] == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["scenario_changes"] == 1 and summary["trajectory"]["updates_adopted"]
    moving = summary["trajectory"]["drive"]["moving"]
    assert moving["published"]["ade"] < 0.7 * moving["constant_velocity"]["ade"]
    assert (tmp_path / "out/futures.csv").read_text().startswith("time,id,horizon,x,y")
    with (tmp_path / "out/outputs.mcap").open("rb") as file:
        bag = make_reader(file).get_summary()
    counts = {bag.channels[n].topic: c for n, c in bag.statistics.channel_message_counts.items()}
    assert 1250 < counts["/driver_tl/conflicts"] <= counts["/driver_tl/trajectories"] <= 1300
    assert "Moving vehicles" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("name", "ticks", "limits"),
    [
        ("genesis_cpg_slow_lap", 3611, (0.2, 0.4, 0.5)),
        ("genesis_rfs_path1", 670, (0.2, 0.5, 0.7)),
        ("rav4_standard", 600, (1.05,) * 3),
    ],
)
def test_real_drives_out_of_the_box(run, real_data, tmp_path, name, ticks, limits):
    assert (
        run("replay", real_data / "bags" / name, "--out", "out", "-p", "trajectory.enabled:=false")[
            0
        ]
        == 0
    )
    assert len(published(tmp_path / "out", 0.1)) >= 0.95 * ticks
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert np.less([score["mse_over_hold"] for score in summary["scores"][:3]], limits).all()
    coverage = [score["band_coverage"] for score in summary["scores"]]
    assert coverage[:3] == pytest.approx([0.9] * 3, abs=0.05)
    assert coverage[3:] == pytest.approx([0.9] * 2, abs=0.08)  # a minute has 20 to 30 such outcomes
    assert summary["lane_changes"] <= 2
