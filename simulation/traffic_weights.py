"""Trains the trajectory predictor's starting weights, on simulated sites and drives at once."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.offline.tracks.track_files import read_tracks
from driver_tl_ros.trajectory.dgsm.memory import ContinualMethod, Schedule
from driver_tl_ros.trajectory.dgsm.model_file import StoredModel, write
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.model.network import initial_weights
from driver_tl_ros.trajectory.tracking.observer import labelled_windows
from driver_tl_ros.trajectory.tracking.windows import Windows
from simulation.traffic_drives import ROADS, road_windows

PER_SITE, PER_ROAD = 35_000, 50_000  # windows
BACKGROUND = 600
SCHEDULE = Schedule(24_000, batch=256, rate=3e-3, decay=0.05)


def site_windows(folder: Path) -> Windows:
    tables = map(read_tracks, sorted(folder.glob("*.csv")))
    return Windows.join([labelled_windows(table.frames(), 2).windows for table in tables])


def build(sites: Sequence[Path], out: Path) -> None:
    """`sites` are folders of track CSVs. The drives are simulated here."""
    rng = np.random.default_rng(0)
    parts = [site_windows(folder).sample(PER_SITE, rng) for folder in sites]
    parts += [road_windows(road).sample(PER_ROAD, rng) for road in ROADS]
    model = DefaultModel(initial_weights(rng))
    with threadpool_limits(1):
        train(model, Windows.join(parts), [], ContinualMethod(), SCHEDULE, rng)
    background = Windows.join([part[: BACKGROUND // len(parts)] for part in parts])
    write(StoredModel(model.weights(), (), "simulated traffic", background), out)
