"""Steering on whole real drives: with no road ahead, with each source of it, and the next day."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.experiments.steering import delft, logs, r3, uah, whole_drives
from driver_tl_ros.experiments.steering.drives import Drive, aligned
from driver_tl_ros.experiments.steering.whole_drives import DriveCase
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.finding import bags_in
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report.tables import Table
from driver_tl_ros.road.ahead import RoadSource
from driver_tl_ros.road.memory.roads import Roads
from driver_tl_ros.road.tracker import learn
from driver_tl_ros.samples import RATE, RoadLine, State

MEMORY, CAMERA, TRAILS = [RoadSource.MEMORY], [RoadSource.CAMERA], [RoadSource.TRAILS]
NEXT_DRIVE = 120 * RATE  # states that are scored after a profile is loaded


class _Trip(NamedTuple):
    driver: str
    name: str
    states: list[State]
    roads: Roads

    @staticmethod
    def of(drive: Drive) -> _Trip:
        states = drive.states()
        return _Trip(drive.driver, drive.name, states, learn(states))


def run(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    """Each path is UAH-DriveSet, the Delft study, R3, a folder of steering logs, or bags."""
    if not data:
        raise UserError("this experiment needs data sets or bags, after its name")
    cases: list[DriveCase] = []
    bags: list[Path] = []
    for path in data:
        read = next((read for pattern, read in _LAYOUTS.items() if any(path.glob(pattern))), None)
        cases += read(path) if read else ()
        bags += () if read else bags_in(path)
    cases += _bags(bags, parameters)
    scores = fleet.map(partial(whole_drives.score, parameters=parameters), cases, "Driving")
    return whole_drives.tables("road_ahead", "Steering on whole drives", cases, scores)


def _half(name: str, development: Sequence[str]) -> str:
    return "development" if name in development else "held out"


def _logs(folder: Path) -> Iterator[DriveCase]:
    for drive in logs.load(folder):
        yield DriveCase(
            f"{drive.name.partition('_')[0]}, no road", drive.name, drive.states(), None, ()
        )


def _delft(folder: Path) -> Iterator[DriveCase]:
    for drive in delft.load(folder, 0):
        group = f"Delft, {_half(drive.driver, delft.DEVELOPMENT)}, no road"
        yield DriveCase(group, drive.name, drive.states(), None, ())


def _r3(folder: Path) -> Iterator[DriveCase]:
    for drive in r3.load(folder):
        states, start = drive.states(), f"R3, {_half(drive.name, r3.DEVELOPMENT)}"
        for name, sources in (("no road", []), ("lane camera", CAMERA), ("trails", TRAILS)):
            yield DriveCase(f"{start}, {name}", drive.name, states, None, sources)
        blind = [state._replace(objects=None) for state in states]
        yield DriveCase(f"{start}, no road and no objects", drive.name, blind, None, ())


def _uah(folder: Path) -> Iterator[DriveCase]:
    motorway = [_Trip.of(drive) for drive in uah.load(folder, gps=True)]
    for trip in motorway:
        start = f"UAH motorway, {_half(trip.driver, uah.DEVELOPMENT)}"
        others = [each for each in motorway if each.driver != trip.driver]
        roads = Roads.joined([each.roads for each in others])
        known = DriveCase(f"{start}, other drivers' passes", trip.name, trip.states, roads, MEMORY)
        yield DriveCase(f"{start}, no road", trip.name, trip.states, None, ())
        yield known
        yield replace(known, group=f"{start}, a wrong road", roads=_misplaced(trip.roads))
        yield replace(known, group=f"{known.group}, no importance weights", weighted=False)
        yield from _next_drive(start, trip, motorway)
    if any(folder.glob("**/*SECONDARY*")):
        secondary = [_Trip.of(drive) for drive in uah.load(folder, road="SECONDARY", gps=True)]
        for trip in secondary:
            case = DriveCase("UAH secondary, no road", trip.name, trip.states, None, ())
            yield case
            if other := _same_way(trip, secondary):
                group = "UAH secondary, one pass by another driver"
                yield replace(case, group=group, roads=other.roads, sources=MEMORY)
                yield _along(case, "UAH secondary, that pass as a path topic", other.states)
                group = "UAH secondary, a wrong road"
                yield replace(case, group=group, roads=_misplaced(trip.roads), sources=MEMORY)


def _misplaced(roads: Roads) -> Roads:
    """The same places, each with the bends of a third of the trip away."""
    return Roads(roads.positions, np.roll(roads.turns, len(roads.turns) // 3, 0), roads.first)


def _along(case: DriveCase, group: str, earlier: Sequence[State]) -> DriveCase:
    """With another drive's track as the line that a map would give."""
    line = RoadLine(case.states[0].time, True, np.array([(each.x, each.y) for each in earlier]))
    states = [state._replace(road=line) for state in case.states]
    return replace(case, group=group, states=states, roads=None, sources=[RoadSource.PATH])


def _same_way(trip: _Trip, trips: Sequence[_Trip]) -> _Trip | None:
    """The other driver's trip that starts nearest, since the road was driven in both directions."""
    first = trip.states[0]
    return min(
        (each for each in trips if each.driver != trip.driver),
        key=lambda each: abs(complex(each.states[0].x - first.x, each.states[0].y - first.y)),
        default=None,
    )


def _next_drive(start: str, trip: _Trip, trips: Sequence[_Trip]) -> Iterator[DriveCase]:
    """The first two minutes, after the driver's trip before, and after the next driver's."""
    index = [each.name for each in trips].index(trip.name)
    own, stranger = trips[index - 1], trips[(index + 2) % len(trips)]
    if own is not trip and own.driver == trip.driver != stranger.driver:
        # The roads are of neither driver, so that no drive is shown its own future.
        drivers = (trip.driver, stranger.driver)
        roads = Roads.joined([each.roads for each in trips if each.driver not in drivers])
        for name, earlier in (("no", []), ("own", own.states), ("a stranger's", stranger.states)):
            group = f"{start}, first 2 min, {name} profile"
            yield DriveCase(group, trip.name, trip.states[:NEXT_DRIVE], roads, MEMORY, earlier)


def _bags(bags: Sequence[Path], parameters: Parameters) -> Iterator[DriveCase]:
    """Each alone, and after each other one that shares most of its road."""
    states = {
        bag: aligned(each for _, each in Recording(bag, parameters).samples()) for bag in bags
    }
    for bag, own in states.items():
        yield DriveCase("Bags, as they are", bag.name, own)
    roads = {bag: learn(own) for bag, own in states.items()}
    for bag, other in permutations(bags, 2):
        case = DriveCase(
            "Bags, one earlier pass",
            f"{bag.name} after {other.name}",
            states[bag],
            roads[other],
            MEMORY,
        )
        tracker = case.tracker()
        if sum(tracker.update(state) is not None for state in case.states) > len(case.states) / 2:
            yield case
            yield _along(case, "Bags, that pass as a path topic", states[other])


_LAYOUTS = {
    "**/RAW_ACCELEROMETERS.txt": _uah,
    "**/angle_P*.csv": _delft,
    "**/expert/scenario_*": _r3,
    "*.csv": _logs,
}
