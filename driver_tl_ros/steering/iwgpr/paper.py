"""IWGPR close to the paper: the paper's seven inputs, one Gaussian kernel, and the angle itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.features import ANGLE, COLUMN
from driver_tl_ros.steering.iwgpr import gp, iwms, ulsif
from driver_tl_ros.steering.method import Forecast, Method, Refit, RefitSummary
from driver_tl_ros.steering.rows import MANOEUVRE_ROWS, NO_ROWS, Rows, evenly, folds_of, joined

if TYPE_CHECKING:
    from driver_tl_ros.steering.source import SourceModel

_NAMES = (
    "local_x",
    "local_y",
    "local_heading",
    "angle_0ms_ago",
    "speed",
    "reference_x",
    "reference_y",
)
INPUTS = [COLUMN[name] for name in _NAMES]
GRID = iwms.Grid(
    widths=(1.0, 2.0, 4.0, 8.0), flattenings=(0.0, 0.25, 0.5, 1.0), noises=(0.03, 0.15, 0.6)
)
RANK = 128
CENTRE_POOL = 2000  # rows among which the centres are spread


@dataclass(frozen=True)
class Scaling:
    mean: Array
    scale: Array

    @staticmethod
    def of(values: Array) -> Scaling:
        spread = values.std(axis=0)
        return Scaling(values.mean(axis=0), np.where(spread > 1e-9, spread, 1.0))

    def __call__(self, values: Array) -> Array:
        return np.asarray((values - self.mean) / self.scale)


@dataclass(frozen=True)
class Regression:
    """Each output has the candidate that IWMS chose for it."""

    inputs: Scaling
    outputs: Scaling
    processes: list[tuple[gp.GaussianProcess, Array]]  # and the outputs that each one serves
    importance: ulsif.Importance

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Mean and standard deviation, each (n, outputs)."""
        inputs = self.inputs(x)
        mean, variance = np.empty((2, len(x), len(self.outputs.mean)))
        for process, outputs in self.processes:
            means, variances = process.predict(inputs)
            mean[:, outputs] = means[:, outputs]
            variance[:, outputs] = variances[:, None] + process.noise**2
        return mean * self.outputs.scale + self.outputs.mean, np.sqrt(variance) * self.outputs.scale


def regress(
    x: Array, y: Array, group: Array, sources: int, grid: iwms.Grid = GRID, rank: int = RANK
) -> Regression:
    """Algorithm 1. The first `sources` rows are the source's, and the others the target's.

    Target rows beyond the end of `y` are unlabelled: they shape the weights alone.
    """
    labelled = len(y)
    inputs, outputs = Scaling.of(x[:labelled]), Scaling.of(y)
    points = inputs(x)
    if 0 < sources < len(x):
        importance = ulsif.importance(
            points[:sources], points[sources:], group[:sources], group[sources:]
        )
    else:
        importance = ulsif.Importance(np.ones(sources), sources, True)
        grid = grid._replace(flattenings=(0.0,))
    training = iwms.Training(
        points[:labelled],
        outputs(y),
        folds_of(group[:labelled], iwms.FOLDS),
        importance.weights,
    )
    centres = gp.spread_centres(points[evenly(labelled, CENTRE_POOL)], rank)
    search = iwms.Search(training, grid, centres)
    best = search.losses.argmin(axis=0)
    processes = [
        (search.posterior(search.candidates[each]), best == each) for each in np.unique(best)
    ]
    return Regression(inputs, outputs, processes, importance)


@dataclass(frozen=True)
class PaperModel:
    regression: Regression
    target_keys: Array  # of the driver's rows that it was fitted to

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The angle's change and its standard deviation, each (n, horizons)."""
        mean, std = self.regression.predict(x[:, INPUTS])
        return mean - x[:, ANGLE, None], std


def fit(source: Rows, target: Rows, grid: iwms.Grid = GRID) -> PaperModel:
    rows = joined([source, target])
    regression = regress(
        rows.x[:, INPUTS].astype(float), angles(rows), rows.group, len(source), grid
    )
    return PaperModel(regression, target.key)


def angles(rows: Rows) -> Array:
    """(n, horizons) the labels as angles. One that a gap hid is taken to be the present angle."""
    return np.asarray(np.nan_to_num(rows.y) + rows.x[:, ANGLE, None])


@dataclass(frozen=True)
class PublishedIWGPR(Method):
    """The method `paper`: it has the GP's own variance, and learns only by refitting."""

    source_rows: Rows
    source: PaperModel
    model: PaperModel
    earlier: Rows = NO_ROWS

    @staticmethod
    def of(source: SourceModel) -> PublishedIWGPR:
        rows = source.rows.manoeuvres_or_all()
        model = fit(rows, NO_ROWS)
        return PublishedIWGPR(rows, model, model)

    def predict(self, x: Array) -> Forecast:
        mean, std = self.model.predict(x)
        if self.model is self.source:
            return Forecast(mean, std)
        return Forecast(mean, std, self.source.predict(x)[0], adapted=True)

    def with_earlier(self, rows: Rows) -> PublishedIWGPR:
        return replace(self, model=self.source, earlier=rows[rows.manoeuvre])

    def refit(self, rows: Rows) -> Callable[[], Refit] | None:
        target = joined([self.earlier, rows[rows.manoeuvre]])[-MANOEUVRE_ROWS:]
        fitted = np.array_equal(target.key, self.model.target_keys)
        return None if fitted else partial(_refit, self.source_rows, target)

    def adopted(self, model: PaperModel) -> PublishedIWGPR:
        return replace(self, model=model)


def _refit(source: Rows, target: Rows) -> Refit:
    """The paper adopts every fit."""
    model = fit(source, target)
    _, effective_size, overlap = model.regression.importance
    return Refit(model, RefitSummary(np.nan, float(effective_size), overlap, ""))
