"""The default IWGPR: change of angle from recent steering, by a linear and a Gaussian kernel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.rows import Rows, evenly, folds_of, in_proportion, joined
from driver_tl_ros.steering.iwgpr import gp, inputs, iwms, ulsif

RANK = 128
GRID = iwms.Grid(
    widths=(1.0,),
    flattenings=(0.0, 1.0),
    noises=(1.5, 6.0),
    shares=(1.0, 0.1, 0.003),
    stiffnesses=(5.0, 200.0),
)
MANOEUVRE_WEIGHT = 3.0  # lane changes are rare, and are where an ADAS needs the reference most
SOURCE_VOTE = 150.0  # the weighted source counts as this many target rows in the selection
SOURCE_VOTERS = 1500  # and so many of its rows are enough to cast that vote
ROWS_PER_OUTCOME = 10.0  # neighbouring rows are so alike that this many are one observation
DISTRUST = 1.2  # nats of evidence asked for each e-fold by which the source is discounted
# The driver will also meet bends and speeds that the buffer has not. Pure density ratios discard
# the source there, so the target is taken to be this much like the source.
UNSEEN = 0.4


@dataclass(frozen=True)
class Model:
    process: gp.GaussianProcess
    objects: bool  # whether the reference vehicle is among its inputs

    def change(self, x: Array) -> Array:
        """(n, horizons) of the angle."""
        return self.process.mean(inputs.kernel_inputs(x, self.objects)) * inputs.UNIT


class Fit(NamedTuple):
    model: Model
    held_out: Array  # (rows, horizons) each row as predicted without its own manoeuvre
    importance: ulsif.Importance


def row_weights(rows: Rows) -> Array:
    return inputs.precision(rows.x) * np.where(rows.manoeuvre, MANOEUVRE_WEIGHT, 1.0)


def error_ratio(rows: Rows, predicted: Array, rival: Array) -> float:
    """Weighted squared error over the rival's, averaged over the horizons."""
    weights = row_weights(rows)
    ours, theirs = (weights @ (each - rows.y) ** 2 + 1e-12 for each in (predicted, rival))
    return float((ours / theirs).mean())


def fit(
    source: Rows,
    target: Rows,
    objects: bool,
    suitability: Array | float = 1.0,
    grid: iwms.Grid = GRID,
    centres: Array | None = None,
) -> Fit:
    """Either side may be empty. `suitability` multiplies each source row's density ratio."""
    rows, count = joined([source, target]), len(source)
    design = inputs.kernel_inputs(rows.x, objects)
    weights = row_weights(rows)
    scoring = weights.copy()
    if count and len(target):
        points = design.points
        importance = ulsif.importance(points[:count], points[count:], source.group, target.group)
        ratios = importance.weights * suitability
        ratios = UNSEEN + (1 - UNSEEN) * ratios / ratios.mean()
        voters = evenly(count, SOURCE_VOTERS)
        scoring[:count] = 0
        scoring[voters] = weights[voters] * ratios[voters] * SOURCE_VOTE / len(voters)
    else:
        ratios = np.ones(count)
        importance = ulsif.Importance(ratios, count, True)
        grid = grid._replace(flattenings=(0.0,), shares=(1.0,))

    folds = folds_of(rows.group, iwms.FOLDS)
    training = iwms.Training(design, rows.y / inputs.UNIT, folds, ratios, weights, scoring)
    if centres is None:
        interest = weights * design.amplitude[:, 0] ** 0.5 + 1e-9
        centres = design.points[np.unique(in_proportion(interest, RANK))]
    search = iwms.Search(training, grid, centres, inputs.MIRRORED, free_scale=True)

    # A few manoeuvres cannot tell close candidates apart, so they are averaged by their evidence.
    outcomes = (len(target) + SOURCE_VOTE if len(target) else count) / ROWS_PER_OUTCOME
    doubt = outcomes * search.losses
    doubt -= DISTRUST * np.log([[candidate.share] for candidate in search.candidates])
    evidence = np.exp(doubt.min(axis=0) - doubt)
    evidence[evidence < 0.02] = 0
    coefficients, held_out = search.average(evidence / evidence.sum(axis=0))
    best = search.posterior(search.candidates[search.losses.mean(axis=1).argmin()])
    process = gp.GaussianProcess(best.basis, coefficients, best.root, best.noise)
    return Fit(Model(process, objects), held_out * inputs.UNIT, importance)
