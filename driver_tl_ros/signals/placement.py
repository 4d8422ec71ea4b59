"""Where a message's frame lies: by the settings, the navigation's own frames, TF, or the data."""

from __future__ import annotations

import cmath
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.parameters.perception import Placed
from driver_tl_ros.samples import Array, Navigation
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.transforms import TransformTree

BASE = "base_link"  # REP 105 has it upright and facing forwards
UPSIDE_DOWN = np.diag([1.0, -1.0, -1.0, 1.0])  # forward-right-down, as an OxTS unit has it
NORTH_EAST_DOWN = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
# A camera's optical frame has z forward, x to the right and y down.
OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])

WORLD_FRAMES = ("map", "odom", "world", "earth", "utm", "enu")
_GROUND = {*WORLD_FRAMES, "odometry", "global", "ecef", "ned", "init"}  # LOAM has `camera_init`
_CAR = {"base", "body", "ego", "vehicle", "car", "chassis", "hero", "front", "bumper", "axle"}
_CAMERA = re.compile("cam|zed|stereo|optical|mobileye")
_SENSOR = re.compile(r"[lr][ia]dar|laser|sensor|velo|vlp|ouster|livox|hesai|pandar|ibeo|\bos\b")

MAX_SENSOR_RANGE = 400.0  # m: beyond any car's radar
# Metres by which the car must outrun the objects' centre. In a frame fixed to the ground, that
# centre keeps up with the car to within the sensors' range.
PROOF_DISTANCE = 250.0
MAX_STEP = 2.0  # s between two messages, over which the car's travel is still reckoned


class Placement(NamedTuple):
    """A rigid move from a message's frame to the ego or the world frame."""

    in_world: bool
    matrix: Array | None = None  # (4, 4); None leaves every value exactly as it is
    tracked: bool = False  # a frame fixed to the ground, placed by TF, which may move it later

    def after(self, first: Array) -> Placement:
        return self._replace(matrix=first if self.matrix is None else self.matrix @ first)

    @property
    def level(self) -> bool:
        """Whether the frame's x and y span the ground, so that its yaws and sizes mean anything."""
        return self.matrix is None or abs(self.matrix[2, 2]) > 0.7

    def vectors(self, values: Array) -> Array:
        """(n, 2) from (n, 3) or (n, 2). A height that plays no part may be NaN."""
        if self.matrix is None:
            return values[:, :2]
        used = values.shape[1] if self.matrix[:2, 2].any() else 2
        turned: Array = values[:, :used] @ self.matrix[:2, :used].T
        return turned

    def points(self, values: Array) -> Array:
        return self.vectors(values) + (0.0 if self.matrix is None else self.matrix[:2, 3])

    def heights(self, values: Array) -> Array:
        """(n,) from (n, 3) points."""
        return (
            values[:, 2] if self.matrix is None else values @ self.matrix[2, :3] + self.matrix[2, 3]
        )

    def yaws(self, values: Array) -> Array:
        if self.matrix is None:
            return values
        x, y = self.vectors(np.column_stack([np.cos(values), np.sin(values)])).T
        turned: Array = np.arctan2(y, x)
        return turned


def mounting(x: float, y: float, yaw: float, axes: Array | None = None) -> Placement:
    """A sensor on the car. `axes` turns its own into forward-left-up."""
    if not (x or y or yaw):
        return Placement(False, axes)
    cos, sin = math.cos(yaw), math.sin(yaw)
    matrix = np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])
    return Placement(False, matrix) if axes is None else Placement(False, matrix).after(axes)


