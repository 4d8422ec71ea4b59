"""Everything that the steering predictor published and withheld in a drive, and its recorder."""

from __future__ import annotations

import math
from array import array
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.learning.storage import Format
from driver_tl_ros.report import frames
from driver_tl_ros.report.frames import Frames
from driver_tl_ros.samples import PERIOD, RATE, Array, LaneChange
from driver_tl_ros.signals.checks.verdict import Tally, Verdict
from driver_tl_ros.steering.habits import Habits, habits
from driver_tl_ros.steering.horizons import STEPS
from driver_tl_ros.steering.results import (
    REPORTED_STEPS,
    SteeringEvent,
    SteeringPrediction,
    SteeringStatus,
    WithheldTick,
)
from driver_tl_ros.steering.rows import NO_ROWS, Rows

MAX_PAUSE = 3600.0  # s; a longer one is a jump of the clock
TOLERATED = 2.0  # s that an input may start late, stop early or, if optional, pause unreported
LANE_CHANGE_REACH = 60 * RATE  # predictions between a lane change and its event, at the most
WITHHELD, MISSING, JUMP = "withheld", "missing", "jump"

# What the recorder keeps of each prediction, under the names that SteeringLog describes.
_BY_HORIZON = ("mean", "std", "source", "no_road")
_PREDICTION = np.dtype(
    [(name, float) for name in ("time", "angle", "speed", "yaw_rate", "lane_offset")]
    + [("automated", bool), ("has_objects", bool), ("key", int), ("refits", int), ("model", int)]
    + [("pose", float, 3), ("intent", float, 2)]
    + [(name, float, STEPS) for name in _BY_HORIZON]
)
_FORMAT = Format("steering log", 1)  # hands a live run to its report; not kept


class WithheldSpan(NamedTuple):
    """Ticks in a row that the signal check rejected."""

    start: float
    end: float
    ticks: int
    blame: str  # the signal, if the check could tell
    reason: str


class Interruption(NamedTuple):
    """A break in the predictions, in seconds into the drive."""

    start: float
    end: float
    kind: str  # WITHHELD, MISSING or JUMP
    reason: str


class DriveTicks(NamedTuple):
    """Every tick of a drive in order, whether it was predicted or withheld."""

    time: Array  # as stamped
    elapsed: Array  # seconds into the drive; a jump of the clock counts as one tick
    predicted: Array  # False where it was withheld
    jumped: Array  # True after a jump of the clock


