"""CSVs of every road user's likeliest path: by time for a drive, and by frame for a track table."""

from __future__ import annotations

import csv
import io
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TextIO

from driver_tl_ros.offline.destinations import OutputKind, head
from driver_tl_ros.report.tables import inert
from driver_tl_ros.samples import Array, ObjectClass
from driver_tl_ros.trajectory.tracking.windows import FUTURE, HORIZON, as_pairs

if TYPE_CHECKING:
    from driver_tl_ros.trajectory.futures import Futures

COLUMNS = "time,id,horizon,x,y,track,class"
TABLE_COLUMNS = "track_id,frame_id,step,x,y"
_HEADERS = COLUMNS.encode(), TABLE_COLUMNS.encode()
KIND = OutputKind("CSV of futures", lambda path: head(path).startswith(_HEADERS), streams=True)
STEPS = slice(4, None, 5)  # every half second

_ROWS = [f",{horizon:.1f},%.3f,%.3f" for horizon in HORIZON[STEPS]]
_TABLE_ROWS = [f",{step},%.3f,%.3f\n" for step in range(1, FUTURE + 1)]
_CLASSES = ["vehicle", *(each.name.lower() for each in list(ObjectClass)[1:])]


def write_futures(futures: Futures, file: TextIO) -> None:
    """Append its rows, without the header."""
    points = futures.positions[:, 0, STEPS].reshape(len(futures.ids), 2 * len(_ROWS)).tolist()
    for key, track, kind, values in zip(
        futures.ids, futures.tracks.tolist(), futures.classes.tolist(), points, strict=True
    ):
        start, end = f"{futures.time:.3f},{_id_template(key)}", f",{track},{_CLASSES[kind]}\n"
        file.write((start + (end + start).join(_ROWS) + end) % tuple(values))


def write_frame(frame_id: int, ids: Sequence[Hashable | None], paths: Array, file: TextIO) -> None:
    """Append the `paths` (n, FUTURE) of one frame of a track table."""
    for key, values in zip(ids, as_pairs(paths).reshape(len(ids), -1).tolist(), strict=True):
        start = f"{_id_template(key)},{frame_id}"
        file.write((start + start.join(_TABLE_ROWS)) % tuple(values))


@lru_cache(4096)
def _id_template(key: Hashable | None) -> str:
    """The id as CSV that a spreadsheet will not take for a formula, escaped for `%` formatting."""
    name = "" if key is None else str(key)
    if not name or name.removeprefix("-").isdigit():
        return name
    text = io.StringIO()
    csv.writer(text).writerow([inert(name)])
    return text.getvalue().removesuffix("\r\n").replace("%", "%%")
