import math
from pathlib import Path

import pytest
from faults import spoilt
from honest_drives import drive, winding
from vehicle_messages import can_frame, joint, marker, markers, odometry, record

from driver_tl_ros.cli.inspect import inspect
from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.samples import Steering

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
    for text in "mine", "/**:\n  ros__parameters:\n    driver: ann\n":
        mine.write_text(text)
        with pytest.raises(UserError, match="exists"):
            inspect(path, out=mine)
        assert mine.read_text() == text
    assert {file.name for file in Path().glob("*.yaml")} == {mine.name, "drive_params_2.yaml"}


def sound_bag(steering=lambda samples: samples, pose=lambda each: odometry(*each[:6])):
    samples = steering(winding(30, rate=10, ratio=18))
    entries = [
        ("/wheel", s.time, joint(s.angle, s.time))
        if isinstance(s, Steering)
        else ("/odom", s.time, pose(s))
        for s in samples
    ]
    return record(Path("drive"), entries)


def test_the_file_holds_every_correction_and_no_estimate_from_a_faulty_input():
    def sideways_in_kmh(each):
        twist = {"twist__twist__linear": (0, -3.6 * each.speed, 0)}
        return odometry(*each._replace(yaw=each.yaw + math.pi / 2)[:6], **twist)

    parameters = inspected(sound_bag(pose=sideways_in_kmh))
    assert parameters.navigation.mount_yaw == pytest.approx(math.pi / 2, abs=1e-3)
    assert parameters.navigation.speed_scale == pytest.approx(1 / 3.6, abs=1e-4)
    assert parameters.steering.sign == 1
    assert parameters.steering.ratio == pytest.approx(18, rel=0.07)


def test_a_clockwise_heading_leaves_steering_its_sign():
    path = sound_bag(pose=lambda s: odometry(*s._replace(yaw=-s.yaw, yaw_rate=-s.yaw_rate)[:6]))
    parameters = inspected(path)
    assert (parameters.navigation.heading_sign, parameters.steering.sign) == (-1, 1)


def test_late_steering_gets_a_time_offset():
    steering = inspected(sound_bag(lambda samples: spoilt(samples, "late", size=0.8))).steering
    assert steering.time_offset == pytest.approx(-0.8, abs=0.11)


@pytest.mark.parametrize(
    ("kind", "start", "words"),
    [("stuck", 115, "frozen"), ("mirrored", 122, "withheld"), ("interpolated", 0, "interpolated")],
)
def test_a_fault_that_no_setting_mends_is_stated_and_nothing_is_estimated(
    capsys, kind, start, words
):
    steering = inspected(sound_bag(lambda samples: spoilt(samples, kind, start))).steering
    assert (steering.sign, steering.ratio) == (1, 15)
    assert words in capsys.readouterr().out


def test_a_signal_that_is_false_throughout_gets_no_file():
    with pytest.raises(UserError, match="frozen"):
        inspect(sound_bag(lambda samples: spoilt(samples, "zero")))
    assert not list(Path().glob("*.yaml"))


def test_the_sign_signal_is_found_from_the_data():
    Path("car.dbc").write_text(
        'BO_ 200 WHEEL: 8 EPS\n SG_ SIZE : 0|13@1+ (0.1,0) [0|800] "deg" EPS\n'
        ' SG_ RATE_SIGN : 14|1@1+ (1,0) [0|1] "" EPS\n SG_ BIT_13 : 13|1@1+ (1,0) [0|1] "" EPS\n'
    )
    entries, last = [], 0.0
    for each in winding(20, rate=10):
        if isinstance(each, Steering):  # the bit is set for left, which is the other way round
            raw = round(abs(math.degrees(each.angle)) * 10) | (each.angle > 0) << 13
            raw, last = raw | (each.angle < last) << 14, each.angle
            frame = can_frame(200, raw.to_bytes(8, "little").hex(), each.time)
            entries.append(("/can", each.time, frame))
        else:
            entries.append(("/odom", each.time, odometry(*each[:6])))
    path = record(Path("drive"), entries)
    steering = inspected(path, "steering.dbc:=car.dbc", "steering.signals:=WHEEL.SIZE").steering
    assert (steering.sign_signal, steering.sign) == ("WHEEL.BIT_13", -1)