@dataclass(frozen=True)
class SteeringLog:
    time: Array  # (predictions,)
    key: Array  # from TickKeys
    angle: Array  # as measured
    speed: Array
    yaw_rate: Array  # NaN where unknown, as are the pose and the lane offset
    pose: Array  # (predictions, 3) x, y and yaw in the world frame
    lane_offset: Array
    has_objects: Array  # False where perception was silent
    intent: Array  # (predictions, 2) the probability of a lane change to the left and the right
    automated: Array
    suspect: Array  # True if a later rejection reached back to it, so its angle may be false
    refits: Array  # adopted so far
    mean: Array  # (predictions, reported horizons)
    std: Array
    source: Array  # the mean of the source model alone, which does not learn
    no_road: Array  # the same without the road ahead
    model: Array  # (predictions,) index into `models`
    models: list[list[str]]  # what gave the mean at each reported horizon
    layers: dict[str, Frames]  # of the bird's-eye view
    object_ids: list[str]  # by the number that the layer of objects gives each
    lane_changes: list[LaneChange]
    lane_change_ticks: list[list[int]]  # the first and the last prediction of each
    withheld: list[WithheldSpan]
    withheld_after: list[int]  # how many predictions came before each span
    rejected: Array  # (withheld ticks, 4) time, angle, speed and yaw rate, as they were read
    extent: list[float]  # the recording's first and last stamp; empty if unknown
    unconfirmed: str  # why steering was never confirmed; empty if it was
    cause: str  # of most withheld ticks
    remedy: str  # a fault and the setting that mends it, if one setting suits the whole drive
    warnings: list[str]  # anything else that limits what the predictions mean
    notes: list[str]  # on the stored driver and roads, such as what was left out of them
    habits: Habits  # at the end, earlier drives included
    facts: dict[str, Any]

    @property
    def withheld_ticks(self) -> int:
        return len(self.rejected)

    @property
    def changing_lane(self) -> Array:
        changing = np.zeros(len(self.time), bool)
        for first, last in self.lane_change_ticks:
            changing[first : last + 1] = True
        return changing

    @property
    def detects_lane_changes(self) -> bool:
        """Detecting them needs a yaw rate or a lane camera."""
        return bool(self.lane_changes or np.isfinite([self.yaw_rate, self.lane_offset]).any())

    def among_ticks(self, predicted: Array, withheld: Array | float) -> Array:
        """Values of the predictions and of the withheld ticks, merged in the order of `ticks`."""
        places = np.repeat(self.withheld_after, [span.ticks for span in self.withheld])
        return np.insert(predicted, places.astype(int), withheld)

    @cached_property
    def ticks(self) -> DriveTicks:
        time = self.among_ticks(self.time, self.rejected[:, 0])
        steps = np.diff(time, prepend=time[:1])
        jumped = (steps < PERIOD / 2) | (steps > MAX_PAUSE)
        jumped[:1] = False
        if self.extent and len(time):
            steps[0] = _overhang(time[0] - self.extent[0])
        elapsed = np.where(jumped, PERIOD, steps).cumsum().round(1)
        predicted = self.among_ticks(np.ones(len(self.time), bool), False)
        return DriveTicks(time, elapsed, predicted, jumped)

    @cached_property
    def elapsed(self) -> Array:
        """(predictions,) seconds into the drive."""
        return np.asarray(self.ticks.elapsed[self.ticks.predicted])

    @property
    def duration(self) -> float:
        """Seconds, the interruptions included. The log must hold a tick."""
        time, elapsed, *_ = self.ticks
        unpredicted = _overhang(self.extent[1] - time[-1]) if self.extent else 0.0
        return round(float(elapsed[-1]) + PERIOD + unpredicted, 1)

    def spans(self, mask: Array) -> list[list[float]]:
        """The seconds into the drive at which each run of True in `mask` starts and ends."""
        elapsed, (first, after) = self.ticks.elapsed, _runs(mask).T
        spans = np.column_stack([elapsed[first], elapsed[after - 1] + PERIOD])
        return list(spans.round(1).tolist())

    def interruptions(self) -> list[Interruption]:
        """In order of time."""
        time, elapsed, predicted, jumped = self.ticks
        if not len(time):
            return []
        found = [
            (start, end, WITHHELD, span.reason)
            for span, (start, end) in zip(self.withheld, self.spans(~predicted), strict=True)
        ]
        ends, starts = np.append(0.0, elapsed + PERIOD), np.append(elapsed, self.duration)
        for tick in np.flatnonzero(starts - ends > PERIOD / 2):
            found.append((ends[tick], starts[tick], MISSING, "no steering or no navigation came"))
        for tick in np.flatnonzero(jumped):
            reason = f"the clock jumped by {time[tick] - time[tick - 1] - PERIOD:+.1f} s"
            found.append((elapsed[tick], elapsed[tick], JUMP, reason))
        return sorted(
            Interruption(round(float(start), 1), round(float(end), 1), *rest)
            for start, end, *rest in found
        )

    def lapses(self) -> dict[str, float]:
        """For each optional input that came at all, the seconds predicted while it stayed away."""
        found = {}
        for name, known in (
            ("objects", self.has_objects),
            ("position", ~np.isnan(self.pose[:, 0])),
        ):
            seconds = np.diff(_runs(~known)) * PERIOD
            if known.any() and (total := seconds[seconds > TOLERATED].sum()):
                found[name] = round(float(total), 1)
        return found

    def save(self, path: Path) -> None:
        header = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays: dict[str, Array] = {}
        for name, each in list(header.items()):
            if isinstance(each, np.ndarray):  # the format holds only finite numbers
                arrays |= {name: np.nan_to_num(header.pop(name)), f"{name}/unknown": np.isnan(each)}
        for name, layer in self.layers.items():
            arrays |= layer.to_arrays(f"{name}/")
        _FORMAT.write(path, header | {"layers": list(self.layers)}, arrays)

    @staticmethod
    def load(path: Path) -> SteeringLog:
        def build(header: dict[str, Any], arrays: dict[str, Array]) -> SteeringLog:
            saved: dict[str, Any] = header | arrays
            values = {each.name: saved[each.name] for each in fields(SteeringLog)}
            for name in values.keys() & arrays.keys():
                if (unknown := arrays[f"{name}/unknown"]).any():
                    values[name] = np.where(unknown, np.nan, values[name])
            values["layers"] = {n: Frames.from_arrays(arrays, f"{n}/") for n in values["layers"]}
            values["lane_changes"] = [LaneChange(*each) for each in values["lane_changes"]]
            values["withheld"] = [WithheldSpan(*each) for each in values["withheld"]]
            values["habits"] = Habits(*values["habits"])
            return SteeringLog(**values)

        return _FORMAT.read(path, build)


