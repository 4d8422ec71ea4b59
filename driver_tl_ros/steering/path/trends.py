"""The car's motion at one tick, and how it has lately differed from what its signals imply."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from driver_tl_ros.samples import PERIOD, State
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.lane_changes.readings import RoadReading

YAW_LAG = PERIOD  # s by which the yaw rate follows the wheel
# Averaging times in s, as gains per tick; tuned with the path model's weights.
_ACCELERATION, _RECENT, _LASTING = (1 - math.exp(-PERIOD / time) for time in (0.6, 1.0, 4.5))
# More than these in one tick is a jump of the navigation, and not the car's motion.
MAX_SLIP, MAX_DRIFT, MAX_ACCELERATION, MAX_OVERRUN = 0.2, 0.3, 30.0, 5.0  # rad, rad/s, m/s², m/s
MIN_STEP = 0.3  # m: a shorter step shows little of the track's direction


class MotionTrends(NamedTuple):
    """For one tick, or with an array in each field. The model relies on the fields' order."""

    time: Any
    x: Any
    y: Any
    in_world: Any  # False for a car with no pose, which is then at the origin
    yaw: Any
    speed: Any
    yaw_rate: Any
    angle: Any
    acting_angle: Any  # YAW_LAG ago
    curvature: Any  # that it asks for
    per_curvature: Any
    gust: Any  # rad/s
    turning: Any  # rad/s
    recent_slip: Any  # rad
    lasting_slip: Any
    recent_drift: Any  # rad/s
    lasting_drift: Any
    off_road: Any  # rad/s by which the car turns more than the road
    bend_ahead: Any  # rad/s by which the road will turn more than here
    acceleration: Any  # m/s²
    overrun: Any  # m/s by which the track is faster than the speed says


class TrendFilter:
    """For one unbroken stretch of driving."""

    def __init__(self) -> None:
        self._last: State | None = None
        self._bias = self._acceleration = self._overrun = 0.0
        self._recent_slip = self._lasting_slip = self._recent_drift = self._lasting_drift = 0.0

    def update(self, state: State, road: RoadReading, response: SteeringResponse) -> MotionTrends:
        last, speed, rate = self._last or state, state.speed, state.yaw_rate
        per_curvature = response.per_curvature(speed)
        curvature = (last.angle - response.offset) / per_curvature
        in_world = math.isfinite(state.x + state.y)
        unexplained = 0.0 if math.isnan(rate) else rate - speed * curvature
        rate = speed * curvature + unexplained
        self._bias += (_LASTING if self._last else 1.0) * (unexplained - self._bias)
        change = _within((speed - last.speed) / PERIOD, MAX_ACCELERATION)
        self._acceleration += _ACCELERATION * (change - self._acceleration)
        if self._last and math.isfinite(state.x + state.y + last.x + last.y):
            self._follow_track(last, state, rate)
        self._last = state
        per_speed = road.confidence and road.confidence / speed
        off_road = per_speed * (speed * rate - road.here)
        x, y, yaw = (state.x, state.y, state.yaw) if in_world else (0.0, 0.0, 0.0)
        return MotionTrends(
            *(state.time, x, y, in_world, yaw, speed, rate),
            *(state.angle, last.angle, curvature, per_curvature, unexplained - self._bias, rate),
            *(self._recent_slip, self._lasting_slip, self._recent_drift, self._lasting_drift),
            *(off_road, per_speed * (road.ahead - road.here)),
            *(self._acceleration, self._overrun),
        )

    def _follow_track(self, last: State, state: State, rate: float) -> None:
        heading, speed = (last.yaw + state.yaw) / 2, (last.speed + state.speed) / 2
        cos, sin, dx, dy = math.cos(heading), math.sin(heading), state.x - last.x, state.y - last.y
        step = math.copysign(max(abs(speed) * PERIOD, MIN_STEP), speed)
        slip = _within((cos * dy - sin * dx) / step, MAX_SLIP)
        rate = rate if math.isnan(last.yaw_rate) else (rate + last.yaw_rate) / 2
        drift = _within((state.yaw - last.yaw) / PERIOD - rate, MAX_DRIFT)
        overrun = _within((cos * dx + sin * dy) / PERIOD - speed, MAX_OVERRUN)
        self._recent_slip += _RECENT * (slip - self._recent_slip)
        self._lasting_slip += _LASTING * (slip - self._lasting_slip)
        self._recent_drift += _RECENT * (drift - self._recent_drift)
        self._lasting_drift += _LASTING * (drift - self._lasting_drift)
        self._overrun += _LASTING * (overrun - self._overrun)


def _within(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
