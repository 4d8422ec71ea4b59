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
from driver_tl_ros.recordings.kinds import open_log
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
    for name, words in ("drive.log", "2 of"), ("cut.log.gz", "is lost"), ("cut.blf", "is lost"):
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


def spaced(frame):
    return frame.data.hex(" ").upper()


ASC = "date Die Mär 5 10:00:00.000 2024\nbase hex  timestamps {}\nno internal events logged\n"
# Each file's header, and a frame's line from the frame and the time since the frame before.
LINES = {
    "screen.txt": (
        "",
        lambda f, _: (
            f" ({f.timestamp:.6f})  can0  {f.arbitration_id:03X}   [8]  {spaced(f)}   '....'"
        ),
    ),
    "steps.log": (
        "",
        lambda f, step: (
            f" ({step:010.6f})  can0  RX - -  {f.arbitration_id:03X}   [8]  {spaced(f)}"
        ),
    ),
    "savvy.csv": (
        "Time Stamp,ID,Extended,Dir,Bus,LEN,D1,D2,D3,D4,D5,D6,D7,D8\n",
        lambda f, _: (
            f"{f.timestamp * 1e6:.0f},{f.arbitration_id:08X},false,Rx,0,8,{f.data.hex(',')},"
        ),
    ),
    "relative.asc": (
        ASC.format("relative"),
        lambda f, step: f"{step:.6f} 1 {f.arbitration_id:X} Rx d 8 {spaced(f)}",
    ),
    "negative.asc": (
        ASC.format("absolute").replace("Die Mär 5", "5. 3."),
        lambda f, _: f"{f.timestamp - 101:.6f} 1 {f.arbitration_id:X} Rx d 8 {spaced(f)}",
    ),
}


@pytest.mark.parametrize("name", LINES)
def test_every_text_format_gives_the_drive_and_counts_its_frames(table, name):
    frames, (header, line) = list(frames_of(table[:60], 100 - table["time"][0])), LINES[name]
    steps = np.diff([each.timestamp for each in frames], prepend=100)
    Path(name).write_text(header + "\n".join(map(line, frames, steps)), "cp1252")
    check(name, table[:60])
    recording = Recording(name, load_parameters(None, SETTINGS))
    assert list(recording.samples()) and recording.log.counts() == (len(frames), 0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("  can0  100   [2]  0C FF\n", "no times"),
        ("(1.0) can0 0C8#0000000000000000\n" + "(1.1) can0 0C8#0\n" * 20, "too much is lost"),
    ],
)
def test_a_log_that_cannot_give_the_drive_says_why(text, words):
    Path("drive.log").write_text(text)
    with pytest.raises(UserError, match=words):
        Recording("drive.log", load_parameters(None, SETTINGS))


def test_j1939_matches_by_group_and_follows_the_one_sender_that_has_the_value(table):
    Path("lorry.dbc").write_text(
        f"BO_ {0x98F009FE} VDC2: 8 X\n"
        ' SG_ SteeringWheelAngle : 0|16@1+ (0.0009765625,-31.374) [0|0] "rad" X\n'
        ' SG_ YawRate : 24|16@1+ (0.0001220703125,-3.92) [0|0] "rad/s" X\n'
        f'BO_ {0x98FEF1FE} CCVS: 8 X\n SG_ Speed : 8|16@1+ (0.00390625,0) [0|0] "km/h" X\n'
    )
    turning, moving = cantools.database.load_file("lorry.dbc").messages
    frames = []
    for row in table.itertuples():
        for number, data in (
            (
                0x0CF0090B,
                turning.encode(
                    {"SteeringWheelAngle": row.steering, "YawRate": row.yaw_rate}, strict=False
                ),
            ),
            (0x18FEF121, b"\xff" * 8),
            (0x18FEF100, moving.encode({"Speed": 3.6 * row.speed}, strict=False)),
            (0x18FEF10B, moving.encode({"Speed": 3.0 * row.speed}, strict=False)),
        ):
            frames.append(can.Message(DATE + row.time, number, True, data=data, channel=0))
    inspect(Path(write_frames("lorry.log", frames)), overrides=["steering.dbc:=lorry.dbc"])
    check("lorry.log", table, load_parameters("lorry_params.yaml"))


def test_an_unfinalised_mdf_file_is_read_and_left_as_it_is(table):
    pytest.importorskip("asammdf")
    content = bytearray(Path(write_frames("a.mf4", frames_of(table[:60]))).read_bytes())
    content[:8], content[60] = b"UnFinMF ", 1  # the flag for counts of records that are out of date
    Path("a.mf4").write_bytes(content)
    Path("a.mf4").chmod(0o444)
    check("a.mf4", table[:60])
    assert Path("a.mf4").read_bytes() == content


def test_candump_gives_the_data_frames_that_python_can_gives():
    kinds = "100#0CFF R", "100#R", "100##1" + "0A" * 12, "18FEF100#01 T", "20000080#0000"
    Path("a.log").write_text("".join(f"(1.{n}) can0 {each}\n" for n, each in enumerate(kinds)))
    expected = [m for m in can.LogReader("a.log") if not (m.is_remote_frame or m.is_error_frame)]
    log = open_log("a.log", load_parameters())
    assert [each[:5] for each in log.frames()] == [
        (m.timestamp, m.channel, m.arbitration_id, m.is_extended_id, m.data) for m in expected
    ]
    assert log.counts() == (3, 0)
