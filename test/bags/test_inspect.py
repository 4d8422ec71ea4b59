import math
from pathlib import Path

import pytest
from honest_drives import drive
from vehicle_messages import joint, marker, markers, odometry, record

from driver_tl_ros.cli.inspect import inspect
from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.loading import load

STATES = drive(seconds=25, speed=20, lane_changes=[10], ratio=18, understeer=0.0016)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bag(factor=1.0, stamp=lambda time: time, ahead=0.0, states=STATES, extra=()):
    entries = []
    for state in states:
        time = 100 + state.time
        entries.append(("/wheel", time, joint(state.angle * factor, stamp(time))))
        entries.append(("/odom", time, odometry(time + ahead, *state[2:7])))
    return record(Path("drive"), [*entries, *extra])


def inspected(path, *overrides):
    inspect(path, overrides=list(overrides))
    return load(Path(f"{path.stem}_params.yaml"))


@pytest.mark.parametrize(
    ("factor", "sign", "unit"),
    [
        (1, 1, "auto"),
        (-math.degrees(1), -1, "deg"),
        (1 / 18, 1, "tyre_rad"),
        (math.degrees(1) / 18, 1, "tyre_deg"),
    ],
)
def test_a_planted_sign_unit_and_ratio_are_recovered(factor, sign, unit):
    steering = inspected(bag(factor)).steering
    assert (steering.topic, steering.sign, steering.unit) == ("/wheel", sign, unit)
    assert steering.ratio == pytest.approx(15 if "tyre" in unit else 18, rel=0.1)


def test_a_signal_in_counts_gets_a_scale():
    assert inspected(bag(1000)).steering.scale == pytest.approx(0.001, rel=0.25)


@pytest.mark.parametrize("constant", [0, 42])
def test_clocks_are_mended(capsys, constant):
    parameters = inspected(bag(stamp=lambda _: constant, ahead=18))
    assert (parameters.steering.stamp, parameters.navigation.time_offset) == ("receive", -18)
    assert "+18.000" in capsys.readouterr().out


def test_a_drive_that_shows_nothing_changes_nothing(capsys):
    steering = inspected(bag(-1, states=STATES[:50])).steering
    assert (steering.sign, steering.unit, steering.ratio) == (1, "auto", 15)
    assert "NOT confirmed" in capsys.readouterr().out


def test_the_users_own_settings_are_kept():
    parameters = inspected(bag(), "steering.ratio:=16.5", "driver:=007")
    assert (parameters.steering.ratio, parameters.driver) == (16.5, "007")


def test_several_object_topics_are_listed_and_none_is_guessed():
    path = bag(extra=[(name, 100, markers(marker())) for name in ("/a", "/b")])
    assert inspected(path).objects.topic == "none"
    assert "/a, /b" in Path("drive_params.yaml").read_text()


def test_topics_are_shown_even_when_no_file_can_be_written(capsys):
    with pytest.raises(UserError, match=r"steering\.topic"):
        inspect(bag(extra=[("/joints", 100, joint(0.0))]))
    assert "/joints" in capsys.readouterr().out
    assert not list(Path().glob("*.yaml"))


def test_a_users_file_is_never_overwritten():
    path, mine = bag(), Path("drive_params.yaml")
    mine.write_text("mine")
    inspect(path)
    inspect(path)
    with pytest.raises(UserError, match="exists already"):
        inspect(path, out=mine)
    assert mine.read_text() == "mine"
    assert {file.name for file in Path().glob("*.yaml")} == {mine.name, "drive_params_2.yaml"}
