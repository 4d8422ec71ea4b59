"""Objects matched with the car's pose by stamp, and placed in the world frame."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping, Sequence

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import Navigation, Objects, Sample, Scene
from driver_tl_ros.signals.alignment.clocks import SkewWatch
from driver_tl_ros.signals.alignment.poses import MAX_NAVIGATION_GAP, pose_at, to_world, wrapped
from driver_tl_ros.signals.alignment.timeline import TOLERANCE, Timeline
from driver_tl_ros.signals.checks.track import TrackWatch

MAX_SKEW = 2.0  # s between the newest object and navigation stamps
MAX_POSITION_STEP = 5.0  # m more than the speed explains: the origin has moved
MAX_YAW_STEP = 0.5  # rad more than the yaw rate explains
MAX_WAITING = 256


class SceneBuilder:
    """There are no scenes while the track contradicts the speed or the heading.

    `navigation` holds the user's settings, which the advice on such a fault builds on.
    """

    def __init__(self, navigation: NavigationInput | None = None) -> None:
        self._navigation: Timeline[Navigation] = Timeline(MAX_NAVIGATION_GAP)
        self._waiting: deque[Objects] = deque(maxlen=MAX_WAITING)
        self._last: Navigation | None = None
        self._skew = SkewWatch("objects", "navigation", MAX_SKEW)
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
        if not any(objects.time <= now for objects in self._waiting):
            return ()
        ready = sorted((each for each in self._waiting if each.time <= now), key=lambda o: o.time)
        waiting = [each for each in self._waiting if now < each.time <= now + 10 * MAX_SKEW]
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
