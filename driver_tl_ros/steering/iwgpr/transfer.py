"""The source's part of the default IWGPR: a GP fitted to the source rows, importance-weighted.

It is the prior on which the driver's own rows are then conditioned, in recursive.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.horizons import TICKS
from driver_tl_ros.steering.data.rows import Rows, evenly, folds_of, in_proportion, joined
from driver_tl_ros.steering.iwgpr import gp, inputs, iwms, ulsif

# These were tuned on the development drives of docs/steering-results.md.
RANK = 128
FLATTENINGS = (0.0, 1.0)
NOISES = np.array([0.7, 2.0, 6.0, 18.0, 54.0])  # σn
# Cross-validation likes the fine detail of simulated steering, which does not carry over to people.
# So a simulated source has a lower rank, and its σn is set for each horizon.
SIMULATED_RANK = 48
SIMULATED_NOISE = 9.0 * TICKS**0.6
OUTLIER = 30.0  # weighted UNITs: a row that turns off further than this out of nowhere counts less
SOURCE_VOTE = 150.0  # the weighted source counts as this many target rows in the selection
SOURCE_VOTERS = 1500  # and so many of its rows are enough to cast that vote
ROWS_PER_OUTCOME = 10.0  # neighbouring rows are so alike that this many are one observation
# The driver will also meet bends and speeds that the buffer has not. Pure density ratios discard
# the source there, so the target is taken to be this much like the source.
UNSEEN = 0.4


class Design(NamedTuple):
    """Rows as the GP's features, in `inputs.UNIT`."""

    features: Array  # (n, m)
    prior_mean: Array  # (n, horizons)

    def change(self, coefficients: Array) -> Array:
        """(..., n, horizons) of the angle, in radians."""
        return np.asarray((self.prior_mean + self.features @ coefficients) * inputs.UNIT)

    def sums(self, rows: Rows, coefficients: Array, weight: Array | float = 1.0) -> gp.Sums:
        """A label that a gap hid is taken to be what `coefficients` predict."""
        y = rows.y / inputs.UNIT - self.prior_mean
        y = np.where(np.isnan(y), self.features @ coefficients, y)
        return gp.sums(self.features, y, weight * inputs.precision(rows.x))


@dataclass(frozen=True)
class WeightedSource:
    basis: gp.Basis
    coefficients: Array  # (m, horizons)
    gram: Array  # (m, m) of one average weighted row: what the source has evidence about

    def design(self, x: Array) -> Design:
        kernel_inputs, prior_mean = inputs.design(x)
        return Design(self.basis(kernel_inputs), prior_mean)

    def change(self, x: Array) -> Array:
        """(n, horizons) of the angle."""
        return self.design(x).change(self.coefficients)


def basis_at(centres: Array) -> gp.Basis:
    return gp.Basis(centres, inputs.WIDTH, inputs.MIRRORED)


def error_ratio(rows: Rows, predicted: Array, rival: Array) -> float:
    """Weighted squared error over the rival's, averaged over the horizons."""
    ours, theirs = (squared_error(rows, each) + 1e-12 for each in (predicted, rival))
    return float((ours / theirs).mean())


def squared_error(rows: Rows, predicted: Array) -> Array:
    """(..., horizons) of predictions (..., n, horizons), summed with the rows' precisions."""
    return np.asarray(inputs.precision(rows.x) @ np.nan_to_num(predicted - rows.y) ** 2)


def fit(
    source: Rows,
    target: Rows,
    simulated: bool,
    suitability: Array | float = 1.0,
    centres: Array | None = None,
    flattenings: Sequence[float] = FLATTENINGS,
) -> tuple[WeightedSource, ulsif.Importance]:
    """The target's rows, if any, set the weights and vote in the selection, but are not fitted.

    `suitability` multiplies each source row's density ratio.
    """
    rows, count = joined([source, target]), len(source)
    design, prior_mean = inputs.design(rows.x)
    precision = inputs.precision(rows.x)
    y = np.nan_to_num(rows.y / inputs.UNIT - prior_mean)
    precision /= np.hypot(1, np.abs(y[:, -1]) * precision / OUTLIER)
    scoring = precision.copy()
    precision[count:] = 0
    if len(target):
        points = inputs.shifting(rows.x)
        importance = ulsif.importance(points[:count], points[count:], source.group, target.group)
        ratios = importance.weights * suitability
        ratios = UNSEEN + (1 - UNSEEN) * ratios / ratios.mean()
        voters = evenly(count, SOURCE_VOTERS)
        scoring[:count] = 0
        scoring[voters] = precision[voters] * ratios[voters] * SOURCE_VOTE / len(voters)
    else:
        ratios = np.ones(count)
        importance = ulsif.Importance(ratios, count, True)
        flattenings = (0.0,)

    folds = folds_of(rows.group, iwms.FOLDS)
    if centres is None:
        interest = precision * design.amplitude[:, 0] ** 0.5 + 1e-9
        chosen = in_proportion(interest, SIMULATED_RANK if simulated else RANK)
        centres = design.points[np.unique(chosen)]
    training = iwms.Training(design, y, folds, ratios, precision, scoring)
    grid = iwms.Grid((inputs.WIDTH,), flattenings, NOISES.tolist())
    search = iwms.Search(training, grid, centres, inputs.MIRRORED, free_scale=True)

    # A few manoeuvres cannot tell close candidates apart, so they are averaged by their evidence.
    outcomes = (len(target) + SOURCE_VOTE if len(target) else count) / ROWS_PER_OUTCOME
    losses = outcomes * search.losses.reshape(len(flattenings), len(NOISES), -1)
    if simulated:
        losses += np.log(NOISES[:, None] / SIMULATED_NOISE) ** 2 / 0.5 - losses.min(axis=0)
    losses = losses.reshape(search.losses.shape)
    evidence = np.exp(losses.min(axis=0) - losses)
    coefficients, gram = search.average(evidence / evidence.sum(axis=0))
    return WeightedSource(basis_at(centres), coefficients, gram / count), importance
