"""Samples of different rates in, 10 Hz states out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from driver_tl_ros.parameters.streams import Signal
from driver_tl_ros.samples import (
    PERIOD,
    RATE,
    SUBSTEPS,
    Automation,
    Indicator,
    LaneOffset,
    Navigation,
    Objects,
    RoadLine,
    Sample,
    State,
    Steering,
)
from driver_tl_ros.signals.alignment.automation import AutomationLog
from driver_tl_ros.signals.alignment.clocks import SkewWatch
from driver_tl_ros.signals.alignment.poses import MAX_NAVIGATION_GAP, pose_at, to_ego, wrapped
from driver_tl_ros.signals.alignment.timeline import TOLERANCE, Timeline

MAX_STEERING_GAP = 0.35  # s
MAX_SKEW = 1.0  # s between the newest steering and navigation stamps
OBJECT_LATENCY = 0.2  # s allowed to perception, so that a state does not depend on arrival order
MAX_OBJECT_AGE = 0.5  # s beyond that latency; older objects are unknown
MAX_LANE_AGE = 0.5  # s
MAX_YAW_STEP = 0.5  # rad in one tick: no car turns like that, so the frame was reset
_SUBSTEP_AGES = [PERIOD * n / SUBSTEPS for n in reversed(range(SUBSTEPS))]


class Aligner:
    """A tick's state is made as soon as steering and navigation have both reached it.

    Where the user has named an `automation` signal, steering is the driver's only once it says so.
    """

    def __init__(self, automation: Signal | None = None) -> None:
        self._automation = AutomationLog(automation is not None and automation.named)
        self._steering: Timeline[Steering] = Timeline(MAX_STEERING_GAP)
        self._navigation: Timeline[Navigation] = Timeline(MAX_NAVIGATION_GAP)
        self._objects: Timeline[Objects] = Timeline(10.0, capacity=256)
        self._indicator: Timeline[Indicator] = Timeline(math.inf)  # it may be sent only on change
        self._lane: Timeline[LaneOffset] = Timeline(10.0)
        self._road: Timeline[RoadLine] = Timeline(math.inf, capacity=256)
        self._timelines: dict[type, Timeline[Any]] = {
            Steering: self._steering,
            Navigation: self._navigation,
            Objects: self._objects,
            Indicator: self._indicator,
            LaneOffset: self._lane,
            RoadLine: self._road,
        }
        self._due = -math.inf  # the next tick's time, less the tolerance
        self._last: State | None = None
        self._read = -math.inf  # the stamp of the last steering sample that a state has carried
        self._skew = SkewWatch("navigation", "steering", MAX_SKEW)

    @property
    def newest(self) -> float:
        return max(self._steering.newest, self._navigation.newest)

    def fault(self, topics: Mapping[str, str]) -> str:
        """`topics` names each role's topic."""
        return self._skew.advice(topics)

    def warning(self, topics: Mapping[str, str]) -> str:
        """Why no state counts as the driver's, if that is for a fault."""
        advice = self._automation.skew.advice(topics)
        return advice and f"nothing is learnt, because {advice}"

    def add(self, sample: Sample) -> Sequence[State]:
        timeline = self._timelines.get(type(sample))
        if timeline is None:
            if not isinstance(sample, Automation):
                raise TypeError(f"not a sample: {sample!r:.80}")
            self._automation.add(sample)
            return ()
        if (usable := _usable(sample)) is None:
            return ()
        sample = usable
        if timeline.add(sample) and timeline in (self._steering, self._navigation):
            self._due, self._last = -math.inf, None
            self._automation.forget()
        steering, navigation = self._steering.newest, self._navigation.newest
        if timeline is self._steering:
            self._automation.compare_clocks(sample.time)
        elif timeline is self._navigation:
            self._skew.update(navigation, steering)
        if not -MAX_SKEW <= navigation - steering <= MAX_SKEW:
            if self._skew.offset:
                self._due = max(self._due, min(steering, navigation))
            return ()
        if steering < self._due or navigation < self._due:
            return ()
        return self._states_until(min(steering, navigation))

    def _states_until(self, end: float) -> list[State]:
        states = []
        while self._due <= end:
            tick = math.ceil((self._due if self._last else self._resume(end)) * RATE - 1e-4)
            time = tick / RATE
            if time - TOLERANCE > end:
                self._due = time - TOLERANCE
                break
            self._last = self._state(time)
            if self._last:
                states.append(self._last)
            self._due = (tick + 1) / RATE - TOLERANCE
        return states

    def _resume(self, end: float) -> float:
        """The earliest time from the next tick on that may lie outside a gap."""
        time = self._due
        for timeline in (self._steering, self._navigation):
            if time <= end and timeline.around(time + TOLERANCE) is None:
                time = timeline.following(time)
        return time

    def _angle_at(self, time: float) -> float | None:
        found = self._steering.around(time)
        if found is None:
            return None
        before, after, share = found
        return before.angle + share * (after.angle - before.angle)

    def _state(self, time: float) -> State | None:
        pose = pose_at(self._navigation, time)
        angles = [self._angle_at(time - age) for age in _SUBSTEP_AGES]
        angle = angles[-1]
        if pose is None or angle is None:
            return None
        yaw, continuous = pose.yaw, False
        if self._last:
            turn = wrapped(pose.yaw - self._last.yaw)
            yaw, continuous = self._last.yaw + turn, abs(turn) < MAX_YAW_STEP
        readings = self._steering.between(self._read if self._last else time - PERIOD, time)
        if readings:
            self._read = readings[-1].time
        indicator = self._indicator.latest(time)
        lane = self._lane.latest(time, MAX_LANE_AGE)
        return State(
            time,
            angle,
            pose.x,
            pose.y,
            yaw,
            pose.speed,
            pose.yaw_rate,
            tuple([angle if each is None else each for each in angles]),
            continuous,
            self._objects_at(time),
            self._automation.active(time),
            lane.offset if lane else math.nan,
            indicator.direction if indicator else None,
            self._road.latest(time),
            fix=pose.fix,
            reckoned=pose.reckoned,
            readings=tuple(readings),
            z=pose.z,
        )

    def _objects_at(self, time: float) -> Objects | None:
        objects = self._objects.latest(time - OBJECT_LATENCY, MAX_OBJECT_AGE)
        if objects is None or not objects.in_world:
            return objects
        ego = pose_at(self._navigation, objects.time)
        return to_ego(objects, ego) if ego else None


def _usable(sample: Sample) -> Sample | None:
    """With Python's own numbers; None unless they are finite.

    A position or a yaw rate may be NaN, which means unknown.
    """
    if type(sample) is Steering:
        total = sample[0] + sample[1]
        finite = math.isfinite(total)
    elif type(sample) is Navigation:
        time, x, y, yaw, speed, yaw_rate, _, _, _ = sample
        total = time + x + y + yaw + speed + yaw_rate
        finite = math.isfinite(total) or (
            math.isfinite(time + yaw + speed) and not any(map(math.isinf, (x, y, yaw_rate)))
        )
    else:
        return _plain(sample) if math.isfinite(sample.time) else None
    if not finite:
        return None
    return sample if type(total) is float else _plain(sample)


def _plain(sample: Any) -> Any:
    """Samples made from arrays hold NumPy's scalars, which compare and round otherwise."""
    return sample._make([each.item() if isinstance(each, np.generic) else each for each in sample])
