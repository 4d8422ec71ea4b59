"""Predicted steering to a path."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from driver_tl_ros.samples import PERIOD, Array, State
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.data.horizons import HORIZONS
from driver_tl_ros.steering.path.car_path import TIMES, CarPath

_TO_STEPS = np.array([np.interp(TIMES, HORIZONS, row) for row in np.eye(len(HORIZONS))])


def paths(
    states: Sequence[State], responses: Sequence[SteeringResponse], mean: Array, std: Array
) -> list[CarPath]:
    angle, x, y, yaw, speed, yaw_rate = np.array([each[1:7] for each in states]).T[:, :, None]
    gain = speed / [[r.per_curvature(s.speed)] for r, s in zip(responses, states, strict=True)]
    yaws = yaw + np.cumsum(yaw_rate + gain * (mean @ _TO_STEPS - angle), 1) * PERIOD
    places = x + 1j * y + np.cumsum(speed * np.exp(1j * yaws), 1) * PERIOD
    across = np.cumsum(np.cumsum(abs(gain * speed) * (std @ _TO_STEPS), 1), 1) * PERIOD**2
    stds = np.stack([0.2 * TIMES**2 + 0 * across, across + 0.01], -1)
    positions, speeds = np.stack([places.real, places.imag], -1), speed + 0 * TIMES
    return [
        CarPath(state.time, TIMES, *each)
        for state, *each in zip(states, positions, yaws, speeds, stds, strict=True)
    ]
