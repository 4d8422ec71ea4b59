"""Samples of different rates, matched by stamp: 10 Hz states for steering, scenes for traffic."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from driver_tl_ros.parameters.inputs import NavigationInput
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
    Scene,
    State,
    Steering,
)
from driver_tl_ros.signals.checks.track import TrackWatch
from driver_tl_ros.signals.timeline import (
    MAX_NAVIGATION_GAP,
    TOLERANCE,
    SkewWatch,
    Timeline,
    pose_at,
    to_ego,
    to_world,
    wrapped,
)

MAX_STEERING_GAP = 0.35  # s
MAX_SKEW = 1.0  # s between the newest steering and navigation stamps
OBJECT_LATENCY = 0.2  # s allowed to perception, so that a state does not depend on arrival order
MAX_OBJECT_AGE = 0.5  # s beyond that latency; older objects are unknown
MAX_LANE_AGE = 0.5  # s
MAX_YAW_STEP = 0.5  # rad in one tick: no car turns like that, so the frame was reset
_SUBSTEP_AGES = [PERIOD * n / SUBSTEPS for n in reversed(range(SUBSTEPS))]

MAX_LEAD = 1.5  # s by which a message may be stamped ahead of the steering that follows it
PERIODIC = 10  # quick repeats of one value: the signal is not sent on change alone
MAX_SILENCE = 3.0  # s of such a signal

MAX_OBJECT_SKEW = 2.0  # s between the newest object and navigation stamps
MAX_POSITION_STEP = 5.0  # m more than the speed explains: the origin has moved
MAX_WAITING = 256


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
        self._others: dict[type, Timeline[Any]] = {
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
        timeline: Any
        if type(sample) is Steering:
            timeline, total = self._steering, sample[0] + sample[1]
        elif type(sample) is Navigation:
            timeline, total = self._navigation, sum(sample[:6])
        else:
            self._add_other(sample)
            return ()
        if type(total) is not float or not math.isfinite(total):
            if not _usable(sample):
                return ()
            sample = _plain(sample)
        if timeline.add(sample):
            self._due, self._last = -math.inf, None
            self._automation.forget()
        steering, navigation = self._steering.newest, self._navigation.newest
        together = -MAX_SKEW <= navigation - steering <= MAX_SKEW
        if timeline is self._navigation:
            self._skew.update(navigation, steering)
        elif self._automation.unchecked is not None:
            self._automation.compare_clocks(self._automation.unchecked, sample.time)
        if not together and self._skew.offset:
            self._due = max(self._due, min(steering, navigation))
        if steering < self._due or navigation < self._due or not together:
            return ()
        return self._states_until(min(steering, navigation))

    def _add_other(self, sample: Sample) -> None:
        if isinstance(sample, Automation):
            self._automation.add(sample)
        elif type(sample) not in self._others:
            raise TypeError(f"not a sample: {sample!r:.80}")
        elif math.isfinite(sample.time):
            self._others[type(sample)].add(_plain(sample))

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
            pose.fix,
            pose.reckoned,
            tuple(readings),
            pose.z,
            pose.yaw_rate_delay,
        )

    def _objects_at(self, time: float) -> Objects | None:
        objects = self._objects.latest(time - OBJECT_LATENCY, MAX_OBJECT_AGE)
        if objects is None or not objects.in_world:
            return objects
        ego = pose_at(self._navigation, objects.time)
        return to_ego(objects, ego) if ego else None


def _usable(sample: Steering | Navigation) -> bool:
    """A position or a yaw rate may be NaN, which means unknown. All else must be finite."""
    if isinstance(sample, Steering):
        return math.isfinite(sample.time + sample.angle)
    time, x, y, yaw, speed, yaw_rate = sample[:6]
    return math.isfinite(time + yaw + speed) and not any(map(math.isinf, (x, y, yaw_rate)))


def _plain(sample: Any) -> Any:
    """Samples made from arrays hold NumPy's scalars, which compare and round otherwise."""
    return sample._make([each.item() if isinstance(each, np.generic) else each for each in sample])


