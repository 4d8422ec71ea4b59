"""The default IWGPR: the weighted source, conditioned on the driver's rows as they come in.

How much a driver's row counts beside the source is a hyperparameter. It has a few values, each
with its posterior mean, and they are averaged by how well each has predicted of late.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.horizons import STEPS, TICKS
from driver_tl_ros.steering.data.outcomes import THINNING
from driver_tl_ros.steering.data.rows import Rows
from driver_tl_ros.steering.iwgpr import band, gp, inputs, transfer
from driver_tl_ros.steering.iwgpr.forecast import ADAPTED, HOLD, SOURCE, Forecast
from driver_tl_ros.steering.iwgpr.transfer import WeightedSource

# These were tuned on the development drives of docs/steering-results.md.
SOURCE_ROWS = 150.0  # the source weighs as much as this many of the driver's rows,
RIDGE = 5.0  # and this holds the coefficients near the source's,
TRUST = np.array([0.1, 0.5, 2.5, 12.0, 60.0])  # both times one of these
# A further label shares more of its error with its neighbours, so the likeliest trust is higher.
LIKELIEST_TRUST = 4.4 * TICKS**0.6
TRUST_SPREAD = 1.3  # of its logarithm
MEMORY = 5000.0  # rows
ERROR_MEMORY = 2000.0  # rows
MAX_OUTCOMES = 100.0
# The guard holds the angle at a horizon where the GP has lately erred more than that. Each second
# counts alike, so that one missed junction does not decide.
GUARD_EXCESS = 0.35  # of the two squared errors: their difference over their sum
GUARD_ROWS = 200.0
NEGLIGIBLE = 0.002 * TICKS**0.7  # rad: smaller errors are no evidence
# The posterior is solved again once the rows have grown by this share, or by this many.
GROWTH, MAX_GROWTH = 0.04, 100.0

_LOG_PRIOR = -0.5 * (np.log(TRUST[:, None] / LIKELIEST_TRUST) / TRUST_SPREAD) ** 2


class DriverStatistics(NamedTuple):
    """All that the driver's rows have taught."""

    gram: Array  # (m, m)
    moment: Array  # (m, horizons)
    errors: Array  # (trusts, horizons) squared
    error_squares: Array  # (horizons,) each batch's part of the last trust's, squared again
    excess: Array  # (horizons,) as GUARD_EXCESS
    band: Array  # its coefficients
    rows: float


def no_statistics(size: int) -> DriverStatistics:
    sums = np.zeros((size, size)), np.zeros((size, STEPS))
    errors = np.zeros((len(TRUST), STEPS)), np.zeros(STEPS)
    return DriverStatistics(*sums, *errors, np.zeros(STEPS), band.PRIOR, 0)


class _Solution(NamedTuple):
    coefficients: Array  # (trusts + 1, m, horizons): by each trust, and last their average
    model: Array  # (horizons,) as in Forecast
    rows: float


@dataclass(frozen=True)
class RecursiveIWGPR:
    """Immutable: learning returns another."""

    source: WeightedSource  # with no weights, as it was stored
    model: WeightedSource  # as the latest adopted refit weighted it
    statistics: DriverStatistics
    solution: _Solution

    @staticmethod
    def of(
        source: WeightedSource, model: WeightedSource, statistics: DriverStatistics | None = None
    ) -> RecursiveIWGPR:
        statistics = statistics or no_statistics(len(source.gram))
        return RecursiveIWGPR(source, model, statistics, _solve(source, model, statistics))

    @property
    def coefficients(self) -> Array:
        return np.asarray(self.solution.coefficients[-1])

    def predict(self, x: Array) -> Forecast:
        design, model = self.source.design(x), self.solution.model
        mean = design.change(self.coefficients) * (model != HOLD)
        std = band.std(self.statistics.band, x, mean)
        return Forecast(mean, std, design.change(self.source.coefficients), model)

    def refitted(self, model: WeightedSource) -> RecursiveIWGPR:
        return self.of(self.source, model, self.statistics)

    def learnt(self, rows: Rows, earlier: RecursiveIWGPR) -> RecursiveIWGPR:
        """`earlier` is the one that predicted these rows, before any of their labels was known."""
        old, design = self.statistics, self.source.design(rows.x)
        changes = design.change(earlier.solution.coefficients)
        errors = transfer.squared_error(rows, np.concatenate([changes, 0 * changes[:1]]))
        excess = (errors[-2] - errors[-1]) / (errors[-2] + errors[-1] + NEGLIGIBLE**2 * len(rows))
        published = changes[-1] * (earlier.solution.model != HOLD)
        step = band.correction(earlier.statistics.band, rows, published, old.rows)
        sums, kept = design.sums(rows, self.coefficients), np.exp(-len(rows) / ERROR_MEMORY)
        statistics = DriverStatistics(
            *sums.plus(gp.Sums(old.gram, old.moment), np.exp(-len(rows) / MEMORY)),
            errors[:-2] + kept * old.errors,
            errors[-3] ** 2 + kept**2 * old.error_squares,
            old.excess + (excess - old.excess) * -np.expm1(-len(rows) / GUARD_ROWS),
            band.limited(old.band + step),
            old.rows + len(rows),
        )
        if statistics.rows - self.solution.rows < min(GROWTH * statistics.rows, MAX_GROWTH):
            return replace(self, statistics=statistics)
        return self.of(self.source, self.model, statistics)

    def conditioned(self, rows: Rows) -> RecursiveIWGPR:
        """On a buffer's rows alone. Each of ordinary driving stands for those thinned out."""
        weights = np.where(rows.manoeuvre, 1.0, THINNING)
        sums = self.source.design(rows.x).sums(rows, self.model.coefficients, weights)
        statistics = no_statistics(len(sums.gram))._replace(**sums._asdict(), rows=weights.sum())
        return self.of(self.source, self.model, statistics)


def _solve(source: WeightedSource, model: WeightedSource, known: DriverStatistics) -> _Solution:
    if not known.rows:
        same = np.repeat(model.coefficients[None], len(TRUST) + 1, axis=0)
        return _Solution(same, np.full(STEPS, SOURCE if model is source else ADAPTED), 0)
    residual = known.moment - known.gram @ model.coefficients
    spread = inputs.driver_spread(len(model.gram))
    prior = (SOURCE_ROWS * model.gram + RIDGE * np.eye(len(spread))) / np.outer(spread, spread)
    means = [gp.solve(gp.Sums(known.gram + trust * prior, residual), 0.0)[0] for trust in TRUST]
    errors = known.errors + 1e-12
    # The effective number of batches: errors that one junction dominates are little evidence.
    outcomes = np.minimum(known.errors[-1] ** 2 / (known.error_squares + 1e-30), MAX_OUTCOMES)
    log_evidence = _LOG_PRIOR - outcomes * np.log(errors)
    evidence = np.exp(log_evidence - log_evidence.max(axis=0))
    average = ((evidence / evidence.sum(axis=0))[:, None] * means).sum(axis=0)
    fails = known.excess > GUARD_EXCESS
    coefficients = model.coefficients + np.array([*means, average])
    return _Solution(coefficients, np.where(fails, HOLD, ADAPTED), known.rows)
