"""The car's path, the lane-change intent and detection on whole real drives, as a car has them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation import lane_changes
from driver_tl_ros.evaluation.datasets import r3, uah
from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.evaluation.lane_changes import IntentTrace, matches
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.kinds import bags_in
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.road.ahead import RoadAhead, RoadSource
from driver_tl_ros.road.roads import Roads
from driver_tl_ros.road.tracker import RoadTracker, learn
from driver_tl_ros.samples import Array, LaneChange, State
from driver_tl_ros.signals.checks.verdict import Verdict
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.car_path import STEPS, TIMES
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.steering.results import SteeringPrediction

MIN_SPEED = 3.0  # m/s, of a path that is scored
LIKELY = 0.1  # the intent's probabilities above this are summed, and set against what came


@dataclass(frozen=True)
class AdasCase:
    group: str  # its row of the tables
    drives: Sequence[tuple[Sequence[State], Sequence[LaneChange]]]  # one driver's, with labels
    located: Sequence[Sequence[State]] = ()  # the same drives, as they are matched to `roads`
    roads: Roads | None = None
    sources: Sequence[RoadSource] = ()
    camera: bool = True
    learning: bool = True

    def __str__(self) -> str:
        return self.group


def load(data: list[Path], parameters: Parameters) -> list[AdasCase]:
    cases: list[AdasCase] = []
    bags: list[Path] = []
    for path in data:
        if any(path.glob("**/RAW_ACCELEROMETERS.txt")):
            cases += _uah(path, "MOTORWAY")
            cases += _uah(path, "SECONDARY") if any(path.glob("**/*SECONDARY*")) else ()
        elif r3.find(path):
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
        yield replace(plain, group=f"{name}, camera")
        if kind == "SECONDARY":  # it has few lane changes
            continue
        yield replace(plain, group=f"{name}, camera, no learning", learning=False)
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


class _Result(NamedTuple):
    lateral: Array  # (3, n) m at 3 s: the path's error, a constant turn rate's, the band's half
    intent: IntentTrace
    detected: list[LaneChange]
    delays: list[float]  # s from each detection's crossing to its report


class _RoadByTime(RoadTracker):
    """The road ahead of a drive, found from other poses than those that the predictor is given."""

    def __init__(self, tracker: RoadTracker, located: Sequence[State]) -> None:
        super().__init__(sources=())
        self._found = {state.time: tracker.update(state) for state in located}

    def update(self, state: State, verdict: Verdict | None = None) -> RoadAhead | None:
        return self._found.get(state.time)


def run(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    """Each path is UAH-DriveSet, R3, or bags of one car."""
    if not data:
        raise UserError("this experiment needs UAH-DriveSet, R3 or bags, after its name")
    cases = load(data, parameters)
    groups: dict[str, list[_Result]] = {}
    scored = fleet.map(partial(_drive, parameters), cases, "Driving")
    for case, results in zip(cases, scored, strict=True):
        groups.setdefault(case.group, []).extend(results)
    baselines: dict[str, list[IntentTrace]] = {}
    for case in (case for case in cases if case.group.endswith(", camera")):
        traces = baselines.setdefault(f"{case.group}: time to line crossing", [])
        traces += [lane_changes.time_to_line_crossing(*drive) for drive in case.drives]
    labelled = {name: each for name, each in groups.items() if any(r.intent.labels for r in each)}
    return [_paths(groups), *([_intents(labelled, baselines)] if labelled else [])]


def _drive(parameters: Parameters, case: AdasCase) -> list[_Result]:
    results = []
    for number, (states, labels) in enumerate(case.drives):
        roads = RoadTracker(case.roads, case.sources)
        roads = _RoadByTime(roads, case.located[number]) if case.located else roads
        predictor = SteeringPredictor(replace(parameters, driver=""), roads=roads, batched=True)
        predictor.pause(not case.learning)
        if not case.camera:
            states = [state._replace(lane_offset=math.nan) for state in states]
        made = [*(each for s in states for each in predictor.advance(s)), *predictor.flush()]
        predictor.close()
        reports = {each.intent.last: each.time for each in reversed(made) if each.intent.last}
        time, *sides = np.array([(each.time, *each.intent[:2]) for each in made]).T
        delays = [at - (change.start + change.end) / 2 for change, at in reports.items()]
        trace = IntentTrace(time, np.column_stack(sides), labels)
        results.append(_Result(_lateral(made), trace, list(reports), delays))
    return results


def _lateral(made: Sequence[SteeringPrediction]) -> Array:
    """Across the car's heading at the time of the prediction."""
    time, _, x, y, yaw, speed, rate = np.array([each.state[:7] for each in made]).T
    ends = np.array([(*p.positions[-1], p.yaws[-1], *p.std[-1]) for p in (e.path for e in made)])
    place, turn = x + 1j * y, np.exp(-1j * yaw)
    truth = ((np.roll(place, -STEPS) - place) * turn).imag
    ours = ((ends[:, :2] @ (1, 1j) - place) * turn).imag
    half = rate * TIMES[-1] / 2
    steady = speed * TIMES[-1] * np.sinc(half / np.pi) * np.sin(half)
    turned = ends[:, 2] - yaw
    band = Z * np.hypot(ends[:, 3] * np.sin(turned), ends[:, 4] * np.cos(turned))
    scored = (abs(np.roll(time, -STEPS) - time - TIMES[-1]) < 0.01) & (speed > MIN_SPEED)
    return abs(np.array([ours - truth, steady - truth, band]))[:, scored & np.isfinite(truth)]


