"""`predict-tracks`: a model's futures for a track table or a bag, with no learning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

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
from driver_tl_ros.trajectory.tracking.view import View
from driver_tl_ros.trajectory.tracking.windows import PAST, estimate_motion

BLOCK = 2000  # samples that are predicted at once


def predict_to_file(model: Path, tracks: Path, out: Path, parameters: Parameters) -> int:
    """Returns the number of futures. `out` is opened only once there is something to write."""
    destinations.check_file(out, futures_file.KIND, [model, tracks])
    if tracks.is_file() and not FILE_NAME.fullmatch(tracks.name):
        return _predict_table(read(model).weights, read_tracks(tracks), out)
    settings = replace(parameters.trajectory, model=str(model))
    return _predict_bag(tracks, out, replace(parameters, trajectory=settings))


def _predict_bag(bag: Path, out: Path, parameters: Parameters) -> int:
    scenes = _bag_futures(bag, parameters)
    first = next(scenes, None)
    if first is None:
        raise UserError(f"{bag} has no objects with a pose: `driver-tl inspect` shows why")
    count = 0
    with _opened(out, futures_file.COLUMNS) as file:
        for futures in chain([first], scenes):
            futures_file.write_futures(futures, file)
            count += len(futures.ids)
    return count


def _bag_futures(bag: Path, parameters: Parameters) -> Iterator[Futures]:
    predictor = TrajectoryPredictor(parameters, paused=True)
    samples = traffic_samples(bag, parameters)
    while block := list(islice(samples, BLOCK)):
        yield from predictor.update_many(block)


def _predict_table(weights: Weights, table: TrackTable, out: Path) -> int:
    """Frame by frame, for each track from its 20th row on."""
    observer, count = Observer(), 0
    rows: Counter[object] = Counter()
    with _opened(out, futures_file.TABLE_COLUMNS) as file:
        for number, frame in zip(np.unique(table.frame_ids).tolist(), table.frames(), strict=True):
            observer.follow(frame)
            rows.update(frame.ids)
            if due := [row for row, key in enumerate(frame.ids) if rows[key] >= PAST]:
                paths = _likeliest_paths(weights, observer.view().select(np.array(due)))
                futures_file.write_frame(number, [frame.ids[row] for row in due], paths, file)
                count += len(due)
    return count


def _likeliest_paths(weights: Weights, view: View) -> Array:
    motion, groups = estimate_motion(view.windows), groups_of(view)
    network = predict(weights, view.windows, motion).paths()[:, 0]
    vulnerable = groups[:, None] == Group.VULNERABLE
    return view.to_world(np.where(vulnerable, kinematic_paths(view, motion, groups), network))


def _opened(out: Path, header: str) -> TextIO:
    out.parent.mkdir(parents=True, exist_ok=True)
    file = out.open("w", encoding="utf-8", newline="")
    print(header, file=file)
    return file
