"""The intent's probabilities: a network trained in simulation, with a driver's correction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.intent.examples import IntentExamples
from driver_tl_ros.steering.intent.features import COLUMNS, FEATURES, MIRROR
from driver_tl_ros.steering.lane_changes.perceptron import built_in
from driver_tl_ros.steering.lane_changes.readings import MIN_SPEED

WEIGHTS = "intent.npz"
HORIZON = 3.0  # s within which the crossing comes
# The correction's prior standard deviations in log-odds, tuned on UAH-DriveSet's D1-D3: for all
# moments alike, for each hidden unit's share, and for the features in which habits differ most.
OVERALL_SPREAD, UNIT_SPREAD = 0.3, 0.4
HABIT_SPREADS = {"side": 0.1, "indicator": 0.5, "beside": 0.2, "detected": 20.0}
OVERLAP = 4.0  # neighbouring examples are nearly equal, so this many count as one
NEWTON_STEPS = 8
# By motion alone, real weaving is more like a lane change than simulated weaving is, and so are
# the detector's labels. The log-odds then get this factor and offset, fitted on the same drivers.
BY_MOTION = (0.75, -0.8)

_HABITS = np.concatenate([np.eye(FEATURES)[COLUMNS[name]] * s for name, s in HABIT_SPREADS.items()])
_HABITS = np.array([_HABITS.T, (_HABITS * MIRROR).T], np.float32)  # (2, FEATURES, habits)
_SPEED = COLUMNS["speed"][0]  # its square root
_HELPS = [*COLUMNS["seen"][:9], *COLUMNS["has_indicator"]]  # a camera within 2.5 s, or an indicator


class IntentModel(NamedTuple):
    """Log-odds that are linear in the network's last hidden layer and in the features."""

    by_unit: Array
    by_feature: Array  # (2, FEATURES, 1), left then right
    bias: Array

    def probabilities(self, features: Array) -> Array:
        """(n, 2), left then right."""
        odds = built_in(WEIGHTS).hidden(features) @ self.by_unit + features @ self.by_feature
        odds = (odds + self.bias)[..., 0]
        unhelped = 1 - features[:, _HELPS].max(axis=1)
        chances = expit(odds + unhelped * ((BY_MOTION[0] - 1) * odds + BY_MOTION[1]), dtype=float)
        chances *= (features[:, _SPEED] >= MIN_SPEED**0.5) / np.maximum(chances.sum(0), 1.0)
        return np.asarray(chances.T)


def fit(examples: IntentExamples) -> IntentModel:
    """Logistic regression with a Gaussian prior. With no examples, it is the network itself."""
    network, features = built_in(WEIGHTS), examples.features.astype(np.float32)
    hidden, units = network.hidden(features), len(network.last)
    shares = UNIT_SPREAD * network.last[:, 0]
    overall = np.full((2, len(features), 1), OVERALL_SPREAD, np.float32)
    terms = np.concatenate(np.concatenate([hidden * shares, overall, features @ _HABITS], -1))
    start = (hidden @ network.last + network.last_bias).ravel()
    weights = np.tile(examples.weights / OVERLAP, 2).astype(np.float32)
    change = logistic(terms, start, examples.crossed.T.ravel(), weights)
    return IntentModel(
        network.last + (shares * change[:units])[:, None],
        _HABITS @ change[units + 1 :, None],
        network.last_bias + OVERALL_SPREAD * change[units],
    )


def logistic(terms: Array, start: Array, targets: Array, weights: Array) -> Array:
    """The likeliest coefficients that are added to the log-odds `start`, under a unit prior."""

    def cost(change: Array) -> float:
        odds = start + terms @ change
        return float(weights @ (np.logaddexp(0, odds) - targets * odds) + change @ change / 2)

    change = np.zeros(terms.shape[1], np.float32)
    for _ in range(NEWTON_STEPS):
        chances = expit(start + terms @ change)
        slope = (weights * (targets - chances)) @ terms - change
        scaled = terms * np.sqrt(weights * chances * (1 - chances))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.eye(len(change), dtype=np.float32), slope)
        if step @ slope < 0.05:
            return np.asarray(change + step)
        before = cost(change)
        while cost(change + step) > before:
            step /= 2
        change = change + step
    return change
