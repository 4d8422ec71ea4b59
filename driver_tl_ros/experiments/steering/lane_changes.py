"""Lane-change detection against UAH-DriveSet's labels, and on any bags."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.experiments.steering import matched_filter, uah
from driver_tl_ros.experiments.steering.drives import aligned
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import PERIOD, LaneChange, State
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector

EARLY, LATE = 4.0, 2.0  # s by which a label may precede a detection's start, or follow its end
LONGEST = 12.0  # s; a longer detection matches nothing


def detect(states: Iterable[State], camera: bool = True) -> list[LaneChange]:
    detector = LaneChangeDetector()
    if not camera:
        states = (state._replace(lane_offset=math.nan) for state in states)
    return [change for state in states if (change := detector.update(state))]


def matches(found: Sequence[LaneChange], labels: Sequence[LaneChange]) -> int:
    """How many detections pair off with a label of their direction, which lies at its middle."""
    free = sorted(((label.start + label.end) / 2, label.direction) for label in labels)
    for start, end, direction in sorted(found, key=lambda change: change.end):
        near = [at for at in free if at[1] == direction and start - EARLY <= at[0] <= end + LATE]
        if near and end - start <= LONGEST:
            free.remove(near[0])
    return len(labels) - len(free)


METHODS: dict[str, Callable[[Sequence[State]], list[LaneChange]]] = {
    "matched filter": matched_filter.detect,
    "default, motion only": partial(detect, camera=False),
    "default, with lane offset": detect,
}


def run(data: list[Path], out: Path, parameters: Inputs, seeds: int, fleet: Fleet) -> list[Table]:
    """`data` holds UAH-DriveSet's folder, bags, or both. Nothing here is random."""
    if not data:
        raise UserError("name the folder of UAH-DriveSet, or bags, as the experiment's data")
    labelled = [path for path in data if any(path.glob("**/RAW_ACCELEROMETERS.txt"))]
    bags = [path for path in data if path not in labelled]
    tables = [_bags(bags, parameters, fleet)] if bags else []
    return [_uah(labelled), *tables] if labelled else tables


def _uah(folders: list[Path]) -> Table:
    counts: dict[tuple[str, str], list[tuple[int, int, int]]] = {}
    for drive in (drive for folder in folders for drive in uah.load(folder, lane_offset=True)):
        states = drive.states()
        half = "development" if drive.driver in uah.DEVELOPMENT else "held out"
        for method, find in METHODS.items():
            found = find(states)
            count = matches(found, drive.manoeuvres), len(found), len(drive.manoeuvres)
            for group in "all", half:
                counts.setdefault((group, method), []).append(count)
    rows: list[list[Cell]] = []
    for (group, method), trips in sorted(counts.items(), key=lambda item: item[0][0]):
        hits, detections, labels = np.sum(trips, axis=0).tolist()
        scores = hits / max(detections, 1), hits / max(labels, 1)
        rows.append([group, method, labels, *scores, 2 * hits / max(detections + labels, 1)])
    return Table(
        "lane_changes_uah",
        "Lane changes on UAH-DriveSet",
        ["drivers", "method", "labels", "precision", "recall", "F1"],
        rows,
        f"Development drivers: {', '.join(uah.DEVELOPMENT)}. The labels come from the recording "
        "app's own lane camera, which also gives the lane offset.",
    )


def _bags(paths: list[Path], inputs: Inputs, fleet: Fleet) -> Table:
    outcomes = fleet.attempt(partial(_count, inputs), [fleet.locate(p) for p in paths], "Bags")
    rows, failures = split(outcomes)
    if not rows:
        raise failures[0]
    note = "Bags carry no labels. On a drive without lane changes, every detection is false."
    return Table(
        "lane_changes_bags",
        "Lane changes detected in each bag",
        ["bag", "minutes", *METHODS],
        rows,
        "\n".join([note, *(f"Left out: {failure}" for failure in failures)]),
    )


def _count(inputs: Inputs, path: Path) -> list[Cell]:
    recording = Recording(path, inputs, ("steering", "navigation", "lane_offset", "indicator"))
    states = aligned(sample for _, sample in recording.samples())
    counts = [len(find(states)) for find in METHODS.values()]
    return [path.name, len(states) * PERIOD / 60, *counts]
