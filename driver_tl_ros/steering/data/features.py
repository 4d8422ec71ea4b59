"""One row of features for each state, from the past alone, and with no absolute position.

Angles are those that the reference car would need for the same path, so rows carry between cars.
The time constants are set by hand, not tuned.
"""

from __future__ import annotations

import math
from collections import deque
from itertools import pairwise

import numpy as np

from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.samples import PERIOD, SUBSTEPS, Array, Objects, State
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.data.road_features import NO_ROAD, ROAD_UNITS, TIMES, road_features

REFERENCE_CAR = SteeringResponse(15 * 2.7, understeer=25.0**-2)  # a ratio of 15, and 2.7 m
MIN_SPEED = 0.5  # m/s; standing and reversing are not the driving that the model is for

# In steering readings (20 ms): dense where the present rate shows, sparse further back.
LAGS = (0, 1, 2, 3, 5, 7, 10, 15, 20, 25, 30, 35, 40, 45, 50, 65, 80, 100, 125, 150)
# Steering smoothed once, twice and thrice says what heading and offset it has built up.
SMOOTHING_TIMES = (1.0, 3.0)  # s
TREND_TIME = 4.0  # s
ACTIVITY_TIMES = (0.3, 1.5, 6.0)  # s
# Roughness is the RMS second difference over the RMS first: 0.2 in a sweep, 1.4 in pure jitter.
# Jitter is the same between readings: it shows a sensor with coarse steps.
ROUGHNESS_TIME = 3.0  # s
FAINT = 3e-4  # rad per tick, below which it cannot be told
USUAL_TICKS = 200  # of driving, over which the usual size of a change is averaged
MOVING_TIME = 3.0  # s for which a stop or a start is remembered
ACCELERATION_TIME = 0.7  # s
MAX_CLOSING = 30.0  # m/s; a faster change of the gap is a change of vehicle
FRAME_TICKS = 30  # the local frame is the car's own, this long ago
REFERENCE_RANGE = 150.0  # m; also the distance given when there is no reference vehicle
REFERENCE_WIDTH = 5.5  # m to either side: this lane and its neighbours

UNITS = {
    **{f"angle_{lag * 20}ms_ago": "rad" for lag in LAGS},
    **{f"smoothed_{time:g}s_{n}": "rad" for time in SMOOTHING_TIMES for n in (1, 2, 3)},
    "trend": "rad",
    **{f"activity_{time:g}s": "rad per 0.1 s" for time in ACTIVITY_TIMES},
    "speed": "m/s",
    "roughness": "ratio",
    "local_x": "m",
    "local_y": "m",
    "local_heading": "rad",
    "reference_x": "m",
    "reference_y": "m",
    "objects_known": "0 or 1",
    "reference_closing": "m/s",
    "usual_change": "rad per 0.1 s",
    "moving": "0 to 1",
    "jitter": "ratio",
    **ROAD_UNITS,
}
COLUMN = {name: index for index, name in enumerate(UNITS)}
ANGLE = 0
SPEED = COLUMN["speed"]
ROUGHNESS = COLUMN["roughness"]
ACTIVITY = slice(COLUMN["trend"] + 1, SPEED)
REFERENCE = slice(COLUMN["reference_x"], COLUMN["reference_closing"] + 1)
ROAD = slice(len(UNITS) - len(ROAD_UNITS), len(UNITS) - len(ROAD_UNITS) + len(TIMES))

_FAST, _SLOW, _TREND, _ROUGHNESS, _MOVING, _ACCELERATION, *_ACTIVITY_GAINS = (
    1 - math.exp(-PERIOD / time)
    for time in (
        *SMOOTHING_TIMES,
        TREND_TIME,
        ROUGHNESS_TIME,
        MOVING_TIME,
        ACCELERATION_TIME,
        *ACTIVITY_TIMES,
    )
)
_ARE_ANGLES = np.array([unit.startswith("rad") for unit in UNITS.values()], float)
_ARE_ANGLES[COLUMN["local_heading"]] = 0


def car_scale(response: SteeringResponse, speed: float) -> float:
    """This car's steering over the reference car's, on the same path."""
    return response.per_curvature(speed) / REFERENCE_CAR.per_curvature(speed)


def angle_column(seconds_ago: float) -> int:
    return LAGS.index(round(seconds_ago / PERIOD * SUBSTEPS))


def recent_rates() -> Array:
    """(features, lags - 1): rows times this are the mean change per tick between the lags."""
    matrix = np.zeros((len(UNITS), len(LAGS) - 1))
    for column, (near, far) in enumerate(pairwise(LAGS)):
        matrix[[column, column + 1], column] = np.array([1, -1]) * SUBSTEPS / (far - near)
    return matrix


