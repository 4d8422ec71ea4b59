"""A source model from drivers' recordings and profiles."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline import destinations
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.offline.states import bag_states
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.kinds import distinct_names, recordings_in
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.road import roads as roads_file
from driver_tl_ros.road.roads import Roads
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.steering import profile, source
from driver_tl_ros.steering.drive import observe
from driver_tl_ros.steering.rows import Rows, joined


class SourceRecording(NamedTuple):
    """What one recording or profile gave to a source model."""

    driver: str
    path: Path
    lane_changes: int
    samples: int
    problem: str = ""  # why it was left out
    warnings: tuple[str, ...] = ()  # on the parts that were


class _DriverRows(NamedTuple):
    rows: Rows
    lane_changes: int
    simulated: bool
    warnings: tuple[str, ...] = ()  # on what was left out


def write_source(
    drivers: Sequence[Path], out: Path, parameters: Parameters, fleet: Fleet
) -> list[SourceRecording]:
    """Each path is one driver. A recording that fails is left out, unless all do."""
    if len(drivers) > source.MAX_DRIVERS:
        raise UserError(
            f"a source model takes up to {source.MAX_DRIVERS} drivers, not {len(drivers)}: "
            "name one folder of bags for each"
        )
    destinations.check_file(out, destinations.stored(source.FORMAT))
    names = distinct_names([path.parent if path.name == profile.FILE else path for path in drivers])
    tasks = [
        (name, bag)
        for name, path in zip(names, drivers, strict=True)
        for bag in recordings_in(path)
    ]
    roads = roads_file.read(Path(parameters.roads)) if parameters.roads else None
    read = partial(_read, parameters=parameters, roads=roads, drivers=len(drivers))
    outcomes = fleet.attempt(read, [fleet.locate(bag) for _, bag in tasks], "Reading")
    usable, failures = split(outcomes)
    if not usable:
        raise UserError("; ".join(map(str, failures[:5])))

    parts: dict[str, list[Rows]] = {}
    recordings = []
    for (name, bag), outcome in zip(tasks, outcomes, strict=True):
        if isinstance(outcome, UserError):
            recordings.append(SourceRecording(name, bag, 0, 0, str(outcome)))
        else:
            counts = outcome.lane_changes, len(outcome.rows)
            parts.setdefault(name, []).append(outcome.rows)
            recordings.append(SourceRecording(name, bag, *counts, warnings=outcome.warnings))
    rows = {name: joined(each).distinct() for name, each in parts.items()}
    source.save(source.train(rows, all(each.simulated for each in usable)), out)
    return recordings


def _read(path: Path, parameters: Parameters, roads: Roads | None, drivers: int) -> _DriverRows:
    """From a recording or a profile, cut down to what one of `drivers` drivers may keep.

    A recording is given the other passes in `roads`: the tracker leaves out its own.
    """
    if path.suffix == ".npz":
        buffer = profile.read(path)
        return _DriverRows(source.sample(buffer.rows, drivers), len(buffer.manoeuvres), False)
    recording = Recording(path, parameters)
    notes: list[str] = []
    rows = observe(bag_states(recording, parameters, notes), parameters, RoadTracker(roads)).rows()
    if not len(rows):
        cause = "holds no two seconds in which the driver steers on the move"
        raise UserError("; ".join([f"{path} {cause}", *notes]))
    rows = rows.of_drive(int(rows.key[0]))
    lane_changes = len(set(rows.group[rows.manoeuvre]))
    return _DriverRows(source.sample(rows, drivers), lane_changes, recording.simulated, (*notes,))
