"""The readers of GR Cup and OpenDS, on a planted bend written in each one's layout."""

import gzip
import json

import numpy as np
import pandas as pd
import pymap3d
import pytest

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.drivers import find_data_sets

START, SPEED = 1.75e9, 30.0
TIME = np.arange(0, 40, 0.05)
YAW_RATE = 0.1 * np.sin(TIME / 3)
YAW = 1 + 0.3 * (1 - np.cos(TIME / 3))
X, Y = (SPEED * 0.05 * each(YAW).cumsum() for each in (np.cos, np.sin))
ANGLE = 15 * 2.7 * YAW_RATE / SPEED
LATITUDE, LONGITUDE, _ = pymap3d.enu2geodetic(X, Y, 0, 40, -86, 0)


def assert_planted(entry, start=START, origin=(X[0], Y[0])):
    time, angle, x, y, yaw, speed, rate = np.array([s[:7] for s in entry.read().states()]).T
    step = np.rint((time - start) / 0.05).astype(int)
    assert len(step) == 400 and np.allclose(speed, SPEED)
    assert np.allclose(angle, ANGLE[step], atol=1e-5) and np.allclose(
        rate, YAW_RATE[step], atol=0.01
    )
    # A heading from positions takes a few metres of track.
    assert np.allclose(np.c_[x, y][5:] + origin, np.c_[X, Y][step][5:], atol=0.1)
    assert np.allclose(np.exp(1j * yaw[60:]), np.exp(1j * YAW[step][60:]), atol=0.02)


def telemetry(car, start, mounting=1):
    speed = np.where(np.arange(len(TIME)) % 5, np.nan, 3.6 * SPEED)
    signals = {"steer": np.degrees(ANGLE), "spd": speed, "lat": LATITUDE, "lon": LONGITUDE}
    signals["accy"] = mounting * YAW_RATE * SPEED / 9.81
    stamps = pd.to_datetime(np.rint(1000 * (start + TIME)).astype(int), unit="ms", utc=True)
    return pd.DataFrame({"vid": f"GR86-004-{car}", "ts": stamps, **signals})


def write_lap(folder, name, *races):
    (folder / "laps").mkdir(exist_ok=True)
    rows = pd.concat(races).astype({"ts": str})
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    (folder / "laps" / name).write_bytes(gzip.compress(json.dumps(records).encode()))


def test_gr_cup_s_laps_are_parted_into_races_and_a_bad_file_costs_no_other(tmp_path):
    later = telemetry("078", START + 20_000, mounting=-1).assign(src="indy2")
    write_lap(tmp_path, "lap_78_1.json.gz", later, telemetry("078", START).assign(src="indy1"))
    (tmp_path / "laps/lap_2_1.json.gz").write_text("cut off")
    ((name, (bad, first, second), _),) = find_data_sets(tmp_path)
    assert (name, first[:2], second[:2]) == ("GR Cup", ("car78", "indy1"), ("car78", "indy2"))
    assert_planted(first)
    assert_planted(second, START + 20_000)
    with pytest.raises(UserError, match=r"lap_2_1\.json\.gz is not GR Cup"):
        bad.read()


def test_a_gr_cup_race_that_is_in_several_files_counts_once(tmp_path):
    pytest.importorskip("pyarrow")
    names = {"vid": "vehicle_id", "ts": "timestamp", "steer": "steering", "spd": "speed"}
    race = telemetry(7, START).rename(columns=names | {"accy": "acc_y"})
    race = race.assign(latitude=race.pop("lat") / 60, longitude=race.pop("lon") / 60)
    rows = race.melt(["vehicle_id", "timestamp"], None, "telemetry_name", "telemetry_value")
    for name in ("full", "mega"):
        rows.dropna().to_parquet(tmp_path / f"indianapolis_r1_{name}_telemetry.parquet")
    write_lap(tmp_path, "lap_7_1.json.gz", telemetry(7, START)[200:400].assign(src="indy1"))
    ((_, (entry,), development),) = find_data_sets(tmp_path)
    assert_planted(entry)
    assert entry.driver in development


def test_opends_s_axes_are_turned_left_positive_and_slow_motion_is_left_out(tmp_path):
    zero, half = np.zeros_like(TIME), (YAW + np.pi) / 2
    table = np.c_[1000 * (START + TIME), Y, zero, X, zero, np.sin(half), zero, np.cos(half)]
    table = np.c_[table, zero + 3.6 * SPEED, ANGLE / 15]
    for day, traffic in (("monday", "highDensity"), ("tuesday", "lowDensity")):
        (folder := tmp_path / "p19" / day).mkdir(parents=True)
        header = f"Driving Task: 4lanes-{traffic}\nDate\nDriver\nFormat"
        np.savetxt(folder / "carData_track1.txt", table, "%.8f", ":", header=header, comments="")
    ((_, (entry,), development),) = find_data_sets(tmp_path)
    assert entry[:2] == ("p19", "tuesday") and entry.driver not in development
    assert_planted(entry, origin=(0, 0))