def _runs(mask: Array) -> Array:
    """(n, 2): the first index of each run of True, and the index after its last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _overhang(seconds: float) -> float:
    """Time that a recording holds beyond its first or last tick, if that is worth reporting."""
    return float(seconds) if TOLERATED < seconds <= MAX_PAUSE else 0.0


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
        self._key, self._count = frames.TickKeys(), 0
        self._predictions, self._rejected = bytearray(), array("d")
        self._models: dict[tuple[str, ...], int] = {}
        self._object_numbers: dict[Any, int] = {}
        self._objects = frames.object_recorder(self._object_numbers)
        self._road, self._path = frames.road_recorder(), frames.path_recorder()
        self._lane_changes: list[tuple[int, LaneChange]] = []  # with the predictions before it
        self._rejections: list[_Rejection] = []
        self._tally = Tally()
        self._verdict = Verdict()  # the latest that was no rejection, or the first that confirmed
        self._jumped = 0  # the index of the first prediction since time last jumped back
        self._time = -math.inf

    def add(self, prediction: SteeringPrediction) -> None:
        state, time = prediction.state, prediction.time
        if time <= self._time:
            self._jumped = self._count
        self._time = time
        self._tally.add(prediction.verdict)
        if not self._verdict.confirmed:
            self._verdict = prediction.verdict
        record = (
            *(time, state.angle, state.speed, state.yaw_rate, state.lane_offset),
            *(state.automated, state.objects is not None, self._key(time), prediction.refits),
            self._models.setdefault(prediction.model, len(self._models)),
            (state.x, state.y, state.yaw),
            prediction.intent[:2],
            *(prediction.mean, prediction.std, prediction.source_mean, prediction.no_road_mean),
        )
        self._predictions += np.array(record, _PREDICTION).tobytes()
        self._count += 1
        self._path.add(prediction)
        self._road.add(prediction)
        if state.objects is not None:
            self._objects.add(state.objects, state)

    def add_event(self, event: SteeringEvent) -> None:
        if isinstance(event, WithheldTick):
            self._withhold(event)
        else:
            self._lane_changes.append((self._count, event))

    def finish(
        self,
        status: SteeringStatus,
        learnt: Rows = NO_ROWS,
        extent: tuple[float, float] | None = None,
    ) -> SteeringLog:
        """`learnt` are the rows that the driver's learner holds.

        `extent` is the first and the last stamp of the recording's steering and navigation.
        """
        records = np.frombuffer(self._predictions, _PREDICTION)
        columns = {name: records[name].copy() for name in _PREDICTION.names or ()}
        columns |= {name: columns[name][:, REPORTED_STEPS] for name in _BY_HORIZON}
        remedy, faults = self._tally.remedy(), self._tally.faults()
        findings = list(self._tally.findings)[-1:]
        return SteeringLog(
            **columns,
            suspect=self._suspect(columns["time"]),
            models=[[names[step] for step in REPORTED_STEPS] for names in self._models],
            layers={
                "objects": self._objects.finish(),
                "road": self._road.finish(),
                "path": self._path.finish(),
            },
            object_ids=["" if each is None else str(each) for each in self._object_numbers],
            lane_changes=[change for _, change in self._lane_changes],
            lane_change_ticks=self._lane_change_ticks(columns["time"]),
            withheld=[each.span() for each in self._rejections],
            withheld_after=[each.reach.stop for each in self._rejections],
            rejected=np.array(self._rejected).reshape(-1, 4),
            extent=list(extent or ()),
            unconfirmed="" if self._verdict.confirmed else self._verdict.message,
            cause=faults[0][0].reason if faults else "",
            remedy=remedy.message if remedy else "",
            warnings=list(filter(None, [*findings, status.clock_fault, status.input_warning])),
            notes=[*status.learner.notes, *status.learner.problems],
            habits=habits(learnt),
            facts={
                "driver": status.driver,
                "refits_adopted": status.learner.adopted,
                "refits_rejected": status.learner.rejected,
                "lane_changes": len(self._lane_changes),
                "lane_changes_learnt": status.lane_changes_learnt,
                "steering_check": status.verdict.belief.value,
                "source": {"drivers": status.source_drivers, "simulated": status.source_simulated},
            },
        )

    def _suspect(self, time: Array) -> Array:
        suspect = np.zeros(len(time), bool)
        for each in self._rejections:
            first = time[each.reach].searchsorted(each.suspect_from, "right")
            suspect[each.reach][first:] = True
        return suspect

    def _lane_change_ticks(self, time: Array) -> list[list[int]]:
        found = []
        for before, change in self._lane_changes:
            first = max(before - LANE_CHANGE_REACH, 0)
            near = time[first : before + RATE]  # its event may come before them, in a batch
            inside = _runs((near >= change.start) & (near <= change.end))
            if len(inside):  # the last run, as a clock that jumps back repeats its times
                found.append([first + int(inside[-1, 0]), first + int(inside[-1, 1]) - 1])
        return found

    def _withhold(self, tick: WithheldTick) -> None:
        count, state = self._count, tick.state
        if not self._rejections or self._rejections[-1].reach.stop < count:
            self._rejections.append(_Rejection(tick.time, slice(self._jumped, count)))
        rejection = self._rejections[-1]
        rejection.end = tick.time
        rejection.suspect_from = min(rejection.suspect_from, tick.verdict.suspect_from)
        rejection.tally.add(tick.verdict)
        self._tally.add(tick.verdict)
        read = (state.angle, state.speed, state.yaw_rate) if state else (math.nan,) * 3
        self._rejected.extend((tick.time, *read))
