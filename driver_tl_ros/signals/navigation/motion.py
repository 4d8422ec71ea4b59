"""Heading, speed and yaw rate from an orientation and a twist, whatever their conventions."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import Any

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.signals.checks.track import TrackWatch
from driver_tl_ros.signals.checks.verdict import Fault
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.navigation.yaw_rate import YawRate

MAX_SPEED = 200.0  # m/s
MAX_YAW_RATE = 10.0  # rad/s: a spinning car stays under 3
WORLD_VOTES = 3  # messages that must show a world-frame velocity before it is read as one
NED = re.compile(r"(?<![a-z])ned(?![a-z])", re.IGNORECASE)
HALF = math.sqrt(0.5)


class Motion:
    """It corrects by itself what the track makes certain, and `corrections` says what that was."""

    def __init__(self, settings: NavigationInput, true_track: bool = False) -> None:
        """A `true_track`, as latitude and longitude give, cannot be the one that is mirrored."""
        self.settings = settings  # with the corrections
        self._reasons: dict[str, str] = {}  # by the setting that was changed
        self.upside_down = False  # the body's z points down, as an OxTS unit's does
        self.yaw_rate = YawRate(settings.yaw_rate)
        self._given, self._sound = settings, "track" if true_track else ""
        self._track = TrackWatch(settings, self._sound)
        self._frame = ""
        self._votes = 0

    @property
    def north_east_down(self) -> bool:
        return self.settings.axes == "ned"

    @property
    def world_velocity(self) -> bool:
        return self._votes >= WORLD_VOTES

    def findings(self) -> list[str]:
        """The conventions that the data has shown, and that are corrected."""
        rate = self.yaw_rate
        corrected = []
        if made := self.corrections():
            reason = made.reason.replace("navigation ", "it ")
            corrected = [f"{reason}; corrected, as {made.settings} does from the start"]
        return corrected + [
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
        return self._track.fault.message if self._track.fault else ""

    def name_world(self, frame: str) -> None:
        if frame != self._frame and self.settings.axes == "auto":
            self._frame = frame
            if NED.search(frame):
                reason = f"navigation is north-east-down, as its frame {frame} says"
                self.correct(Fault(reason, "navigation", (("navigation.axes", "ned"),)))

    def follow(self, time: float, x: float, y: float, yaw: float, speed: float) -> None:
        """Hold heading and speed against a position."""
        track = self._track
        track.add(time, x, y, yaw, speed)
        if track.fault and track.certain:
            self.correct(track.fault)

    def correct(self, fault: Fault) -> None:
        """Follow its remedy, unless that would overrule a setting that the user has made."""
        values: dict[str, Any] = {name.partition(".")[2]: value for name, value in fault.remedy}
        if any(getattr(self._given, name) != getattr(NavigationInput, name) for name in values):
            return
        self.settings = replace(self.settings, **values)
        self._track, self._votes = TrackWatch(self.settings, self._sound), 0
        if "heading_sign" in values:
            self.yaw_rate = YawRate(self.settings.yaw_rate)
        self._reasons |= dict.fromkeys(values, fault.reason)

    def corrections(self) -> Fault | None:
        """All that stand, as one."""
        now, given = vars(self.settings), vars(self._given)
        changed = {name: why for name, why in self._reasons.items() if now[name] != given[name]}
        remedy = tuple((f"navigation.{name}", now[name]) for name in changed)
        reason = ", and ".join(dict.fromkeys(changed.values()))
        return Fault(reason, "navigation", remedy) if changed else None

    def turning(self, time: float, orientation: Any, angular: Any) -> tuple[float, float]:
        """The car's heading, and its rate about the world's vertical."""
        x, y, z, w = orientation.x, orientation.y, orientation.z, orientation.w
        if self.north_east_down:  # half a turn about the axis between north and east
            x, y, z, w = HALF * (w + z), HALF * (w - z), HALF * (y - x), -HALF * (x + y)
        level, tilted = w * w + z * z, x * x + y * y
        if not 0.8 < level + tilted < 1.2:
            raise Rejected("the orientation is not a unit quaternion", "a heading is needed")
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        sign, mount = self.settings.heading_sign, self.settings.mount_yaw
        yaw = math.remainder(sign * yaw - mount, math.tau)
        self.upside_down = tilted > level
        rate = angular.z
        if tilted:
            # The last row of the rotation matrix: this serves z up and z down alike.
            rate = (
                2 * (x * z - w * y) * angular.x
                + 2 * (y * z + w * x) * angular.y
                + (level - tilted) * rate
            ) / (level + tilted)
        rate = self.yaw_rate.correct(time, yaw, sign * rate)
        if not -MAX_YAW_RATE < rate < MAX_YAW_RATE:
            raise Rejected("the yaw rate is NaN or absurd", "check navigation.yaw_rate")
        return yaw, rate

    def speed(self, yaw: float, linear: Any) -> float:
        """Speed along the heading.

        ROS puts a twist in the body frame, but GNSS drivers and simulators often give east and
        north. A car hardly moves sideways, so the frame in which it does not is the true one.
        """
        speed, side, mount = linear.x, linear.y, self.settings.mount_yaw
        if side or mount or self._votes:
            east, north = (side, speed) if self.north_east_down else (speed, side)
            cos, sin = math.cos(yaw), math.sin(yaw)
            along, across = east * cos + north * sin, abs(north * cos - east * sin)
            if mount:
                left = -side if self.upside_down else side
                cos, sin = math.cos(mount), math.sin(mount)
                turned = speed * cos - left * sin, speed * sin + left * cos
                # Where only the heading is off, as a compass's is, the twist is the car's already.
                if abs(turned[1]) <= abs(side) + 0.02 * abs(speed):
                    speed, side = turned
            if abs(side) > 0.3 + 4 * across:
                self._votes = min(self._votes + 1, 100)
            elif across > 0.3 + 4 * abs(side):
                self._votes = max(self._votes - 1, 0)
            if self._votes >= WORLD_VOTES:
                speed = along
        speed *= self.settings.speed_scale
        if not -MAX_SPEED < speed < MAX_SPEED:
            raise Rejected("the speed is NaN or absurd")
        return speed
