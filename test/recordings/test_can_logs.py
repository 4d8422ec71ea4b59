import gzip
import random
from pathlib import Path

import can
import cantools
import numpy as np
import pytest
from log_files import DATE, frames_of, write_frames
from vehicle_messages import can_frame, odometry, record

from driver_tl_ros import load_parameters, read_samples
from driver_tl_ros.cli.inspect import inspect
from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation, Steering
from driver_tl_ros.signals.messages.can import signal_reader

SETTINGS = [
    "steering.dbc:=car.dbc",
    "steering.signals:=WHEEL.ANGLE",
    "steering.sign_signal:=WHEEL.BIT_13",
    "speed.signals:=BRAKES.V",
    "yaw_rate.signals:=BRAKES.TURNING",
    "yaw_rate.sign_signal:=BRAKES.BIT_8",
]


def check(path, table, parameters=None):
    samples = list(read_samples(path, parameters or load_parameters(None, SETTINGS)))
    wheel = np.array([each for each in samples if isinstance(each, Steering)])
    motion = np.array([each[4:6] for each in samples if isinstance(each, Navigation)])
    assert np.diff(wheel[:, 0]) == pytest.approx(np.diff(table["time"]), abs=2e-3)
    assert wheel[:, 1] == pytest.approx(table["steering"].to_numpy(), abs=1e-3)
    assert motion == pytest.approx(table[["speed", "yaw_rate"]].to_numpy(), abs=2e-3)


@pytest.mark.parametrize("suffix", ["log", "asc", "blf", "trc", "mf4", "log.gz"])
def test_every_format_gives_the_drive(table, suffix):
    if suffix == "mf4":
        pytest.importorskip("asammdf")
    check(write_frames(f"drive.{suffix}", frames_of(table[:60])), table[:60])


def test_a_signal_is_shifted_out_as_cantools_decodes_it():
    rng = random.Random(0)
    for _ in range(300):
        length, big = rng.randint(1, 32), rng.random() < 0.5
        layout = f"{rng.randrange(88)}|{length}@{int(not big)}{rng.choice('+-')}"
        text = f'VERSION ""\nBO_ 1 M: 16 X\n SG_ S : {layout} (0.5,-3) [0|0] "" X'
        message, data = cantools.database.load_string(text, "dbc").messages[0], rng.randbytes(16)
        assert signal_reader(message, message.signals[0])(data) == message.decode(data)["S"]


def test_the_bus_that_carries_the_signals_is_taken_and_two_are_not_mixed(table):
    frames = list(frames_of(table[:20], channel=1))
    other = can.Message(DATE, 555, False, data=bytes(8), channel=0)
    check(write_frames("one.log", [other, *frames]), table[:20])
    other.arbitration_id = 200
    with pytest.raises(UserError, match=r"can0, can1; choose one with steering\.topic"):
        check(write_frames("two.log", [other, *frames]), table[:20])
    check("two.log", table[:20], load_parameters(None, [*SETTINGS, "steering.topic:=can1"]))


def test_damage_costs_only_the_damaged_part_and_is_stated(table):
    lines = Path(write_frames("drive.log", frames_of(table))).read_text().splitlines(True)
    Path("drive.log").write_text("".join([*lines[:9], "interface down\n", *lines[9:], "(17"]))
    check("drive.log", table)
    Path("cut.log.gz").write_bytes(gzip.compress("".join(lines).encode())[:-3000])
    Path("cut.blf").write_bytes(Path(write_frames("a.blf", frames_of(table))).read_bytes()[:-3000])
    for name, words in ("drive.log", "skipped"), ("cut.log.gz", "is lost"), ("cut.blf", "is lost"):
        recording = Recording(name, load_parameters(None, SETTINGS))
        assert len(list(recording.samples())) > len(table)
        assert words in str(recording.notes)


def test_inspect_finds_every_signal_and_takes_no_command_or_rate(table):
    inspect(Path(write_frames("drive.log", frames_of(table))), overrides=SETTINGS[:1])
    found = load_parameters("drive_params.yaml")
    assert found.steering.signals == ("WHEEL.ANGLE",)
    check("drive.log", table, found)


def test_a_command_is_not_offered_even_where_nothing_else_is_there(table, capsys):
    path = write_frames("drive.log", (f for f in frames_of(table) if f.arbitration_id != 200))
    with pytest.raises(UserError, match=r"steering\.signals"):
        inspect(Path(path), overrides=SETTINGS[:1])
    assert "CMD" not in capsys.readouterr().out


@pytest.mark.parametrize("with_unit", [False, True])
def test_a_bag_of_frames_needs_only_the_dbc(table, with_unit):
    entries = [
        ("/can", f.timestamp, can_frame(f.arbitration_id, f.data.hex(), f.timestamp))
        for f in frames_of(table, 0.0)
    ]
    poses = table.to_numpy()[:, :6].tolist() if with_unit else []
    path = record(Path("drive"), [*entries, *(("/odom", p[0], odometry(*p)) for p in poses)])
    inspect(path, overrides=SETTINGS[:1])
    found = load_parameters("drive_params.yaml")
    assert bool(found.speed.signals) != with_unit
    check(path, table, found)