def _paths(groups: dict[str, list[_Result]]) -> Table:
    rows: list[list[Cell]] = []
    for name, results in groups.items():
        ours, steady, band = np.concatenate([each.lateral for each in results], 1)
        if steady.any():
            squared = math.sqrt((ours @ ours) / (steady @ steady))
            ratios = ours.mean() / steady.mean(), squared
            rows.append([name, ours.mean(), steady.mean(), *ratios, 100 * (ours < band).mean()])
    columns = ["Case", "Path (m)", "Constant turn rate (m)", "Ratio", "Ratio of RMS", "In band (%)"]
    note = "Mean lateral error at 3 s, lower is better. The band should hold 90 %."
    return Table("adas_path", "The car's path", columns, rows, note)


def _intents(groups: dict[str, list[_Result]], baselines: dict[str, list[IntentTrace]]) -> Table:
    rows: list[list[Cell]] = []
    for name, results in groups.items():
        traces = [each.intent for each in results]
        chances, came = lane_changes.outcomes(traces)
        likely = chances > LIKELY
        excess = chances[likely].sum() / came[likely].sum() if came[likely].any() else math.nan
        bins = " ".join(f"{a:.2f}:{b:.2f}" for a, b in lane_changes.reliability(traces))
        hits = sum(matches(each.detected, each.intent.labels) for each in results)
        f1 = 2 * hits / sum(len(each.detected) + len(each.intent.labels) for each in results)
        delays = [delay for each in results for delay in each.delays] or [math.nan]
        skill = lane_changes.brier_skill(traces)
        rows.append(
            [name, *lane_changes.at_the_limit(traces), skill, excess, bins, f1, fmean(delays)]
        )
    for name, traces in baselines.items():
        rows.append([name, *lane_changes.at_the_limit(traces), *[""] * 5])
    columns = ["Case", "Threshold", "Early", "False alarms an hour", "Brier skill"]
    columns += ["Stated over true", "Probability:outcome", "Detection F1", "Detection delay (s)"]
    note = "Early: the share flagged 1 s or more before the crossing. Higher is better, as for F1."
    return Table("adas_lane_changes", "Lane-change intent and detection", columns, rows, note)
