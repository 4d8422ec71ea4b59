"""One row of features for each state, and the Gaussian process's inputs from such rows.

Features use only the past and hold no position. Their angles are those that a reference car would
need for the same path, so that rows carry over between cars.

Each block names its columns, computes them, and turns them into inputs. An input is multiplied by
the prior standard deviation of its coefficient, which is its size. To add a feature, write a block
and put it in BLOCKS: rows that were stored without its columns read them as zero.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from driver_tl_ros.road.ahead import RoadAhead, RoadSource
from driver_tl_ros.samples import PERIOD, SUBSTEPS, Array, Objects, State
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.horizons import HORIZONS, TICKS, interpolation

REFERENCE_CAR = SteeringResponse(15 * 2.7, understeer=25.0**-2)  # a ratio of 15, and 2.7 m
MIN_SPEED = 0.5  # m/s; standing and reversing are not the driving that the model is for
ACCELERATION_TIME = 0.7  # s over which the acceleration is averaged
LEVEL_TICKS = 8  # an angle counts like the rate that would reach it in this many ticks
BUSY = 0.005  # rad per tick, above which errors grow with the wheel's activity


class Moment(NamedTuple):
    """What a block is told at each tick."""

    state: State
    acceleration: float
    road: RoadAhead | None
    response: SteeringResponse


class BlockInputs(NamedTuple):
    linear: Sequence[Array]  # each (n, any), in radians
    mean: Array | float = 0.0  # (n, horizons) the change of angle to expect before any learning


class Block(Protocol):
    UNITS: ClassVar[dict[str, str]]  # of each column, by name

    def __init__(self, first: State) -> None: ...

    def advance(self, moment: Moment) -> Sequence[float]:
        """This tick's columns, with angles as this car measures them."""

    @staticmethod
    def inputs(x: Array, earlier: Sequence[BlockInputs]) -> BlockInputs:
        """From whole rows (n, features), and the inputs of the blocks before this one."""


def _gain(seconds: float) -> float:
    """Of a moving average with this time constant, for each tick."""
    return 1 - math.exp(-PERIOD / seconds)


