"""Users' own bags as drives, with the lane changes that the detector finds."""

from __future__ import annotations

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
    folders: list[Path], parameters: Parameters, fleet: Fleet
) -> tuple[list[Drive], list[UserError]]:
    """Each folder is one driver. Returns the drives, and what was wrong with the other bags."""
    names = distinct_names(folders)
    tasks = [
        (name, fleet.locate(bag))
        for name, path in zip(names, folders, strict=True)
        for bag in bags_in(path)
    ]
    return split(fleet.attempt(partial(_read, parameters=parameters), tasks, "Reading"))


def _read(task: tuple[str, Path], parameters: Parameters) -> Drive:
    driver, bag = task
    states = list(bag_states(Recording(bag, parameters), parameters))
    detector = LaneChangeDetector()
    return AlignedDrive(
        driver, bag.name, [], list(filter(None, map(detector.update, states))), states
    )
