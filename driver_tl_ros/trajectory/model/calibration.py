"""Whether the predicted regions hold the truth as often as they claim, and widening them if not."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.model.network import CURVES, MODES, SPREAD_KNOTS, Weights, predict
from driver_tl_ros.trajectory.tracking.windows import Windows, coordinates

LEVEL = 0.95
MAX_WIDENING = 1.0  # in log scale
BISECTIONS = 6
# Training windows flatter the far future most; the next tick is as certain on unseen ones.
BY_KNOT = np.array([0.0, 0.7, 1.0], np.float32)

# Points of equal probability under the unit Gaussian, on a sunflower spiral.
_RANKS = np.arange(100) + 0.5
_SPIRAL = np.sqrt(-2 * np.log(_RANKS / len(_RANKS))) * np.exp(1j * np.pi * (3 - 5**0.5) * _RANKS)
_SPIRAL = _SPIRAL.astype(np.complex64)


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


def widened(mixture: Mixture, amount: float) -> Mixture:
    """`mixture` over all FUTURE steps, with `amount` added to its final log scale."""
    return mixture._replace(log_scales=mixture.log_scales + amount * (BY_KNOT @ CURVES.spread))


def calibrated(weights: Weights, unseen: Windows) -> dict[str, Array]:
    """`weights`, with the spread widened just enough to cover LEVEL of the `unseen` windows."""
    mixture = predict(weights, unseen).at(slice(-1, None))
    low, high = 0.0, MAX_WIDENING
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        wider = mixture._replace(log_scales=mixture.log_scales + middle)
        low, high = (
            (low, middle) if covered(wider, unseen.future).mean() >= LEVEL else (middle, high)
        )
    bias = weights["spread_out_bias"].reshape(MODES, 3, SPREAD_KNOTS).copy()
    bias[:, :2] += low * BY_KNOT
    return {**weights, "spread_out_bias": bias.ravel()}
