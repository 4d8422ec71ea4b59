"""Where the car will go, from its predicted steering and speed.

The turn rate ahead is the present one, plus terms whose weights are learnt as the car drives. They
belong to the car and its navigation, not to the driver. They settle within minutes, and are not
stored.
"""

from __future__ import annotations

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.learning.regression import OnlineRegression
from driver_tl_ros.samples import PERIOD, RATE, Array, State
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.horizons import HORIZONS
from driver_tl_ros.steering.lane_changes.readings import RoadReading

STEPS = 3 * RATE
TIMES = np.arange(1, STEPS + 1) / RATE  # s
NEGLIGIBLE = 0.02  # m
_NO_SHIFT = np.zeros((STEPS, 2))
TIMES.flags.writeable = _NO_SHIFT.flags.writeable = False  # every path shares them

YAW_LAG = PERIOD  # s by which the yaw rate follows the wheel
# Averaging times in s, as gains per tick; tuned with the path model's weights.
_ACCELERATION, _RECENT, _LASTING = (1 - math.exp(-PERIOD / time) for time in (0.6, 1.0, 4.5))
# More than these in one tick is a jump of the navigation, and not the car's motion.
MAX_SLIP, MAX_DRIFT, MAX_ACCELERATION, MAX_OVERRUN = 0.2, 0.3, 30.0, 5.0  # rad, rad/s, m/s², m/s
MIN_STEP = 0.3  # m: a shorter step shows little of the track's direction

# All were tuned on UAH-DriveSet's D1-D3, R3's 002 and 003, and the Genesis bags.
# Each term's weight at the start, and its standard deviation between cars.
TURN_TERMS = {
    "steering": (1.0, 0.15),  # the predicted change of angle, through the car's response
    "speeding up": (0.6, 0.15),  # the same angle turns a faster car faster
    "gust": (-0.6, 0.15),  # yaw that the steering does not explain dies away
    "recent slip": (0.3, 0.3),  # the track runs at an angle to the heading
    "lasting slip": (0.4, 0.3),
    "recent drift": (0.2, 0.3),  # the heading turns faster than the yaw rate says
    "lasting drift": (0.4, 0.3),
    "off road": (-0.15, 0.15),  # the driver comes back to the road's own turn
}
SPEED_TERMS = {"acceleration": (0.9, 0.3), "overrun": (0.5, 0.3)}
GUST_TIME, ACCELERATION_TIME = 0.4, 3.0  # s in which each dies away
BAND_GAIN = 0.35  # of the uncertainty's logarithm, for each path that is checked
BAND_LIMITS = (0.3, 30.0)  # times the uncertainty at the start
FORGETTING = 1 / 600  # for each path that is checked, which is one every 2 s
MIN_SPEED = 2.0  # m/s; a slower car's path teaches nothing

_MIDDLES, _TIMES_SQUARED = TIMES - PERIOD / 2, TIMES**2
_AT_ONCE = np.eye(STEPS)[0] / PERIOD
# The angle's change since YAW_LAG ago, at the middle of each step less that lag, from its changes
# up to now and up to each horizon.
_TO_STEPS = np.array(
    [
        np.interp(_MIDDLES - YAW_LAG, (-YAW_LAG, 0, *HORIZONS), row)
        for row in np.eye(2 + len(HORIZONS))[1:]
    ]
)
_SUM = np.triu(np.ones((STEPS, STEPS))) * PERIOD  # integrates to the end of each step
_HALF_SUM = _SUM - np.eye(STEPS) * PERIOD / 2  # and to its middle
_SMOOTHING = np.exp(-0.5 * ((TIMES[:, None] - TIMES) / 0.4) ** 2)  # keeps the band's edge smooth
_SMOOTHING /= _SMOOTHING.sum(1, keepdims=True)
# Over time, for the terms that are one number a tick: from `gust` on, and both of speed.
_TURN_SHAPES = np.array(
    [1 - np.exp(-_MIDDLES / GUST_TIME), _AT_ONCE, _AT_ONCE, *np.ones((3, STEPS))]
)
_SPEED_SHAPES = np.array(
    [ACCELERATION_TIME * (1 - np.exp(-_MIDDLES / ACCELERATION_TIME)), np.ones(STEPS)]
)


