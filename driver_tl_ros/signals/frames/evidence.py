"""What its name, and the objects in it, show of a frame that nothing else explains."""

from __future__ import annotations

import cmath
import re

import numpy as np

from driver_tl_ros.samples import Array, Navigation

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
