"""The probability that the driver is about to change lanes.

A network that was trained in simulation reads each signal's means over stretches of the past. A
logistic regression on its last layer corrects it for one driver.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import expit

from driver_tl_ros.learning.regression import OnlineRegression
from driver_tl_ros.samples import RATE, Array
from driver_tl_ros.steering.lane_changes.networks import built_in, dense
from driver_tl_ros.steering.lane_changes.readings import MIN_SPEED, LaneReading

JUMP = 0.6  # m in one tick: the camera's doing, and not the car's
_OFFSET_EDGES = (0, 1, 2, 4, 6, 9, 12, 16, 20, 25, 32, 45, 70, 130, 600)
# Each signal: -1 if its sign changes in a mirror, and its stretches' edges in ticks ago.
SIGNALS = {
    "offset": (-1, _OFFSET_EDGES),
    "seen": (1, _OFFSET_EDGES),
    "offset_squared": (1, (0, 130, 600)),
    "offset_rate": (-1, (0, 3, 7, 12, 20, 32)),
    "offset_noise": (1, (0, 10, 130)),
    "jump": (-1, (0, 10, 25, 50)),
    "turning": (-1, (0, 2, 5, 9, 13, 18, 24, 31, 40, 50, 65, 90)),
    "turning_change": (1, (0, 130, 600)),
    "bend": (-1, (0, 10, 40)),
    "wheel_lead": (-1, (0, 1, 3, 30)),
    "off_road": (-1, (0, 3, 7, 12, 18, 24, 31, 40, 50, 65, 90, 600)),
    "off_road_size": (1, (0, 600)),
    "road_change": (-1, (0, 3)),
    "road_confidence": (1, (0, 10, 60)),
    "road_noise": (1, (0, 30)),
    "speed": (1, (0, 1)),
    "acceleration": (1, (0, 20, 50, 120)),
    "indicator": (-1, (0, 1, 10, 25, 50, 100)),
    "has_indicator": (1, (0, 1)),
    "lead": (1, (0, 5, 20, 50, 120, 250)),
    "beside": (-1, (0, 5, 20, 50)),
    "detected": (-1, (0, 40, 120, 300, 1000)),
    "side": (-1, (0, 1)),  # drivers overtake on one side
}
MEMORY = 1024  # ticks

_SIGNAL, _NEAR, _FAR, _SIGN = np.array(
    [
        (number, near, far, sign)
        for number, (sign, edges) in enumerate(SIGNALS.values())
        for near, far in pairwise(edges)
    ]
).T
MIRROR = _SIGN.astype(np.float32)
FEATURES = len(MIRROR)
COLUMNS = {name: np.flatnonzero(number == _SIGNAL) for number, name in enumerate(SIGNALS)}
_OFFSETS, _SEEN = slice(len(_OFFSET_EDGES) - 1), slice(*COLUMNS["seen"][[0, -1]] + [0, 1])
_ENDS = _SIGNAL - len(SIGNALS) * np.array([_NEAR, _FAR])[:, None]
_PER_TICK = 1 / (_FAR - _NEAR)

WEIGHTS = "intent.npz"
HORIZON = 3.0  # s within which the crossing comes
# The correction's prior standard deviations in log-odds, tuned on UAH-DriveSet's D1-D3: for all
# moments alike, for each hidden unit's share, and for the features in which habits differ most.
OVERALL_SPREAD, UNIT_SPREAD = 0.3, 0.4
HABIT_SPREADS = {"side": 0.1, "indicator": 0.5, "beside": 0.2, "detected": 20.0}
OVERLAP = 4.0  # neighbouring examples are nearly equal, so this many count as one
CHUNK = 50  # examples in one step of the regression
FORGETTING = 1e-5  # for each example and side
# Without a camera or an indicator, much weaving looks like a lane change, so the probability rests
# on how common lane changes are here. The log-odds get this factor and offset, and the logarithm of
# their rate a minute. Fitted on the same drivers' motorway and secondary trips.
BY_MOTION = (0.7, -1.3)

_HABITS = np.concatenate([COLUMNS[name] for name in HABIT_SPREADS])
_HABIT_SPREADS = [spread for name, spread in HABIT_SPREADS.items() for _ in COLUMNS[name]]
_SPEED = COLUMNS["speed"][0]  # its square root
_HELPS = [*COLUMNS["seen"][:9], *COLUMNS["has_indicator"]]  # a camera within 2.5 s, or an indicator


class LaneHistory:
    """The past of one stretch of driving. Before it, every signal is 0.

    The means are differences of running sums, so a minute of history costs no more than a tick.
    """

    def __init__(self) -> None:
        self._sums = np.zeros((MEMORY, len(SIGNALS)))
        self._end = MEMORY  # of the rows in use
        self._last: LaneReading | None = None

    def extend(self, readings: Sequence[LaneReading]) -> Array:
        """(n, FEATURES) for n more ticks."""
        signals = list(map(_signals, [self._last or readings[0], *readings], readings))
        self._last, count = readings[-1], len(readings)
        if self._end + count > len(self._sums):
            kept = self._sums[self._end - MEMORY : self._end]
            room = np.empty((count + MEMORY, len(SIGNALS)))
            self._sums, self._end = np.concatenate([kept, room]), MEMORY
        sums = self._sums[self._end - 1 : self._end + count]
        sums[1:] = signals
        sums.cumsum(0, out=sums)
        ticks = np.arange(self._end, self._end + count)[:, None]
        self._end += count
        near, far = self._sums.take(_ENDS + len(SIGNALS) * ticks)
        means = (near - far) * _PER_TICK
        means[:, _OFFSETS] /= np.maximum(means[:, _SEEN], 0.02)
        return np.asarray(means, np.float32)


def _signals(last: LaneReading, now: LaneReading) -> tuple[float, ...]:
    """In the order of SIGNALS. All are bounded."""
    seen, has_indicator = not math.isnan(now.offset), not math.isnan(now.indicator)
    offset = now.offset if seen else 0.0
    moved = offset - last.offset if seen and not math.isnan(last.offset) else 0.0
    jump = moved if abs(moved) > JUMP else 0.0
    # Gentle accelerations matter most. tanh keeps them, and flattens those of hard bends.
    off_road = math.tanh((now.turning - now.road_here) * 0.7) * now.road_confidence
    return (
        offset,
        seen,
        offset * offset,
        moved - jump,
        abs(moved - jump),
        jump,
        math.tanh(now.turning * 0.7),
        math.tanh(abs(now.turning - last.turning)),
        math.tanh(now.turning * 0.2),
        math.tanh(now.wheel - now.turning),
        off_road,
        abs(off_road),
        math.tanh(now.road_ahead - now.road_here) * now.road_confidence,
        now.road_confidence,
        now.road_noise,
        math.sqrt(min(now.speed, 45.0)),
        math.tanh((now.speed - last.speed) * (RATE / 30)),
        now.indicator if has_indicator else 0.0,
        has_indicator,
        now.lead,
        now.beside,
        now.detected,
        1.0,
    )


def helped(features: Array) -> Array:
    """(n,) from 0 to 1: how far a camera or an indicator helps the car's motion.

    Only then are the detector's labels good enough to learn from.
    """
    return np.asarray(features[:, _HELPS].max(axis=1), float)


class IntentModel:
    """With nothing learnt, it is the network itself."""

    def __init__(self) -> None:
        *self._layers, (self._last, self._bias) = built_in(WEIGHTS)
        spreads = [*[UNIT_SPREAD] * len(self._last), *_HABIT_SPREADS, OVERALL_SPREAD]
        self._correction = OnlineRegression(np.zeros(len(spreads)), spreads, FORGETTING)

    def probabilities(self, features: Array, rates: Array) -> Array:
        """(n, 2), left then right. `rates` (n,) are the lane changes a minute of late."""
        terms, odds = self._terms(features)
        by_motion = BY_MOTION[0] * odds.reshape(2, -1) + BY_MOTION[1] + np.log(rates)
        odds = (odds + terms @ self._correction.weights).reshape(2, -1)
        chances = expit(by_motion + helped(features) * (odds - by_motion))
        chances *= (features[:, _SPEED] >= MIN_SPEED**0.5) / np.maximum(chances.sum(0), 1.0)
        return np.asarray(chances.T)

    def learn(self, features: Array, crossed: Array, weights: Array) -> None:
        """From n moments, with `crossed` (n, 2) and how many moments each stands for."""
        for start in range(0, len(features), CHUNK):
            part = slice(start, start + CHUNK)
            terms, odds = self._terms(features[part].astype(np.float32))
            chances = expit(odds + terms @ self._correction.weights)
            counts = np.tile(weights[part] * helped(features[part]) / OVERLAP, 2)
            errors = crossed[part].T.ravel() - chances
            self._correction.update(terms, counts * errors, counts * chances * (1 - chances))

    def _terms(self, features: Array) -> tuple[Array, Array]:
        """The correction's terms and the network's log-odds, for each left and then each right."""
        both = np.concatenate([features, features * MIRROR])
        shares = np.maximum(dense(both, self._layers), 0) * self._last[:, 0]
        terms = np.concatenate([shares, both[:, _HABITS], np.ones((len(both), 1))], axis=1)
        return terms, shares.sum(axis=1) + self._bias