class CarPath(NamedTuple):
    """Where the car will be at `time + times`, in the navigation's frame."""

    time: float
    times: Array  # (30,) s
    positions: Array  # (30, 2)
    yaws: Array  # (30,)
    speeds: Array  # (30,)
    std: Array  # (30, 2) metres along and across the heading there
    in_world: bool = True  # False for a car with no pose: the path is then in its own frame
    # The chance that the car leaves the road that this path follows, and the path it then takes.
    leaving: float = 0.0
    off_road: Array = _NO_SHIFT  # (30, 2) from `positions` to that path; `std` allows for it

    def branches(self) -> list[tuple[float, CarPath]]:
        """The path as a mixture: each branch's probability, and its path with its own `std`."""
        shift = self.off_road @ (1, 1j)
        if self.leaving * abs(shift[-1]) ** 2 < NEGLIGIBLE**2:
            return [(1.0, self)]
        local = shift * np.exp(-1j * self.yaws)
        variance = self.std**2 - self.leaving * _pairs(local) ** 2
        on_road = self._replace(
            std=np.sqrt(variance.clip(NEGLIGIBLE**2)), leaving=0.0, off_road=_NO_SHIFT
        )
        # Both branches have the same speeds, so the shift's rate gives the other's heading.
        sideways = np.gradient(shift, self.times) * np.exp(-1j * self.yaws)
        yaws = self.yaws + np.angle(1 + sideways / np.maximum(self.speeds, 1.0))
        other = on_road._replace(positions=self.positions + self.off_road, yaws=yaws)
        return [(1 - self.leaving, on_road), (self.leaving, other)]

    @property
    def covariances(self) -> Array:
        """(30, 2, 2) of `positions`."""
        cos, sin = np.cos(self.yaws), np.sin(self.yaws)
        factor = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1) * self.std[:, None]
        return np.asarray(factor @ factor.transpose(0, 2, 1))


class MotionTrends(NamedTuple):
    """For one tick, or with an array in each field. The model relies on the fields' order."""

    time: Any
    x: Any
    y: Any
    in_world: Any  # False for a car with no pose, which is then at the origin
    leaving: Any  # the probability that it leaves the road ahead
    yaw: Any
    speed: Any
    yaw_rate: Any
    angle: Any
    acting_angle: Any  # YAW_LAG ago
    curvature: Any  # that it asks for
    per_curvature: Any
    gust: Any  # rad/s
    recent_slip: Any  # rad
    lasting_slip: Any
    recent_drift: Any  # rad/s
    lasting_drift: Any
    off_road: Any  # rad/s by which the car turns more than the road
    acceleration: Any  # m/s²
    overrun: Any  # m/s by which the track is faster than the speed says


_SPEED_TRENDS = slice(-len(SPEED_TERMS), None)
_TURN_TRENDS = slice(MotionTrends._fields.index("gust"), _SPEED_TRENDS.start)


