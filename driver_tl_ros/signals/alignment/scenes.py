"""Objects matched with the car's pose by stamp, and placed in the world frame."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping, Sequence

from driver_tl_ros.samples import Navigation, Objects, Sample, Scene
from driver_tl_ros.signals.alignment.poses import MAX_NAVIGATION_GAP, pose_at, to_world, wrapped
from driver_tl_ros.signals.alignment.timeline import TOLERANCE, Timeline, clock_advice

MAX_SKEW = 2.0  # s between the newest object and navigation stamps
SKEW_PATIENCE = 20  # object messages in a row beyond that, while navigation goes on
MAX_POSITION_STEP = 5.0  # m more than the speed explains: the origin has moved
MAX_YAW_STEP = 0.5  # rad more than the yaw rate explains
MAX_WAITING = 256


class SceneBuilder:
    def __init__(self) -> None:
        self._navigation: Timeline[Navigation] = Timeline(MAX_NAVIGATION_GAP)
        self._waiting: deque[Objects] = deque(maxlen=MAX_WAITING)
        self._last: Navigation | None = None
        self._skewed = 0
        self._navigation_at_objects = -math.inf
        self.clock_offset = 0.0  # object stamps less navigation stamps, once that is a fault

    def fault(self, topics: Mapping[str, str]) -> str:
        """`topics` names each role's topic."""
        return clock_advice("objects", "navigation", self.clock_offset, topics)

    def add(self, sample: Sample) -> Sequence[Scene]:
        if isinstance(sample, Objects):
            self._watch_clocks(sample.time)
            self._waiting.append(sample)
        elif isinstance(sample, Navigation) and self._navigation.add(sample):
            self._last = None
        if self.clock_offset:
            self._waiting.clear()
        now = self._navigation.newest + TOLERANCE
        if not any(objects.time <= now for objects in self._waiting):
            return ()
        ready = sorted((each for each in self._waiting if each.time <= now), key=lambda o: o.time)
        waiting = [each for each in self._waiting if now < each.time <= now + 10 * MAX_SKEW]
        self._waiting = deque(waiting, maxlen=MAX_WAITING)
        return [scene for scene in map(self._scene, ready) if scene]

    def _watch_clocks(self, time: float) -> None:
        navigation = self._navigation.newest
        if abs(time - navigation) <= MAX_SKEW:
            self._skewed, self.clock_offset = 0, 0.0
        elif navigation != self._navigation_at_objects:
            self._skewed += 1
            if self._skewed >= SKEW_PATIENCE:
                self.clock_offset = time - navigation
        self._navigation_at_objects = navigation

    def _scene(self, objects: Objects) -> Scene | None:
        last = self._last
        if last and objects.time - last.time <= TOLERANCE:
            return None  # a repeat, or overtaken by a newer frame
        ego = pose_at(self._navigation, objects.time)
        if ego is None:
            return None
        self._last = ego
        return Scene(to_world(objects, ego), ego, last is not None and _follows(last, ego))


def _follows(before: Navigation, after: Navigation) -> bool:
    elapsed = after.time - before.time
    reach = max(abs(before.speed), abs(after.speed)) * elapsed
    turn = max(abs(before.yaw_rate), abs(after.yaw_rate)) * elapsed
    return (
        math.hypot(after.x - before.x, after.y - before.y) < reach + MAX_POSITION_STEP
        and abs(wrapped(after.yaw - before.yaw)) < turn + MAX_YAW_STEP
    )
