"""No command replaces a file that is not its own kind of output, or leaves a stale result."""

import os

import pytest

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.papers import toy
from driver_tl_ros.evaluation.report import experiment_files
from driver_tl_ros.offline import sources
from driver_tl_ros.offline.destinations import (
    beginning_with,
    check_file,
    claim_folder,
    filling_folder,
)
from driver_tl_ros.offline.replay import OUTPUTS
from driver_tl_ros.report.tables import Table

OURS = beginning_with("result", "ours", streams=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", [*OUTPUTS, "report.html.previous"])
def test_replay_refuses_a_folder_in_which_the_user_has_one_of_its_names(run, bags, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("time,angle\n0,1\n")
    assert f"out/{name} exists and is not" in run("replay", bags / "good/a", "--out", "out")[0]
    assert contents(tmp_path / "out") == {name: b"time,angle\n0,1\n"}


def test_a_failed_replay_leaves_no_current_result_and_loses_nothing(run, bags, tmp_path):
    out = tmp_path / "out"
    assert run("replay", bags / "good/a", "--out", out)[0] == 0
    (out / "notes.txt").write_text("mine")
    first = contents(out)
    for failing in ([bags / "late"], [bags / "good/a", "-p", "no.such:=1"]):
        assert run("replay", *failing, "--out", out)[0] != 0
        assert contents(out) == {
            name + ".previous" * (name != "notes.txt"): data for name, data in first.items()
        }
    assert run("replay", bags / "good/a", "--out", out)[0] == 0
    assert contents(out) == first


@pytest.mark.parametrize("out", ["notes", "notes/model", ".", os.devnull])
def test_train_source_checks_its_out_before_reading(run, bags, tmp_path, monkeypatch, out):
    monkeypatch.setattr(sources, "recordings_in", lambda _: pytest.fail("the work has started"))
    (tmp_path / "notes").write_text("mine")
    assert "--out" in run("train-source", bags / "good", "--out", out)[0]
    assert (tmp_path / "notes").read_text() == "mine"


def test_an_experiment_replaces_its_own_files_and_no_others(run, tmp_path, monkeypatch):
    monkeypatch.setattr(toy, "DRAWS_PER_SEED", 1)
    command = "experiment", "toy", "--seeds", "1", "--out", "out"
    assert run(*command)[0] == run(*command)[0] == 0
    assert set(contents(tmp_path / "out")) == {"toy.csv", "toy.md", "toy.png"}
    (tmp_path / "out/toy.png").write_text("mine")
    before = contents(tmp_path / "out")
    assert "toy.png exists and is not" in run(*command)[0]
    assert contents(tmp_path / "out") == before


def test_an_experiment_does_not_take_a_replays_summary_for_its_own(tmp_path):
    Table("summary", "", ["Bag", "Minutes", "Problem"], []).save(tmp_path)
    with (
        pytest.raises(UserError, match=r"summary\.csv exists"),
        filling_folder(tmp_path, experiment_files(["summary"])),
    ):
        pass


def test_a_file_that_appears_during_the_work_is_kept_and_so_is_the_result(tmp_path):
    def work():
        with filling_folder(tmp_path, {"result": OURS}) as folder:
            (folder / "result").write_text("ours")
            (tmp_path / "result").write_text("mine")

    with pytest.raises(UserError, match="is in the way"):
        work()
    assert sorted(path.read_text() for path in tmp_path.rglob("result")) == ["mine", "ours"]


def test_what_a_killed_run_left_is_removed_but_not_a_living_runs_work(tmp_path):
    (left := tmp_path / ".k1lled00.partial").mkdir()
    (left / "result").write_text("a route")
    with filling_folder(tmp_path, {"result": OURS}) as living:
        assert not left.exists()
        claim_folder(tmp_path, {"result": OURS})
        (living / "result").write_text("ours")
    assert contents(tmp_path) == {"result": b"ours"}


def test_links_are_judged_by_what_they_lead_to(tmp_path):
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "input").write_text("ours")
    for target, cause in (("mine", "is not a"), ("absent", "is not a"), ("input", "also an input")):
        (link := tmp_path / f"to_{target}").symlink_to(target)
        with pytest.raises(UserError, match=cause):
            check_file(link, OURS, [tmp_path / "input"])
    check_file(tmp_path / "input", OURS)
    os.mkfifo(tmp_path / "pipe")
    check_file(tmp_path / "pipe", OURS)
