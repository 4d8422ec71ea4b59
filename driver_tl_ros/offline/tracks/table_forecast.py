"""The most likely future for every row of a track table, from that frame and earlier ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TextIO

import numpy as np

from driver_tl_ros.offline.tracks.futures_file import id_template
from driver_tl_ros.offline.tracks.track_files import TrackTable
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model.network import Weights, predict
from driver_tl_ros.trajectory.scoring.candidates import Group, groups_of
from driver_tl_ros.trajectory.scoring.selection import kinematic_paths
from driver_tl_ros.trajectory.tracking.motion import estimate_motion
from driver_tl_ros.trajectory.tracking.observer import Observer
from driver_tl_ros.trajectory.tracking.windows import FUTURE, PAST, as_pairs

COLUMNS = "track_id,frame_id,step,x,y"

_STEPS = [f",{step},%.3f,%.3f\n" for step in range(1, FUTURE + 1)]


class FrameForecast(NamedTuple):
    frame_id: int
    ids: list[str]
    paths: Array  # (n, FUTURE) in the table's own coordinates


def forecast_table(weights: Weights, table: TrackTable) -> Iterator[FrameForecast]:
    """Frame by frame, for each track from its 20th row on."""
    observer = Observer()
    rows: Counter[object] = Counter()
    for frame_id, frame in zip(np.unique(table.frame_ids).tolist(), table.frames(), strict=True):
        observer.follow(frame)
        rows.update(frame.ids)
        due = [row for row, key in enumerate(frame.ids) if rows[key] >= PAST]
        if due:
            view = observer.view().select(np.array(due))
            motion, groups = estimate_motion(view.windows), groups_of(view)
            network = predict(weights, view.windows, motion).paths()[:, 0]
            vulnerable = groups[:, None] == Group.VULNERABLE
            paths = np.where(vulnerable, kinematic_paths(view, motion, groups), network)
            yield FrameForecast(
                frame_id, [str(frame.ids[row]) for row in due], view.to_world(paths)
            )


def write_forecasts(forecasts: Iterator[FrameForecast], file: TextIO) -> int:
    """Write the CSV, and return the number of futures in it."""
    print(COLUMNS, file=file)
    count = 0
    for frame_id, ids, paths in forecasts:
        for key, values in zip(ids, as_pairs(paths).reshape(len(ids), -1).tolist(), strict=True):
            start = f"{id_template(key)},{frame_id}"
            file.write((start + start.join(_STEPS)) % tuple(values))
        count += len(ids)
    return count
