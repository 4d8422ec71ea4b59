"""Track tables in INTERACTION's CSV columns, of which ids, frames, positions and types are used."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.samples import PERIOD, Array, ObjectClass
from driver_tl_ros.trajectory.tracking.frames import Frame

COLUMNS = ("track_id", "frame_id", "x", "y")
STAMP, KIND = "timestamp_ms", "agent_type"
CYCLISTS, PEDESTRIANS = ("bicycle", "cyclist", "bike"), ("pedestrian", "person")
CHUNK = 50_000  # rows held as text at once
MAX_BYTES = 1 << 30
MAX_VEHICLES = 1000  # in one frame
MAX_COORDINATE, MAX_FRAME = 1e9, 1e12


@dataclass(frozen=True)
class TrackTable:
    """Rows in the order of their frames, and within a frame of their positions."""

    ids: Array  # (n,) text
    frame_ids: Array  # (n,)
    points: Array  # (n,)
    classes: Array  # (n,) of ObjectClass

    def frames(self) -> Iterator[Frame]:
        numbers, starts = np.unique(self.frame_ids, return_index=True)
        ids, stated = self.ids.tolist(), self.classes.any()
        for number, start, end in zip(numbers, starts, [*starts[1:], len(ids)], strict=True):
            time, classes = float(number - numbers[0]) * PERIOD, self.classes[start:end]
            yield Frame(
                time, ids[start:end], self.points[start:end], True, classes if stated else None
            )

    def with_noise(self, sigma: float, rng: np.random.Generator) -> TrackTable:
        noise = rng.normal(0, sigma, (2, len(self.points)))
        return replace(self, points=self.points + noise[0] + 1j * noise[1])


def read_tracks(path: Path) -> TrackTable:
    try:
        return _table([_rows(cells) for cells in _cells(path) if len(cells)])
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from error
    except ValueError as error:  # pandas' parser errors are of this kind too
        raise UserError(f"{path}: {' '.join(str(error).split())}") from error


def _cells(path: Path) -> Iterator[pd.DataFrame]:
    """The needed columns below the header, in chunks, indexed by line number."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError("it is larger than the limit of 1 GiB: split it by time")
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(10_000)
    header = re.search(r"^(?=.*track[ _]id)(?=.*frame[ _]id).*$", text, re.I | re.M)
    if header is None:
        raise ValueError(f"no line names the columns {', '.join(COLUMNS)}")
    above = text.count("\n", 0, header.start())
    separator = max(",;\t|", key=header[0].count)
    names = [
        name.strip(" \"'\xa0").lower().replace(" ", "_") for name in header[0].split(separator)
    ]
    if "case_id" in names:
        raise ValueError(
            "it holds separate cases (case_id), whose 4 s are too short for 2 s of past and 4 s "
            "of future: use whole recordings, as in INTERACTION's recorded_trackfiles"
        )
    for name in COLUMNS:
        if names.count(name) != 1:
            raise ValueError(f"it needs one column named {name}, and has {names.count(name)}")
    wanted = [name for name in (*COLUMNS, STAMP, KIND) if name in names]
    with path.open(encoding="utf-8-sig") as file:
        for _ in range(above):  # title lines need not be CSV
            file.readline()
        for cells in pd.read_csv(
            file,
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            names=range(len(names)),
            chunksize=CHUNK,
        ):
            cells = cells[[names.index(name) for name in wanted]].set_axis(wanted, axis=1)
            cells.index += above + 1
            # Joined files repeat their header, and spreadsheets leave empty rows.
            cells = cells[(cells["x"].str.strip().str.lower() != "x") & (cells != "").any(axis=1)]
            if separator != ",":
                cells = cells.assign(**{axis: cells[axis].str.replace(",", ".") for axis in "xy"})
            yield cells


def _numbers(column: pd.Series, whole: bool = False) -> Array:
    values = pd.to_numeric(column, errors="coerce").to_numpy(float)
    bad = ~(np.abs(values) < (MAX_FRAME if whole else MAX_COORDINATE))
    bad |= whole & (values != np.rint(values))
    if bad.any():
        line, kind = column.index[bad][0], "whole number" if whole else "number"
        raise ValueError(f"line {line}: {column.name} is {column[line]!r:.40}, not a plain {kind}")
    return values


def _ids(column: pd.Series) -> dict[str, str]:
    """Each id as it is meant: a table that once had an empty cell writes 12 as 12.0."""
    return {text: re.sub(r"^(\d+)[.,]0$", r"\1", text.strip()) for text in column.unique()}


def _class_of(kind: str) -> int:
    """INTERACTION's `pedestrian/bicycle` counts as a cyclist, whose region is the wider."""
    words = kind.strip().lower().split("/")
    if any(word in CYCLISTS for word in words):
        return ObjectClass.CYCLIST
    return ObjectClass.PEDESTRIAN if words[0] in PEDESTRIANS else ObjectClass.UNSTATED


def _rows(cells: pd.DataFrame) -> pd.DataFrame:
    kinds = cells.get(KIND, pd.Series("", cells.index))
    return pd.DataFrame(
        {
            "id": cells["track_id"].map(_ids(cells["track_id"])).astype(object),
            "frame": _numbers(cells["frame_id"], whole=True).astype(np.int64),
            "x": _numbers(cells["x"]),
            "y": _numbers(cells["y"]),
            "stamp": pd.to_numeric(cells[STAMP], errors="coerce") if STAMP in cells else np.nan,
            "class": kinds.map({kind: _class_of(kind) for kind in kinds.unique()}).astype(np.int8),
        }
    )


def _table(parts: list[pd.DataFrame]) -> TrackTable:
    if not parts:
        raise ValueError("it has no rows below its header")
    rows = pd.concat(parts).drop_duplicates(["id", "frame", "x", "y"])
    if (rows["id"] == "").any():
        raise ValueError(f"line {(rows['id'] == '').idxmax()}: track_id is empty")
    twice = rows[rows.duplicated(["id", "frame"])]
    if len(twice):
        raise ValueError(
            f"line {twice.index[0]}: track {twice['id'].iloc[0]!r:.40} has a second position in "
            f"frame {twice['frame'].iloc[0]}: keep each recording in a file of its own"
        )
    if rows["frame"].value_counts().max() > MAX_VEHICLES:
        raise ValueError(f"a frame holds more than the limit of {MAX_VEHICLES} vehicles")
    rows = rows.sort_values(["frame", "x", "y"])
    _check_rate(rows["frame"], rows["stamp"])
    points = rows["x"].to_numpy() + 1j * rows["y"].to_numpy()
    return TrackTable(
        rows["id"].to_numpy(object), rows["frame"].to_numpy(), points, rows["class"].to_numpy()
    )


def _check_rate(frames: pd.Series, stamps: pd.Series) -> None:
    steps = (stamps.diff() / frames.diff())[frames.diff() > 0].dropna()
    if len(steps) and abs(steps.median() / 1000 - PERIOD) > 0.1 * PERIOD:
        raise ValueError(
            f"by {STAMP} its frames are {steps.median():g} ms apart, not 100: resample it to 10 Hz"
        )