class AutomationLog:
    """Whether a machine is steering. When that is not known, it counts as steering.

    A message holds until the next, since some cars send it only when it changes. `expected` says
    that the car has such a signal, so that its absence proves nothing.
    """

    def __init__(self, expected: bool) -> None:
        self.skew = SkewWatch("automation", "steering", MAX_LEAD, patience=0.0)
        self._expected = expected
        self._active: bool | None = None
        self._heard = -math.inf  # the tick at which the last message took effect
        self._coming: deque[Automation] = deque(maxlen=4096)
        self.unchecked: float | None = None  # the stamp that arrived last, until it is compared
        self._repeats = 0

    def add(self, sample: Automation) -> None:
        self._expected = True
        while self._coming and self._coming[-1].time > sample.time + MAX_LEAD:
            self._coming.pop()
        self._coming.append(sample)
        self.unchecked = sample.time

    def compare_clocks(self, stamp: float, steering: float) -> None:
        """Hold a stamp against the steering that follows it. An old one may merely be latched."""
        self.skew.update(max(stamp, steering), steering)
        self.unchecked = None

    def forget(self) -> None:
        """After a jump back in time, what was last heard no longer holds."""
        self._active = None

    def active(self, time: float) -> bool:
        coming = self._coming
        while coming and coming[0].time <= time + TOLERANCE:
            active = coming.popleft().active
            self._repeats += active == self._active and 0 < time - self._heard < MAX_SILENCE / 2
            self._active, self._heard = active, time
        if self._active is None:
            return self._expected
        silent = self._repeats >= PERIODIC and time - self._heard > MAX_SILENCE
        return self._active or silent or bool(self.skew.offset)


class SceneBuilder:
    """Objects matched with the car's pose by stamp, and placed in the world frame.

    There are no scenes while the track contradicts the speed or the heading. `navigation` holds
    the user's settings, which the advice on such a fault builds on.
    """

    def __init__(self, navigation: NavigationInput | None = None) -> None:
        self._navigation: Timeline[Navigation] = Timeline(MAX_NAVIGATION_GAP)
        self._waiting: deque[Objects] = deque(maxlen=MAX_WAITING)
        self._last: Navigation | None = None
        self._skew = SkewWatch("objects", "navigation", MAX_OBJECT_SKEW)
        self._track = TrackWatch(navigation or NavigationInput())

    def fault(self, topics: Mapping[str, str]) -> str:
        """Why there are no scenes. `topics` names each role's topic."""
        if self._navigation.samples and _unknown(self._navigation.samples[-1]):
            return "there are no trajectories without the car's yaw rate"
        return self._track.fault.message if self._track.fault else self._skew.advice(topics)

    def add(self, sample: Sample) -> Sequence[Scene]:
        if isinstance(sample, Objects):
            self._skew.update(sample.time, self._navigation.newest)
            self._waiting.append(sample)
        elif isinstance(sample, Navigation):
            self._track.add(*sample[:5])
            if self._navigation.add(sample) or self._track.fault:
                self._last = None
        if self._skew.offset or self._track.fault:
            self._waiting.clear()
        now = self._navigation.newest + TOLERANCE
        if not self._waiting or not any(objects.time <= now for objects in self._waiting):
            return ()
        ready = sorted((each for each in self._waiting if each.time <= now), key=lambda o: o.time)
        waiting = [each for each in self._waiting if now < each.time <= now + 10 * MAX_OBJECT_SKEW]
        self._waiting = deque(waiting, maxlen=MAX_WAITING)
        return [scene for scene in map(self._scene, ready) if scene]

    def _scene(self, objects: Objects) -> Scene | None:
        last = self._last
        if last and objects.time - last.time <= TOLERANCE:
            return None  # a repeat, or overtaken by a newer frame
        ego = pose_at(self._navigation, objects.time)
        if ego is None or _unknown(ego):
            return None
        self._last = ego
        return Scene(to_world(objects, ego), ego, last is not None and _follows(last, ego))


def _unknown(ego: Navigation) -> bool:
    return math.isnan(ego.x + ego.yaw_rate)


def _follows(before: Navigation, after: Navigation) -> bool:
    elapsed = after.time - before.time
    reach = max(abs(before.speed), abs(after.speed)) * elapsed
    turn = max(abs(before.yaw_rate), abs(after.yaw_rate)) * elapsed
    return (
        math.hypot(after.x - before.x, after.y - before.y) < reach + MAX_POSITION_STEP
        and abs(wrapped(after.yaw - before.yaw)) < turn + MAX_YAW_STEP
    )
