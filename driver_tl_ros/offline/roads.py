"""A roads file from recordings."""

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
from driver_tl_ros.recordings.kinds import recordings_in
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.road.roads import FORMAT, Roads, RoadsFile, merged
from driver_tl_ros.road.tracker import learn


class RoadRecording(NamedTuple):
    """What one recording gave to a roads file."""

    path: Path
    kilometres: float
    problem: str = ""  # why it was left out


def write_roads(
    recordings: Sequence[Path], out: Path, parameters: Parameters, fleet: Fleet
) -> tuple[list[RoadRecording], Roads]:
    """Add the recordings' roads to `out`, and return all that it then holds.

    A recording that fails is left out, unless all do.
    """
    destinations.check_file(out, destinations.stored(FORMAT), recordings)
    paths = [bag for path in recordings for bag in recordings_in(path)]
    read = partial(_read, parameters=parameters)
    outcomes = fleet.attempt(read, [fleet.locate(path) for path in paths], "Reading")
    usable, failures = split(outcomes)
    if not usable:
        raise UserError("; ".join(map(str, failures[:5])))
    roads = RoadsFile(out).extend(Roads.joined(usable))
    return [
        RoadRecording(path, 0.0, str(outcome))
        if isinstance(outcome, UserError)
        else RoadRecording(path, outcome.kilometres)
        for path, outcome in zip(paths, outcomes, strict=True)
    ], roads


def _read(path: Path, parameters: Parameters) -> Roads:
    driven = learn(bag_states(Recording(path, parameters), parameters))
    if not (roads := merged(Roads(), driven)):
        raise UserError(
            f"{path} holds no 32 m of forward driving with a measured position and a yaw rate"
        )
    return roads