class TrendFilter:
    """For one unbroken stretch of driving."""

    def __init__(self) -> None:
        self._last: State | None = None
        self._bias = self._acceleration = self._overrun = 0.0
        self._recent_slip = self._lasting_slip = self._recent_drift = self._lasting_drift = 0.0

    def update(
        self, state: State, road: RoadReading, leaving: float, response: SteeringResponse
    ) -> MotionTrends:
        last, speed, rate = self._last or state, state.speed, state.yaw_rate
        per_curvature = response.per_curvature(speed)
        curvature = (last.angle - response.offset) / per_curvature
        in_world = math.isfinite(state.x + state.y)
        unexplained = 0.0 if math.isnan(rate) else rate - speed * curvature
        rate = speed * curvature + unexplained
        self._bias += (_LASTING if self._last else 1.0) * (unexplained - self._bias)
        change = _clipped((speed - last.speed) / PERIOD, MAX_ACCELERATION)
        self._acceleration += _ACCELERATION * (change - self._acceleration)
        if self._last and math.isfinite(state.x + state.y + last.x + last.y):
            self._follow_track(last, state, rate)
        self._last = state
        off_road = road.confidence and road.confidence * (rate - road.here / speed)
        x, y, yaw = (state.x, state.y, state.yaw) if in_world else (0.0, 0.0, 0.0)
        return MotionTrends(
            *(state.time, x, y, in_world, leaving, yaw, speed, rate),
            *(state.angle, last.angle, curvature, per_curvature, unexplained - self._bias),
            *(self._recent_slip, self._lasting_slip, self._recent_drift, self._lasting_drift),
            *(off_road, self._acceleration, self._overrun),
        )

    def _follow_track(self, last: State, state: State, rate: float) -> None:
        heading, speed = (last.yaw + state.yaw) / 2, (last.speed + state.speed) / 2
        cos, sin, dx, dy = math.cos(heading), math.sin(heading), state.x - last.x, state.y - last.y
        step = math.copysign(max(abs(speed) * PERIOD, MIN_STEP), speed)
        slip = _clipped((cos * dy - sin * dx) / step, MAX_SLIP)
        rate = rate if math.isnan(last.yaw_rate) else (rate + last.yaw_rate) / 2
        drift = _clipped((state.yaw - last.yaw) / PERIOD - rate, MAX_DRIFT)
        overrun = _clipped((cos * dx + sin * dy) / PERIOD - speed, MAX_OVERRUN)
        self._recent_slip += _RECENT * (slip - self._recent_slip)
        self._lasting_slip += _LASTING * (slip - self._lasting_slip)
        self._recent_drift += _RECENT * (drift - self._recent_drift)
        self._lasting_drift += _LASTING * (drift - self._lasting_drift)
        self._overrun += _LASTING * (overrun - self._overrun)


