"""GR Cup 2025 (Toyota Racing Development): race cars with measured steering at 22 Hz.

It comes as single laps (`laps/*.json.gz`) and as whole races (`*telemetry.parquet`). A car's number
stands for its driver. There is no gyro, so the yaw rate is lateral acceleration over speed.
"""

from __future__ import annotations

import gzip
import json
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pymap3d import geodetic2enu
from scipy.constants import g
from scipy.integrate import cumulative_trapezoid

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets.drives import (
    MIN_SPEED,
    Drive,
    Entry,
    between_fixes,
    driven,
    reckoned_positions,
)
from driver_tl_ros.samples import Array, EarthFix

DEVELOPMENT = ("car2", "car7", "car46")
BETWEEN_RACES = 3600.0  # s
MAX_GAP = 1.0  # s, beyond which nothing is integrated
SMOOTHING = 5  # readings of the accelerometer that are averaged, since the car vibrates
MIN_CHORD = 5.0  # m between two fixes that give a course
NORTH_GAIN = 0.05  # of the heading's error against that course, removed at each reading
# Each signal's name in a race's file, and in a lap's.
SIGNALS = {
    "steering": "steer",
    "speed": "spd",
    "acc_y": "accy",
    "latitude": "lat",
    "longitude": "lon",
}


def find(folder: Path) -> list[Entry]:
    """One drive for each car and race. What several files hold counts once."""
    files = [*folder.glob("**/laps/lap_*.json.gz"), *folder.glob("**/*_r[12]_*telemetry.parquet")]
    tables, entries = [], []
    for path in sorted(files):
        try:
            tables.append(_table(path))
        except UserError as error:  # it fails when it is read, and costs no other drive
            entries.append(Entry(path.parent.name, path.name, partial(_refuse, error)))
    if not tables:
        return entries
    table = pd.concat(tables).sort_values("time", kind="stable")
    for number, rows in table.groupby("car"):
        for _, race in rows.groupby((rows["time"].diff() > BETWEEN_RACES).cumsum().to_numpy()):
            if race["steer"].count() and race["spd"].count():
                driver, name = f"car{number}", race["src"].iloc[0]
                entries.append(Entry(driver, name, partial(_drive, driver, name, race)))
    return entries


def _refuse(error: UserError) -> Drive:
    raise error


def _table(path: Path) -> pd.DataFrame:
    """The columns `car`, `src` (the race), `time`, and the signals under a lap's names."""
    try:
        rows = _race(path) if path.suffix == ".parquet" else _lap(path)
        table = rows.reindex(columns=list(SIGNALS.values())).astype(float)
        table["time"] = (rows["ts"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        table["car"] = rows["vid"].str.rpartition("-")[2].astype(int)
        table["src"] = rows["src"]
    except (OSError, EOFError, zlib.error, ValueError, LookupError) as error:
        raise UserError(f"{path} is not GR Cup telemetry: {error!r}") from error
    except ImportError as error:
        raise UserError(f"{path} needs pyarrow: pip install 'driver_tl_ros[parquet]'") from error
    if table["lat"].abs().max() < 1:  # in some copies, degrees were divided by 60
        table[["lat", "lon"]] *= 60
    return table


def _lap(path: Path) -> pd.DataFrame:
    rows = pd.DataFrame(json.loads(gzip.decompress(path.read_bytes())))
    return rows.assign(ts=pd.to_datetime(rows["ts"].map(pd.Timestamp), utc=True))


def _race(path: Path) -> pd.DataFrame:
    columns = ["vehicle_id", "timestamp", "telemetry_name", "telemetry_value"]
    rows = pd.read_parquet(path, columns=columns, filters=[("telemetry_name", "in", list(SIGNALS))])
    rows = rows.groupby(columns[:3])["telemetry_value"].first().unstack().reset_index()
    rows = rows.rename(columns={"vehicle_id": "vid", "timestamp": "ts", **SIGNALS})
    return rows.assign(src=path.stem.removesuffix("_telemetry"))


def _drive(driver: str, name: str, race: pd.DataFrame) -> Drive:
    table = race.groupby("time")[list(SIGNALS.values())].first()
    table = table.assign(**table.drop(columns="steer").ffill())
    table = table.dropna(subset=["steer", "spd", "accy"])
    time, speed = table.index.to_numpy(), table["spd"].to_numpy() / 3.6
    angle = np.radians(table["steer"].to_numpy())
    lateral = g * table["accy"].rolling(SMOOTHING, min_periods=1).mean().to_numpy()
    lateral *= np.copysign(1, lateral @ (angle - angle.mean()))  # some are mounted backwards
    yaw_rate = lateral * speed / np.maximum(speed, MIN_SPEED) ** 2
    clock = np.diff(time, prepend=time[0]).clip(max=MAX_GAP).cumsum()
    yaw = cumulative_trapezoid(yaw_rate, clock, initial=0)
    positions, fix = reckoned_positions(clock, yaw, speed), None
    degrees = table[["lat", "lon"]].bfill().to_numpy()
    if np.isfinite(degrees).all():
        fix = EarthFix(*degrees[0].tolist(), 0.0, 0.0)
        places = np.column_stack(geodetic2enu(*degrees.T, 0, *degrees[0], 0)[:2])
        new = np.diff(degrees, axis=0, prepend=np.nan).any(axis=1)  # a fix is sent many times
        north = _north(clock[new], places[new], positions[new])
        positions, yaw = between_fixes(
            clock, yaw, speed, clock[new], places[new], north, NORTH_GAIN
        )
    samples = driven(time, angle, positions, yaw, speed, yaw_rate, fix, reckoned=fix is None)
    return Drive(driver, name, samples, [])


def _north(time: Array, places: Array, reckoned: Array) -> Array:
    """The angle from the reckoned track to the measured one, over the last second."""
    before = np.searchsorted(time, time - 1.1)
    true, assumed = ((each - each[before]) @ (1, 1j) for each in (places, reckoned))
    known = np.abs(true) > MIN_CHORD
    north = np.unwrap(np.angle(true * assumed.conj())[known])
    return np.asarray(north[(np.cumsum(known) - 1).clip(0)] if known.any() else 0 * time)
