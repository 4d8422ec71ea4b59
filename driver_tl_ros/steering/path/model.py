"""Predicted steering and speed to a path, with a few weights that are learnt as the car drives.

The turn rate ahead is the present one, plus terms with the weights below. The weights belong to the
car and its navigation, not to the driver. They settle within minutes, and are not stored.
"""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.steering.data.horizons import HORIZONS
from driver_tl_ros.steering.iwgpr.band import Z
from driver_tl_ros.steering.path.car_path import STEPS, TIMES, CarPath
from driver_tl_ros.steering.path.trends import YAW_LAG, MotionTrends

# All were tuned on UAH-DriveSet's D1-D3, R3's 002 and 003, and the Genesis bags.
# Each term's weight at the start, and its standard deviation between cars.
TURN_TERMS = {
    "steering": (1.0, 0.15),  # the predicted change of angle, through the car's response
    "speeding up": (0.6, 0.15),  # the same angle turns a faster car faster
    "gust": (-0.6, 0.15),  # yaw that the steering does not explain dies away
    "turning": (0.0, 0.07),  # the present turn tightens or eases
    "recent slip": (0.3, 0.3),  # the track runs at an angle to the heading
    "lasting slip": (0.4, 0.3),
    "recent drift": (0.2, 0.3),  # the heading turns faster than the yaw rate says
    "lasting drift": (0.4, 0.3),
    "off road": (-0.15, 0.15),  # the driver comes back to the road's own turn
    "bend ahead": (0.12, 0.15),
}
SPEED_TERMS = {"acceleration": (0.9, 0.3), "overrun": (0.5, 0.3)}
GUST_TIME, ACCELERATION_TIME = 0.4, 3.0  # s in which each dies away
BAND_GAIN = 0.25  # of the uncertainty's logarithm, for each path that is checked
BAND_LIMITS = (0.3, 30.0)  # times the uncertainty at the start
FORGETTING = 1 / 1200  # for each path that is checked, about one a second
MIN_SPEED = 2.0  # m/s; a slower car's path teaches nothing

_SPEED_TRENDS = slice(-len(SPEED_TERMS), None)
_TURN_TRENDS = slice(MotionTrends._fields.index("gust"), _SPEED_TRENDS.start)
_MIDDLES = TIMES - PERIOD / 2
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
    [1 - np.exp(-_MIDDLES / GUST_TIME), _MIDDLES / 3, _AT_ONCE, _AT_ONCE, *np.ones((4, STEPS))]
)
_SPEED_SHAPES = np.array(
    [ACCELERATION_TIME * (1 - np.exp(-_MIDDLES / ACCELERATION_TIME)), np.ones(STEPS)]
)


class _Regression:
    """Recursive least squares, in which a wild outcome counts for little."""

    def __init__(self, terms: dict[str, tuple[float, float]]) -> None:
        self.weights, spread = np.array(list(terms.values())).T
        self._prior = self._covariance = np.diag(spread**2)

    def learn(self, effects: Array, used: Array, error: float, std: float) -> None:
        """A path made with the weights `used` missed by `error`. `effects`: metres per weight."""
        error -= effects @ (self.weights - used)
        covariance = self._covariance + FORGETTING * (self._prior - self._covariance)
        cross = covariance @ effects
        # Neighbouring paths overlap, so each counts as a third.
        gain = cross / (effects @ cross + 3 * (std * std + error * error / 4))
        self.weights = self.weights + gain * error
        self._covariance = covariance - gain[:, None] * cross


class _Unchecked(NamedTuple):
    path: CarPath
    turn_terms: Array  # (2, STEPS): the two that are not one number
    trends: Array
    turn_weights: Array
    speed_weights: Array


class PathModel:
    def __init__(self) -> None:
        self._turn, self._speed = _Regression(TURN_TERMS), _Regression(SPEED_TERMS)
        self._band = np.ones((STEPS, 2))
        self._track: deque[list[float]] = deque(maxlen=2 * STEPS)  # time, x and y
        self._unchecked: deque[_Unchecked] = deque(maxlen=8)
        self._latest: _Unchecked | None = None

    def predict(self, trends: Array, mean: Array, std: Array) -> list[CarPath]:
        """For n ticks: rows of MotionTrends, and the predicted steering's (n, horizons)."""
        now = MotionTrends(*trends.T[:, :, None])
        turn, speeding = self._turn.weights, self._speed.weights
        gained = trends[:, _SPEED_TRENDS] * speeding @ _SPEED_SHAPES
        # Braking ends in a stop, not in reversing. A standing car can only move off forwards.
        forwards = np.where(now.speed < -0.1, -1.0, 1.0)
        speeds = forwards * np.maximum(forwards * (now.speed + gained), 0.0)
        changes = (np.concatenate([now.angle, mean], 1) - now.acting_angle) @ _TO_STEPS
        changes /= now.per_curvature
        steering = now.speed * changes
        faster = (speeds - now.speed) * (now.curvature + changes)
        rates = now.yaw_rate + turn[0] * steering + turn[1] * faster
        rates += trends[:, _TURN_TRENDS] * turn[2:] @ _TURN_SHAPES
        rates *= speeds != 0

        courses = now.yaw + rates @ _HALF_SUM
        positions, spread = np.empty((2, len(trends), STEPS, 2))
        positions[..., 0] = now.x + speeds * np.cos(courses) @ _SUM
        positions[..., 1] = now.y + speeds * np.sin(courses) @ _SUM
        pace = abs(speeds)
        by_steering = (pace * (std @ _TO_STEPS[1:]) @ _HALF_SUM * pace / now.per_curvature) @ _SUM
        spread[..., 0] = (0.1 + 0.15 * abs(now.acceleration)) * TIMES**2 + 0.03
        spread[..., 1] = np.hypot(by_steering, 0.02 + 0.004 * (pace @ _SUM))
        spread *= self._band
        yaws = now.yaw + rates @ _SUM

        track = trends[:, :4].tolist()
        arrays = zip(positions, yaws, speeds, spread, strict=True)
        paths = [
            CarPath(row[0], TIMES, *each, bool(row[3]))
            for row, each in zip(track, arrays, strict=True)
        ]
        self._track.extend(track)
        terms = np.array([steering[-1], faster[-1]])
        self._latest = _Unchecked(paths[-1], terms, trends[-1], turn, speeding)
        return paths

    def interrupt(self) -> None:
        """What follows says nothing about the paths so far."""
        self._track.clear()
        self._unchecked.clear()
        self._latest = None

    def learn(self) -> None:
        """Call about once a second. It checks the paths that were the latest at earlier calls."""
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
        errors = missed.view(float).reshape(STEPS, 2)
        beyond = _SMOOTHING @ (abs(errors) > Z * path.std)
        self._band = (self._band * np.exp(BAND_GAIN * (beyond - 0.1))).clip(*BAND_LIMITS)

        rates = np.concatenate([made.turn_terms, made.trends[_TURN_TRENDS, None] * _TURN_SHAPES])
        across = rates @ (_HALF_SUM @ (path.speeds * np.cos(path.yaws - path.yaws[-1]))) * PERIOD
        along = made.trends[_SPEED_TRENDS] * _SPEED_SHAPES.sum(1) * PERIOD
        self._speed.learn(along, made.speed_weights, errors[-1, 0], path.std[-1, 0])
        self._turn.learn(across, made.turn_weights, errors[-1, 1], path.std[-1, 1])