class WheelBlock:
    """The last 3 s of steering. Before the first state, the wheel is taken to have been still.

    The next change is a sum of recent rates and angles. The coefficients of the main ones depend
    on the situation: a turn that is being unwound goes on differently from a lane-keeping swing.
    """

    # In steering readings (20 ms): dense where the present rate shows, sparse further back.
    LAGS = (0, 1, 2, 3, 5, 7, 10, 15, 20, 25, 30, 35, 40, 45, 50, 65, 80, 100, 125, 150)
    UNITS: ClassVar[dict[str, str]] = {
        **{f"angle_{lag * 20}ms_ago": "rad" for lag in LAGS},
        # Steering smoothed once, twice and thrice says what heading and offset it has built up.
        **{f"smoothed_{time}s_{n}": "rad" for time in (1, 3) for n in (1, 2, 3)},
        "trend": "rad",  # smoothed over 4 s
        "straight_ahead": "rad",  # the angle at which the car goes straight
        **{f"activity_{time}s": "rad per 0.1 s" for time in (0.3, 1.5, 6)},  # RMS change
        "usual_change": "rad per 0.1 s",  # over the last 20 s on the move
        "roughness": "ratio",  # RMS second difference over RMS first: 0.2 in a sweep, 1.4 in noise
        "jitter": "ratio",  # the same between readings: it shows a sensor with coarse steps
    }
    FAINT = 3e-4  # rad per tick: a wheel that moves less is being held still
    FASTEST = 0.6  # rad per tick, beyond which a faster wheel does not go any further

    RATE_SIZE, LEVEL_SIZE, JITTER_SIZE = 0.35, 0.08, 1.5
    TERMS = 5
    # Of those terms, whose coefficients vary with the situation.
    MOMENTUM_SIZE, EARLIER_SIZE, TREND_SIZE, RETURN_SIZE, TURN_SIZE = 1.0, 0.4, 0.18, 1.6, 0.24
    # By how many times its size a coefficient varies with the driving, and with a turn's phase.
    DRIVING_SIZE, PHASE_SIZE = 0.07, 0.35

    _SMOOTHING = (*[_gain(1)] * 3, *[_gain(3)] * 3)
    _ACTIVITY = (_gain(0.3), _gain(1.5), _gain(6))
    _TREND, _ROUGHNESS, _USUAL_TICKS = _gain(4), _gain(3), 200

    def __init__(self, first: State) -> None:
        self._angles: list[float] = []  # newest first
        self._smoothed, self._trend = [0.0] * 6, first.angle
        self._powers = [0.0] * 3
        self._change_power = self._jolt_power = self._jitter_power = self._usual = 0.0
        self._moving_ticks = 0

    def advance(self, moment: Moment) -> Sequence[float]:
        state, angles, smoothed = moment.state, self._angles, self._smoothed
        angle = state.angle
        if angles:
            angles[:0] = reversed(state.recent_angles or (angle,) * SUBSTEPS)
            del angles[-SUBSTEPS:]
            if abs(state.speed) > MIN_SPEED:  # a stop does not make the driver a calmer one
                self._moving_ticks = min(self._moving_ticks + 1, self._USUAL_TICKS)
                self._usual += (abs(angle - angles[SUBSTEPS]) - self._usual) / self._moving_ticks
        else:
            angles += [angle] * (self.LAGS[-1] + 1)

        for stage, gain in enumerate(self._SMOOTHING):
            smoothed[stage] += gain * (
                (smoothed[stage - 1] if stage % 3 else angle) - smoothed[stage]
            )
        self._trend += self._TREND * (angle - self._trend)
        a, b, c, d, e, f = angles[:6]
        power, jolt = (angle - f) ** 2, angle - 2 * f + angles[2 * SUBSTEPS]
        jitter = math.hypot(a - 2 * b + c, b - 2 * c + d, c - 2 * d + e, d - 2 * e + f)
        self._powers = [
            p + g * (power - p) for p, g in zip(self._powers, self._ACTIVITY, strict=True)
        ]
        self._change_power += self._ROUGHNESS * (power - self._change_power)
        self._jolt_power += self._ROUGHNESS * (jolt * jolt - self._jolt_power)
        self._jitter_power += self._ROUGHNESS * (jitter * jitter - self._jitter_power)
        faint = self.FAINT**2
        return (
            *[angles[lag] for lag in self.LAGS],
            *smoothed,
            self._trend,
            moment.response.offset,
            *map(math.sqrt, self._powers),
            self._usual,
            math.sqrt((self._jolt_power + faint / 2) / (self._change_power + faint)),
            math.sqrt(self._jitter_power / (self._change_power + faint)),
        )

    @staticmethod
    def inputs(x: Array, earlier: Sequence[BlockInputs]) -> BlockInputs:
        activity, roughness = column(x, "activity_1.5s"), column(x, "roughness")
        # A wheel that is held still is predicted to stay.
        unheld = activity / (
            (activity + WheelBlock.FAINT) * np.hypot(1, activity / WheelBlock.FASTEST)
        )
        rates, levels = x @ _RATES * unheld, x @ _LEVELS
        # The present rate lasts as long as smooth steering does, and dies out as rough does.
        persistence = np.maximum(0.97 - roughness * roughness / 2, 0)
        momentum = persistence**_DECAY @ _MOMENTUM_SUMS * rates[:, :1]
        # An angle that is held, as in a long bend, is no sign of a coming return.
        reach = activity * _LEVEL_REACH + 1e-12
        limited = reach * np.tanh(levels / reach) * unheld

        # A turn of more than a radian or so is unwound, however still the wheel is in it.
        angle, speed = LEVEL_TICKS * levels[:, :1], np.maximum(column(x, "speed"), 0)
        turn = levels[:, :1] * np.tanh(angle) ** 2 * np.tanh(speed / 2) * unheld
        terms = np.concatenate(
            [
                momentum[:, 2:3] * (WheelBlock.MOMENTUM_SIZE / 2),
                rates[:, 1:2] * WheelBlock.EARLIER_SIZE,
                limited[:, 1:2] * WheelBlock.TREND_SIZE,
                limited[:, :1] * WheelBlock.RETURN_SIZE,
                turn * WheelBlock.TURN_SIZE,
            ],
            axis=1,
        )
        situated = terms[:, :, None] * WheelBlock._situation(x, angle, speed, activity)[:, None, :]
        jittery = rates[:, _FINEST] * (WheelBlock.JITTER_SIZE * np.tanh(2 * column(x, "jitter")))
        linear = (
            terms,
            momentum * WheelBlock.RATE_SIZE,
            rates * WheelBlock.RATE_SIZE,
            jittery,
            limited[:, 1:] * WheelBlock.LEVEL_SIZE,
            situated.reshape(len(x), -1),
        )
        return BlockInputs(linear, momentum @ _MOMENTUM_MEAN)

    @staticmethod
    def _situation(x: Array, angle: Array, speed: Array, activity: Array) -> Array:
        """(n, 9) numbers of about -1 to 1 that left and right share."""
        size = np.abs(angle)
        peak = np.abs(x[:, : len(WheelBlock.LAGS)] - column(x, "straight_ahead")).max(
            1, keepdims=True
        )
        logs = np.log(np.abs(x[:, _LOGGED]) + _LOG_FLOORS)
        situation = np.concatenate(
            [
                logs @ _LOG_MAP,  # a busy wheel, a fast car, a rough wheel, a newly busy wheel
                column(x, "acceleration") / 1.5,
                x @ _RECENT_RATE / (activity + 1e-4),  # winding on or off
                size / 1.5,
                size / (20 * activity + 0.01),  # a held angle
                size / (peak + 0.05),  # near the turn's peak
            ],
            axis=1,
        )
        situation[:, :4] -= _TYPICAL_LOGS
        np.tanh(situation[:, :-1], out=situation[:, :-1])
        situation[:, 5:6] *= np.tanh(angle / (10 * activity + 0.02))
        driving, phase = WheelBlock.DRIVING_SIZE, WheelBlock.PHASE_SIZE
        situation[:, -3:] = 2 * situation[:, -3:] - (0, 1, 1)
        situation *= (driving, driving, driving, phase, driving, driving, phase, phase, phase)
        return situation


