"""Track tables in INTERACTION's CSV columns, of which only ids, frames and positions are used."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.tracking.recordings import Frame

COLUMNS = ("track_id", "frame_id", "x", "y")
STAMP = "timestamp_ms"
MAX_BYTES = 1 << 30
MAX_VEHICLES = 1000  # in one frame
MAX_COORDINATE, MAX_FRAME = 1e9, 1e12


@dataclass(frozen=True)
class TrackTable:
    """Rows in the order of their frames, and within a frame of their positions."""

    ids: Array  # (n,) text
    frame_ids: Array  # (n,)
    points: Array  # (n,)

    def frames(self) -> Iterator[Frame]:
        numbers, starts = np.unique(self.frame_ids, return_index=True)
        ids = self.ids.tolist()
        for number, start, end in zip(numbers, starts, [*starts[1:], len(ids)], strict=True):
            yield Frame(float(number - numbers[0]) * PERIOD, ids[start:end], self.points[start:end])

    def with_noise(self, sigma: float, rng: np.random.Generator) -> TrackTable:
        noise = rng.normal(0, sigma, (2, len(self.points)))
        return replace(self, points=self.points + noise[0] + 1j * noise[1])


def read_tracks(path: Path) -> TrackTable:
    try:
        return _table(_cells(path))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from error
    except ValueError as error:  # pandas' parser errors are of this kind too
        raise UserError(f"{path}: {' '.join(str(error).split())}") from error


def _cells(path: Path) -> pd.DataFrame:
    """The needed columns below the header, indexed by line number."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError("it is larger than the limit of 1 GiB: split it by time")
    text = path.read_text(encoding="utf-8-sig")
    header = re.search(r"^(?=.*track[ _]id)(?=.*frame[ _]id).*$", text[:10_000], re.I | re.M)
    if header is None:
        raise ValueError(f"no line names the columns {', '.join(COLUMNS)}")
    above = text.count("\n", 0, header.start())
    separator = max(",;\t|", key=header[0].count)
    names = [
        name.strip(" \"'\xa0").lower().replace(" ", "_") for name in header[0].split(separator)
    ]
    if "case_id" in names:
        raise ValueError("it holds separate cases (case_id), not one recording: split it by case")
    for name in COLUMNS:
        if names.count(name) != 1:
            raise ValueError(f"it needs one column named {name}, and has {names.count(name)}")
    cells = pd.read_csv(
        io.StringIO("\n" * above + text[header.start() :]),
        sep=separator,
        skiprows=above,
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    wanted = [name for name in (*COLUMNS, STAMP) if name in names]
    cells = cells[[names.index(name) for name in wanted]].set_axis(wanted, axis=1)
    cells.index += above + 1
    # Joined files repeat their header, and spreadsheets leave empty rows.
    cells = cells[(cells["x"] != cells["x"].iloc[0]) & (cells != "").any(axis=1)]
    if cells.empty:
        raise ValueError("it has no rows below its header")
    if separator != ",":
        cells = cells.assign(**{axis: cells[axis].str.replace(",", ".") for axis in "xy"})
    return cells


def _numbers(column: pd.Series, whole: bool = False) -> Array:
    values = pd.to_numeric(column, errors="coerce").to_numpy(float)
    bad = ~(np.abs(values) < (MAX_FRAME if whole else MAX_COORDINATE)) | (
        whole & (values != np.rint(values))
    )
    if bad.any():
        line, kind = column.index[bad][0], "whole number" if whole else "number"
        raise ValueError(f"line {line}: {column.name} is {column[line]!r:.40}, not a plain {kind}")
    return values


def _ids(column: pd.Series) -> dict[str, str]:
    """Each id as it is meant: a table that once had an empty cell writes 12 as 12.0."""
    return {text: re.sub(r"^(\d+)[.,]0$", r"\1", text.strip()) for text in column.unique()}


def _table(cells: pd.DataFrame) -> TrackTable:
    rows = pd.DataFrame(
        {
            "id": cells["track_id"].map(_ids(cells["track_id"])),
            "frame": _numbers(cells["frame_id"], whole=True).astype(np.int64),
            "x": _numbers(cells["x"]),
            "y": _numbers(cells["y"]),
        }
    ).drop_duplicates()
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
    if STAMP in cells:
        _check_rate(rows["frame"], pd.to_numeric(cells[STAMP], errors="coerce")[rows.index])
    points = rows["x"].to_numpy() + 1j * rows["y"].to_numpy()
    return TrackTable(rows["id"].to_numpy(object), rows["frame"].to_numpy(), points)


def _check_rate(frames: pd.Series, stamps: pd.Series) -> None:
    steps = (stamps.diff() / frames.diff())[frames.diff() > 0].dropna()
    if len(steps) and abs(steps.median() / 1000 - PERIOD) > 0.1 * PERIOD:
        raise ValueError(
            f"by {STAMP} its frames are {steps.median():g} ms apart, not 100: resample it to 10 Hz"
        )
