"""The source model: other drivers' rows, the Gaussian process fitted to them, and its file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.storage import Format
from driver_tl_ros.samples import Array
from driver_tl_ros.steering import rows as stored
from driver_tl_ros.steering.features import (
    ANGLE,
    COLUMN,
    INPUTS,
    SPEED,
    Design,
    design,
    precision,
)
from driver_tl_ros.steering.horizons import STEPS
from driver_tl_ros.steering.iwgpr import gp, iwms, ulsif
from driver_tl_ros.steering.method import Refit, RefitSummary
from driver_tl_ros.steering.rows import Rows, folds_of, in_proportion, joined, kinds_of

FORMAT = Format("source model", 3)
BUILT_IN = Path(__file__).parents[1] / "data" / "source.npz"

# Rows that are kept: 1,000 for each driver, within limits, so that memory does not grow with them.
FEWEST_ROWS, DRIVER_ROWS, MOST_ROWS = 12_000, 1000, 24_000
MAX_DRIVERS = 2000
MIN_ROWS = 30
MANOEUVRE_SHARE = 0.15  # of the rows, where there are more of both kinds than fit
RARITY = 0.3  # 1 would keep as many rows of each situation, and 0 its own share
BLOCK = 1000  # rows turned into inputs at a time, to bound the memory

OUTLIER = 0.1  # rad: a row whose weighted error at 3 s is larger counts less
NOISES = (0.4, 0.12, 0.04, 0.012, 0.004, 0.0013)  # σn in radians; cross-validation chooses one
# Cross-validation likes the fine detail of simulated steering, which does not carry over to people.
SIMULATED_NOISE = 0.05

WEIGHED_ROWS, TARGET_ROWS = 2500, 800  # enough to find the weights
# How far the weights count. The driver will also meet bends and speeds that the buffer has not, so
# the source is never discarded there.
FLATTENINGS = (0.0, 0.3, 0.6)


def residual_sums(
    x: Array, inputs: Design, residual: Array, weight: Array | float = 1.0
) -> gp.Sums:
    """For a fit to `residual` (n, horizons), which is taken to be zero where it is unknown."""
    residual, weights = np.nan_to_num(residual), precision(x)
    weights /= np.hypot(1, residual[:, -1] * weights / OUTLIER)
    return gp.sums(inputs.linear, residual, weights * weight)


def _sums(rows: Rows, weight: Array | float = 1.0) -> gp.Sums:
    inputs = design(rows.x)
    return residual_sums(rows.x, inputs, rows.y - inputs.mean, weight)


def _total(rows: Rows) -> gp.Sums:
    return reduce(gp.Sums.plus, (_sums(rows[n : n + BLOCK]) for n in range(0, len(rows), BLOCK)))


def _solved(sums: gp.Sums, noise: Array) -> Array:
    """(inputs, horizons) the posterior mean, for each horizon's σn."""
    coefficients = np.empty((INPUTS, STEPS))
    for each in np.unique(noise):
        coefficients[:, noise == each] = gp.solve(sums, each**2)[0][:, noise == each]
    return coefficients


def _excess_error(sums: gp.Sums, coefficients: Array) -> Array:
    """(horizons,) the weighted squared error on those rows, less that of the prior mean."""
    return np.asarray((coefficients * (sums.gram @ coefficients - 2 * sums.moment)).sum(axis=0))


class SourceFit(NamedTuple):
    coefficients: Array  # (inputs, horizons)
    noise: Array  # (horizons,) σn
    sums: gp.Sums
    rows: int


@dataclass(frozen=True)
class SourceModel:
    rows: Rows  # whose `drive`, modulo the number of drivers, is an index into `drivers`
    drivers: tuple[str, ...]
    simulated: bool

    @property
    def driver_of_row(self) -> Array:
        return self.rows.drive % len(self.drivers)

    @cached_property
    def fit(self) -> SourceFit:
        rows, driver = self.rows, self.driver_of_row
        if self.simulated:
            total, noise = _total(rows), np.full(STEPS, SIMULATED_NOISE)
        else:
            # The model is for new drivers, so whole drivers are held out where there are enough.
            fold = folds_of(driver if len(np.unique(driver)) > 2 else rows.group, iwms.FOLDS)
            parts = [_total(rows[fold == each]) for each in np.unique(fold)]
            total = reduce(gp.Sums.plus, parts)
            errors = [
                [_excess_error(part, gp.solve(total.plus(part, -1), each**2)[0]) for part in parts]
                for each in NOISES
            ]
            noise = np.array(NOISES)[np.sum(errors, axis=1).argmin(axis=0)]
        return SourceFit(_solved(total, noise), noise, total, len(rows))

    def reduced_to(self, rows: Rows) -> SourceModel:
        """With only these of its rows, or the built-in model if they are too few."""
        return replace(self, rows=rows) if len(rows) >= MIN_ROWS else load()

    def weighting(self, target: Rows, in_use: Array) -> Weighting:
        few = self.rows.thinned(WEIGHED_ROWS)
        return Weighting(few, self.drivers, self.fit, target.thinned(TARGET_ROWS), in_use)


