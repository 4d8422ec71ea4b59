"""The source model: other drivers' samples, and the GP fitted to them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.buffer import kinds_of
from driver_tl_ros.steering.data.features import COLUMN
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows, in_proportion, joined
from driver_tl_ros.steering.iwgpr import gp, inputs, iwms, paper, transfer

ROW_BUDGET = 8000  # source rows in a refit, however many drivers there are
STYLE_ROWS = 1000  # of each driver at the least, to which their style is fitted
STORED_ROWS = 24_000  # of all drivers together, so that the car's memory does not grow with them
MAX_DRIVERS = 2000
MANOEUVRE_SHARE = 0.35  # of them, where there are more of both kinds than fit
MIN_ROWS = 30
OBJECTS_GAIN = 0.97  # the reference vehicle is an input only if it cuts held-out error to this
DRIVER_RIDGE = 30.0  # holds each driver's own coefficients near everybody's
MAX_SHARPNESS = 10.0  # a source driver who errs 10 % more on the target weighs 1/e at the least


@dataclass(frozen=True)
class SourceModel:
    rows: Rows
    driver: Array  # (rows,) index into `drivers`
    drivers: tuple[str, ...]
    model: transfer.Model
    styles: Array  # (drivers, m, horizons) the coefficients that suit each driver
    simulated: bool

    @cached_property
    def published(self) -> paper.PaperModel:
        return paper.fit(self.rows.manoeuvres_or_all(), NO_ROWS)

    def suitability(self, target: Rows) -> Array:
        """(drivers,) from 0 to 1: how well each one's style predicts the target."""
        target = target.thinned(1000)
        features = self.model.process.basis(inputs.kernel_inputs(target.x, self.model.objects))
        weights, y = transfer.row_weights(target), target.y / inputs.UNIT
        errors = np.array([weights @ (features @ style - y) ** 2 for style in self.styles])
        loss = np.log(errors + 1e-12).mean(axis=1)
        sharpness = min(len(target) / transfer.ROWS_PER_OUTCOME / 2, MAX_SHARPNESS)
        return np.asarray(np.exp(sharpness * (loss.min() - loss)))

    def adapted(self, target: Rows, grid: iwms.Grid = transfer.GRID) -> tuple[transfer.Fit, str]:
        """A fit to the target and the drivers who suit it best, and the best one's name."""
        suitability = self.suitability(target)
        by_row = suitability[self.driver]
        chosen = np.sort(np.argsort(-by_row, kind="stable")[:ROW_BUDGET])
        # On the same centres, a refit differs from the source only by what the rows say.
        centres, objects = self.model.process.basis.centres, self.model.objects
        fit = transfer.fit(self.rows[chosen], target, objects, by_row[chosen], grid, centres)
        return fit, self.drivers[suitability.argmax()]


def sample(rows: Rows, drivers: int) -> Rows:
    """What training needs of one of `drivers` drivers."""
    return _varied(rows, max(ROW_BUDGET // drivers, STYLE_ROWS))


def _varied(rows: Rows, count: int) -> Rows:
    """At most `count` of the rows. Rare kinds of driving get over their share."""
    ordinary = rows[~rows.manoeuvre]
    manoeuvres = rows[rows.manoeuvre].thinned(
        max(int(count * MANOEUVRE_SHARE), count - len(ordinary))
    )
    room = count - len(manoeuvres)
    if len(ordinary) > room:
        kinds = kinds_of(ordinary)
        ordinary = ordinary[np.unique(in_proportion(np.bincount(kinds)[kinds] ** -0.7, room))]
    return joined([manoeuvres, ordinary])


def train(drivers: Mapping[str, Rows], simulated: bool = False) -> SourceModel:
    samples = [sample(rows, len(drivers)) for rows in drivers.values()]
    parts = [_varied(rows, STORED_ROWS // len(drivers)) for rows in samples]
    rows = joined(parts)
    if len(rows) < MIN_ROWS:
        raise UserError("too little driving for a source model: it takes at least 15 s on the move")
    fit = transfer.fit(rows, NO_ROWS, objects=False)
    if rows.x[:, COLUMN["objects_known"]].mean() > 0.5:
        aware = transfer.fit(rows, NO_ROWS, objects=True)
        if transfer.error_ratio(rows, aware.held_out, fit.held_out) < OBJECTS_GAIN:
            fit = aware
    return SourceModel(
        rows,
        np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
        tuple(drivers),
        fit.model,
        np.array([_style(fit.model, each) for each in samples]),
        simulated,
    )


def _style(model: transfer.Model, rows: Rows) -> Array:
    features = model.process.basis(inputs.kernel_inputs(rows.x, model.objects))
    shared = model.process.coefficients
    residuals = gp.sums(
        features, rows.y / inputs.UNIT - features @ shared, transfer.row_weights(rows)
    )
    return np.asarray(shared + gp.solve(residuals, DRIVER_RIDGE)[0])
