"""Odometry to the car's pose and motion."""

from __future__ import annotations

import math
from typing import Any

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import EarthFix, Navigation
from driver_tl_ros.signals.checks.track_faults import RECKON
from driver_tl_ros.signals.checks.verdict import Fault
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.messages.pose_origin import origin_in
from driver_tl_ros.signals.navigation.geodesy import Ground, advanced
from driver_tl_ros.signals.navigation.motion import Motion

MAX_COORDINATE = 1e9  # m: far beyond UTM, and a double still resolves a micrometre
SURFACE = (6.35e6, 6.39e6)  # m from the earth's centre
MAX_ALTITUDE = 1e4  # m
LEVEL = 0.97  # cosine of a tilt that roads seldom reach
MAX_STEP = 1.5  # s over which a position is reckoned
ECEF = Fault("navigation gives an earth-centred (ECEF) position", "navigation", RECKON)


class OdometrySource:
    """`converted` messages are this package's own, whose conventions are corrected already."""

    def __init__(self, settings: NavigationInput, converted: bool = False) -> None:
        self._converted = converted
        self.motion = Motion(settings)
        self.world_frame: str | None = None  # as the latest message names them
        self.body_frame: str | None = None
        self._clock = clock("navigation", settings)
        self._ground = Ground()
        self._reckoned: Navigation | None = None

    @property
    def own_origin(self) -> bool:
        """Positions are not the message's, so nothing else in its world frame can be placed."""
        return self.motion.settings.position not in ("auto", "metres")

    def convert(self, message: Any, receive_time: float) -> tuple[Navigation]:
        time, motion = self._clock(message, receive_time), self.motion
        pose, twist = message.pose.pose, message.twist.twist
        x, y = pose.position.x, pose.position.y
        origin = origin_in(message.twist.covariance)
        fix, reckoned = origin or (None, False)
        unknown = origin and math.isnan(x + twist.angular.z)  # and written as such
        self.world_frame, self.body_frame = message.header.frame_id, message.child_frame_id
        if self._converted or unknown:
            yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
            return (Navigation(time, x, y, yaw, twist.linear.x, twist.angular.z, fix, reckoned),)
        if abs(pose.position.z) > MAX_ALTITUDE and motion.settings.position == "auto":
            self._handle_ecef(pose)
        kind = motion.settings.position
        if not abs(x) + abs(y) < MAX_COORDINATE and kind != "reckoned":
            raise Rejected("the position is NaN or absurd", "set navigation.position:=reckoned")
        motion.name_world(message.header.frame_id)
        yaw, yaw_rate = motion.turning(time, pose.orientation, twist.angular)
        speed = motion.speed(yaw, twist.linear)
        if kind == "reckoned":
            return (self._reckon(Navigation(time, 0.0, 0.0, yaw, speed, yaw_rate, None, True)),)
        if motion.north_east_down:
            x, y = y, x
        if self.own_origin:
            fix = self._fix(*((x, y) if kind == "lat_lon" else (y, x)))
            x, y = fix.x, fix.y
        motion.follow(time, x, y, yaw, speed)
        return (Navigation(time, x, y, yaw, speed, yaw_rate, fix, reckoned),)

    def _handle_ecef(self, pose: Any) -> None:
        place, turn = pose.position, pose.orientation
        if not SURFACE[0] < math.hypot(place.x, place.y, place.z) < SURFACE[1]:
            return
        if abs(1 - 2 * (turn.x * turn.x + turn.y * turn.y)) < LEVEL:
            raise Rejected(
                "the pose is earth-centred (ECEF), so it has no heading",
                "set navigation.topic to Odometry in a local frame, or navigation.fix_topic, "
                "imu_topic and twist_topic",
            )
        self.motion.correct(ECEF)

    def _fix(self, latitude: float, longitude: float) -> EarthFix:
        if abs(latitude) > 90 or abs(longitude) > 360:
            raise Rejected("the position is no latitude and longitude", "check navigation.position")
        return EarthFix(latitude, longitude, *self._ground.move_to(latitude, longitude))

    def _reckon(self, pose: Navigation) -> Navigation:
        last = self._reckoned or pose
        step = pose.time - last.time
        x, y = advanced(last, step if abs(step) < MAX_STEP else 0.0, pose.yaw, pose.speed)
        self._reckoned = pose._replace(x=x, y=y)
        return self._reckoned
