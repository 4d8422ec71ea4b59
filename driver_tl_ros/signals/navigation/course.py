"""Whether the car travels the way that it points, and as fast as it says.

It does not if the unit is mounted askew, or its heading counts from north, clockwise, or from
wherever it was switched on. Objects would then be put in the wrong places.
"""

from __future__ import annotations

import cmath
import math

MIN_STEP = 10.0  # m between comparisons, well above a plain receiver's noise
MAX_STEP = 100.0  # m; more is a jump
MIN_STEPS = 10
MEMORY = 0.98  # per step
MAX_ANGLE = math.radians(20)  # no car slips that much for long


class Course:
    def __init__(self, mount_yaw: float) -> None:
        self._mount = mount_yaw
        self._time = self._x = self._y = self._yaw = math.inf
        self._speeds_off = 0.0  # the weight of the steps whose speed did not fit
        self._steps = 0
        self._weight = 0.0
        self._skew = 0j  # the sum of unit vectors of the heading less the course

    def add(self, time: float, x: float, y: float, yaw: float, speed: float) -> None:
        east, north = x - self._x, y - self._y
        distance = math.hypot(east, north)
        if distance < MIN_STEP:
            return
        if distance < MAX_STEP and abs(turn := math.remainder(yaw - self._yaw, math.tau)) < 0.5:
            course = math.atan2(north, east) + (math.pi if speed < 0 else 0.0)
            self._steps += 1
            self._weight = MEMORY * self._weight + 1
            fits = distance / 2 < abs(speed) * (time - self._time) < distance * 2
            self._speeds_off = MEMORY * self._speeds_off + (not fits)
            self._skew = MEMORY * self._skew + cmath.rect(1, yaw - turn / 2 - course)
        self._time, self._x, self._y, self._yaw = time, x, y, yaw

    def problem(self) -> str:
        if self._steps < MIN_STEPS:
            return ""
        if abs(self._skew) < 0.5 * self._weight:
            return "the heading does not follow the track: it must count anticlockwise, as in ENU"
        angle = cmath.phase(self._skew)
        if abs(angle) < MAX_ANGLE:
            off = self._speeds_off > 0.8 * self._weight
            return (
                "the speed does not match the track: it must be in metres a second" if off else ""
            )
        mount = math.remainder(self._mount + angle, math.tau)
        return (
            f"the heading is {math.degrees(angle):+.0f} degrees off the direction of travel; "
            f"set navigation.mount_yaw:={mount:.3f}"
        )
