"""Collects a drive's steering log as the predictions come."""

from __future__ import annotations

import math
from array import array
from dataclasses import dataclass, field

import numpy as np

from driver_tl_ros.report import frames
from driver_tl_ros.report.log import SteeringLog, WithheldSpan
from driver_tl_ros.samples import RATE, Array, LaneChange
from driver_tl_ros.signals.checks.tally import Tally
from driver_tl_ros.signals.checks.verdict import Verdict
from driver_tl_ros.steering.data.horizons import STEPS
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows
from driver_tl_ros.steering.habits import habits
from driver_tl_ros.steering.results import (
    REPORTED_STEPS,
    SteeringEvent,
    SteeringPrediction,
    SteeringStatus,
    WithheldTick,
)

LANE_CHANGE_REACH = 60 * RATE  # predictions between a lane change and its event, at the most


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
        self._key, self._keys = frames.TickKeys(), array("q")
        self._scalars, self._vectors = array("d"), bytearray()
        self._models: dict[tuple[str, ...], int] = {}
        self._objects, self._road = frames.object_recorder(), frames.road_recorder()
        self._path = frames.path_recorder()
        self._lane_changes: list[tuple[int, LaneChange]] = []  # with the predictions before it
        self._rejections: list[_Rejection] = []
        self._tally = Tally()
        self._verdict = Verdict()  # the latest that was no rejection, or the first that confirmed
        self._jumped = 0  # the index of the first prediction since time last jumped back
        self._time = -math.inf

    def add(self, prediction: SteeringPrediction) -> None:
        state, time = prediction.state, prediction.time
        if time <= self._time:
            self._jumped = len(self._keys)
        self._time = time
        self._tally.add(prediction.verdict)
        if not self._verdict.confirmed:
            self._verdict = prediction.verdict
        self._keys.append(self._key(time))
        model = self._models.setdefault(prediction.model, len(self._models))
        motion = state.angle, state.speed, state.yaw_rate, state.x, state.y, state.yaw
        self._scalars.extend((time, *motion, *prediction.intent[:2]))
        self._scalars.extend((state.automated, prediction.refits, model))
        for vector in (prediction.mean, prediction.std, prediction.source_mean):
            self._vectors += vector.tobytes()
        self._path.add(prediction)
        if state.objects is not None:
            self._objects.add(state.objects)
        if prediction.road:
            self._road.add(prediction)

    def add_event(self, event: SteeringEvent) -> None:
        if isinstance(event, WithheldTick):
            self._withhold(event)
        else:
            self._lane_changes.append((len(self._keys), event))

    def finish(self, status: SteeringStatus, learnt: Rows = NO_ROWS) -> SteeringLog:
        """`learnt` are the rows that the driver's learner holds."""
        time, angle, speed, yaw_rate, *pose, left, right, automated, refits, model = (
            np.array(self._scalars).reshape(-1, 12).T
        )
        vectors = np.frombuffer(self._vectors).reshape(-1, 3, STEPS)
        mean, std, source = vectors[..., REPORTED_STEPS].swapaxes(0, 1)
        remedy, faults = self._tally.remedy(), self._tally.faults()
        findings = list(self._tally.findings)[-1:]
        return SteeringLog(
            time=time,
            key=np.array(self._keys),
            angle=angle,
            speed=speed,
            yaw_rate=yaw_rate,
            pose=np.column_stack(pose),
            intent=np.column_stack([left, right]),
            automated=automated > 0,
            changing_lane=self._changing_lane(time),
            suspect=self._suspect(time),
            refits=refits.astype(int),
            mean=mean,
            std=std,
            source=source,
            model=model.astype(int),
            models=[[names[step] for step in REPORTED_STEPS] for names in self._models],
            layers={
                "objects": self._objects.finish(),
                "road": self._road.finish(),
                "path": self._path.finish(),
            },
            lane_changes=[change for _, change in self._lane_changes],
            withheld=[each.span() for each in self._rejections],
            withheld_after=[each.reach.stop for each in self._rejections],
            unconfirmed="" if self._verdict.confirmed else self._verdict.message,
            cause=faults[0][0].reason if faults else "",
            remedy=remedy.message if remedy else "",
            warnings=list(filter(None, [*findings, status.clock_fault, status.input_warning])),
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

    def _changing_lane(self, time: Array) -> Array:
        changing = np.zeros(len(time), bool)
        for before, change in self._lane_changes:
            near = slice(max(before - LANE_CHANGE_REACH, 0), before + RATE)  # some may be batched
            changing[near] |= (time[near] >= change.start) & (time[near] <= change.end)
        return changing

    def _withhold(self, tick: WithheldTick) -> None:
        count = len(self._keys)
        if not self._rejections or self._rejections[-1].reach.stop < count:
            self._rejections.append(_Rejection(tick.time, slice(self._jumped, count)))
        rejection = self._rejections[-1]
        rejection.end = tick.time
        rejection.suspect_from = min(rejection.suspect_from, tick.verdict.suspect_from)
        rejection.tally.add(tick.verdict)
        self._tally.add(tick.verdict)
