"""Odometry to the car's pose and motion."""

from __future__ import annotations

from typing import Any

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import Navigation
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.navigation.motion import Motion

MAX_COORDINATE = 1e9  # m: far beyond UTM, and a double still resolves a micrometre


class OdometrySource:
    def __init__(self, settings: NavigationInput) -> None:
        self.motion = Motion(settings)
        self.world_frame: str | None = None  # as the latest message names them
        self.body_frame: str | None = None
        self._clock = clock("navigation", settings)

    def convert(self, message: Any, receive_time: float) -> tuple[Navigation]:
        time = self._clock(message, receive_time)
        pose, twist = message.pose.pose, message.twist.twist
        x, y = pose.position.x, pose.position.y
        if not abs(x) + abs(y) < MAX_COORDINATE:
            raise Rejected("the position is NaN or absurd")
        yaw, yaw_rate = self.motion.turning(time, pose.orientation, twist.angular)
        self.world_frame, self.body_frame = message.header.frame_id, message.child_frame_id
        speed = self.motion.speed(yaw, twist.linear)
        self.motion.course.add(time, x, y, yaw, speed)
        return (Navigation(time, x, y, yaw, speed, yaw_rate),)
