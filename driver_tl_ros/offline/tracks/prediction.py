"""`predict-tracks`: a model's futures for a track table or a bag, with no learning."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TextIO

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline import destinations
from driver_tl_ros.offline.scenes import traffic_samples
from driver_tl_ros.offline.tracks import futures_file, table_forecast
from driver_tl_ros.offline.tracks.track_files import read_tracks
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.bag import FILE_NAME
from driver_tl_ros.trajectory.adaptation.model_file import read
from driver_tl_ros.trajectory.futures import Futures
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor

HEADERS = table_forecast.COLUMNS.encode(), futures_file.COLUMNS.encode()
FUTURES_CSV = destinations.OutputKind(
    "CSV of futures", lambda path: destinations.head(path).startswith(HEADERS), streams=True
)


def predict_to_file(model: Path, tracks: Path, out: Path, parameters: Parameters) -> int:
    """Returns the number of futures. `out` is opened only once there is something to write."""
    destinations.check_file(out, FUTURES_CSV, [model, tracks])
    if tracks.is_file() and not FILE_NAME.fullmatch(tracks.name):
        forecasts = table_forecast.forecast_table(read(model).weights, read_tracks(tracks))
        with _opened(out) as file:
            return table_forecast.write_forecasts(forecasts, file)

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
    for sample in traffic_samples(bag, parameters):
        yield from predictor.update(sample)


def _opened(out: Path) -> TextIO:
    out.parent.mkdir(parents=True, exist_ok=True)
    return out.open("w", encoding="utf-8", newline="")