@dataclass(frozen=True)
class Weighting:
    """The worker's job: fit the source again, with more weight on rows that resemble the target's.

    uLSIF gives the density ratio ω, and source row i weighs 1 - v + v ωᵢ. The target's labels have
    no part in the fit, so the model selection takes the v that predicts them best.
    """

    source: Rows
    drivers: tuple[str, ...]
    fit: SourceFit
    target: Rows
    in_use: Array  # coefficients

    def __call__(self) -> Refit:
        source, target, fit = self.source, self.target, self.fit
        ratios, effective, overlap = ulsif.importance(
            _covariates(source.x), _covariates(target.x), source.group, target.group
        )
        shift = _sums(source, ratios * fit.rows / len(source)).plus(fit.sums, -1)
        candidates = [_solved(fit.sums.plus(shift, v), fit.noise) for v in FLATTENINGS]
        inputs, weights = design(target.x), precision(target.x)
        errors = [
            weights @ np.nan_to_num(inputs.change(each) - target.y) ** 2 + 1e-12
            for each in (*candidates, self.in_use)
        ]
        losses = (errors[:-1] / errors[-1]).mean(axis=1)
        driver = source.drive % len(self.drivers)
        by_driver = np.bincount(driver, ratios) / np.bincount(driver).clip(1)
        summary = RefitSummary(
            float(losses.min()),
            effective * fit.rows / len(source),
            overlap,
            self.drivers[by_driver.argmax()],
        )
        return Refit(candidates[losses.argmin()] if losses.min() < 1 + 1e-9 else None, summary)


def _covariates(x: Array) -> Array:
    """Of the density ratio: activity, speed, roughness, the size of the angle, and the road."""
    logged = x[:, [COLUMN["activity_6s"], SPEED, COLUMN["roughness"]]]
    logs = np.log(np.abs(logged) + np.array([0.002, 2.0, 0.05])) * (0.3, 1.2, 1.0)
    road = x[:, [COLUMN["road_confidence_ahead"], COLUMN["road_is_sensed"]]]
    return np.column_stack([logs, np.arcsinh(np.abs(x[:, ANGLE]) / 0.2) / 2, road])


def sample(rows: Rows, drivers: int) -> Rows:
    """The share of one of `drivers` drivers. Rare situations get more than their part of it."""
    count = min(max(FEWEST_ROWS, drivers * DRIVER_ROWS), MOST_ROWS) // drivers
    ordinary = rows[~rows.manoeuvre]
    room = max(int(count * MANOEUVRE_SHARE), count - len(ordinary))
    manoeuvres = rows[rows.manoeuvre].thinned(room)
    room = count - len(manoeuvres)
    if len(ordinary) > room:
        kinds = kinds_of(ordinary)
        ordinary = ordinary[np.unique(in_proportion(np.bincount(kinds)[kinds] ** -RARITY, room))]
    return joined([manoeuvres, ordinary])


def train(drivers: Mapping[str, Rows], simulated: bool = False) -> SourceModel:
    parts = []
    for number, rows in enumerate(drivers.values()):
        kept = sample(rows, len(drivers))
        drives = np.unique(kept.drive, return_inverse=True)[1]
        parts.append(replace(kept, drive=number + len(drivers) * drives))
    if len(rows := joined(parts)) < MIN_ROWS:
        raise UserError("too little driving for a source model: it takes at least 15 s on the move")
    return SourceModel(rows, tuple(drivers), simulated)


def save(source: SourceModel, path: Path) -> None:
    origin = {"drivers": source.drivers, "simulated": source.simulated}
    FORMAT.write(path, {**stored.DESCRIPTION, "origin": origin}, stored.to_arrays(source.rows))


def load(path: str | Path = "") -> SourceModel:
    """The built-in model if `path` is empty."""
    return FORMAT.read(Path(path or BUILT_IN).expanduser(), _build)


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> SourceModel:
    rows, origin = stored.from_arrays(header, arrays), header["origin"]
    names = tuple(map(str, origin["drivers"]))
    if len(rows) < MIN_ROWS or rows.drive.min() < 0 or not names:
        raise ValueError("its samples do not match its drivers")
    return SourceModel(rows, names, bool(origin["simulated"]))
