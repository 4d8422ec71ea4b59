"""The source model: other drivers' samples, and the GP fitted to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.buffer import kinds_of
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows, evenly, in_proportion, joined
from driver_tl_ros.steering.iwgpr import gp, paper, transfer
from driver_tl_ros.steering.iwgpr.transfer import WeightedSource
from driver_tl_ros.steering.iwgpr.ulsif import Importance

ROW_BUDGET = 12_000  # source rows in a refit, however many drivers there are
STYLE_ROWS = 1000  # of each driver at the least, to which their style is fitted
STORED_ROWS = 24_000  # of all drivers together, so that the car's memory does not grow with them
MAX_DRIVERS = 2000
MIN_ROWS = 30
# These were tuned on the development drivers of docs/steering-results.md.
MANOEUVRE_SHARE = 0.15  # of the rows, where there are more of both kinds than fit
RARITY = 0.3  # 1 would keep as many rows of each kind of driving, and 0 its own share
DRIVER_RIDGE = 30.0  # holds each driver's own coefficients near everybody's
MAX_SHARPNESS = 10.0  # a source driver who errs 10 % more on the target weighs 1/e at the least


@dataclass(frozen=True)
class SourceModel:
    rows: Rows
    driver: Array  # (rows,) index into `drivers`
    drivers: tuple[str, ...]
    model: WeightedSource
    styles: Array  # (drivers, m, horizons) the coefficients that suit each driver
    simulated: bool

    @cached_property
    def published(self) -> paper.PaperModel:
        return paper.fit(self.rows.manoeuvres_or_all(), NO_ROWS)

    def suitability(self, target: Rows) -> Array:
        """(drivers,) from 0 to 1: how well each one's style predicts the target."""
        target = target.thinned(500)
        design = self.model.design(target.x)
        errors = np.array([transfer.squared_error(target, design.change(s)) for s in self.styles])
        loss = np.log(errors + 1e-12).mean(axis=1)
        sharpness = min(len(target) / transfer.ROWS_PER_OUTCOME / 2, MAX_SHARPNESS)
        return np.asarray(np.exp(sharpness * (loss.min() - loss)))

    def weighted(
        self, target: Rows, flattenings: Sequence[float] = transfer.FLATTENINGS
    ) -> tuple[WeightedSource, Importance, str]:
        """A fit to the rows and drivers that resemble the target, and the closest one's name."""
        suitability = self.suitability(target)
        by_row = suitability[self.driver]
        chosen = evenly(len(by_row), ROW_BUDGET)
        # On the same centres, the driver's sums hold for every refit.
        model, importance = transfer.fit(
            self.rows[chosen],
            target,
            self.simulated,
            by_row[chosen],
            self.model.basis.centres,
            flattenings,
        )
        return model, importance, self.drivers[suitability.argmax()]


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
        ordinary = ordinary[np.unique(in_proportion(np.bincount(kinds)[kinds] ** -RARITY, room))]
    return joined([manoeuvres, ordinary])


def train(drivers: Mapping[str, Rows], simulated: bool = False) -> SourceModel:
    samples = [sample(rows, len(drivers)) for rows in drivers.values()]
    parts = [_varied(rows, STORED_ROWS // len(drivers)) for rows in samples]
    if sum(map(len, parts)) < MIN_ROWS:
        raise UserError("too little driving for a source model: it takes at least 15 s on the move")
    return fitted(tuple(drivers), parts, samples, simulated)


def fitted(
    names: tuple[str, ...], parts: Sequence[Rows], samples: Sequence[Rows], simulated: bool
) -> SourceModel:
    """Each driver has a part, which is kept, and a sample, to which their style is fitted."""
    rows = joined(parts)
    model, _ = transfer.fit(rows, NO_ROWS, simulated)
    driver = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    styles = np.array([_style(model, each) for each in samples])
    return SourceModel(rows, driver, names, model, styles, simulated)


def _style(model: WeightedSource, rows: Rows) -> Array:
    shared = model.coefficients
    gram, moment = model.design(rows.x).sums(rows, shared)
    return np.asarray(shared + gp.solve(gp.Sums(gram, moment - gram @ shared), DRIVER_RIDGE)[0])