class MotionBlock:
    """The car's speed, and its pose in its own frame of 3 s ago, which the paper's method takes."""

    UNITS: ClassVar[dict[str, str]] = {
        "speed": "m/s",
        "acceleration": "m/s^2",
        "moving": "0 to 1",  # over the last 3 s
        "local_x": "m",
        "local_y": "m",
        "local_heading": "rad of yaw",
    }
    _MOVING, _FRAME_TICKS = _gain(3), 30

    def __init__(self, first: State) -> None:
        self._moving = 0.0
        self._path = deque([(0.0, 0.0, first.yaw)], maxlen=self._FRAME_TICKS + 1)

    def advance(self, moment: Moment) -> Sequence[float]:
        speed, yaw = moment.state.speed, moment.state.yaw
        self._moving += self._MOVING * ((abs(speed) > MIN_SPEED) - self._moving)
        # Dead reckoning, so that a jump of the navigation's origin changes nothing.
        x, y, before = self._path[-1]
        heading, step = (before + yaw) / 2, speed * PERIOD
        x, y = x + step * math.cos(heading), y + step * math.sin(heading)
        self._path.append((x, y, yaw))
        x0, y0, yaw0 = self._path[0]
        cos, sin, x, y = math.cos(yaw0), math.sin(yaw0), x - x0, y - y0
        pose = cos * x + sin * y, cos * y - sin * x, yaw - yaw0
        return speed, moment.acceleration, self._moving, *pose

    @staticmethod
    def inputs(x: Array, earlier: Sequence[BlockInputs]) -> BlockInputs:
        return BlockInputs(())  # speed and acceleration act through the wheel's situation


class VehicleBlock:
    """The reference vehicle: the nearest one ahead, in this lane or the next."""

    UNITS: ClassVar[dict[str, str]] = {
        "reference_x": "m",
        "reference_y": "m",
        "objects_known": "0 or 1",
        "reference_closing": "m/s",
    }
    RANGE = 150.0  # m; also the distance given when there is none
    WIDTH = 5.5  # m to either side
    MAX_CLOSING = 30.0  # m/s; a faster change of the gap is a change of vehicle
    HEADWAYS = np.array([0.0, 1.2, 2.4])  # s, round each of which it has its own effect
    SIZE, SWERVE_SIZE = 0.004, 0.05
    _SMOOTHING = _gain(1)

    def __init__(self, first: State) -> None:
        self._gap, self._closing = math.inf, 0.0

    def advance(self, moment: Moment) -> Sequence[float]:
        ahead, left, known = reference(moment.state.objects)
        closing, self._gap = (self._gap - ahead) / PERIOD, ahead
        self._closing += self._SMOOTHING * (closing - self._closing)
        if not abs(closing) < self.MAX_CLOSING:
            self._closing = 0.0
        return ahead, left, known, self._closing

    @staticmethod
    def inputs(x: Array, earlier: Sequence[BlockInputs]) -> BlockInputs:
        ahead, left, known, closing = x[:, _VEHICLE].T[:, :, None]
        headway = ahead / np.maximum(column(x, "speed"), 0.01)
        # Drivers swerve round an obstacle, and back, at a headway of their own.
        stages = (
            known * (ahead < VehicleBlock.RANGE) * np.exp(-((headway - VehicleBlock.HEADWAYS) ** 2))
        )
        wheel = x @ _SWERVE * VehicleBlock.SWERVE_SIZE
        near = VehicleBlock.SIZE * stages[:, 1:2] * np.exp(-left * left / 4)
        swerve = (stages[:, :, None] * wheel[:, None, :]).reshape(len(x), -1)
        # Overtaking has a side, so the first and third do not mirror between left and right.
        return BlockInputs((near, near * left, near * np.tanh(closing / 4), swerve))


