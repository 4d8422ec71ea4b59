import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from log_files import DATE, degrees_of, write_channels

from driver_tl_ros import load_parameters, read_samples
from driver_tl_ros.cli.inspect import inspect
from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings import mdf, tables
from driver_tl_ros.recordings.kinds import recordings_in
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation, Steering

CLEAN = "time,steering,speed\n1000.5,0.25,10\n1000.6,-0.5,11.5\n1000.7,0.75,12\n"
ROWS = [(1000.5, 0.25, 10), (1000.6, -0.5, 11.5), (1000.7, 0.75, 12)]


def read(path, *overrides):
    samples = list(read_samples(path, load_parameters(None, overrides)))
    wheel = np.array([each for each in samples if isinstance(each, Steering)])
    return wheel, np.array([each[:6] for each in samples if isinstance(each, Navigation)])


def saved(content, name="drive.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def inspected(path):
    inspect(path)
    return load_parameters(f"{path.stem}_params.yaml")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1000", "1.000"),
        "# " + CLEAN.replace(",", "   "),
        "Drive 7, car 2\n\n" + CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        CLEAN.replace("1000.6", "time,steering,speed\n1000.6").replace("-", "\u2212"),
        '"Time","Steering","Speed"\n"1000,5","0,25",10\n"1000,6","-0,5","11,5"\n"1000,7","0,75",12',
        CLEAN.replace("-0.5", "(0.5)").replace("speed\n", "speed\n[s],[-],[m/s]\n"),
        "s,rad,km/h\ntime,steering,speed\n1000.5,0.25,36\n1000.6,-0.5,41.4\n1000.7,0.75,43.2\n",
        "millis,steering,speed in km/h\n1000500,0.25,36\n1000600,-0.5,41.4\n1000700,0.75,43.2\n",
        "time_min,steering,speed\n16.675,0.25,10\n16.6766667,-0.5,11.5\n16.6783333,0.75,12\n",
        CLEAN.replace("1000.", "00:16:40:").replace(",0.", "00,0.").replace(",-", "00,-"),
        CLEAN + ",steering,speed\nspeed,fast,\n",
        CLEAN.replace("\n", ",3\n").replace("speed,3", "speed,gear\ns,rad,m/s,1"),
        CLEAN.replace("speed\n", "speed\n0,1,2\ns,rad,m/s\n"),
        CLEAN.replace(",", " ").replace("time steering", "time [s] steering (rad)"),
        "%" + CLEAN.replace("1000.6", "%time,steering,speed\n1000.6"),
        "t_ms,steering,speed_kmh\n1000500,0.25,36\n1000600,-0.5,41.4\n1000700,0.75,43.2\n",
        "time,steering,speed\n1000500,0.25,10\n1000600,-0.5,11.5\n1000700,0.75,12\n",
        "time,steering,speed\n0:16:40.5,0.25,10\n0:16:40.6,-0.5,11.5\n0:16:40.7,0.75,12\n",
        CLEAN.replace("1000.", "1970-01-01T01:16:40.")
        .replace(",0.", "+01:00,0.")
        .replace(",-", "+01:00,-"),
        "Time;Steering;Speed\ns;°;km/h\n1000.5;14.3239;36\n1000.6;-28.6479;41.4\n1000.7;42.9718;43.2".encode(
            "cp1252"
        ),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_values(content):
    wheel, motion = read(saved(content))
    assert np.column_stack([wheel, motion[:, 4]]) == pytest.approx(np.array(ROWS), abs=1e-5)


def test_a_time_of_day_runs_on_past_midnight(monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_BYTES", 40)
    times = "01/02/2024 23:59:59.8", "01/02/2024 23:59:59.9", "02/02/2024 00:00:00.0"
    wheel, _ = read(saved("time,steering,speed\n" + "".join(f"{t},0,1\n" for t in times)))
    assert np.diff(wheel[:, 0]) == pytest.approx([0.1, 0.1])


def test_a_cell_that_is_no_number_is_named_and_an_empty_one_is_no_reading():
    path = saved(CLEAN.replace("-0.5", "oops").replace("11.5", ""))
    recording = Recording(path, load_parameters())
    assert [sample.time for _, sample in recording.samples()] == [1000.5] * 2 + [1000.7] * 2
    assert [note for note in recording.notes if "dropped" in note] == [
        "drive.csv: 1 of 3 values of steering are dropped: they are no numbers, as 'oops'; "
        "the first is in line 3"
    ]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "1,2,3\n4,5,6\n", "column names"),
        ("a.csv", CLEAN.replace("speed", "v"), "speed.field"),
        ("a.csv", CLEAN.replace("time", "when"), "table.time_field"),
        ("a.csv", CLEAN.replace("speed", "speed [ft/s]"), "set speed.unit"),
        ("a.csv", CLEAN.replace("steering,speed", "Steering,steering_deg"), "several columns"),
        ("a.csv", CLEAN.replace("0.5,0", "0.9,0").replace("0.7,", "0.1,"), "sort them"),
        ("a.csv", CLEAN.replace("time", "time [10 ms]"), "unknown unit"),
        ("a.csv", "time,steering,speed\n638e15,0,9\n638000000001e6,0,9\n", "unknown unit"),
        ("a.csv", CLEAN + "time,speed,steering\n1000.8,12,0.5\n", "line 5 is a new header"),
        ("a.csv", "time,steering,speed\n", "rows of numbers"),
        ("a.csv", CLEAN + "time,steering [deg],speed\n1000.8,9,12\n", "line 5 is a new header"),
        ("a.csv", CLEAN + "time,steering,speed\ns,deg,mph\n1000.8,9,12\n", "line 6 is a new"),
        ("a.csv", CLEAN.replace("speed\n", "speed\n,,ft/s\n"), "set speed.unit"),
        ("a.csv", CLEAN.replace(",", " ").replace("time", "time of day"), "one name"),
        ("a.parquet", "PAR1 and no more", "Parquet"),
        ("a.mf4", "MDF     4.10", "MDF|asammdf"),
        ("a.blf", "LOGG", "no CAN frames"),
        ("a.xlsx", "PK", r"bag.*\.csv.*\.blf.*\.mf4"),
    ],
)
def test_what_cannot_be_read_says_why(name, content, words):
    with pytest.raises(UserError, match=words):
        read(saved(content, name))


