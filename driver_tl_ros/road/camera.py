"""The road ahead from a lane camera: its line, filtered over time, and the way back onto it."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, within
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import Array, RoadLine, State

MAX_AGE = 1.0  # s for which the last line is carried on
CONFIDENCE = 0.8
FADE = 3.0  # s ahead at which it is halved
MIN_SPEED = 5.0  # m/s; a slower driver returns to the lane over the same distance as at this
NOISE_MEMORY = 50  # frames
# Tuned on R3's scenarios 002 and 003.
DRIFT = 1e-4  # 1/m: the noise of the curvature at which a new frame counts half
RETURN = 2.0  # s in which a driver turns back to the lane's direction
CENTRING = 0.7  # how much of the offset from the lane's centre the driver then takes out
BIAS_MEMORY = 300  # frames over which the gyro's bias against the camera is averaged
MAX_BIAS_STEP = 0.01  # rad/s; more is the car's own manoeuvre

_SHARES = np.linspace(0.0, 1.0, 25)
_POWERS = np.column_stack([_SHARES, _SHARES**2 / 2])


class CameraRoad:
    """Its curvature includes the gyro's bias, so that it compares with the car's own."""

    def __init__(self, odometer: Odometer) -> None:
        self._odometer = odometer
        self._bias, self._frames = 0.0, 10  # as if these frames had shown none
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
            seen = len(line.points) > 1 and line.points[-1, 0] > 0
            if seen and state.time - line.time < MAX_AGE and np.isfinite(line.points.sum()):
                self._estimate = self._filtered(line, state)
        return self._estimate if state.time - self._time < MAX_AGE else None

    def _filtered(self, line: RoadLine, state: State) -> RoadEstimate:
        odometer = self._odometer
        x, y = line.points.T
        offset, slope, c2, c3 = (_cubic_fit(x.astype(float).tobytes()) @ y).tolist()
        distance, length = odometer.at_time(line.time)[0], float(x[-1])
        # The curvature at the car and in the middle of the view, without assuming small angles.
        curvature = 2 * c2 / (1 + slope**2) ** 1.5
        middle_slope = slope + c2 * length + 0.75 * c3 * length**2
        middle = (2 * c2 + 3 * c3 * length) / (1 + middle_slope**2) ** 1.5
        gain = self._gain(middle, line.time - self._time)
        self._curvature += self._change * (distance - self._distance)
        self._curvature += gain * (curvature - self._curvature)
        self._change += gain * ((middle - curvature) / (length / 2) - self._change)
        self._time, self._distance = line.time, distance

        speed = max(odometer.speed, MIN_SPEED)
        if speed > MIN_SPEED and not math.isnan(state.yaw_rate):
            self._frames = min(self._frames + 1, BIAS_MEMORY)
            excess = odometer.yaw_rate - speed * curvature - self._bias
            self._bias += max(-MAX_BIAS_STEP, min(excess, MAX_BIAS_STEP)) / self._frames
        ahead = _SHARES * length
        steady = self._curvature + self._bias / speed
        heading = _POWERS @ (steady * length, self._change * length**2)
        phase = ahead / (RETURN * speed)
        heading += (CENTRING * offset / (RETURN * speed) * phase - math.atan(slope)) * np.exp(
            -phase
        )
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