def reference(objects: Objects | None) -> tuple[float, float, float]:
    """The reference vehicle's position, and whether the objects are known."""
    nearest = [VehicleBlock.RANGE, 0.0]
    if objects is not None:
        for position in objects.vehicles().positions.tolist():
            if 0 < position[0] < nearest[0] and abs(position[1]) < VehicleBlock.WIDTH:
                nearest = position
    return nearest[0], nearest[1], float(objects is not None)


class RoadBlock:
    """The road ahead, as the steering that it asks for from 3 s ago to 4 s from now."""

    # s from now. The curvature is averaged between each two: finely where the car soon will be.
    EDGES = np.array([-3, -2, -1, -0.5, -0.2, 0.2, 0.5, 0.8, 1.2, 1.7, 2.25, 2.75, 3.3, 4.2])
    TIMES = (EDGES[1:] + EDGES[:-1]) / 2
    NOW = 4  # the stretch that the car is on
    UNITS: ClassVar[dict[str, str]] = {
        **{f"road_{time:+.2f}s": "rad" for time in TIMES},
        "road_confidence_now": "0 to 1",
        "road_confidence_ahead": "0 to 1",
        "road_is_sensed": "0 or 1",  # by a camera, and not remembered or mapped
        "road_leaving": "probability",
    }
    SLOWEST = 2.0  # m/s at which the road is read; a slower car meets that much less of it
    TREND_TIME = 2.0  # s for which the present acceleration is taken to last

    # Each pair is for a remembered or mapped road, and for one that a camera sees.
    FOLLOWED = (0.7, 0.12)  # the share of a change of the road that the wheel is expected to follow
    SLACK = (1.25, 0.2)  # rad by which the wheel may be off what the road asks, plus half of that
    # Of the road's changes, the wheel's distance from it, the wheel's terms, and a camera's extra.
    CHANGE_SIZE, MISFIT_SIZE, WHEEL_SIZE, SENSED_SIZE = 0.5, 2.0, 0.35, 0.25

    def __init__(self, first: State) -> None:
        pass

    def advance(self, moment: Moment) -> Sequence[float]:
        """Each change of the road counts as far as it is believed."""
        state, acceleration, road, response = moment
        speed = state.speed
        if road is None or speed < -self.SLOWEST:
            return _NO_ROAD
        speeds = np.maximum(speed + acceleration * _TRENDS, max(speed / 2, self.SLOWEST))
        lengths = speeds * _DURATIONS
        distances = lengths @ _TO_EDGES
        turns = np.interp(distances, road.distance, road.turn)
        angles = response.angle((turns[1:] - turns[:-1]) / lengths, speeds)
        confidence = np.interp(distances, road.distance, road.confidence, 0.0, 0.0)
        changes = (angles[1:] - angles[:-1]) * confidence[_FAR_EDGES]
        if speed < self.SLOWEST:
            soon = max(speed + acceleration * self.TREND_TIME / 2, speed / 2, 0.0)
            changes *= min(soon / self.SLOWEST, 1.0)
        asked = (angles[self.NOW] + changes @ _FROM_NOW).tolist()
        sensed = road.source is RoadSource.CAMERA
        return *asked, confidence[self.NOW + 1], confidence[-3], sensed, road.leaving

    @staticmethod
    def inputs(x: Array, earlier: Sequence[BlockInputs]) -> BlockInputs:
        if not x[:, ROAD.start :].any():
            return BlockInputs((np.zeros((len(x), _ROAD_INPUTS)),))
        asked, sensed = x[:, ROAD.start + RoadBlock.NOW, None], column(x, "road_is_sensed")
        slack = np.where(sensed, RoadBlock.SLACK[1], RoadBlock.SLACK[0]) + np.abs(asked) / 2
        following = 1 / (1 + ((asked - x[:, ANGLE, None]) / slack) ** 2)
        confidence = column(x, "road_confidence_now") * following
        changes = x @ _ROAD_CHANGES * (RoadBlock.CHANGE_SIZE * following)
        misfits = x @ _MISFITS * (RoadBlock.MISFIT_SIZE * confidence)
        # On a known road the wheel's own past says less, and its terms are partly taken back.
        wheel = earlier[0].linear[0] * (RoadBlock.WHEEL_SIZE * column(x, "road_confidence_ahead"))
        extra = RoadBlock.SENSED_SIZE * sensed
        share = np.where(sensed, RoadBlock.FOLLOWED[1], RoadBlock.FOLLOWED[0]) * following
        linear = changes, misfits, wheel, changes * extra, misfits * extra
        return BlockInputs(linear, x @ _ROAD_MEAN * share)


