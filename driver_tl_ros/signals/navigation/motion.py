"""Heading, speed and yaw rate from an orientation and a twist, whatever their conventions."""

from __future__ import annotations

import math
from typing import Any

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.navigation.course import Course
from driver_tl_ros.signals.navigation.yaw_rate import YawRate

MAX_SPEED = 200.0  # m/s
MAX_YAW_RATE = 10.0  # rad/s: a spinning car stays under 3
WORLD_VOTES = 3  # messages that must show a world-frame velocity before it is read as one


class Motion:
    def __init__(self, settings: NavigationInput) -> None:
        self.upside_down = False  # the body's z points down, as an OxTS unit's does
        self.yaw_rate = YawRate(settings.yaw_rate)
        self.course = Course(settings.mount_yaw)
        self._mount = settings.mount_yaw
        self._votes = 0

    @property
    def world_velocity(self) -> bool:
        return self._votes >= WORLD_VOTES

    def findings(self) -> list[str]:
        """The conventions that the data has shown, and that are corrected."""
        rate = self.yaw_rate
        return [
            text
            for found, text in (
                (self.upside_down, "the body axes are forward-right-down, as OxTS has them"),
                (self.world_velocity, "the velocity is in the world frame"),
                (rate.from_heading, "the yaw rate is differenced from the heading"),
                (abs(rate.factor) < 1, "the yaw rate is in degrees a second"),
                (rate.factor < 0, "the yaw rate is mirrored against the heading"),
            )
            if found
        ]

    def problem(self) -> str:
        return self.course.problem()

    def turning(self, time: float, orientation: Any, angular: Any) -> tuple[float, float]:
        """The car's heading, and its rate about the world's vertical."""
        x, y, z, w = orientation.x, orientation.y, orientation.z, orientation.w
        level, tilted = w * w + z * z, x * x + y * y
        if not 0.8 < level + tilted < 1.2:
            raise Rejected("the orientation is not a unit quaternion", "a heading is needed")
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        if self._mount:
            yaw = math.remainder(yaw - self._mount, math.tau)
        self.upside_down = tilted > level
        rate = angular.z
        if tilted:
            # The last row of the rotation matrix: this serves z up and z down alike.
            rate = (
                2 * (x * z - w * y) * angular.x
                + 2 * (y * z + w * x) * angular.y
                + (level - tilted) * rate
            ) / (level + tilted)
        rate = self.yaw_rate.correct(time, yaw, rate)
        if not -MAX_YAW_RATE < rate < MAX_YAW_RATE:
            raise Rejected("the yaw rate is NaN or absurd", "check navigation.yaw_rate")
        return yaw, rate

    def speed(self, yaw: float, linear: Any) -> float:
        """Speed along the heading.

        ROS puts a twist in the body frame, but GNSS drivers and simulators often give east and
        north. A car hardly moves sideways, so the frame in which it does not is the true one.
        """
        speed, side = linear.x, linear.y
        if side or self._votes:
            cos, sin = math.cos(yaw), math.sin(yaw)
            along, across = speed * cos + side * sin, abs(side * cos - speed * sin)
            if self._mount:
                left = -side if self.upside_down else side
                cos, sin = math.cos(self._mount), math.sin(self._mount)
                speed, side = speed * cos - left * sin, speed * sin + left * cos
            if abs(side) > 0.3 + 4 * across:
                self._votes = min(self._votes + 1, 100)
            elif across > 0.3 + 4 * abs(side):
                self._votes = max(self._votes - 1, 0)
            if self._votes >= WORLD_VOTES:
                speed = along
        if not -MAX_SPEED < speed < MAX_SPEED:
            raise Rejected("the speed is NaN or absurd")
        return speed