def test_an_automation_signal_is_read_and_a_missing_one_is_not_passed_over():
    path = saved("time,steering,speed,engaged\n1,0,9,FALSE\n1.1,0,9,TRUE\n")
    samples = read_samples(path, load_parameters(None, "automation.field:=engaged"))
    assert [each.active for each in samples if hasattr(each, "active")] == [False, True]
    with pytest.raises(UserError, match="no automation signal"):
        read(path, "automation.topic:=/enabled")


@pytest.mark.parametrize(
    "names",
    [
        ("Elapsed [s]", "carState.steeringAngleDeg", "carState.vEgo"),
        ("%time", "field.steering_wheel_angle", "field.twist.linear.x"),
        ("Zeit", "Lenkwinkel [°]", "Geschwindigkeit [m/s]"),
    ],
)
def test_inspect_finds_columns_and_degrees_where_there_is_no_yaw_rate(table, names, capsys):
    columns = table["time"], np.degrees(table["steering"]), table["speed"]
    pd.DataFrame(dict(zip(names, columns, strict=True))).to_csv("log.csv", index=False)
    samples = list(read_samples("log.csv", inspected(Path("log.csv"))))
    assert samples[-2].angle == pytest.approx(table["steering"].iloc[-1])
    assert samples[-1].speed == pytest.approx(table["speed"].iloc[-1])
    assert names[1] in capsys.readouterr().out.partition("Samples")[0]


def test_parquet_and_mdf_give_what_the_csv_gives(table, monkeypatch):
    pytest.importorskip("pyarrow"), pytest.importorskip("asammdf")
    monkeypatch.setattr(mdf, "ROWS", 50)
    plain = table[["time", "steering", "speed", "yaw_rate"]]
    dated = plain.assign(time=plain["time"] + DATE)
    dated.to_csv("drive.csv")
    stamps = pd.to_datetime(dated["time"], unit="s")
    dated.assign(time=stamps).set_index("time").to_parquet("drive.parquet")
    units = {"steering": ("deg", math.degrees(1)), "speed": ("km/h", 3.6), "yaw_rate": ("", 1)}
    channels = {n: (plain["time"], plain[n] * factor, unit) for n, (unit, factor) in units.items()}
    for path in "drive.parquet", write_channels("drive.mf4", channels):
        for found, expected in zip(read(path), read("drive.csv"), strict=True):
            assert found == pytest.approx(expected, abs=1e-3, rel=0)


