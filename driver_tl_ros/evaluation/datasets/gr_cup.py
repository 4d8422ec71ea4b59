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
from scipy.constants import g

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets.drives import MIN_SPEED, Drive, Entry
from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import Sample, Steering
from driver_tl_ros.signals.navigation.reckoner import Locator, Reckoner

DEVELOPMENT = ("car2", "car7", "car46")
BETWEEN_RACES = 3600.0  # s
SMOOTHING = 5  # readings of the accelerometer that are averaged, since the car vibrates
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
    places = (table["lat"] + 1j * table["lon"]).to_numpy()
    located = np.isfinite(places) & (places != 0)
    reckoner = (Locator if located.any() else Reckoner)(NavigationInput(), turns=True)
    samples: list[Sample] = []
    for row, stamp in enumerate(time.tolist()):
        if isinstance(reckoner, Locator) and located[row]:
            reckoner.position(stamp, complex(places[row]))
        samples += [
            Steering(stamp, float(angle[row])),
            *reckoner.yaw_rate(stamp, float(yaw_rate[row])),
            *reckoner.speed(stamp, float(speed[row])),
        ]
    return Drive(driver, name, samples, [])