BLOCKS: tuple[type[Block], ...] = (
    WheelBlock,
    MotionBlock,
    VehicleBlock,
    RoadBlock,
)  # the road stays last
UNITS = {name: unit for block in BLOCKS for name, unit in block.UNITS.items()}
COLUMN = {name: index for index, name in enumerate(UNITS)}
ANGLE, SPEED = COLUMN["angle_0ms_ago"], COLUMN["speed"]
ROAD = slice(
    len(UNITS) - len(RoadBlock.UNITS), len(UNITS) - len(RoadBlock.UNITS) + len(RoadBlock.TIMES)
)


def column(x: Array, name: str) -> Array:
    """(n, 1)"""
    return x[:, COLUMN[name], None]


def angle_column(seconds_ago: float) -> int:
    return COLUMN[f"angle_{round(seconds_ago * 1000)}ms_ago"]


def car_scale(response: SteeringResponse, speed: float) -> float:
    """This car's steering over the reference car's, on the same path."""
    return response.per_curvature(speed) / REFERENCE_CAR.per_curvature(speed)


class History:
    """Makes the rows of one unbroken stretch of driving."""

    _GAIN = _gain(ACCELERATION_TIME)
    _ARE_ANGLES = np.array([unit in ("rad", "rad per 0.1 s") for unit in UNITS.values()])

    def __init__(self, first: State) -> None:
        self._blocks = [block(first) for block in BLOCKS]
        self._speed, self._acceleration = first.speed, 0.0

    def advance(self, state: State, road: RoadAhead | None, response: SteeringResponse) -> Array:
        change, self._speed = (state.speed - self._speed) / PERIOD, state.speed
        self._acceleration += self._GAIN * (change - self._acceleration)
        moment = Moment(state, self._acceleration, road, response)
        values: list[float] = []
        for block in self._blocks:
            values += block.advance(moment)
        row = np.array(values)
        return np.divide(row, car_scale(response, state.speed), out=row, where=self._ARE_ANGLES)


class Design(NamedTuple):
    """Rows as the Gaussian process sees them. Its kernel is the inner product of `linear`."""

    linear: Array  # (n, inputs)
    mean: Array  # (n, horizons) the prior mean of the change of angle
    road_mean: Array | float  # the road's part of that

    def change(self, coefficients: Array) -> Array:
        """(n, horizons) in radians."""
        return np.asarray(self.mean + self.linear @ coefficients)

    def road_change(self, coefficients: Array) -> Array:
        """The part of `change` that is gone if no road is known."""
        return np.asarray(self.road_mean + self.linear[:, ROAD_INPUTS] @ coefficients[ROAD_INPUTS])


def design(x: Array) -> Design:
    x = x.astype(float, copy=False)
    blocks: list[BlockInputs] = []
    for block in BLOCKS:
        blocks.append(block.inputs(x, blocks))
    linear = np.concatenate([part for each in blocks for part in each.linear], axis=1)
    return Design(linear, np.asarray(sum(each.mean for each in blocks)), blocks[-1].mean)


def precision(x: Array) -> Array:
    """(n,) a row's weight in a fit, so that parking does not drown the motorway."""
    return np.asarray(np.hypot(1, x[:, COLUMN["activity_1.5s"]] / BUSY) ** -0.5)


# The linear maps from a row to the blocks' inputs.
def _unit(name: str) -> Array:
    return np.asarray(np.eye(len(UNITS))[COLUMN[name]])


def _rate(near: int, far: int) -> Array:
    """The mean change per tick between two lags."""
    angles = _unit(f"angle_{near * 20}ms_ago") - _unit(f"angle_{far * 20}ms_ago")
    return angles * SUBSTEPS / (far - near)


