"""The drives on which path, intent and detection are scored, and what the car has on each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from driver_tl_ros.experiments.steering import r3, uah
from driver_tl_ros.experiments.steering.drives import aligned
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.finding import bags_in
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.road.ahead import RoadSource
from driver_tl_ros.road.memory.roads import Roads
from driver_tl_ros.road.tracker import learn
from driver_tl_ros.samples import LaneChange, State


@dataclass(frozen=True)
class AdasCase:
    group: str  # its row of the tables
    drives: Sequence[tuple[Sequence[State], Sequence[LaneChange]]]  # one driver's, with labels
    located: Sequence[Sequence[State]] = ()  # the same drives, as they are matched to `roads`
    roads: Roads | None = None
    sources: Sequence[RoadSource] = ()
    camera: bool = True
    learning: str = "each trip"  # or `all trips`, or `none`

    def __str__(self) -> str:
        return self.group


def load(data: list[Path], parameters: Parameters) -> list[AdasCase]:
    cases: list[AdasCase] = []
    bags: list[Path] = []
    for path in data:
        if any(path.glob("**/RAW_ACCELEROMETERS.txt")):
            cases += _uah(path, "MOTORWAY")
            cases += _uah(path, "SECONDARY") if any(path.glob("**/*SECONDARY*")) else ()
        elif any(path.glob("**/expert/scenario_*")):
            cases += _r3(path)
        else:
            bags += bags_in(path)
    cases += _bags(bags, parameters)
    return cases


def _uah(folder: Path, kind: str) -> Iterator[AdasCase]:
    """Poses are dead-reckoned from the gyro. GPS poses are rough, but place the road."""
    trips = uah.load(folder, True, kind)
    located = [drive.states() for drive in uah.load(folder, True, kind, gps=True)]
    passes = [learn(states) for states in located]
    for driver, group in groupby(range(len(trips)), lambda n: trips[n].driver):
        own = list(group)
        name = f"UAH {kind.lower()}, {'development' if driver in uah.DEVELOPMENT else 'held out'}"
        plain = AdasCase("", [(trips[n].states(), trips[n].manoeuvres) for n in own])
        others = Roads.joined([each for n, each in enumerate(passes) if n not in own])
        road = replace(
            plain, located=[located[n] for n in own], roads=others, sources=[RoadSource.MEMORY]
        )
        yield replace(plain, group=f"{name}, neither", camera=False)
        yield replace(road, group=f"{name}, road", camera=False)
        if kind == "SECONDARY":  # it has hardly any lane changes
            continue
        yield replace(plain, group=f"{name}, camera")
        yield replace(plain, group=f"{name}, camera, no learning", learning="none")
        yield replace(plain, group=f"{name}, camera, earlier trips learnt", learning="all trips")
        yield replace(road, group=f"{name}, camera and road")
        by_gps = [(located[n], trips[n].manoeuvres) for n in own]
        yield replace(
            road, group=f"{name}, road, GPS poses", camera=False, drives=by_gps, located=()
        )


def _r3(folder: Path) -> Iterator[AdasCase]:
    for drive in r3.load(folder):
        name = f"R3, {'development' if drive.name in r3.DEVELOPMENT else 'held out'}"
        case = AdasCase(f"{name}, no road", [(drive.states(), [])])
        yield case
        yield replace(case, group=f"{name}, camera's road", sources=[RoadSource.CAMERA])


def _bags(bags: Sequence[Path], parameters: Parameters) -> Iterator[AdasCase]:
    drives = [aligned(each for _, each in Recording(bag, parameters).samples()) for bag in bags]
    passes = [learn(states) for states in drives]
    for bag, states, own in zip(bags, drives, passes, strict=True):
        case = AdasCase(f"{bag.name}, no road", [(states, [])])
        others = Roads.joined([each for each in passes if each is not own] or [Roads()])
        yield case
        yield replace(case, group=f"{bag.name}, roads", roads=others, sources=list(RoadSource))
