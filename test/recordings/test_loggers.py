"""One simulated drive as loggers write it: read rightly, or refused with the reason."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from log_files import DATE, degrees_of

from driver_tl_ros import load_parameters, read_samples
from driver_tl_ros.cli.inspect import inspect
from driver_tl_ros.errors import MissingPackageError, UserError
from driver_tl_ros.offline.replay import replay
from driver_tl_ros.recordings.columns import optional_package
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation, Steering

PLAIN = ["time", "steering", "speed", "yaw_rate"]


def write(columns, name="drive.csv", above="", **options):
    Path(name).write_text(above + pd.DataFrame(columns).to_csv(index=False, **options))
    return Path(name)


def inspected(path, *overrides):
    Path("found.yaml").unlink(missing_ok=True)
    inspect(path, Path("found.yaml"), overrides=list(overrides))
    return load_parameters("found.yaml")


def check(path, table, parameters=None, turning=True):
    samples = list(read_samples(path, parameters or load_parameters()))
    wheel = np.array([each for each in samples if isinstance(each, Steering)])
    poses = np.array([each[:6] for each in samples if isinstance(each, Navigation)])
    assert np.diff(wheel[:, 0]) == pytest.approx(np.diff(table["time"]), abs=1e-4)
    assert wheel[:, 1] == pytest.approx(table["steering"].to_numpy(), abs=1e-3)
    assert poses[:, 4] == pytest.approx(table["speed"].to_numpy(), abs=1e-2)
    if turning:
        assert np.nanmedian(np.abs(poses[:, 5] - table["yaw_rate"])) < 0.005
    return poses


def motec(table, extra):
    """Its titles have as many cells as the table has columns, and right is positive."""
    columns = {
        ("Time", "s"): table["time"],
        ("Steering Angle", "deg"): -np.degrees(table["steering"]),
        ("Chassis Yaw Rate", "deg/s"): np.degrees(table["yaw_rate"]),
        ("Ground Speed", "m/s"): table["speed"],
    }
    titles = '"Format","MoTeC CSV File",,,"Workbook",""\n"Venue","A","B","C","D","E"\n\n'
    return write(columns | extra, above=titles)


def test_a_named_signal_beats_one_that_only_correlates_better(table):
    spin = table["speed"] / 0.3 + table["yaw_rate"]
    path = motec(table, {("Link RR", "deg"): -28 + spin / 100, ("Hub FR", "rad/s"): spin})
    found = inspected(path)
    assert (found.steering.field, found.yaw_rate.field) == ("Steering Angle", "Chassis Yaw Rate")
    check(path, table, found)


def test_an_angle_of_the_suspension_is_not_taken_where_steering_is_missing(table):
    columns = {"time": table["time"], "speed": table["speed"], "yaw_rate": table["yaw_rate"]}
    with pytest.raises(UserError, match=r"steering\.field"):
        inspected(write(columns | {"Link RR (deg)": table["steering"] - 28}))


@pytest.mark.parametrize("hand", [-1, 1])
def test_a_simulator_with_y_up_gives_the_true_track(table, hand):
    axes = {"X": table["x"], "Y": 50 + table["time"] / 10, "Z": hand * table["y"]}
    path = motec(table, {(f"World Pos {axis}", "m"): each for axis, each in axes.items()})
    poses = check(path, table, inspected(path))
    assert poses[40:, 1:3] == pytest.approx(table[["x", "y"]][40:].to_numpy(), abs=0.5)
    assert inspected(write(table[PLAIN[:3]].assign(**axes))).navigation.position_fields == ("none",)


def test_the_documented_form_stays_in_radians_however_hard_the_drive(table):
    fast = table.assign(speed=30.0, steering=table["steering"] / table["steering"].abs().max() * 2)
    path = write(fast[PLAIN[:3]])
    check(path, fast, inspected(path), turning=False)


@pytest.mark.parametrize(
    ("steering", "speed", "factor", "setting"),
    [
        ("SW_pos", "VelFL", 57.3, "speed.unit:=km/h"),
        ("SteeringAngle", "Speed", 57.3, "speed.unit:=km/h"),
        ("steering", "speed", 57.3, "speed.unit:=km/h"),
        ("steer", "speed_kmh", 1, "steering.unit:=rad"),
    ],
)
def test_a_unit_that_is_only_a_guess_is_asked_for(table, steering, speed, factor, setting):
    columns = table["time"], factor * table["steering"], 3.6 * table["speed"]
    path = write(dict(zip(("time", steering, speed), columns, strict=True)))
    with pytest.raises(UserError, match="-p " + setting.partition(":=")[0]):
        inspected(path)
    assert not Path("found.yaml").exists()
    check(path, table, inspected(path, setting), turning=False)


def test_a_track_settles_the_unit_of_speed_and_the_sign_of_steering(table):
    latitude, longitude = degrees_of(table)
    columns = {
        "Seconds": table["time"],
        "/vehicle/steering_report/steering_wheel_angle": -np.degrees(table["steering"]),
        "/vehicle/steering_report/speed": table["speed"] / 0.44704,
        "vehicle_gps_position_latitude_deg": latitude,
        "vehicle_gps_position_longitude_deg": longitude,
    }
    path = write(columns, sep=":")
    check(path, table, inspected(path), turning=False)


@pytest.mark.parametrize("misfit", ["position", "heading"])
def test_an_optional_column_that_does_not_fit_is_left_out_without_any_setting(table, misfit):
    latitude, longitude = degrees_of(table)
    if misfit == "position":
        latitude, longitude = np.radians(latitude), np.radians(longitude)
    heading = 180 - np.degrees(table["yaw"])
    path = write(table[PLAIN].assign(latitude=latitude, longitude=longitude, heading=heading))
    check(path, table)
    assert f"{misfit}: left out, because" in str(Recording(path, load_parameters()).notes)
    assert not replay(path, None, inspected(path))["verdict"]["withheld_ticks"]


def test_a_yaw_rate_that_fails_the_signal_check_is_dropped(table):
    latitude, longitude = degrees_of(table)
    heading = 90 - np.degrees(table["yaw"])
    false = 0.3 * np.sin(2.3 * table["time"])
    columns = table[PLAIN[:3]].assign(lat=latitude, lon=longitude, heading=heading, GyroZ=false)
    found = inspected(path := write(columns))
    assert found.yaw_rate.topic == "none"
    check(path, table, found)


def test_a_dead_yaw_rate_is_left_out_and_a_tyre_angle_is_known_by_its_name(table):
    columns = {"time": table["time"], "steering_tire_angle": table["steering"] / 15}
    path = write(columns | {"speed": table["speed"], "yaw_rate": 0.0})
    assert np.isnan(check(path, table, inspected(path), turning=False)[:, 5]).all()


@pytest.mark.parametrize(("name", "factor"), [("steer", 1 / 9), ("Steering Angle (deg)", 1)])
def test_a_size_that_contradicts_the_turning_is_not_mended_by_a_guess(table, name, factor):
    path = write(table[["time", "speed", "yaw_rate"]].assign(**{name: factor * table["steering"]}))
    with pytest.raises(UserError, match=r"times what the car's turning implies.*steering\.unit"):
        inspected(path)


def test_a_kart_gets_its_ratio_and_never_a_scale(table):
    kart = table.assign(steering=1.05 * table["yaw_rate"] / table["speed"])
    path = write(kart[PLAIN])
    with pytest.raises(UserError, match=r"-p vehicle\.wheelbase"):
        inspected(path)
    found = inspected(path, "vehicle.wheelbase:=1.05")
    assert found.steering.ratio == pytest.approx(1, abs=0.2)
    check(path, kart, found)


@pytest.mark.parametrize(
    "notes",
    [
        ('"start of run', '"end of run'),
        ('"two\nlines"', 'a 17" wheel'),
        ("wet, cold", 'a 17" wheel,"so'),
    ],
)
def test_notes_cost_no_row(table, notes):
    lines = table[PLAIN].assign(note="").to_csv(index=False).splitlines()
    lines[100] += notes[0]
    lines[400] += notes[1]
    Path("drive.csv").write_text("\n".join(lines))
    check("drive.csv", table)


def test_a_shifted_or_cut_row_is_counted_in_the_verdict_and_a_large_loss_is_an_error(table):
    lines = table[PLAIN].to_csv(index=False).splitlines()
    shifted = [line.replace(",", ",7,", 1) for line in lines]
    Path("drive.csv").write_text("\n".join([*lines[:50], shifted[50], *lines[51:], "99,0.1,1"]))
    verdict = replay(Path("drive.csv"), None, load_parameters())["verdict"]
    assert (verdict["read"], verdict["dropped"]) == (len(table) + 1, 2)
    assert "the first is in line 51" in str(verdict["warnings"])
    Path("drive.csv").write_text("\n".join([*lines[:450], *shifted[450:]]))
    with pytest.raises(UserError, match=r"too much is lost.*line 451"):
        list(read_samples("drive.csv"))


@pytest.mark.parametrize(("decimal", "grouping"), [(",", ""), (",", "."), (".", ",")])
def test_the_decimal_mark_needs_no_fraction_in_the_first_rows(table, decimal, grouping):
    drive = pd.concat([0 * table, table], ignore_index=True)[PLAIN].round(4)
    drive["time"] = np.arange(len(drive)) / 20
    lines = [
        [f"{round(1000 * time):_}".replace("_", grouping)]
        + [f"{each:g}".replace(".", decimal) for each in values]
        for time, *values in drive.to_numpy()
    ]
    header = ["time [ms]", *PLAIN[1:]]
    Path("drive.csv").write_text("\n".join(map(";".join, [header, *lines])))
    check("drive.csv", drive)


def test_of_columns_with_one_name_the_first_is_taken_and_each_can_be_named():
    rows = "".join(f"{tick / 10},0.1,10,11,12\n" for tick in range(5))
    Path("a.csv").write_text(
        f"time,steering,speed,speed,speed\ns,,m/s,m/s,m/s\n,,1: gps,,can\n{rows}"
    )
    for overrides, speed in ([], 10), (["speed.field:=speed#3"], 12):
        assert list(read_samples("a.csv", load_parameters(None, overrides)))[-1].speed == speed


@pytest.mark.parametrize("name", ["drive.vbo", "drive.txt"])
def test_a_vbo_file_gives_the_drive_across_midnight_and_west_of_greenwich(table, name):
    latitude, longitude = degrees_of(table, 30, -40)
    seconds = (86_390 + table["time"] - table["time"][0]).round(2) % 86_400
    columns = {
        "time": seconds // 3600 * 10_000 + seconds // 60 % 60 * 100 + seconds % 60,
        "lat": 60 * latitude,
        "long": -60 * longitude,
        "velocity": table["speed"] * 3600 / 1852,
        "heading": (90 - np.degrees(table["yaw"])) % 360,
        "steering": np.degrees(table["steering"]),
    }
    above = (
        "File created on 01/01/2024\n\n[header]\ntime\nvelocity knots\n\n[channel units]\ndeg\n\n"
    )
    above += f"[column names]\n{' '.join(columns)}\n\n[data]\n"
    path = write(columns, name, above, sep=" ", header=False, float_format="%+015.7f")
    check(path, table)
    fix = list(read_samples(path))[-1].fix
    assert fix[:2] == pytest.approx((latitude[-1], longitude[-1]), abs=1e-6)


@pytest.mark.parametrize(
    "times",
    [
        lambda t: {"Lap Time": t % 11, "Session Time": t},
        lambda t: {"GPS Time": t // 1, "Device Time": t},
        lambda t: {"header.stamp.sec": t // 1, "header.stamp.nanosec": (t % 1 * 1e9).round()},
        lambda t: {"UTC time": 105_900 + (t + 50) // 60 * 4100 + (t + 50) % 60},
        lambda t: {"[Tag 0 Real-Time]Time (GPS s)": 1.4e9 + t},
        lambda t: {
            "time": [f"{(59 + (s + 50) // 60) % 60:02.0f}:{(s + 50) % 60:05.2f}" for s in t]
        },
        lambda t: {"Date (GPS)": "05/03/2024", "Time (GPS)": [f"10:15:{s:06.3f}" for s in t]},
        lambda t: {"time": t - 10},
    ],
)
@pytest.mark.parametrize("form", [{"sep": ","}, {"sep": ";", "decimal": ","}])
def test_time_is_read_in_each_form(table, times, form):
    seconds = (table["time"] - table["time"][0]).round(2)
    check(write(times(seconds) | dict(table[PLAIN[1:]].items()), **form), table)


@pytest.mark.parametrize(
    ("times", "words"),
    [
        (lambda rows: DATE + rows // 10, "too coarse"),
        (lambda rows: rows, r"set table\.time_unit"),
        (lambda rows: 45_000 + rows / 864_000, "last only"),
        (lambda rows: 0 * rows, "stands still"),
    ],
)
def test_a_time_that_makes_no_sense_is_refused_by_name(table, times, words):
    path = write(table[PLAIN].assign(time=times(np.arange(len(table)))))
    for reading in inspected, lambda path: list(read_samples(path)):
        with pytest.raises(UserError, match=words):
            reading(path)


def test_mdf_drops_a_named_invalid_value_and_refuses_a_master_that_is_no_time():
    asammdf = pytest.importorskip("asammdf")
    times, raw = np.arange(5) / 10, np.array([10, 20, 8191, 40, 50])
    conversion = {"val_0": 8191, "text_0": b"invalid", "default_addr": {"a": 0.5, "b": 0.0}}
    for name, master in ("time.mf4", ("t", 1)), ("distance.mf4", ("Odometer", 3)):
        steering = asammdf.Signal(
            raw, times, "deg", "steering", conversion=conversion, master_metadata=master
        )
        with asammdf.MDF() as mdf:
            mdf.append([steering, asammdf.Signal(times + 9, times, "m/s", "speed")])
            mdf.save(name)
    recording = Recording("time.mf4", load_parameters())
    angles = [math.degrees(s.angle) for _, s in recording.samples() if isinstance(s, Steering)]
    assert angles == pytest.approx([5, 10, 20, 25]) and recording.log.counts() == (5, 1)
    with pytest.raises(UserError, match="Odometer, which is no time"):
        Recording("distance.mf4", load_parameters())


def test_install_advice_keeps_the_numpy_that_ros_was_built_against():
    with pytest.raises(MissingPackageError, match=f"numpy=={np.__version__}"):
        optional_package("absent", "absent>=1", Path("drive.mf4"))


@pytest.mark.parametrize("unit, turn", [("deg", 360), ("rad", math.tau)])
def test_an_angle_that_wraps_round_is_refused(table, unit, turn):
    angle = table["steering"] / math.tau * turn % turn
    path = write({"time": table["time"], f"steering [{unit}]": angle, "speed": table["speed"]})
    with pytest.raises(UserError, match="wraps round at a full turn"):
        replay(path, None, load_parameters())


def test_two_vehicles_in_one_table_are_refused_but_coarse_stamps_are_not(table):
    other = table[::-1].assign(time=table["time"].to_numpy())
    both = pd.concat([table, other]).sort_values("time", kind="stable")
    with pytest.raises(UserError, match="only one vehicle's rows"):
        replay(write(both[PLAIN]), None, load_parameters())
    coarse = table.assign(time=table["time"].to_numpy()[np.arange(len(table)) // 2 * 2])
    assert replay(write(coarse[PLAIN]), None, load_parameters())["scores"]


def test_a_yaw_rate_that_was_only_filled_in_spoils_nothing(table):
    without = replay(write(table[PLAIN[:3]]), None, load_parameters())
    filled = replay(write(table[PLAIN].assign(yaw_rate=0.0)), None, load_parameters())
    errors = [[each["mse_over_hold"] for each in run["scores"]] for run in (filled, without)]
    assert errors[0] == pytest.approx(errors[1], rel=0.05) and not filled["verdict"]["withheld"]
    assert any("yaw_rate" in note and "stays the same" in note for note in filled["notes"])


def test_a_stuck_speed_is_not_hidden_by_leaving_out_the_yaw_rate(table):
    with pytest.raises(UserError, match="the speed stays at zero"):
        inspected(write(table[PLAIN].assign(speed=0.0)))


def test_a_negative_speed_gets_a_setting_that_mends_it(table):
    path = write(table[PLAIN].assign(speed=-table["speed"]))
    check(path, table, inspected(path))


def test_a_yaw_rate_in_degrees_is_blamed_on_neither_the_speed_nor_the_ratio(table):
    path = write(table[PLAIN].assign(yaw_rate=np.degrees(table["yaw_rate"])))
    with pytest.raises(UserError, match="a yaw rate that no car reaches"):
        replay(path, None, load_parameters())


def test_a_yaw_rate_of_mere_noise_is_not_written_as_a_choice(table):
    noise = np.random.default_rng(0).normal(0, 0.002, len(table))
    path = write(table[PLAIN].assign(yaw_rate=noise))
    with pytest.raises(UserError, match=r"yaw_rate\.topic:=none"):
        inspected(path)
    check(path, table, inspected(path, "yaw_rate.topic:=none"), turning=False)


@pytest.mark.parametrize("name", ["steering_actual", "Steer_SW"])
def test_the_measured_angle_is_found_beside_its_command(table, name):
    columns = table[PLAIN].rename(columns={"steering": name})
    path = write(columns.assign(steering_cmd=np.roll(table["steering"], -2)))
    check(path, table, inspected(path))
