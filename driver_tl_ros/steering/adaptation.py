"""The default method: the source, corrected as far as this drive and earlier ones lately helped.

There are two corrections to the source's prediction. Both are Gaussian-process posteriors whose
prior mean is the importance-weighted source: one given this drive's rows, and one given the earlier
drives' too. The prediction goes from the source towards the first, and from there towards the
second. Each step is taken only in situations that its rows have covered, and only by the share
that would have predicted the last minute best.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.band import Band
from driver_tl_ros.steering.features import INPUTS, Design, design, precision
from driver_tl_ros.steering.horizons import STEPS, TICKS
from driver_tl_ros.steering.iwgpr import gp
from driver_tl_ros.steering.method import Forecast, Method, Refit
from driver_tl_ros.steering.rows import SITUATIONS, THINNING, Rows, situations
from driver_tl_ros.steering.source import BLOCK, SourceModel, residual_sums

# The prior of a correction: it is as sure as this many source rows would make it, and a ridge.
SOURCE_ROWS, RIDGE = 170.0, 1e-4
NEAREST_SPREAD = 5.0  # times more variance up to 0.2 s, where the sensor and the hands show most
MEMORY = 3000.0  # rows of this drive, over which they fade
FAMILIAR_ROWS = 100.0  # of a situation, at which a correction counts half there

MIX_MEMORY = 600.0  # rows
MIX_PRIOR = 20.0  # rows for which the shares below count, at 0.1 s
# At 0.1 s and 3 s: the share of this drive's correction, and the share that earlier drives take.
DRIVE_SHARE_NEAR, DRIVE_SHARE_FAR = 0.7, 0.45
EARLIER_SHARE_NEAR, EARLIER_SHARE_FAR = 0.85, 0.25

LABEL_DELAY = 3  # updates between a row's prediction and its label
GROWTH, MAX_GROWTH = 0.04, 100  # of the rows, as a share and at most, between two solutions
MIN_REFIT_ROWS = 20


class RowSums(NamedTuple):
    """All that a correction needs to know of its rows."""

    sums: gp.Sums = gp.Sums(np.zeros((INPUTS, INPUTS)), np.zeros((INPUTS, STEPS)))
    seen: Array = np.zeros(SITUATIONS)  # rows of each situation
    rows: int = 0

    def plus(self, other: RowSums, share: float = 1.0) -> RowSums:
        """`share` fades the other's sums."""
        sums = self.sums.plus(other.sums, share)
        return RowSums(sums, self.seen + other.seen, self.rows + other.rows)


class Share(NamedTuple):
    """For each horizon, a regression of the recent errors on a step that was to mend them."""

    prior: Array  # (horizons,)
    sums: Array = np.zeros((3, STEPS))  # step², step × error, error²
    rows: float = 1e-9

    @staticmethod
    def of(near: float, far: float) -> Share:
        return Share(near + (far - near) * np.log(TICKS) / np.log(TICKS[-1]))

    def update(self, step: Array, error: Array, weights: Array) -> Share:
        kept = np.exp(-len(step) / MIX_MEMORY)
        sums = (np.array([step * step, step * error, error * error]) * weights).sum(axis=1)
        return Share(self.prior, kept * self.sums + sums, kept * self.rows + len(step))

    def value(self) -> Array:
        """(horizons,) from 0 to 1."""
        steps, products, errors = self.sums
        # A further label shares more of its error with its neighbours, so it is less evidence.
        ridge = MIX_PRIOR * np.sqrt(TICKS) * errors / self.rows + 1e-15
        return np.asarray(((products + ridge * self.prior) / (steps + ridge)).clip(0, 1))


class Mix(NamedTuple):
    """Of each array, the first entry is for this drive, and the second for the earlier ones."""

    corrections: Array = np.zeros((2, INPUTS, STEPS))  # to the source's coefficients
    familiarity: Array = np.zeros((2, SITUATIONS, 1))  # from 0 to 1
    shares: Array = np.zeros((2, STEPS))

    def steps(self, inputs: Design, situation: Array) -> tuple[Array, Array]:
        """Each (n, horizons). The prediction is the source's, plus each step times its share."""
        corrected, familiar = inputs.linear @ self.corrections, situation @ self.familiarity
        first = corrected[0] * familiar[0]
        return first, (corrected[1] - first * self.shares[0]) * familiar[1]