@dataclass
class EgoContext:
    """What a converter knows of the car, for the roles that describe its surroundings."""

    tree: TransformTree
    # Reads ahead, in a recording, to tell whether the objects' frame moves with the car.
    look_ahead: Callable[[], bool] | None = None
    navigation: Any = None  # its source, with world_frame, body_frame, own_origin and motion
    pose: Navigation | None = None  # the latest

    @property
    def world_frame(self) -> str:
        return ((self.navigation and self.navigation.world_frame) or "").strip("/")

    @property
    def body_frame(self) -> str:
        return ((self.navigation and self.navigation.body_frame) or BASE).strip("/")

    @property
    def world(self) -> Placement:
        """Of the navigation's world frame, whose poses are turned upright if it is not."""
        turned = self.navigation and self.navigation.motion.north_east_down
        return Placement(True, NORTH_EAST_DOWN if turned else None)

    @property
    def own_origin(self) -> bool:
        """Poses are reckoned or converted from degrees, so no other message shares their frame."""
        return bool(self.navigation and self.navigation.own_origin)

    @property
    def awaited(self) -> bool:
        """There is a navigation, but it has given nothing yet."""
        return self.navigation is not None and self.pose is None


class FrameResolver:
    def __init__(self, role: str, settings: Placed, ego: EgoContext, radar: bool = False) -> None:
        self.finding = ""  # how the last frame was placed, where that was not obvious
        self._role, self._settings, self._ego, self._radar = role, settings, ego, radar
        self._mount = settings.mount_x, settings.mount_y, settings.mount_yaw
        self._tested, self._test = "", TravelTest()

    def place(
        self, frame: str, time: float, receive_time: float, objects: Array | None = None
    ) -> Placement | None:
        """None until navigation has named its frames. `objects` are (n, 3) positions in `frame`."""
        frame, ego, setting = frame.strip("/"), self._ego, self._settings.frame
        shared = setting == "auto" and frame == ego.world_frame != ""
        if setting == "world" or (shared and not ego.own_origin):
            return ego.world
        if frame in ("", ego.body_frame):
            return self._mounted(frame)
        ground = shared or (setting == "auto" and names_ground(frame))
        usual_world = frame.rpartition("/")[2].lower() in WORLD_FRAMES
        if ground and usual_world and not ego.world_frame:
            return ego.world
        if any(self._mount) and not ground:
            return self._mounted(frame)
        if placement := self._by_tf(frame, time - self._settings.time_offset, receive_time):
            self.finding = "" if frame == BASE else f"the frame {frame} is placed by TF"
            return placement
        if setting == "ego":
            return self._mounted(frame)
        sensor = not ground and (self._radar or names_sensor(frame))
        if not sensor and ego.awaited:
            return None
        if ground or not (sensor or self._moves_with_car(frame, objects)):
            raise self._other_world(frame)
        return self._assumed_forwards(frame)

    def _mounted(self, frame: str) -> Placement:
        (x, y, yaw), ego = self._mount, self._ego
        if frame == ego.body_frame != BASE:  # the navigation unit's own axes
            motion = ego.navigation.motion
            axes = UPSIDE_DOWN if motion.upside_down else None
            return mounting(x, y, yaw or motion.settings.mount_yaw, axes)
        return mounting(x, y, yaw, OPTICAL if "optical" in frame else None)

    def _by_tf(self, frame: str, time: float, receive_time: float) -> Placement | None:
        """/tf is busy, so it is asked for only where /tf_static does not do."""
        ego, tree = self._ego, self._ego.tree
        for moving in (False,) if ego.awaited else (False, True):
            tree.request(moving, receive_time)
            if (matrix := self._to_ego(frame, time, rigid=True)) is not None:
                return Placement(False, matrix)
            if self._settings.frame == "ego":
                continue
            matrix = None if ego.own_origin else tree.lookup(frame, ego.world_frame, time)
            if matrix is not None:
                return ego.world.after(matrix)._replace(tracked=True)
            if moving and (matrix := self._to_ego(frame, time, rigid=False)) is not None:
                return Placement(False, matrix, tracked=True)
        return None

    def _to_ego(self, frame: str, time: float, rigid: bool) -> Array | None:
        """The ego frame has the axes of base_link, and the navigation's point as its origin."""
        tree, body = self._ego.tree, self._ego.body_frame
        for axes in dict.fromkeys([BASE, body]):
            root = self._car_root(axes)
            attached = root in tree.chain(frame) or not rigid
            if not attached or (matrix := tree.lookup(frame, axes, time)) is None:
                continue
            if axes != BASE:
                return self._mounted(body).after(matrix).matrix
            if root in tree.chain(body) and (unit := tree.lookup(body, BASE, time)) is not None:
                matrix[:3, 3] -= unit[:3, 3]
            return matrix
        return None

    def _car_root(self, frame: str) -> str:
        """The highest of a frame's ancestors that is still part of the car."""
        tree, ego = self._ego.tree, self._ego
        for parent in tree.chain(frame)[1:]:
            fixed = frame in tree.static or parent == ego.body_frame or "base" in parent
            if not fixed or parent == ego.world_frame or names_ground(parent):
                break
            frame = parent
        return frame

    def _moves_with_car(self, frame: str, objects: Array | None) -> bool:
        if frame != self._tested:
            self._tested, self._test = frame, TravelTest()
        if objects is not None:
            self._test.add(objects, self._ego.pose)
            if self._test.on_car is not None:
                return self._test.on_car
            if self._ego.look_ahead and self._ego.look_ahead():
                return True
        role = self._role
        raise Rejected(
            "its frame is unknown",
            f"no TF links {frame} to the car: set {role}.frame:=ego if it is a sensor's, or "
            f"{role}.frame:=world if it is the navigation's world",
        )

    def _other_world(self, frame: str) -> Rejected:
        if self._ego.own_origin:
            return Rejected(
                "the navigation has no position in its world frame",
                f"no TF links {frame} to the car: set navigation.topic to Odometry with "
                f"metres in {frame}",
            )
        return Rejected(
            "its world frame is not the navigation's",
            f"it is in {frame}, the car is in {self._ego.world_frame or 'no named frame'}, and no "
            f"TF links them: set navigation.topic to Odometry in {frame}, or "
            f"{self._role}.frame:=world if the two coincide",
        )

    def _assumed_forwards(self, frame: str) -> Placement:
        role = self._role
        if names_other_direction(frame):
            raise Rejected(
                "its sensor may not face forwards",
                f"no TF links {frame} to the car: set {role}.mount_yaw, or {role}.frame:=ego if "
                "it does face forwards",
            )
        self.finding = (
            f"no TF links {frame} to the car, so it is taken to face forwards from the "
            f"navigation's point; if it does not, set {role}.mount_x, mount_y and mount_yaw"
        )
        return self._mounted(frame)