class History:
    """The past of one unbroken stretch of driving. Before it, the wheel is taken to be still."""

    def __init__(self, first: State) -> None:
        self._angles = [first.angle] * (LAGS[-1] + 1)  # newest first
        self._smoothed = [0.0] * 6
        self._trend = first.angle
        self._powers = [0.0] * len(ACTIVITY_TIMES)
        self._jolt_power = self._jitter_power = self._change_power = 0.0
        self._path = deque([(0.0, 0.0, first.yaw)], maxlen=FRAME_TICKS + 1)
        self._usual = self._moving = self._acceleration = self._closing = 0.0
        self._speed, self._gap = first.speed, math.inf
        self.ticks = self._moving_ticks = 0

    def jolt(self, angle: float) -> float:
        """How far `angle` is from where the last tick's rate would have taken the wheel."""
        return abs(angle - 2 * self._angles[0] + self._angles[SUBSTEPS])

    def advance(self, state: State, road: RoadAhead | None, response: SteeringResponse) -> Array:
        angle, angles = state.angle, self._angles
        power, jolt = (angle - angles[0]) ** 2, self.jolt(angle) ** 2
        self._note_motion(state.speed, abs(angle - angles[0]))
        if self.ticks:
            angles[:0] = reversed(state.recent_angles or (angle,) * SUBSTEPS)
            del angles[-SUBSTEPS:]
        self.ticks += 1

        smoothed = self._smoothed
        for stage, gain in enumerate((_FAST, _FAST, _FAST, _SLOW, _SLOW, _SLOW)):
            smoothed[stage] += gain * (
                (smoothed[stage - 1] if stage % 3 else angle) - smoothed[stage]
            )
        self._trend += _TREND * (angle - self._trend)
        self._powers = [
            p + g * (power - p) for p, g in zip(self._powers, _ACTIVITY_GAINS, strict=True)
        ]
        self._jolt_power += _ROUGHNESS * (jolt - self._jolt_power)
        a, b, c, d, e, f = angles[:6]
        jitter = math.hypot(a - 2 * b + c, b - 2 * c + d, c - 2 * d + e, d - 2 * e + f) ** 2
        self._jitter_power += _ROUGHNESS * (jitter - self._jitter_power)
        self._change_power += _ROUGHNESS * (power - self._change_power)

        row = np.empty(len(UNITS))
        row[: ROAD.start] = (
            *[angles[lag] for lag in LAGS],
            *smoothed,
            self._trend,
            *map(math.sqrt, self._powers),
            state.speed,
            math.sqrt((self._jolt_power + FAINT**2 / 2) / (self._change_power + FAINT**2)),
            *self._local_pose(state),
            *self._reference(state.objects),
            self._usual,
            self._moving,
            math.sqrt(self._jitter_power / (self._change_power + FAINT**2)),
        )
        row[ROAD.start :] = (
            road_features(road, state.speed, self._acceleration, response)
            if road and state.speed > -MIN_SPEED
            else NO_ROAD
        )
        row *= car_scale(response, state.speed) ** -_ARE_ANGLES
        return row

    def _note_motion(self, speed: float, change: float) -> None:
        self._acceleration += _ACCELERATION * ((speed - self._speed) / PERIOD - self._acceleration)
        self._speed, moving = speed, abs(speed) > MIN_SPEED
        self._moving += _MOVING * (moving - self._moving)
        if moving and self.ticks:  # a stop does not make the driver a calmer one
            self._moving_ticks = min(self._moving_ticks + 1, USUAL_TICKS)
            self._usual += (change - self._usual) / self._moving_ticks

    def _reference(self, objects: Objects | None) -> tuple[float, float, float, float]:
        ahead, left, known = reference(objects)
        closing, self._gap = (self._gap - ahead) / PERIOD, ahead
        steady = abs(closing) < MAX_CLOSING
        self._closing = self._closing + _FAST * (closing - self._closing) if steady else 0.0
        return ahead, left, known, self._closing

    def _local_pose(self, state: State) -> tuple[float, float, float]:
        # Dead reckoning, so that a jump of the navigation's origin changes nothing.
        x, y, yaw = self._path[-1]
        heading, step = (yaw + state.yaw) / 2, state.speed * PERIOD
        x, y = x + step * math.cos(heading), y + step * math.sin(heading)
        self._path.append((x, y, state.yaw))
        x0, y0, yaw0 = self._path[0]
        cos, sin = math.cos(yaw0), math.sin(yaw0)
        return cos * (x - x0) + sin * (y - y0), cos * (y - y0) - sin * (x - x0), state.yaw - yaw0


def reference(objects: Objects | None) -> tuple[float, float, float]:
    """The nearest vehicle ahead, in this lane or the next."""
    nearest = [REFERENCE_RANGE, 0.0]
    if objects is not None:
        for position in objects.vehicles().positions.tolist():
            if 0 < position[0] < nearest[0] and abs(position[1]) < REFERENCE_WIDTH:
                nearest = position
    return nearest[0], nearest[1], float(objects is not None)
