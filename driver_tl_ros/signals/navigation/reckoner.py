"""The car's motion without a navigation unit: from its speed, and perhaps its yaw rate."""

from __future__ import annotations

import math

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import Navigation
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.navigation.geodesy import advanced
from driver_tl_ros.signals.navigation.joiner import MAX_AGE, WORLD_FRAME
from driver_tl_ros.signals.navigation.motion import MAX_SPEED, MAX_YAW_RATE, Motion

SLOW = 0.25  # s between speeds, above which each yaw rate gives a sample too
NAN = math.nan


class Reckoner:
    """Each speed gives one sample. Without a recent yaw rate, its position is NaN too.

    `turns` says that the car has a yaw rate, so that the first one is waited for.
    """

    world_frame = WORLD_FRAME
    body_frame = None
    own_origin = True

    def __init__(self, settings: NavigationInput, turns: bool) -> None:
        self.motion = Motion(settings, true_track=True)
        self._awaited = turns
        self._rate, self._rate_time = NAN, -math.inf
        self._speed, self._speed_time = 0.0, -math.inf
        self._slow = False
        self._last = Navigation(-math.inf, 0.0, 0.0, 0.0, 0.0, 0.0)

    def speed(self, time: float, speed: float) -> tuple[Navigation, ...]:
        if not -MAX_SPEED < speed < MAX_SPEED:
            raise Rejected("the speed is NaN or absurd", "check speed.unit")
        step = time - self._speed_time
        self._speed, self._speed_time, self._slow = speed, time, SLOW < step < MAX_AGE
        if self._awaited:
            self._awaited = False
            if self._rate != self._rate:
                return ()
        return (self._sample(time),)

    def yaw_rate(self, time: float, rate: float) -> tuple[Navigation, ...]:
        if not -MAX_YAW_RATE < rate < MAX_YAW_RATE:
            raise Rejected("the yaw rate is NaN or absurd", "check yaw_rate.unit")
        self._rate, self._rate_time = rate, time
        return (self._sample(time),) if self._slow and time - self._speed_time < MAX_AGE else ()

    def _sample(self, time: float) -> Navigation:
        last, speed = self._last, self._speed
        if not -MAX_AGE < time - self._rate_time < MAX_AGE:
            return Navigation(time, NAN, NAN, last.yaw, speed, NAN, None, True)
        rate = self._rate if speed else 0.0  # at a standstill, it is only the gyro's bias
        step = time - last.time
        if not -MAX_AGE < step < MAX_AGE:
            step = 0.0
        yaw = last.yaw + step * (rate + last.yaw_rate) / 2
        x, y = advanced(last, step, yaw, speed)
        self._last = pose = Navigation(time, x, y, yaw, speed, rate, None, True)
        return pose
