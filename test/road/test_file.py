"""The roads file: its format, its limits, `learn-roads`, and a car's run."""

import json
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from planted_roads import LAP, WINDING, drive, earlier, errors, road, samples, tracked

from driver_tl_ros import Parameters, SteeringPredictor
from driver_tl_ros.cli.main import main
from driver_tl_ros.cli.roads import forget_roads
from driver_tl_ros.errors import DamagedFileError, UserError
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.road import roads as file
from driver_tl_ros.road.roads import MAX_PASSES, Roads, merged
from driver_tl_ros.road.saving import SavingRoadTracker, open_tracker
from driver_tl_ros.road.tracker import learn

ROAD = road(*WINDING)
STORED = Path(__file__).parents[1] / "stored/roads-1.npz"


def same(a, b):
    return all(map(np.array_equal, a.arrays, b.arrays))


def car(path):
    return SavingRoadTracker(path, InlineWorker(1.0))


def predictor(path):
    return SteeringPredictor(roads=car(path))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "kept").mkdir()
    return tmp_path / "kept/roads.npz"


def test_roads_come_back_exactly_and_only_to_their_owner(path):
    roads = Roads.joined(learn(drive(ROAD, error=far)) for far in (0j, 7e5 + 5.3e6j, -9e8))
    for each in (Roads(), roads):
        file.write(each, path)
        assert same(file.read(path), each) and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("version", [1, 2])
def test_every_version_opens_and_can_be_extended(version, path):
    path.write_bytes(STORED.with_name(f"roads-{version}.npz").read_bytes())
    stored, tracker = file.read(path), car(path)
    assert np.abs(errors(ROAD, tracked(drive(ROAD), stored), 40, 600)).max() < 0.015
    list(map(tracker.update, drive(ROAD, error=1000j)))
    assert not tracker.close() and same(file.read(path), Roads.joined([stored, tracker.driven()]))


def test_arrays_that_do_not_fit_are_damage_and_a_later_version_is_named(path):
    header, arrays = file.FORMAT.read(STORED.with_name("roads-2.npz"), lambda *both: both)
    for name, array in arrays.items():
        file.FORMAT.write(path, header, {**arrays, name: array[1:]})
        with pytest.raises(DamagedFileError):
            file.read(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps({"format": file.FORMAT.name, "version": 3}))
    with pytest.raises(UserError, match="upgrade"):
        car(path)


def test_a_drive_added_again_counts_once():
    states, other = drive(ROAD), learn(drive(ROAD, 12))
    stored = merged(other, learn(states[:300]))
    whole = merged(merged(stored, learn(states)), learn(states))
    assert same(whole, Roads.joined([other, learn(states)]))


def test_a_daily_road_stops_growing_and_a_rare_branch_stays():
    branch = road(*WINDING[:4], (80, -0.02), (400, 0))
    roads = learn(drive(branch, 20, error=20j))
    for day in range(MAX_PASSES + 16):
        roads = merged(roads, learn(drive(ROAD, 25 + day / 100, error=20j + np.exp(1j * day))))
    assert roads.kilometres < (MAX_PASSES + 4) * 0.67
    assert (
        np.abs(errors(branch, tracked(drive(branch, error=20j), roads), 370, 700, (10, 20))).max()
        < 0.03
    )


def test_a_full_file_forgets_its_oldest_roads(monkeypatch):
    monkeypatch.setattr(file, "MAX_KILOMETRES", 1)
    roads = merged(learn(drive(ROAD, error=1000j)), earlier(ROAD))
    assert roads.kilometres == 1 and all(tracked(drive(ROAD), roads)[40:600])


def test_a_car_saves_as_it_goes_and_leaves_no_other_file(path):
    tracker = car(path)
    list(map(tracker.update, drive(road(*LAP * 2))))
    assert file.read(path).kilometres == pytest.approx(0.6, abs=0.02)  # were it killed now
    assert not tracker.close() and file.read(path).kilometres == pytest.approx(0.98, abs=0.02)
    assert list(path.parent.iterdir()) == [path] and path.stat().st_mode & 0o777 == 0o600
    assert list(map(car(path).update, drive(road(*LAP), time=900.0)))[200].passes == 2


def test_a_car_saves_in_another_process(path, monkeypatch):
    tracker = open_tracker(str(path), in_car=True)
    monkeypatch.setattr(file, "merged", None)  # so a save in this one would fail
    list(map(tracker.update, drive(ROAD)[:601]))
    deadline = time.monotonic() + 120
    while not file.read(path) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert file.read(path).kilometres == pytest.approx(0.6, abs=0.02)
    monkeypatch.undo()
    assert not tracker.close()


def test_two_cars_on_one_file_lose_nothing(path):
    trackers = car(path), car(path)
    for n, tracker in enumerate(trackers):
        list(map(tracker.update, drive(ROAD, error=1000j * n)))
    assert [tracker.close() for tracker in trackers] == ["", ""]
    assert same(file.read(path), Roads.joined(tracker.driven() for tracker in trackers))


