"""`predict-tracks`: a model's futures for a track table or a bag, with no learning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline import destinations
from driver_tl_ros.offline.tracks import futures_file
from driver_tl_ros.offline.tracks.sites import traffic_samples
from driver_tl_ros.offline.tracks.track_files import TrackTable, read_tracks
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.bag import FILE_NAME
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.dgsm.model_file import read
from driver_tl_ros.trajectory.futures import Futures
from driver_tl_ros.trajectory.model.network import Weights, predict
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor
from driver_tl_ros.trajectory.scores import Group, groups_of, kinematic_paths
from driver_tl_ros.trajectory.tracking.observer import Observer
from driver_tl_ros.trajectory.tracking.windows import FUTURE, PAST, as_pairs, estimate_motion

BLOCK = 2000  # samples that are predicted at once
TABLE_COLUMNS = "track_id,frame_id,step,x,y"
HEADERS = TABLE_COLUMNS.encode(), futures_file.COLUMNS.encode()
FUTURES_CSV = destinations.OutputKind(
    "CSV of futures", lambda path: destinations.head(path).startswith(HEADERS), streams=True
)


_STEPS = [f",{step},%.3f,%.3f\n" for step in range(1, FUTURE + 1)]


def predict_to_file(model: Path, tracks: Path, out: Path, parameters: Parameters) -> int:
    """Returns the number of futures. `out` is opened only once there is something to write."""
    destinations.check_file(out, FUTURES_CSV, [model, tracks])
    if tracks.is_file() and not FILE_NAME.fullmatch(tracks.name):
        forecasts = forecast_table(read(model).weights, read_tracks(tracks))
        with _opened(out) as file:
            return write_forecasts(forecasts, file)

    settings = replace(parameters.trajectory, model=str(model))
    scenes = _bag_futures(tracks, replace(parameters, trajectory=settings))
    first = next(scenes, None)
    if first is None:
        raise UserError(f"{tracks} has no objects with a pose: `driver-tl inspect` shows why")
    count = 0
    with _opened(out) as file:
        print(futures_file.COLUMNS, file=file)
        for futures in chain([first], scenes):
            futures_file.write_futures(futures, file)
            count += len(futures.ids)
    return count


def _bag_futures(bag: Path, parameters: Parameters) -> Iterator[Futures]:
    predictor = TrajectoryPredictor(parameters, paused=True)
    samples = traffic_samples(bag, parameters)
    while block := list(islice(samples, BLOCK)):
        yield from predictor.update_many(block)


def _opened(out: Path) -> TextIO:
    out.parent.mkdir(parents=True, exist_ok=True)
    return out.open("w", encoding="utf-8", newline="")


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
    print(TABLE_COLUMNS, file=file)
    count = 0
    for frame_id, ids, paths in forecasts:
        for key, values in zip(ids, as_pairs(paths).reshape(len(ids), -1).tolist(), strict=True):
            start = f"{futures_file.id_template(key)},{frame_id}"
            file.write((start + start.join(_STEPS)) % tuple(values))
        count += len(ids)
    return count
