"""Heading, speed and yaw rate from an orientation and a twist, whatever their conventions."""

from __future__ import annotations

import math
import re
from collections import deque
from dataclasses import replace
from typing import Any

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.signals.checks.track import TrackWatch
from driver_tl_ros.signals.checks.verdict import Fault
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.messages.units import DEGREE

MAX_SPEED = 200.0  # m/s
MAX_YAW_RATE = 10.0  # rad/s: a spinning car stays under 3
MAX_AGE = 1.5  # s for which a speed, a yaw rate or a position holds: some receivers run at 1 Hz
WORLD_VOTES = 3  # messages that must show a world-frame velocity before it is read as one
NED = re.compile(r"(?<![a-z])ned(?![a-z])", re.IGNORECASE)
HALF = math.sqrt(0.5)

WINDOW = 0.25  # s over which a yaw rate is summed and compared with the heading
MEMORY = 0.998  # per window that turns: about two minutes of turning
MIN_WINDOWS = 4
MIN_TURN = 0.002  # rad in a window; less is noise
CLEAR_TURN = 0.003  # rad^2, summed over the windows: more than drift and noise make
MIN_CORRELATION = 0.8
SPAN = 0.095  # s over which a heading is differenced


class YawRate:
    """The reported yaw rate, held against the heading that it should add up to.

    The OxTS driver's twist is in degrees a second, and other drivers leave the rate at zero or
    mirror it. Taken at its word, such a rate would have honest steering blamed.
    """

    def __init__(self, mode: str) -> None:
        self.factor = DEGREE if mode == "deg" else 1.0
        self.from_heading = mode == "heading"
        self._auto = mode == "auto"
        self._time = self._start = -math.inf
        self._start_yaw = self._summed = 0.0
        self._windows = 0
        self._ss = self._st = self._tt = 0.0  # products of the summed rate and the turn
        self._headings: deque[tuple[float, float]] = deque(maxlen=200)

    def correct(self, time: float, yaw: float, rate: float) -> float:
        """The yaw rate in radians a second."""
        if self._auto:
            step = time - self._time
            if 0 < step < MAX_AGE:
                self._time = time
                if rate == rate:
                    self._summed += rate * step
                if time - self._start >= WINDOW:
                    self._compare(math.remainder(yaw - self._start_yaw, math.tau), self._summed)
                    self._start, self._start_yaw, self._summed = time, yaw, 0.0
            elif abs(step) >= MAX_AGE:
                self._time, self._start, self._start_yaw, self._summed = time, time, yaw, 0.0
        return self._difference(time, yaw) if self.from_heading else rate * self.factor

    def _compare(self, turn: float, summed: float) -> None:
        if max(abs(turn), abs(summed)) < MIN_TURN or abs(turn) > 0.5 or abs(summed) > 200:
            return  # straight ahead, or a jump
        self._windows += 1
        self._ss = MEMORY * self._ss + summed * summed
        self._st = MEMORY * self._st + summed * turn
        self._tt = MEMORY * self._tt + turn * turn
        if self._windows < MIN_WINDOWS:
            return
        # A rate of zero, or one of mere noise while the car has clearly turned, is dead.
        self.from_heading = self._ss <= (0.01 * self._tt if self._tt > CLEAR_TURN else 0.0)
        if self._st * self._st > MIN_CORRELATION**2 * self._ss * self._tt:
            slope = self._st / self._ss
            if 0.5 * DEGREE < abs(slope) < 2 * DEGREE:
                self.factor = math.copysign(DEGREE, slope)
            elif 0.5 < slope < 2:
                self.factor = 1.0
            elif -2 < slope < -0.5 and self._tt > CLEAR_TURN:
                self.factor = -1.0

    def _difference(self, time: float, yaw: float) -> float:
        headings = self._headings
        if headings and abs(time - headings[-1][0]) >= MAX_AGE:
            headings.clear()
        if not headings or time > headings[-1][0]:
            headings.append((time, yaw))
        while len(headings) > 2 and time - headings[1][0] >= SPAN:
            headings.popleft()
        (first, before), (last, after) = headings[0], headings[-1]
        return math.remainder(after - before, math.tau) / (last - first) if last > first else 0.0


class Motion:
    """It corrects by itself what the track makes certain, and `corrections` says what that was."""

    def __init__(self, settings: NavigationInput, true_track: bool = False) -> None:
        """A `true_track`, as latitude and longitude give, cannot be the one that is mirrored."""
        self.settings = settings  # with the corrections
        self._reasons: dict[str, str] = {}  # by the setting that was changed
        self.upside_down = False  # the body's z points down, as an OxTS unit's does
        self.mounted = True  # False: the heading is the track's own, and no unit's
        self.yaw_rate = YawRate(settings.yaw_rate)
        self._given, self._sound = settings, "track" if true_track else ""
        self._track = TrackWatch(settings, self._sound)
        self.north_east_down = settings.axes == "ned"
        self._frame = ""
        self._votes = 0  # for a velocity in the world frame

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
                (self._votes >= WORLD_VOTES, "the velocity is in the world frame"),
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
        if track.correction:
            correction, track.correction = track.correction, None
            self.correct(correction)

    def correct(self, fault: Fault) -> None:
        """Follow its remedy, unless that would overrule a setting that the user has made."""
        values: dict[str, Any] = {name.partition(".")[2]: value for name, value in fault.remedy}
        if any(getattr(self._given, name) != getattr(NavigationInput, name) for name in values):
            return
        if "mount_yaw" in values and not self.mounted:
            return
        self.settings = replace(self.settings, **values)
        self.north_east_down = self.settings.axes == "ned"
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
        sign = self.settings.heading_sign
        self.upside_down = tilted > level
        rate = angular.z
        if tilted:
            # The last row of the rotation matrix: this serves z up and z down alike.
            rate = (
                2 * (x * z - w * y) * angular.x
                + 2 * (y * z + w * x) * angular.y
                + (level - tilted) * rate
            ) / (level + tilted)
        rate = self.yaw_rate.correct(time, sign * yaw, sign * rate)
        if not -MAX_YAW_RATE < rate < MAX_YAW_RATE:
            raise Rejected("the yaw rate is NaN or absurd", "check navigation.yaw_rate")
        return math.remainder(sign * yaw - self.settings.mount_yaw, math.tau), rate

    def speed(self, yaw: float, linear: Any) -> float:
        """Speed along the heading.

        ROS puts a twist in the body frame, but GNSS drivers and simulators often give east and
        north. A car hardly moves sideways, so the frame in which it does not is the true one.
        """
        speed, side, mount = linear.x, linear.y, self.settings.mount_yaw
        if abs(side) > 0.3 or mount or self._votes:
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
                self._votes = min(self._votes + 1, 20)
            elif across > 0.3 + 4 * abs(side):
                self._votes = max(self._votes - 1, 0)
            if self._votes >= WORLD_VOTES:
                speed = along
        speed *= self.settings.speed_scale
        if not -MAX_SPEED < speed < MAX_SPEED:
            raise Rejected("the speed is NaN or absurd")
        return speed