def test_dead_reckoned_positions_are_neither_used_nor_saved(path):
    tracker = car(path)
    assert not any(tracker.update(s._replace(reckoned=True)) for s in drive(road(*LAP * 2)))
    assert not tracker.close() and not file.read(path)


def test_a_replay_only_reads(path):
    with pytest.raises(UserError, match="cannot open"):
        open_tracker(str(path), in_car=False)
    path.write_bytes(STORED.read_bytes())
    tracker = open_tracker(str(path), in_car=False)
    assert list(map(tracker.update, drive(ROAD, 9)))[300] and not tracker.close()
    assert path.read_bytes() == STORED.read_bytes() and list(path.parent.iterdir()) == [path]


def test_a_car_sets_a_damaged_file_aside_and_leaves_any_other_alone(path):
    path.write_text("notes")
    with pytest.raises(UserError, match="is not a roads file"):
        car(path)
    assert path.read_text() == "notes"
    path.write_bytes(STORED.read_bytes()[:400])
    assert "set aside" in predictor(path).status().learner.notes[0]
    assert path.with_name("roads.npz.damaged-1").stat().st_size == 400 and not file.read(path)


def test_a_failed_save_is_reported_and_the_road_goes_on(path):
    path.write_bytes(b"")
    failing = predictor(path / "roads.npz")
    assert [p for each in samples(drive(road(*LAP * 2))) for p in failing.update(each)][-100].road
    assert "is not saved" in failing.status().learner.problems[0]
    with pytest.raises(UserError, match="is not saved"):
        failing.close()


def test_the_predictor_extends_the_file_only_in_a_car_and_not_while_paused(path):
    def known(in_car, paused=False, speed=15):
        with SteeringPredictor(Parameters(roads=str(path)), in_car=in_car) as running:
            running.pause(paused)
            made = [p for each in samples(drive(ROAD, speed)) for p in running.update(each)]
        return made[len(made) // 2].road is not None

    assert not known(in_car=True, paused=True) and not file.read(path)
    assert not known(in_car=True) and file.read(path)
    assert known(in_car=False, speed=12)


@pytest.mark.parametrize("seconds", [10, 70])
@pytest.mark.parametrize("made_again", [False, True])
def test_forgetting_is_final_while_a_car_runs(path, seconds, made_again):
    states, running = drive(road(*LAP * 3)), predictor(path)
    list(map(running.advance, states[: 10 * seconds]))
    assert file.forget(path) == [path]
    if made_again:
        file.write(Roads(), path)
    made = [each for state in states[10 * seconds :] for each in running.advance(state)]
    status = running.status().learner
    assert "deleted" in "".join(status.notes + status.problems)
    with suppress(UserError):
        running.close()
    if made_again:
        assert not file.read(path)
    else:
        assert not list(path.parent.iterdir()) and not any(each.road for each in made[30:400])


def test_forget_roads_deletes_every_copy_and_nothing_else(path, capsys):
    names = [
        "roads.npz.damaged-1",
        "..roads.npz.new.partial.abcd1234.partial",
        "roads.npz",
        "other",
    ]
    for name in names:
        path.with_name(name).write_bytes(STORED.read_bytes()[:400])
    forget_roads(path)
    assert [each.name for each in path.parent.iterdir()] == ["other"]
    assert capsys.readouterr().out.count("Deleted") == 3
    with pytest.raises(UserError, match="there is no"):
        forget_roads(path)
    path.write_text("notes")
    with pytest.raises(UserError, match="is not a roads file"):
        forget_roads(path)
    assert path.exists()


def test_learn_roads(path, tmp_path, monkeypatch):
    def learn_roads(*names, out=path):
        arguments = [*(tmp_path / name for name in names), "--out", out, "--jobs", 1]
        monkeypatch.setattr(sys, "argv", ["driver-tl", "learn-roads", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    write_bag(tmp_path / "a", samples(drive(ROAD, 12)))
    write_bag(tmp_path / "b", samples(drive(ROAD, 11, error=1000j)))
    mirrored = [s._replace(angle=-s.angle) for s in drive(ROAD, 12, error=2000j)]
    write_bag(tmp_path / "mirrored", samples(mirrored))
    assert "steering.sign" in learn_roads("mirrored") and not path.exists()
    assert learn_roads("a") == 0
    assert "1 of 3 recordings failed" in learn_roads("b", "mirrored", "a")
    roads = file.read(path)
    assert roads.kilometres == pytest.approx(1.3, abs=0.1)
    assert np.abs(errors(ROAD, tracked(drive(ROAD), roads), 40, 560)).max() < 0.02
    assert "is not a roads file" in learn_roads("a", out=tmp_path / "b/metadata.yaml")
