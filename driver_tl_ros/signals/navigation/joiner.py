"""NavSatFix, Imu and TwistStamped, at any rates and in any order, to the car's pose and motion.

Each Imu message gives one sample, with its own heading and yaw rate and the latest speed. The
position is reckoned from those, and each fix corrects it as of the fix's own stamp.
"""

from __future__ import annotations

import math
from collections import deque
from typing import Any

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import EarthFix, Navigation
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.navigation.geodesy import Ground, advanced
from driver_tl_ros.signals.navigation.motion import Motion

WORLD_FRAME = "first_fix"  # east and north from where the drive began; no map shares it
MAX_AGE = 1.5  # s for which a speed or a reckoned position holds: some receivers run at 1 Hz
DRIFT = 0.05  # m^2/s by which a reckoned position loses certainty


class Joiner:
    """Each method takes one message, and returns the samples that it completes."""

    world_frame = WORLD_FRAME
    body_frame = None
    own_origin = True

    def __init__(self, settings: NavigationInput) -> None:
        self.motion = Motion(settings, true_track=True)
        self._clock = clock("navigation", settings)
        self._ground = Ground()
        self._velocities: deque[tuple[float, Any]] = deque(maxlen=100)
        self._waiting: tuple[float, float, float] | None = None  # time, yaw and yaw rate
        self._track: deque[Navigation] = deque(maxlen=600)  # reckoned, without the fixes
        self._fix: tuple[float, EarthFix, float] | None = None  # with its time and variance
        self._applied: EarthFix | None = None
        self._origin: tuple[float, float] | None = None
        self._shift = (0.0, 0.0)  # from the reckoned track to the fixes
        self._variance = math.inf  # of that shift

    def fix(self, message: Any, receive_time: float = 0.0) -> tuple[Navigation, ...]:
        latitude, longitude = message.latitude, message.longitude
        known = abs(latitude) <= 90 and abs(longitude) <= 360 and (latitude or longitude)
        if message.status.status == -1 or not known:
            raise Rejected("there is no fix", "the position is reckoned from speed and heading")
        time = self._clock(message, receive_time)
        variance = float(message.position_covariance[0])
        fix = EarthFix(latitude, longitude, *self._ground.move_to(latitude, longitude))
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
        velocities.append((time, linear))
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
