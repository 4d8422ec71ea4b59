"""The predictor as `replay` runs it, on real trackers' objects from a moving car."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.experiments.steering import r3
from driver_tl_ros.experiments.trajectory import kitti
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.report.traffic import GROUPS, PREDICTORS
from driver_tl_ros.samples import Sample
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor
from driver_tl_ros.trajectory.status import TrajectoryStatus

# Fixed before any tuning. All other drives are held out.
DEVELOPMENT = ("0000", "0001", "0003", "0004", "0005", "0007", "scenario_002", "scenario_007")
PAUSE = 2.0  # s between drives in a row, which ends every track
Drives = Mapping[str, Sequence[Sample]]


def run(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    alone: list[list[Cell]] = []
    in_a_row: list[list[Cell]] = []
    roads: list[list[Cell]] = []
    for source, drives in _sources(data).items():
        tasks = [*drives.values(), list(_joined(drives))]
        played, failures = split(fleet.attempt(partial(play, parameters=parameters), tasks, source))
        if failures:
            raise failures[0]
        statuses = dict(zip(drives, played, strict=False))
        for part, developed in ("development", True), ("held out", False):
            chosen = [each for name, each in statuses.items() if (name in DEVELOPMENT) == developed]
            alone += _rows(f"{source}, {part}", chosen)
        in_a_row += _rows(source, played[-1:])
        for name, status in statuses.items():
            named = [
                f"{e.text.rpartition(': ')[2]} ({e.time:.0f} s)"
                for e in status.events
                if e.kind in ("new", "known")
            ]
            roads.append(
                [source, name, drives[name][-1].time, status.scenario_changes, ", ".join(named)]
            )
    columns = ["Data", "Objects", "Futures", *PREDICTORS.values(), "In the 95 % region"]
    note = "Average displacement error over 4 s, in metres; lower is better."
    return [
        Table("moving_car", "Each drive from the starting weights", columns, alone, note),
        Table("moving_car_in_a_row", "All drives in a row, learning throughout", columns, in_a_row),
        Table(
            "moving_car_roads",
            "Road types",
            ["Data", "Drive", "Seconds", "Changes", "Found"],
            roads,
        ),
    ]


def play(samples: Sequence[Sample], parameters: Parameters) -> TrajectoryStatus:
    with TrajectoryPredictor(parameters) as predictor:
        for sample in samples:
            predictor.update(sample)
        return predictor.status()


def _sources(data: Sequence[Path]) -> dict[str, Drives]:
    found: dict[str, Drives] = {}
    for folder in data:
        for source in kitti.OBJECTS:
            if sequences := kitti.load(folder, source):
                found[f"KITTI {source}"] = sequences
        if any(folder.glob("**/expert/scenario_*")):
            found["R3"] = {drive.driver: drive.samples for drive in r3.load(folder)}
    if not found:
        raise UserError(
            "name a folder with R3's expert/scenario_NNN, or with KITTI's label_02/NNNN.txt and "
            "each sequence's camera poses in NNNN/CameraTrajectory.txt"
        )
    return found


def _joined(drives: Drives) -> Iterator[Sample]:
    start = 0.0
    for samples in drives.values():
        yield from (sample._replace(time=start + sample.time) for sample in samples)
        start += samples[-1].time + PAUSE


def _rows(label: str, statuses: Sequence[TrajectoryStatus]) -> Iterator[list[Cell]]:
    for group, title in GROUPS.items():
        if scores := [status.drive[group] for status in statuses if group in status.drive]:
            counts = [each.futures for each in scores]
            table = [[*(getattr(s, name).ade for name in PREDICTORS), s.coverage] for s in scores]
            *errors, coverage = np.average(table, 0, counts).tolist()
            yield [label, title, sum(counts), *errors, f"{100 * coverage:.1f} %"]