def words(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower())


def names_ground(frame: str) -> bool:
    return not _GROUND.isdisjoint(words(frame.rpartition("/")[2]))


def names_sensor(frame: str) -> bool:
    parts = words(frame)
    text = " ".join(parts)
    return bool(_CAR.intersection(parts) or _CAMERA.search(text) or _SENSOR.search(text))


def names_other_direction(frame: str) -> bool:
    """As `radar_rear_left` does. The left and right cameras of a stereo pair face forwards."""
    sides = {"left", "right"} if not _CAMERA.search(frame.lower()) else set()
    parts = set(words(frame))
    return not parts & {"axle", "base"} and bool(parts & {"rear", "back", "side", "corner", *sides})


class TravelTest:
    """Whether a frame moves with the car: if it does, objects stay near its origin."""

    def __init__(self) -> None:
        self.on_car: bool | None = None  # None while the data has not shown it
        self._start: complex | None = None  # the objects' centre at first
        self._travel = 0j  # reckoned, so that a jump of the navigation's origin proves nothing
        self._time = 0.0

    def add(self, points: Array, car: Navigation | None) -> None:
        """`points` is (n, 3), in the frame under test."""
        if car is not None:
            elapsed, self._time = car.time - self._time, car.time
            if self._start is not None and 0 < elapsed < MAX_STEP:
                self._travel += cmath.rect(car.speed * elapsed, car.yaw)
        points = points[np.isfinite(points[:, :2]).all(axis=1), :2]
        if not len(points):
            return
        centre = complex(*np.median(points, axis=0))
        if np.abs(points).max(axis=1).min() > MAX_SENSOR_RANGE:
            self.on_car, self._start, self._travel = False, None, 0j
        elif self._start is None:
            self._start = centre
        elif abs(self._travel) - abs(centre - self._start) > PROOF_DISTANCE:
            self.on_car = True
