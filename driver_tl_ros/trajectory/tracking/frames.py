"""What perception reports at one moment, in the world frame, as the tracker takes it."""

from __future__ import annotations

import cmath
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.road.ahead import RoadAhead, RoadSource
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import PERIOD, Array, Navigation, Objects, RoadLine, Sample, Scene, State
from driver_tl_ros.signals.aligner import SceneBuilder
from driver_tl_ros.signals.timeline import wrapped

DRIVING = 0.5  # m/s
MAX_COORDINATE = 1e9  # m, far beyond any map
MAX_SPEED = 100.0  # m/s; a reported velocity beyond it is an invalid code

# The pose filter. Set on R3's development drives, whose fixes are up to a frame late.
STEADY = 0.08  # m of jitter between samples below which the position is passed on unchanged
SMOOTHING = 6.0  # s of smoothing for each metre of jitter beyond that
LONGEST = 2.5  # s
JITTER_MEMORY = 30  # samples
MAX_GAP = 0.55  # s
JUMP, JUMP_SECONDS = 5.0, 0.4  # m, plus this much driving: the origin has moved


class Frame(NamedTuple):
    """n detections. A track table has only their ids and positions."""

    time: float
    ids: Sequence[Hashable | None]
    points: Array  # (n,)
    continuous: bool = True
    classes: Array | None = None  # (n,) of ObjectClass
    sizes: Array | None = None  # (n, 2) length and width, NaN where unknown
    reports: Array | None = None  # (n, 2) velocity and unit heading, NaN where unknown
    ego: Navigation | None = None  # the sensor's own pose
    driven: bool = False  # the sensor has moved, so it is on a car and not on a pole
    road: RoadAhead | None = None
    heights: Array | None = None  # (n,) z in the world frame


class FrameBuilder:
    """Matches objects with the car's pose and the road ahead. Those at no finite place go."""

    def __init__(self, navigation: NavigationInput | None = None) -> None:
        self.scenes = SceneBuilder(navigation)
        self._filter = PoseFilter()
        self._driven = False
        self._roads = RoadTracker(sources=(RoadSource.PATH, RoadSource.CAMERA))
        self._line: RoadLine | None = None
        self._road: RoadAhead | None = None
        self._state = State(-math.inf, 0, 0, 0, 0, 0, 0)

    def add(self, sample: Sample) -> list[Frame]:
        if isinstance(sample, Navigation):
            if not math.isfinite(sum(sample[:5])):
                return []
            sample = self._filter.smoothed(sample)
        elif not isinstance(sample, Objects):
            self._line = sample if isinstance(sample, RoadLine) else self._line
            return []
        return [self._frame(scene) for scene in self.scenes.add(sample)]

    def _frame(self, scene: Scene) -> Frame:
        objects, ego = scene.objects, scene.ego
        self._driven |= abs(ego.speed) > DRIVING
        with np.errstate(invalid="ignore"):
            points = _points(objects.positions)
            kept = np.flatnonzero(np.abs(points) < MAX_COORDINATE)
            reports = np.full((len(points), 2), np.nan, complex)
            reports[:, 1] = np.exp(1j * objects.yaws)
            if objects.velocities is not None:
                velocities = _points(objects.velocities)
                reports[:, 0] = np.where(np.abs(velocities) < MAX_SPEED, velocities, np.nan)
        return Frame(
            objects.time,
            [objects.ids[row] for row in kept.tolist()],
            points[kept],
            scene.continuous,
            None if objects.classes is None else np.asarray(objects.classes, int)[kept],
            np.reshape(objects.sizes, (-1, 2))[kept],
            reports[kept],
            ego,
            self._driven,
            self._road_ahead(scene) if self._line else None,
            np.full(len(kept), ego.z) if objects.heights is None else objects.heights[kept],
        )

    def _road_ahead(self, scene: Scene) -> RoadAhead | None:
        ego, last = scene.ego, self._state
        if not 0 < ego.time - last.time < 0.75 * PERIOD:
            yaw = last.yaw + wrapped(ego.yaw - last.yaw)
            motion = ego.x, ego.y, yaw, ego.speed, ego.yaw_rate
            self._state = State(ego.time, 0, *motion, (), scene.continuous, road=self._line)
            self._road = self._roads.update(self._state)
        return self._road


def _points(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs, float).reshape(-1).view(complex)


class PoseFilter:
    """A complementary filter of position and dead reckoning, as slow as the jitter calls for."""

    def __init__(self) -> None:
        self._last: Navigation | None = None
        self._jitter = 0.0
        self._miss: complex | None = None  # of dead reckoning, over the latest step
        self._offset = 0j  # from the measured position to the smoothed one
        self._bias = 0j  # m/s by which the position outruns dead reckoning

    def smoothed(self, pose: Navigation) -> Navigation:
        last, self._last = self._last, pose
        if last is None or not 0 < (elapsed := pose.time - last.time) < MAX_GAP:
            self._offset = 0j
            return pose
        velocity = (cmath.rect(pose.speed, pose.yaw) + cmath.rect(last.speed, last.yaw)) / 2
        miss = complex(pose.x - last.x, pose.y - last.y) - velocity * elapsed
        if abs(miss - self._offset) > JUMP + JUMP_SECONDS * abs(velocity):
            self._offset = self._bias = 0j
            return pose
        jolt = 0.0 if self._miss is None else abs(miss - self._miss)
        self._jitter = max(self._jitter + (jolt - self._jitter) / JITTER_MEMORY, jolt / 4)
        self._miss = miss
        seconds = min(SMOOTHING * (self._jitter - STEADY), LONGEST)
        if seconds < elapsed:
            self._offset = self._bias = 0j
            return pose
        self._offset = (self._offset - miss + self._bias * elapsed) * math.exp(-elapsed / seconds)
        self._bias -= self._offset * elapsed / (4 * seconds**2)  # critically damped
        return pose._replace(x=pose.x + self._offset.real, y=pose.y + self._offset.imag)
