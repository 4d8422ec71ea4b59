"""The car's path, the lane-change intent and detection on whole real drives, as a car has them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.experiments.steering import intent_scores
from driver_tl_ros.experiments.steering.adas_cases import AdasCase, load
from driver_tl_ros.experiments.steering.intent_scores import IntentTrace
from driver_tl_ros.experiments.steering.lane_changes import matches
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import Array, LaneChange, State
from driver_tl_ros.signals.checks.verdict import Verdict
from driver_tl_ros.steering.iwgpr.band import Z
from driver_tl_ros.steering.car_path import STEPS, TIMES
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.steering.results import SteeringPrediction

MIN_SPEED = 3.0  # m/s, of a path that is scored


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
        traces += [intent_scores.time_to_line_crossing(*drive) for drive in case.drives]
    labelled = {name: each for name, each in groups.items() if any(r.intent.labels for r in each)}
    return [_paths(groups), *([_intents(labelled, baselines)] if labelled else [])]


def _drive(parameters: Parameters, case: AdasCase) -> list[_Result]:
    results, earlier = [], None
    for number, (states, labels) in enumerate(case.drives):
        roads = RoadTracker(case.roads, case.sources)
        roads = _RoadByTime(roads, case.located[number]) if case.located else roads
        predictor = SteeringPredictor(replace(parameters, driver=""), roads=roads, batched=True)
        predictor.pause(case.learning == "none")
        if earlier and case.learning == "all trips":  # as a stored profile would give it
            predictor.outlook.intent.start(earlier.examples)
        if not case.camera:
            states = [state._replace(lane_offset=math.nan) for state in states]
        made = [*(each for s in states for each in predictor.advance(s)), *predictor.flush()]
        predictor.close()
        earlier = predictor.outlook.intent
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
        bins = " ".join(f"{a:.2f}:{b:.2f}" for a, b in intent_scores.reliability(traces))
        hits = sum(matches(each.detected, each.intent.labels) for each in results)
        f1 = 2 * hits / sum(len(each.detected) + len(each.intent.labels) for each in results)
        delays = [delay for each in results for delay in each.delays] or [math.nan]
        skill = intent_scores.brier_skill(traces)
        rows.append([name, *intent_scores.at_the_limit(traces), skill, bins, f1, fmean(delays)])
    for name, traces in baselines.items():
        rows.append([name, *intent_scores.at_the_limit(traces), "", "", "", ""])
    columns = ["Case", "Threshold", "Early", "False alarms an hour", "Brier skill"]
    columns += ["Probability:outcome", "Detection F1", "Detection delay (s)"]
    note = "Early: the share flagged 1 s or more before the crossing. Higher is better, as for F1."
    return Table("adas_lane_changes", "Lane-change intent and detection", columns, rows, note)
