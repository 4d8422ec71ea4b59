"""Everything that the steering predictor published and withheld during one drive."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.samples import Array, LaneChange
from driver_tl_ros.signals.checks.tally import Tally
from driver_tl_ros.signals.checks.verdict import Verdict
from driver_tl_ros.steering.results import (
    REPORTED,
    REPORTED_STEPS,
    SteeringEvent,
    SteeringPrediction,
    SteeringStatus,
    WithheldTick,
)

_FORMAT = Format("steering log", 1)  # hands a live run to its report; not kept


class WithheldSpan(NamedTuple):
    """Ticks in a row that have no prediction."""

    start: float
    end: float
    ticks: int
    blame: str  # the signal, if the check could tell
    reason: str


@dataclass(frozen=True)
class SteeringLog:
    time: Array  # (predictions,)
    angle: Array  # as measured
    suspect: Array  # True if a later rejection reached back to it, so its angle may be false
    refits: Array  # adopted so far
    mean: Array  # (predictions, reported horizons)
    std: Array
    source: Array
    model: Array  # index into `models`
    models: list[str]
    lane_changes: list[LaneChange]
    withheld: list[WithheldSpan]
    unconfirmed: str  # why steering was never confirmed; empty if it was
    cause: str  # of most withheld ticks
    remedy: str  # a fault and the setting that mends it, if one setting suits the whole drive
    warnings: list[str]  # anything else that limits what the predictions mean
    facts: dict[str, Any]

    @property
    def withheld_ticks(self) -> int:
        return sum(span.ticks for span in self.withheld)

    def save(self, path: Path) -> None:
        arrays = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        header = {name: each for name, each in vars(self).items() if name not in arrays}
        _FORMAT.write(path, header, arrays)

    @staticmethod
    def load(path: Path) -> SteeringLog:
        def build(header: dict[str, Any], arrays: dict[str, Array]) -> SteeringLog:
            saved: dict[str, Any] = header | arrays
            values = {each.name: saved[each.name] for each in fields(SteeringLog)}
            values["lane_changes"] = [LaneChange(*each) for each in values["lane_changes"]]
            values["withheld"] = [WithheldSpan(*each) for each in values["withheld"]]
            return SteeringLog(**values)

        return _FORMAT.read(path, build)


@dataclass
class _Rejection:
    """Withheld ticks in a row."""

    start: float
    reach: slice  # the earlier predictions that it may put in doubt
    end: float = math.nan
    suspect_from: float = math.inf
    tally: Tally = field(default_factory=Tally)

    def span(self) -> WithheldSpan:
        verdict, _ = self.tally.faults()[0]
        return WithheldSpan(self.start, self.end, self.tally.ticks, verdict.blame, verdict.reason)


class Recorder:
    """Give `add` each prediction, and `add_event` each event, as they come."""

    def __init__(self) -> None:
        self._columns: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._models: dict[str, int] = {}
        self._lane_changes: list[LaneChange] = []
        self._rejections: list[_Rejection] = []
        self._tally = Tally()
        self._verdict = Verdict()  # the latest that was no rejection, or the first that confirmed
        self._jumped = 0  # the index of the first prediction since time last jumped back

    def add(self, prediction: SteeringPrediction) -> None:
        columns, models = self._columns, self._models
        if columns["time"] and prediction.time <= columns["time"][-1]:
            self._jumped = len(columns["time"])
        self._tally.add(prediction.verdict)
        if not self._verdict.confirmed:
            self._verdict = prediction.verdict
        columns["time"].append(prediction.time)
        columns["angle"].append(prediction.state.angle)
        columns["refits"].append(prediction.refits)
        for step in REPORTED_STEPS:
            columns["mean"].append(prediction.mean[step])
            columns["std"].append(prediction.std[step])
            columns["source"].append(prediction.source_mean[step])
            columns["model"].append(models.setdefault(prediction.model[step], len(models)))

    def add_event(self, event: SteeringEvent) -> None:
        if isinstance(event, WithheldTick):
            self._withhold(event)
        else:
            self._lane_changes.append(event)

    def finish(self, status: SteeringStatus) -> SteeringLog:
        def column(name: str, kind: type = float) -> Array:
            return np.array(self._columns[name], kind)

        def table(name: str, kind: type = float) -> Array:
            return column(name, kind).reshape(-1, len(REPORTED))

        time = column("time")
        suspect = np.zeros(len(time), bool)
        for each in self._rejections:
            first = time[each.reach].searchsorted(each.suspect_from, "right")
            suspect[each.reach][first:] = True
        remedy, faults = self._tally.remedy(), self._tally.faults()
        findings = list(self._tally.findings)[-1:]
        facts = {
            "refits_adopted": status.learner.adopted,
            "refits_rejected": status.learner.rejected,
            "lane_changes": len(self._lane_changes),
            "lane_changes_learnt": status.lane_changes_learnt,
            "steering_check": status.verdict.belief.value,
            "source": {"drivers": status.source_drivers, "simulated": status.source_simulated},
        }
        return SteeringLog(
            time,
            column("angle"),
            suspect,
            column("refits", int),
            table("mean"),
            table("std"),
            table("source"),
            table("model", int),
            list(self._models),
            self._lane_changes,
            [each.span() for each in self._rejections],
            "" if self._verdict.confirmed else self._verdict.message,
            faults[0][0].reason if faults else "",
            remedy.message if remedy else "",
            list(filter(None, [*findings, status.clock_fault, status.input_warning])),
            facts,
        )

    def _withhold(self, tick: WithheldTick) -> None:
        count = len(self._columns["time"])
        if not self._rejections or self._rejections[-1].reach.stop < count:
            self._rejections.append(_Rejection(tick.time, slice(self._jumped, count)))
        rejection = self._rejections[-1]
        rejection.end = tick.time
        rejection.suspect_from = min(rejection.suspect_from, tick.verdict.suspect_from)
        rejection.tally.add(tick.verdict)
        self._tally.add(tick.verdict)
