"""Errors on held-out windows, and regions that hold the truth as often as they claim."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model.features import features
from driver_tl_ros.trajectory.model.network import (
    CURVES,
    MODES,
    SPREAD_KNOTS,
    Mixture,
    Weights,
    hidden_state,
    predict,
)
from driver_tl_ros.trajectory.tracking.windows import Windows, coordinates, estimate_motion

LEVEL = 0.95
# Held-out vehicles come from the training recordings, so they are easier than new ones. Set after
# INTERACTION's and US101's test recordings were covered 1-5 points too rarely at LEVEL.
HELD_OUT_LEVEL = 0.97
MAX_WIDENING = 1.0  # in log scale
BISECTIONS = 6
RIDGE = 0.05  # of the hidden state's mean variance
# The share of the widening at each knot. Only the far future is less certain on unseen windows.
BY_KNOT = np.array([0.0, 0.7, 1.0], np.float32)

# Points of equal probability under the unit Gaussian, on a sunflower spiral.
_RANKS = np.arange(100) + 0.5
_SPIRAL = np.sqrt(-2 * np.log(_RANKS / len(_RANKS))) * np.exp(1j * np.pi * (3 - 5**0.5) * _RANKS)
_SPIRAL = _SPIRAL.astype(np.complex64)


class HeldOutErrors(NamedTuple):
    """ADE on one scenario's held-out windows."""

    before: float
    after: float
    constant_velocity: float


def window_errors(weights: Weights, windows: Windows) -> Array:
    """The ADE (n,) of the most likely path."""
    return np.abs(predict(weights, windows).paths()[:, 0] - windows.future).mean(1)


def held_out_errors(before: Weights, after: Weights, windows: Windows) -> HeldOutErrors:
    steady = np.abs(estimate_motion(windows).constant_velocity() - windows.future)
    errors = window_errors(before, windows), window_errors(after, windows), steady
    return HeldOutErrors(*(float(each.mean()) for each in errors))


def covered(mixture: Mixture, future: Array) -> Array:
    """Whether (n,) the smallest region of probability LEVEL holds the last point of `future`.

    It does unless the places that are more likely than that point already add up to LEVEL.
    """
    final = mixture.at(slice(-1, None))

    def density(points: Array) -> Array:
        return np.exp(final.mode_log_densities(coordinates(points))).sum(1)

    first, second = final.factors()
    points = final.paths() + first * _SPIRAL.real + second * _SPIRAL.imag
    likelier = density(points.reshape(len(points), -1)) > density(future[:, -1:])
    return (likelier.reshape(points.shape).mean(2) * np.exp(final.log_weights)).sum(1) < LEVEL


def widened(mixture: Mixture, amounts: Array) -> Mixture:
    """`mixture` over all FUTURE steps, with `amounts` (n,) added to its final log scales."""
    added = amounts.astype(np.float32)[:, None, None, None] * (BY_KNOT @ CURVES.spread)
    return mixture._replace(log_scales=mixture.log_scales + added)


def calibrated(weights: Weights, unseen: Sequence[Windows]) -> dict[str, Array]:
    """`weights`, with the spread widened just enough to cover each scenario's windows.

    The network is not told the scenario, so the widening is regressed on its hidden state.
    """
    parts = [windows for windows in unseen if windows]
    if not parts:
        return dict(weights)
    needed = np.concatenate([np.full(len(part), _widening(weights, part)) for part in parts])
    joined = Windows.join(parts)
    state = hidden_state(weights, features(joined, estimate_motion(joined))).astype(float)
    centred = state - state.mean(0)
    gram = centred.T @ centred
    ridge = (RIDGE * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram))
    slope = np.linalg.solve(gram + ridge, centred.T @ needed)
    offset = needed.mean() - state.mean(0) @ slope
    outputs = np.zeros((MODES, 3, SPREAD_KNOTS))
    outputs[:, :2] = BY_KNOT
    bias = weights["spread_out_bias"] + outputs.ravel() * offset
    return {
        **weights,
        "spread_out": (weights["spread_out"] + np.outer(outputs, slope)).astype(np.float32),
        "spread_out_bias": bias.astype(np.float32),
    }


def _widening(weights: Weights, unseen: Windows) -> float:
    mixture = predict(weights, unseen).at(slice(-1, None))
    low, high = 0.0, MAX_WIDENING
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        wider = mixture._replace(log_scales=mixture.log_scales + middle)
        enough = covered(wider, unseen.future).mean() >= HELD_OUT_LEVEL
        low, high = (low, middle) if enough else (middle, high)
    return low