def test_a_parquet_column_of_bytes_is_refused_by_name(table):
    pytest.importorskip("pyarrow")
    table[["time", "steering"]].assign(speed=b"\xff").to_parquet("drive.parquet")
    with pytest.raises(UserError, match="values of speed are dropped: they are no numbers"):
        read("drive.parquet")


def test_speed_and_yaw_rate_reckon_the_true_path(table):
    table[["time", "steering", "speed", "yaw_rate"]].to_csv("drive.csv")
    _, motion = read("drive.csv")
    true = (table["x"] + 1j * table["y"]).to_numpy()
    true = (true - true[0]) * np.exp(-1j * table["yaw"][0])
    assert np.abs(motion[:, 1] + 1j * motion[:, 2] - true).max() < 0.01 * abs(true[-1])


def test_without_a_yaw_rate_nothing_is_made_up_and_the_notes_say_so():
    recording = Recording(saved(CLEAN), load_parameters())
    pose = next(each for _, each in recording.samples() if isinstance(each, Navigation))
    assert np.isnan([pose.x, pose.y, pose.yaw_rate]).all() and pose.reckoned
    assert "no road is remembered" in str(recording.notes) and "no trajectory" in str(
        recording.notes
    )


@pytest.mark.parametrize("extra", [("heading", "yaw_rate"), ("heading",), ("yaw_rate",), ()])
def test_latitude_and_longitude_give_the_true_pose(table, extra):
    latitude, longitude = (each[table.index // 4 * 4] for each in degrees_of(table))  # 5 Hz, held
    heading = (90 - np.degrees(table["yaw"])) % 360
    full = table.assign(latitude=latitude, longitude=longitude, heading=heading)
    full[["time", "steering", "speed", "latitude", "longitude", *extra]].to_csv("drive.csv")
    motion, true = read("drive.csv")[1][40:], table[40:]
    assert motion[:, 1] == pytest.approx(true["x"] - table["x"][0], abs=0.5)
    assert motion[:, 2] == pytest.approx(true["y"] - table["y"][0], abs=0.5)
    assert np.abs(np.angle(np.exp(1j * (motion[:, 3] - true["yaw"])))).max() < (
        0.02 if extra else 0.2
    )
    expected = table["yaw_rate"].shift(0 if extra else 10)[40:]  # a bare track shows it 0.5 s late
    assert motion[:, 5] == pytest.approx(np.asarray(expected), abs=0.03 if extra else 0.05)


def test_inspect_finds_the_columns_of_an_oxts_export(table):
    latitude, longitude = degrees_of(table)
    columns = {
        "Time (GPS s)": table["time"],
        "Latitude (deg)": latitude,
        "Longitude (deg)": longitude,
        "Velocity north (m/s)": table["speed"] * np.sin(table["yaw"]),
        "Speed horizontal": table["speed"] / 0.44704,
        "Heading (deg)": (90 - np.degrees(table["yaw"])) % 360,
        "Angular rate down (deg/s)": -np.degrees(table["yaw_rate"]),
        "SteeringAngleRequest": np.degrees(table["steering"]),
        "SWA": -np.degrees(table["steering"]).round(1),
    }
    pd.DataFrame(columns).to_csv("export.csv", index=False)
    samples = list(read_samples("export.csv", inspected(Path("export.csv"))))
    angles = [each.angle for each in samples if isinstance(each, Steering)]
    assert angles == pytest.approx(list(table["steering"]), abs=1e-3)
    motion = np.array([each[4:6] for each in samples if isinstance(each, Navigation)])
    assert motion == pytest.approx(table[["speed", "yaw_rate"]].to_numpy(), abs=1e-3)


def test_a_folder_stands_for_its_logs_but_not_for_a_replays_results():
    wanted = ["day/a.csv", "b.blf"]
    for name in (*wanted, "notes.txt", "out/steering.csv", "out/summary.json", "out/report.html"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    assert recordings_in(Path()) == list(map(Path, wanted))