_SUMMARY = [_rate(0, 2), _rate(0, 5) - _rate(5, 10), _rate(0, 15), _rate(15, 30), _rate(30, 65)]
_RATES = np.column_stack(
    [_rate(0, 3), _rate(5, 20), *map(_rate, WheelBlock.LAGS, WheelBlock.LAGS[1:]), *_SUMMARY]
)
_FINEST = [0, *range(2, 8)]  # of those rates: back to 0.2 s
_RECENT_RATE = _rate(0, 15)[:, None]
_ANGLE = _unit("angle_0ms_ago") - _unit("straight_ahead")
_SMOOTHED = [_unit(f"smoothed_{t}s_{n}") - _unit("straight_ahead") for t in (1, 3) for n in (1, 2)]
_FROM_TREND = _unit("angle_0ms_ago") - _unit("trend")
_LEVELS = np.column_stack([_ANGLE, _FROM_TREND, _ANGLE, *_SMOOTHED]) / LEVEL_TICKS
_LEVEL_REACH = np.array([1.0, *[3.0] * 6])  # activities, at which each stops counting for more

_MOMENTUM_TICKS = np.array([1, 3, 6, 10])
_DECAY = np.arange(1, 11) ** 1.2
_MOMENTUM_SUMS = (np.arange(10)[:, None] < _MOMENTUM_TICKS).astype(float)
_MOMENTUM_MEAN = interpolation(TICKS, _MOMENTUM_TICKS)

_LOGGED = [COLUMN[name] for name in ("activity_1.5s", "speed", "roughness", "activity_6s")]
_LOG_FLOORS = np.array([0.002, 2.0, 0.05, 0.002])
_LOG_MAP = np.array([[0.67, 0, 0, 1], [0, 1.5, 0, 0], [0, 0, 1.4, 0], [0, 0, 0, -1]])
_TYPICAL_LOGS = np.log([0.0136, 16, 0.7, 0.0136]) @ _LOG_MAP

_VEHICLE = slice(COLUMN["reference_x"], COLUMN["reference_closing"] + 1)
_SWERVE = np.column_stack([_ANGLE, _SMOOTHED[1], 5 * _rate(0, 5)])

_NO_ROAD = (0.0,) * len(RoadBlock.UNITS)
_DURATIONS = np.diff(RoadBlock.EDGES)
_TRENDS = RoadBlock.TIMES.clip(-RoadBlock.TREND_TIME, RoadBlock.TREND_TIME)
# The distance to each edge, from the length of each stretch.
_TO_EDGES = np.triu(np.ones((len(RoadBlock.TIMES), len(RoadBlock.EDGES))), 1)
_TO_EDGES -= (_TO_EDGES[:, RoadBlock.NOW, None] + _TO_EDGES[:, RoadBlock.NOW + 1, None]) / 2
# The sum of the changes between the present stretch and each other one, and the edges they lead to.
_FROM_NOW = np.triu(np.ones((len(RoadBlock.TIMES) - 1, len(RoadBlock.TIMES))), 1)
_FROM_NOW -= _FROM_NOW[:, RoadBlock.NOW, None].copy()
_FAR_EDGES = np.delete(np.arange(len(RoadBlock.EDGES)), [RoadBlock.NOW, RoadBlock.NOW + 1])

_ASKED = np.eye(len(UNITS))[ROAD].T
_AHEAD = _ASKED[:, RoadBlock.NOW :]
_ROAD_CHANGES = np.diff(_AHEAD)
_ROAD_MEAN = (_AHEAD - _AHEAD[:, :1]) @ interpolation(
    np.array(HORIZONS), RoadBlock.TIMES[RoadBlock.NOW :]
)
# What the road asked for less what the wheel did: the oldest, and then each change of that.
_MISFITS = _ASKED[:, : RoadBlock.NOW + 1].copy()
_MISFITS[: len(WheelBlock.LAGS)] -= interpolation(
    -RoadBlock.TIMES[: RoadBlock.NOW + 1], np.array(WheelBlock.LAGS) * PERIOD / SUBSTEPS
)
_MISFITS = np.column_stack([_MISFITS[:, 0] / LEVEL_TICKS, np.diff(_MISFITS)])
_ROAD_INPUTS = 2 * (_ROAD_CHANGES.shape[1] + _MISFITS.shape[1]) + WheelBlock.TERMS
ROAD_INPUTS = slice(-_ROAD_INPUTS, None)  # of `Design.linear`
INPUTS = design(np.zeros((1, len(UNITS)))).linear.shape[1]
