"""Tables, CAN logs and MDF to samples, beside their libraries: python -m benchmarks.log_reading

The drive is synthetic, at 100 Hz. A `car` file holds 30 signals, or CAN messages, of which three
are used; a `bare` one holds only those three.
"""

from __future__ import annotations

import struct
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import can
import numpy as np
import pandas as pd

from benchmarks.timing import fastest
from driver_tl_ros import load_parameters, read_samples
from driver_tl_ros.recordings.kinds import open_log
from driver_tl_ros.report.tables import Table

ROLES = ("steering", "speed", "yaw_rate")
WIDTHS = {"car": 30, "bare": 3}
ROWS, FRAMES = 180_000, 45_000
REPEATS = 3
DBC = "".join(
    f'BO_ {number} M{number}: 8 X\n SG_ S : 0|16@1- (0.001,0) [0|0] "{unit}" X\n'
    for number, unit in enumerate(("rad", "m/s", "rad/s"))
)
MDF = import_module("asammdf")


def drive(rows: int, width: int) -> pd.DataFrame:
    names = [*ROLES, *(f"other_{number}" for number in range(width - len(ROLES)))]
    table = pd.DataFrame(np.random.default_rng(0).random((rows, width)).round(5), columns=names)
    return table.set_index(pd.Index(np.arange(rows) / 100, name="time"))


def files(folder: Path, width: int) -> Iterator[tuple[Path, Callable[[Path], object]]]:
    """Each with the way in which its library parses all of it."""
    table = drive(ROWS, width)
    table.to_csv(folder / "drive.csv")
    yield folder / "drive.csv", pd.read_csv
    table.to_parquet(folder / "drive.parquet")
    yield folder / "drive.parquet", pd.read_parquet
    with MDF.MDF() as mdf:
        mdf.append(table)
        mdf.save(folder / "drive.mf4", overwrite=True, compression=2)
    yield folder / "drive.mf4", lambda path: MDF.MDF(path).to_dataframe()
    frames = [
        can.Message(1.7e9 + time, number, False, data=struct.pack("<q", int(1000 * value)))
        for time, *values in drive(FRAMES // width, width).itertuples()
        for number, value in enumerate(values)
    ]
    for suffix in ("log", "asc", "blf", "trc"):
        with can.Logger(path := folder / f"drive.{suffix}") as logger:
            deque(map(logger, frames), 0)
        yield path, lambda path: deque(can.LogReader(path), 0)


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        (dbc := Path(folder, "car.dbc")).write_text(DBC)
        signals = [f"{role}.signals:=M{number}.S" for number, role in enumerate(ROLES)]
        parameters = load_parameters(None, [f"steering.dbc:={dbc}", *signals])

        def convert(path: Path) -> None:
            deque(read_samples(path, parameters), 0)

        def read(path: Path) -> None:
            """To arrays, or to frames."""
            log: Any = open_log(path, parameters)
            deque(
                log.blocks(ROLES, parameters.table) if hasattr(log, "blocks") else log.frames(), 0
            )

        for name, width in WIDTHS.items():
            for path, parse in files(Path(folder), width):
                jobs = [partial(job, path) for job in (parse, read, convert)]
                runs = [[fastest(job, 1)[0] for job in jobs] for _ in range(REPEATS)]
                peer, parsed, converted = np.min(runs, axis=0).tolist()
                rows.append((name, path.suffix, peer, parsed / peer, converted / peer))
    columns = ("file", "format", "library parses, CPU s", "ours, ratio", "to samples, ratio")
    Table("log_reading", f"{ROWS} rows, or {FRAMES} frames", columns, rows).show()


if __name__ == "__main__":
    main()
