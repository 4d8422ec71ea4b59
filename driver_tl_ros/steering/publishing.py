"""Forecasts in the car's own angles, within what a steering wheel can do."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.horizons import HORIZONS
from driver_tl_ros.steering.method import Forecast
from driver_tl_ros.steering.observer import Tick

MAX_RATE = math.radians(800)  # rad/s: a driver's emergency swerve
MAX_CURVATURE = 1 / 4.5  # 1/m: a small car at full lock
MAX_LATERAL = 30.0  # m/s² that the wheel asks for: in a swerve, several times the tyres' grip

_MAX_CHANGES = MAX_RATE * np.array(HORIZONS)
_MAX_STEPS = np.diff(_MAX_CHANGES, prepend=0)


class Angles(NamedTuple):
    """As in Forecast. Each array is (ticks, horizons), but for the last."""

    mean: Array
    source: Array
    no_road: Array
    std: Array
    std_on_road: Array
    furthest: Array  # (ticks,) rad that the wheel can reach

    @staticmethod
    def of(forecast: Forecast, angle: Array, scale: Array, limit: Array) -> Angles:
        """The last three are `wheel_limits`."""
        mean, std, source, no_road, std_on_road, _ = forecast.completed()
        values = np.array([mean, source, no_road, std, std_on_road]) * scale[:, None]
        means = within_reach(angle[:, None], values[:3], limit[:, None])
        stds = np.minimum(values[3:], np.minimum(_MAX_CHANGES, limit[:, None]) / Z)
        return Angles(means[0], means[1], means[2], stds[0], stds[1], limit)


def wheel_limits(ticks: Sequence[Tick]) -> Array:
    """(3, ticks) the angle, this car's scale, and how far the wheel can reach or already is."""
    values = [
        (state.angle, tick.scale, max(furthest(tick.response, state.speed), abs(state.angle)))
        for tick in ticks
        for state in [tick.state]
    ]
    return np.array(values).reshape(-1, 3).T


def furthest(response: SteeringResponse, speed: float) -> float:
    """The largest angle that a driver steers at this speed, in radians."""
    grip = response.per_curvature(speed) * MAX_LATERAL / (speed * speed + 1e-6)
    return min(response.gain * MAX_CURVATURE, grip) + abs(response.offset)


def within_reach(angle: Array, change: Array, limit: Array) -> Array:
    """The angles (..., n, horizons) that follow from `angle` (n, 1) and `change`, up to `limit`."""
    steps = change.copy()
    steps[..., 1:] -= change[..., :-1]
    if (np.abs(steps) > _MAX_STEPS).any():
        change = steps.clip(-_MAX_STEPS, _MAX_STEPS).cumsum(axis=-1)
    return np.asarray(np.maximum(np.minimum(angle + change, limit), -limit))