@dataclass(frozen=True)
class AdaptiveIWGPR(Method):
    source: SourceModel
    shift: Array  # (inputs, horizons) by which the latest refit moved the source's coefficients
    prior: Array  # (inputs, inputs) a correction's prior precision
    shares: tuple[Share, Share]
    band: Band = field(default_factory=Band)
    drive: RowSums = field(default_factory=RowSums)
    earlier: RowSums = field(default_factory=RowSums)
    mix: Mix = field(default_factory=Mix)
    solved_rows: int = 0  # of this drive, when the corrections were solved
    past: tuple[Mix, ...] = ()  # those that predicted the rows not labelled yet, oldest first

    @staticmethod
    def of(source: SourceModel) -> AdaptiveIWGPR:
        fit = source.fit
        prior = SOURCE_ROWS / fit.rows * fit.sums.gram + RIDGE * np.eye(INPUTS)
        shares = (
            Share.of(DRIVE_SHARE_NEAR, DRIVE_SHARE_FAR),
            Share.of(EARLIER_SHARE_NEAR, EARLIER_SHARE_FAR),
        )
        mix = Mix(shares=np.array([each.value() for each in shares]))
        return AdaptiveIWGPR(source, 0 * fit.coefficients, prior, shares, mix=mix)

    def predict(self, x: Array) -> Forecast:
        inputs, coefficients = design(x), self.source.fit.coefficients
        mean = source = inputs.change(coefficients)
        if adapted := bool(self.drive.rows or self.earlier.rows):
            first, second = self.mix.steps(inputs, situations(x))
            mean = source + first * self.mix.shares[0] + second * self.mix.shares[1]
        by_road = inputs.road_change(coefficients)
        std, on_road = self.band.std(x, mean, by_road)
        return Forecast(mean, std, source, source - by_road, on_road, adapted)

    def update(self, rows: Rows) -> AdaptiveIWGPR:
        inputs, coefficients = design(rows.x), self.source.fit.coefficients
        source, situation = inputs.change(coefficients), situations(rows.x)
        past = (*self.past, self.mix)[-LABEL_DELAY:]
        known = ~np.isnan(rows.y)
        weights = known * np.sqrt(precision(rows.x))[:, None]
        predicted, shares = source, []
        for share, step, taken in zip(
            self.shares, past[0].steps(inputs, situation), past[0].shares, strict=True
        ):
            shares.append(share.update(step, np.nan_to_num(rows.y - predicted), weights))
            predicted = predicted + step * taken
        # A label that a gap hid is taken to be what this drive has taught so far.
        expected = source + inputs.linear @ self.mix.corrections[0]
        sums = residual_sums(rows.x, inputs, np.where(known, rows.y, expected) - source)
        new = RowSums(sums, situation.sum(axis=0), len(rows))
        drive = new.plus(self.drive, np.exp(-len(rows) / MEMORY))
        updated = replace(
            self,
            shares=(shares[0], shares[1]),
            band=self.band.update(rows, predicted, inputs.road_change(coefficients)),
            drive=drive,
            mix=self.mix._replace(shares=np.array([each.value() for each in shares])),
            past=past,
        )
        due = drive.rows - self.solved_rows >= min(GROWTH * drive.rows, MAX_GROWTH)
        return updated._solved() if due else updated

    def with_earlier(self, rows: Rows) -> AdaptiveIWGPR:
        parts = (self._sums(rows[n : n + BLOCK]) for n in range(0, len(rows), BLOCK))
        return replace(self, earlier=reduce(RowSums.plus, parts, RowSums()))._solved()

    def refit(self, rows: Rows) -> Callable[[], Refit] | None:
        in_use = self.source.fit.coefficients + self.shift
        return self.source.weighting(rows, in_use) if len(rows) >= MIN_REFIT_ROWS else None

    def adopted(self, model: Array) -> AdaptiveIWGPR:
        return replace(self, shift=model - self.source.fit.coefficients)._solved()

    def _sums(self, rows: Rows) -> RowSums:
        """Of a buffer's rows. Those of ordinary driving were subsampled, and are upweighted."""
        inputs, weights = design(rows.x), np.where(rows.manoeuvre, 1.0, THINNING)
        source = inputs.change(self.source.fit.coefficients)
        sums = residual_sums(rows.x, inputs, rows.y - source, weights)
        return RowSums(sums, weights @ situations(rows.x), len(rows))

    def _solved(self) -> AdaptiveIWGPR:
        corrections, prior = (
            np.zeros((2, INPUTS, STEPS)),
            gp.Sums(self.prior, self.prior @ self.shift),
        )
        own = self.drive.sums
        for number, sums in enumerate(
            [own, own.plus(self.earlier.sums)] if self.earlier.rows else [own]
        ):
            nearest = gp.solve(sums.plus(prior, 1 / NEAREST_SPREAD), 0.0)[0]
            corrections[number] = np.where(TICKS <= 2, nearest, gp.solve(sums.plus(prior), 0.0)[0])
        seen = np.array([self.drive.seen, self.earlier.seen])[:, :, None]
        mix = Mix(corrections, seen**2 / (seen**2 + FAMILIAR_ROWS**2), self.mix.shares)
        return replace(self, mix=mix, solved_rows=self.drive.rows)