def _clipped(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value


class _Unchecked(NamedTuple):
    path: CarPath
    std: Array  # of its branch on the road
    turn_terms: tuple[Array, Array]  # (STEPS,) each: the two that are not one number
    trends: Array
    turn_weights: Array
    speed_weights: Array


class PathModel:
    def __init__(self) -> None:
        self._turn, self._speed = _regression(TURN_TERMS), _regression(SPEED_TERMS)
        self._band = np.ones((STEPS, 2))
        self._track: deque[list[float]] = deque(maxlen=2 * STEPS)  # time, x and y
        self._unchecked: deque[_Unchecked] = deque(maxlen=8)
        self._latest: _Unchecked | None = None

    def predict(self, trends: Array, mean: Array, std: Array, without_road: Array) -> list[CarPath]:
        """For n ticks: rows of MotionTrends, and the predicted steering's (n, horizons)."""
        now = MotionTrends(*trends.T[:, :, None])
        turn, speeding = self._turn.weights, self._speed.weights
        gained = trends[:, _SPEED_TRENDS] * speeding @ _SPEED_SHAPES
        # Braking ends in a stop, not in reversing. A standing car can only move off forwards.
        forwards = np.where(now.speed < -0.1, -1.0, 1.0)
        speeds = forwards * np.maximum(forwards * (now.speed + gained), 0.0)
        # From here on, the first axis has the branch on the road and, with a road, the one off it.
        angles = np.array([mean, without_road] if now.leaving.any() else [mean])
        changes = (angles - now.acting_angle) @ _TO_STEPS[1:]
        changes += (now.angle - now.acting_angle) * _TO_STEPS[0]
        changes /= now.per_curvature
        steering = now.speed * changes
        faster = (speeds - now.speed) * (now.curvature + changes)
        rates = turn[0] * steering + turn[1] * faster
        rates += now.yaw_rate + trends[:, _TURN_TRENDS] * turn[2:] @ _TURN_SHAPES
        rates[1:] -= turn[-1] * now.off_road
        rates *= speeds != 0
        places = (speeds * np.exp(1j * (now.yaw + rates @ _HALF_SUM))).cumsum(axis=-1) * PERIOD
        yaws = now.yaw + rates[0] @ _SUM

        pace, spread = abs(speeds), np.empty((len(trends), STEPS, 2))
        by_steering = (pace * (std @ _TO_STEPS[1:]) @ _HALF_SUM * pace / now.per_curvature) @ _SUM
        spread[..., 0] = (0.1 + 0.15 * abs(now.acceleration)) * _TIMES_SQUARED + 0.03
        spread[..., 1] = np.hypot(by_steering, 0.02 + 0.004 * (pace @ _SUM))
        spread *= self._band
        off_road, total = places[-1] - places[0], spread
        if len(places) > 1:
            total = np.hypot(spread, _pairs(off_road * np.exp(-1j * yaws) * np.sqrt(now.leaving)))

        track = trends[:, :5].tolist()
        positions = _pairs(places[0] + (now.x + 1j * now.y))
        rows = zip(track, positions, yaws, speeds, total, _pairs(off_road), strict=True)
        paths = [
            CarPath(time, TIMES, position, yaw, speed, band, bool(in_world), leaving, shift)
            for (time, _, _, in_world, leaving), position, yaw, speed, band, shift in rows
        ]
        self._track.extend(track)
        terms = steering[0, -1], faster[0, -1]
        self._latest = _Unchecked(paths[-1], spread[-1], terms, trends[-1], turn, speeding)
        return paths

    def interrupt(self) -> None:
        """What follows says nothing about the paths so far."""
        self._track.clear()
        self._unchecked.clear()
        self._latest = None

    def learn(self) -> None:
        """Call about every 2 s. It checks the paths that were the latest at earlier calls."""
        latest, self._latest = self._latest, None
        if latest and latest.path.in_world and latest.path.speeds[0] > MIN_SPEED:
            self._unchecked.append(latest)
        while (
            self._unchecked and self._track[-1][0] - self._unchecked[0].path.time > TIMES[-1] - 0.01
        ):
            oldest = self._unchecked.popleft()
            track = np.array(self._track)
            ahead = track[track[:, 0] > oldest.path.time + PERIOD / 2][:STEPS]
            if ahead[-1, 0] - oldest.path.time < TIMES[-1] + 0.01:  # no pause came between
                self._check(oldest, ahead[:, 1:3])

    def _check(self, made: _Unchecked, truth: Array) -> None:
        path = made.path
        missed = ((truth - path.positions) @ (1, 1j)) * np.exp(-1j * path.yaws)
        errors = _pairs(missed)
        beyond = _SMOOTHING @ (abs(errors) > Z * made.std)
        self._band = (self._band * np.exp(BAND_GAIN * (beyond - 0.1))).clip(*BAND_LIMITS)

        rates = np.concatenate([made.turn_terms, made.trends[_TURN_TRENDS, None] * _TURN_SHAPES])
        across = rates @ (_HALF_SUM @ (path.speeds * np.cos(path.yaws - path.yaws[-1]))) * PERIOD
        along = made.trends[_SPEED_TRENDS] * _SPEED_SHAPES.sum(1) * PERIOD
        _learn(self._speed, along, made.speed_weights, errors[-1, 0], made.std[-1, 0])
        _learn(self._turn, across, made.turn_weights, errors[-1, 1], made.std[-1, 1])


def _regression(terms: dict[str, tuple[float, float]]) -> OnlineRegression:
    prior, spread = zip(*terms.values(), strict=True)
    return OnlineRegression(prior, spread, FORGETTING)


def _learn(model: OnlineRegression, effects: Array, used: Array, error: float, std: float) -> None:
    """A path made with the weights `used` missed by `error`. `effects` are metres per weight."""
    error -= effects @ (model.weights - used)
    # A wild outcome counts for little. Neighbouring paths overlap, so each counts as half.
    precision = np.array([1 / (2 * (std * std + error * error / 4))])
    model.update(effects[None], precision * error, precision)


def _pairs(points: Array) -> Array:
    """(..., 2) from complex numbers."""
    return points[..., None].view(float)
