"""futures.csv: the likeliest path of every road user, for every scene."""

from __future__ import annotations

import csv
import io
from collections.abc import Hashable
from functools import lru_cache
from typing import TextIO

from driver_tl_ros.report.tables import inert
from driver_tl_ros.samples import ObjectClass
from driver_tl_ros.trajectory.futures import Futures
from driver_tl_ros.trajectory.tracking.windows import HORIZON

COLUMNS = "time,id,horizon,x,y,track,class"
STEPS = slice(4, None, 5)  # every half second

_ROWS = [f",{horizon:.1f},%.3f,%.3f" for horizon in HORIZON[STEPS]]
_CLASSES = ["vehicle", *(each.name.lower() for each in list(ObjectClass)[1:])]


def write_futures(futures: Futures, file: TextIO) -> None:
    """Append its rows, without the header."""
    points = futures.positions[:, 0, STEPS].reshape(len(futures.ids), 2 * len(_ROWS)).tolist()
    for key, track, kind, values in zip(
        futures.ids, futures.tracks.tolist(), futures.classes.tolist(), points, strict=True
    ):
        start, end = f"{futures.time:.3f},{id_template(key)}", f",{track},{_CLASSES[kind]}\n"
        file.write((start + (end + start).join(_ROWS) + end) % tuple(values))


@lru_cache(4096)
def id_template(key: Hashable | None) -> str:
    """The id as CSV that a spreadsheet will not take for a formula, escaped for `%` formatting."""
    name = "" if key is None else str(key)
    if not name or name.removeprefix("-").isdigit():
        return name
    text = io.StringIO()
    csv.writer(text).writerow([inert(name)])
    return text.getvalue().removesuffix("\r\n").replace("%", "%%")
