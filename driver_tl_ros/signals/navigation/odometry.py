"""The car's pose and motion from a navigation unit: as Odometry, or on three separate topics."""

from __future__ import annotations

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import Array, EarthFix, Navigation
from driver_tl_ros.signals.checks.track import MIN_INTERVAL, RECKON
from driver_tl_ros.signals.checks.verdict import Fault
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.navigation.geodesy import (
    MAX_COORDINATE,
    WORLD_FRAME,
    Ground,
    advanced,
    degrees_in,
)
from driver_tl_ros.signals.navigation.motion import MAX_AGE, Motion

SURFACE = (6.35e6, 6.39e6)  # m from the earth's centre
MAX_ALTITUDE = 1e4  # m
LEVEL = 0.97  # cosine of a tilt that roads seldom reach
ECEF = Fault("navigation gives an earth-centred (ECEF) position", "navigation", RECKON)
MARK = (-1.0, -84.0)  # the second is arbitrary, and tells ours from others' unknown covariances
DRIFT = 0.05  # m^2/s by which a reckoned position loses certainty


def origin_as_covariance(pose: Navigation) -> Array:
    """A pose's `fix`, `reckoned` and `yaw_rate_delay`, for which Odometry has no fields.

    They take the place of the twist's covariance, whose first element is then -1, which in ROS says
    that there is none.
    """
    values = np.zeros(36)
    if pose.fix or pose.reckoned or pose.yaw_rate_delay or math.isnan(pose.yaw_rate):
        fix = pose.fix or (0.0,) * 4
        values[:9] = *MARK, pose.reckoned, bool(pose.fix), *fix, pose.yaw_rate_delay
    return values


class Velocity(NamedTuple):
    x: float
    y: float


class OdometrySource:
    """`converted` messages are this package's own, whose conventions are corrected already."""

    def __init__(self, settings: NavigationInput, converted: bool = False) -> None:
        self._converted = converted
        self.motion = Motion(settings)
        self.world_frame: str | None = None  # as the latest message names them
        self.body_frame: str | None = None
        self._clock = clock("navigation", settings)
        self._ground = Ground()
        self._followed = -math.inf
        self._reckoned: Navigation | None = None

    @property
    def own_origin(self) -> bool:
        """Positions are not the message's, so nothing else in its world frame can be placed."""
        return self.motion.settings.position not in ("auto", "metres")

    def convert(self, message: Any, receive_time: float) -> tuple[Navigation]:
        time, motion = self._clock(message, receive_time), self.motion
        pose, twist, covariance = message.pose.pose, message.twist.twist, message.twist.covariance
        x, y, z = pose.position.x, pose.position.y, pose.position.z
        z = z if math.isfinite(z) else 0.0
        fix, reckoned, delay, own = None, False, 0.0, self._converted
        if covariance[1] == MARK[1] and covariance[0] == MARK[0]:
            flag, fixed, *place, delay = map(float, covariance[2:9])
            fix, reckoned = EarthFix(*place) if fixed else None, bool(flag)
            own = own or delay > 0 or math.isnan(x + twist.angular.z)
        self.world_frame, self.body_frame = message.header.frame_id, message.child_frame_id
        if own:
            yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
            speed, rate = twist.linear.x, twist.angular.z
            return (Navigation(time, x, y, yaw, speed, rate, fix, reckoned, z, delay),)
        if abs(z) > MAX_ALTITUDE and motion.settings.position == "auto":
            self._handle_ecef(pose)
        kind = motion.settings.position
        if not abs(x) + abs(y) < MAX_COORDINATE and kind != "reckoned":
            raise Rejected("the position is NaN or absurd", "set navigation.position:=reckoned")
        motion.name_world(self.world_frame)
        yaw, rate = motion.turning(time, pose.orientation, twist.angular)
        speed = motion.speed(yaw, twist.linear)
        if kind == "reckoned":
            return (self._reckon(Navigation(time, 0.0, 0.0, yaw, speed, rate, None, True)),)
        if motion.north_east_down:
            x, y, z = y, x, -z
        if kind in ("lat_lon", "lon_lat"):
            fix = self._fix(x, y) if kind == "lat_lon" else self._fix(y, x)
            x, y, z = fix.x, fix.y, 0.0
        if abs(time - self._followed) >= MIN_INTERVAL:
            self._followed = time
            motion.follow(time, x, y, yaw, speed)
        return (Navigation(time, x, y, yaw, speed, rate, fix, reckoned, z),)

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
        return self._ground.move_to(latitude, longitude)

    def _reckon(self, pose: Navigation) -> Navigation:
        last = self._reckoned or pose
        step = pose.time - last.time
        x, y = advanced(last, step if abs(step) < MAX_AGE else 0.0, pose.yaw, pose.speed)
        self._reckoned = pose._replace(x=x, y=y)
        return self._reckoned


