"""Drivers' recordings and public data sets, found, read and observed once for a study."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets import delft, gr_cup, opends, r3, uah
from driver_tl_ros.evaluation.datasets.drives import Drive, Entry
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.offline.states import bag_states
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.kinds import distinct_names, recordings_in
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.road.roads import Roads, read as read_roads
from driver_tl_ros.road.tracker import RoadTracker, learn
from driver_tl_ros.samples import RATE, LaneChange, State
from driver_tl_ros.steering.drive import ObservedDrive, observe

READERS = {"UAH": uah, "Delft": delft, "R3": r3, "GR Cup": gr_cup, "OpenDS": opends}
CAVEATS = {
    "UAH": "UAH's steering is derived from a phone's smoothed yaw rate, which flatters 0.1 s.",
    "Delft": "Delft is a driving simulator, and its pose is integrated from the steering.",
    "R3": "R3's steering is derived from the yaw rate, and each scenario stands for a driver.",
    "GR Cup": "In GR Cup a car stands for its driver, and the yaw rate is from an accelerometer.",
    "OpenDS": "OpenDS is a driving simulator.",
}
ROADS = ("default", "none", "others")
RECORDINGS = "recordings"  # the group of the drivers who are in no public data set
EPOCH = 1e9  # s; a stamp beyond it is a date, and not the time since a logger started


class DataSet(NamedTuple):
    name: str
    entries: list[Entry]  # by driver, and then in the order driven
    development: tuple[str, ...]  # the drivers on whom the built-in constants were tuned


class UnreadDrive(NamedTuple):
    """A drive that is still to be read."""

    driver: str
    name: str
    group: str  # its data set, and whether the built-in constants were tuned on its driver
    origin: Path | Callable[[], Drive]

    def __str__(self) -> str:
        return f"{self.driver}, {self.name}"


class DriveStates(NamedTuple):
    states: list[State]
    labelled: list[LaneChange]  # by the data set, if it has labels
    simulated: bool


class StudiedDrive(NamedTuple):
    driver: str
    name: str
    group: str
    observed: ObservedDrive
    lane_changes: list[LaneChange]  # the data set's labels, or else the detector's
    simulated: bool

    @property
    def minutes(self) -> float:
        return len(self.observed.time) / RATE / 60

    @property
    def fingerprint(self) -> bytes:
        """The same for two copies of a recording, whatever their names and clocks."""
        return np.rint(1e4 * self.observed.angle).astype(int).tobytes()


def find_data_sets(folder: Path) -> list[DataSet]:
    """Every public data set under `folder`."""
    found = [DataSet(name, each.find(folder), each.DEVELOPMENT) for name, each in READERS.items()]
    return [each for each in found if each.entries]


def find(paths: Sequence[Path], fleet: Fleet) -> list[UnreadDrive]:
    """Each path is one driver's recordings, or holds public data sets."""
    if not paths:
        raise UserError("name each driver's recordings, or the folder of a public data set")
    listed: list[UnreadDrive] = []
    for driver, path in zip(distinct_names(paths), map(fleet.locate, paths), strict=True):
        data_sets = find_data_sets(path)
        for data in data_sets:
            for entry in data.entries:
                half = "development" if entry.driver in data.development else "held out"
                group = f"{data.name}, {half}"
                listed.append(UnreadDrive(entry.driver, entry.name, group, entry.read))
        if not data_sets:
            files = recordings_in(path)
            names = distinct_names(files)
            listed += [UnreadDrive(driver, *each) for each in zip(names, repeat(RECORDINGS), files)]
    # A folder of recordings may have the name of a driver in a data set.
    public = {each.driver for each in listed if each.group != RECORDINGS}
    return [
        each._replace(driver=f"{each.driver} ({RECORDINGS})")
        if each.group == RECORDINGS and each.driver in public
        else each
        for each in listed
    ]


def read(listed: UnreadDrive, parameters: Parameters) -> DriveStates:
    if isinstance(listed.origin, Path):
        recording = Recording(listed.origin, parameters)
        return DriveStates(list(bag_states(recording, parameters)), [], recording.simulated)
    try:
        drive = listed.origin()
    except (OSError, ValueError, LookupError) as error:
        raise UserError(f"{listed} is not in its data set's layout: {error}") from error
    return DriveStates(drive.states(), drive.manoeuvres, False)


def observe_all(
    listed: Sequence[UnreadDrive], parameters: Parameters, fleet: Fleet, roads: str = "default"
) -> tuple[dict[str, list[StudiedDrive]], list[str]]:
    """Each driver's drives in the order driven, and why any others are left out.

    `roads` is `default` for the road ahead that a replay has, `none` for none at all, or `others`
    to add the roads that the other drivers drove.
    """
    if roads not in ROADS:
        raise UserError(f"roads must be one of {', '.join(ROADS)}, not {roads!r}")
    passes = [("", read_roads(Path(parameters.roads)))] if parameters.roads else []
    if roads == "others":  # a drive that fails here fails again below, and is named there
        learnt = fleet.attempt(partial(_passes, parameters=parameters), listed, "Mapping")
        passes += split(learnt)[0]
    work = partial(_observe, parameters=parameters, passes=None if roads == "none" else passes)
    drives, failures = split(fleet.attempt(work, listed, "Reading"))
    problems = list(map(str, failures))
    drivers: dict[str, list[StudiedDrive]] = {}
    for drive in drives:
        own = drivers.setdefault(drive.driver, [])
        if twin := next((each for each in own if each.fingerprint == drive.fingerprint), None):
            problems.append(f"{drive.driver}, {drive.name} is the same drive as {twin.name}")
        else:
            own.append(drive)
    if not drivers:
        raise UserError("; ".join(problems[:5]))
    for own in drivers.values():
        if all(each.observed.time[0] > EPOCH for each in own):
            own.sort(key=lambda each: each.observed.time[0])
    return drivers, problems


def _passes(listed: UnreadDrive, parameters: Parameters) -> tuple[str, Roads]:
    return listed.driver, learn(read(listed, parameters).states)


def _observe(
    listed: UnreadDrive, parameters: Parameters, passes: list[tuple[str, Roads]] | None
) -> StudiedDrive:
    states, labelled, simulated = read(listed, parameters)
    if passes is None:
        tracker = RoadTracker(sources=())
    else:
        tracker = RoadTracker(Roads.joined(each for who, each in passes if who != listed.driver))
    observed = observe(states, parameters, tracker)
    if not np.isfinite(observed.change).any(axis=0).all():
        raise UserError(f"{listed} holds no 3 s of steering that the signal check believes")
    return StudiedDrive(*listed[:3], observed, labelled or observed.lane_changes, simulated)
