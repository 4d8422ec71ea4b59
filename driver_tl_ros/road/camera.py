"""The road ahead from a lane camera: its line, filtered over time, and the way back onto it."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, within
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import PERIOD, Array, RoadLine, State

MAX_AGE = 1.0  # s for which the last line is carried on
DRIFT = 1e-4
NOISE_MEMORY = 50  # frames
RETURN = 2.0
OFFSET = 0.7
BIAS_MEMORY = 30.0  # s
MAX_BIAS = 0.03  # rad/s
CONFIDENCE = 0.8
FADE = 3.0

_SHARES = np.linspace(0.0, 1.0, 25)
_POWERS = np.column_stack([_SHARES, _SHARES**2 / 2])


class CameraRoad:
    def __init__(self, odometer: Odometer) -> None:
        self._odometer = odometer
        self._bias, self._frames = 0.0, 0
        self._noise = self._reading = self._step = 0.0
        self.restart()

    def restart(self) -> None:
        self._line: RoadLine | None = None
        self._estimate: RoadEstimate | None = None
        self._time = -math.inf
        self._distance = self._curvature = self._change = 0.0  # m, 1/m and 1/m^2

    def estimate(self, state: State) -> RoadEstimate | None:
        line = state.road
        if line is not self._line and line and line.camera and not line.in_world:
            self._line = line
            if len(line.points) > 1 and line.points[-1, 0] > 0 and state.time - line.time < MAX_AGE:
                self._estimate = self._filtered(line, state)
        return self._estimate if state.time - self._time < MAX_AGE else None

    def _filtered(self, line: RoadLine, state: State) -> RoadEstimate:
        odometer = self._odometer
        x, y = line.points.T
        offset, slope, c2, c3 = (_cubic_fit(x.astype(float).tobytes()) @ y).tolist()
        distance, length = odometer.distance - odometer.moved_since(line.time)[0], float(x[-1])
        # The curvature here and its change to the middle of the view, without small angles.
        middle = slope + c2 * length + 0.75 * c3 * length**2
        curvature = 2 * c2 / (1 + slope**2) ** 1.5
        change = ((2 * c2 + 3 * c3 * length) / (1 + middle**2) ** 1.5 - curvature) / (length / 2)
        gain = self._gain(curvature + change * length / 2, line.time - self._time)
        self._curvature += self._change * (distance - self._distance)
        self._curvature += gain * (curvature - self._curvature)
        self._change += gain * (change - self._change)
        self._time, self._distance = line.time, distance

        speed = max(odometer.speed, 5.0)
        if odometer.speed > 5.0 and not math.isnan(state.yaw_rate):
            self._frames = min(self._frames + 1, round(BIAS_MEMORY / PERIOD))
            excess = odometer.yaw_rate - speed * curvature - self._bias
            self._bias += max(-MAX_BIAS / 3, min(excess, MAX_BIAS / 3)) / (self._frames + 10)
        ahead = _SHARES * length
        heading = _POWERS @ (
            (self._curvature + self._bias / speed) * length,
            self._change * length**2,
        )
        span = RETURN * speed
        phase = ahead / span
        heading += (-math.atan(slope) + OFFSET * offset / span * phase) * np.exp(-phase)
        return RoadEstimate(distance + ahead, heading, CONFIDENCE * within(ahead, FADE * speed))

    def _gain(self, reading: float, elapsed: float) -> float:
        """Near 1 for a camera that filters its own line, where more filtering only adds lag."""
        fresh = elapsed >= MAX_AGE
        step = 0.0 if fresh else reading - self._reading
        # Successive steps oppose each other by the variance of the white noise.
        self._noise += (-step * self._step - self._noise) / NOISE_MEMORY
        self._reading, self._step = reading, step
        return 1.0 if fresh else DRIFT / (DRIFT + math.sqrt(max(self._noise, 0.0)))


@lru_cache(maxsize=256)
def _cubic_fit(x: bytes) -> Array:
    """(4, n): times the points' y, it gives their cubic's coefficients, the constant first."""
    powers = np.vander(np.frombuffer(x), min(len(x) // 8, 4), increasing=True)
    return np.pad(np.linalg.pinv(powers), ((0, 4 - powers.shape[1]), (0, 0)))