class Joiner:
    """Joins NavSatFix, Imu and TwistStamped, at any rates and in any order.

    Each Imu message gives one sample, with its own heading and yaw rate and the latest speed. The
    position is reckoned from those, and each fix corrects it as of the fix's own stamp.
    """

    world_frame = WORLD_FRAME
    body_frame = None
    own_origin = True

    def __init__(self, settings: NavigationInput) -> None:
        self.motion = Motion(settings, true_track=True)
        self._clock = clock("navigation", settings)
        self._ground = Ground()
        self._velocities: deque[tuple[float, Velocity]] = deque(maxlen=100)
        self._waiting: tuple[float, float, float] | None = None  # time, yaw and yaw rate
        self._track: deque[Navigation] = deque(maxlen=600)  # reckoned, without the fixes
        self._fix: tuple[float, EarthFix, float] | None = None  # with its time and variance
        self._applied: EarthFix | None = None
        self._origin: tuple[float, float] | None = None
        self._shift = (0.0, 0.0)  # from the reckoned track to the fixes
        self._variance = math.inf  # of that shift

    def fix(self, message: Any, receive_time: float = 0.0) -> tuple[Navigation, ...]:
        fix = self._ground.move_to(*degrees_in(message))
        time = self._clock(message, receive_time)
        variance = float(message.position_covariance[0])
        self._apply_fix()
        self._fix = (time, fix, variance if 0 < variance < math.inf else 0.0)
        return ()

    def twist(self, message: Any, receive_time: float = 0.0) -> tuple[Navigation, ...]:
        time = self._clock(message, receive_time)
        linear = getattr(message.twist, "twist", message.twist).linear
        if not math.isfinite(linear.x + linear.y):
            raise Rejected("the speed is NaN or absurd")
        velocities = self._velocities
        if velocities and time <= velocities[-1][0]:
            if time > velocities[-1][0] - MAX_AGE:
                return ()  # repeated or late
            velocities.clear()
        velocities.append((time, Velocity(linear.x, linear.y)))
        waiting, self._waiting = self._waiting, None
        return (self._sample(*waiting),) if waiting else ()

    def imu(self, message: Any, receive_time: float = 0.0) -> tuple[Navigation, ...]:
        if message.orientation_covariance[0] == -1:
            raise Rejected("it has no orientation", "set navigation.imu_topic to one that has")
        time = self._clock(message, receive_time)
        self.motion.name_world(message.header.frame_id)
        turning = self.motion.turning(time, message.orientation, message.angular_velocity)
        waiting, self._waiting = self._waiting, (time, *turning)
        samples = [self._sample(*waiting)] if waiting and self._velocities else []
        if not self._twist_is_due(time):
            self._waiting = None
            samples.append(self._sample(time, *turning))
        return tuple(samples)

    def _twist_is_due(self, time: float) -> bool:
        """Whether a twist of this moment is about to come, and so worth waiting for."""
        if not self._velocities:
            return True
        last = self._velocities[-1][0]
        period = last - self._velocities[-2][0] if len(self._velocities) > 1 else 0.0
        return time - last > 0.9 * min(period, MAX_AGE)

    def _sample(self, time: float, yaw: float, yaw_rate: float) -> Navigation:
        stamp, linear = next(
            (entry for entry in reversed(self._velocities) if entry[0] <= time + 1e-3),
            self._velocities[0],
        )
        if abs(time - stamp) > MAX_AGE:
            raise Rejected(
                "no twist has a stamp near the Imu's",
                f"the last is {time - self._velocities[-1][0]:+.1f} s behind: if their clocks "
                "differ, set navigation.stamp:=receive",
            )
        speed = self.motion.speed(yaw, linear)
        last = self._track[-1] if self._track else Navigation(time, 0.0, 0.0, yaw, speed, yaw_rate)
        step = time - last.time
        if abs(step) > MAX_AGE:  # a gap or a jump of the clock: the next fix says where the car is
            self._track.clear()
            self._variance, step = math.inf, 0.0
        x, y = advanced(last, step, yaw, speed)
        if step > 0 or not self._track:
            self._track.append(Navigation(time, x, y, yaw, speed, yaw_rate))
            self._variance += DRIFT * step
        self._apply_fix()
        x, y = x + self._shift[0], y + self._shift[1]
        return Navigation(time, x, y, yaw, speed, yaw_rate, self._applied, not self._applied)

    def _apply_fix(self) -> None:
        """Once the track has reached the last fix, move it there as far as the fix is trusted."""
        if not self._fix or not self._track or self._fix[0] > self._track[-1].time + 1e-3:
            return
        (time, fix, variance), self._fix = self._fix, None
        x, y = fix.x, fix.y
        near = next((p for p in reversed(self._track) if p.time <= time + 1e-3), self._track[0])
        if abs(time - near.time) > MAX_AGE:
            return
        self.motion.follow(time, x, y, near.yaw, near.speed)
        travel = (time - near.time) * near.speed
        x -= near.x + travel * math.cos(near.yaw)
        y -= near.y + travel * math.sin(near.yaw)
        self._origin = self._origin or (x, y)
        self._applied = fix._replace(x=fix.x - self._origin[0], y=fix.y - self._origin[1])
        gain = 1 - variance / (self._variance + variance) if variance else 1.0
        self._variance = gain * variance
        self._shift = (
            self._shift[0] + gain * (x - self._origin[0] - self._shift[0]),
            self._shift[1] + gain * (y - self._origin[1] - self._shift[1]),
        )
