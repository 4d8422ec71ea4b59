"""Users' own bags as drives, with the lane changes that the detector finds."""

from __future__ import annotations

from collections import Counter
from functools import partial
from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.experiments.steering.drives import AlignedDrive, Drive
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.offline.states import bag_states
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.finding import bags_in, distinct_names
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector


def load(
    folders: list[Path], needed: int, parameters: Parameters, fleet: Fleet
) -> tuple[list[Drive], list[UserError]]:
    """Each folder is one driver, who must have the `needed` number of lane changes.

    Returns the drives, and what was wrong with the other bags and drivers.
    """
    names = distinct_names(folders)
    tasks = [
        (name, fleet.locate(bag))
        for name, path in zip(names, folders, strict=True)
        for bag in bags_in(path)
    ]
    drives, problems = split(fleet.attempt(partial(_read, parameters=parameters), tasks, "Reading"))
    counts: Counter[str] = Counter()
    for drive in drives:
        counts[drive.driver] += len(drive.manoeuvres)
    drives = [drive for drive in drives if counts[drive.driver] >= needed]
    problems += [
        UserError(f"{name} has {count} lane changes, and a driver needs {needed}")
        for name, count in counts.items()
        if count < needed
    ]
    if problems and len({drive.driver for drive in drives}) < 2:
        raise problems[0]
    return drives, problems


def _read(task: tuple[str, Path], parameters: Parameters) -> Drive:
    driver, bag = task
    states = list(bag_states(Recording(bag, parameters), parameters))
    detector = LaneChangeDetector()
    return AlignedDrive(
        driver, bag.name, [], list(filter(None, map(detector.update, states))), states
    )
