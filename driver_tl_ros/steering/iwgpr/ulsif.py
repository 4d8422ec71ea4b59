"""Importance weights by unconstrained least-squares importance fitting (Kanamori et al. 2009)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.iwgpr import gp
from driver_tl_ros.steering.rows import evenly, folds_of

CENTRES = 64
WIDTHS = (0.25, 0.5, 1.0, 2.0)  # times the median distance between target rows
PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)
FOLDS = 3
SELECTION_ROWS = 1000  # of each side; enough to choose two numbers
MIN_OVERLAP = 0.02  # the mean ratio over the source, which is 1 where the source covers the target


class Importance(NamedTuple):
    weights: Array  # (source rows,) with mean 1; all 1 where there is no overlap
    effective_size: float  # how many equally weighted rows they are worth
    overlap: bool


def ratio(source: Array, target: Array, centres: Array, width: float, penalty: float) -> Array:
    """Target density over source density at each source row: α = max(0, (H + γI)⁻¹ h)."""
    at_source = gp.gaussian(gp.squared_distances(source, centres), width)
    at_target = gp.gaussian(gp.squared_distances(target, centres), width)
    moments = gp.Sums(at_source.T @ at_source / len(source), at_target.mean(axis=0))
    return np.asarray(at_source @ _alpha(moments, penalty))


def importance(
    source: Array, target: Array, source_group: Array, target_group: Array
) -> Importance:
    """The ratio, with width and penalty chosen by cross-validation over whole groups."""
    centres = target[evenly(len(target), CENTRES)]
    few, some = evenly(len(source), SELECTION_ROWS), evenly(len(target), SELECTION_ROWS)
    width, penalty = _select(
        gp.squared_distances(source[few], centres),
        gp.squared_distances(target[some], centres),
        _folds(source_group[few]),
        _folds(target_group[some]),
    )
    weights = ratio(source, target, centres, width, penalty)
    if not weights.mean() > MIN_OVERLAP:
        return Importance(np.ones(len(source)), 0.0, False)
    weights /= weights.mean()
    return Importance(weights, float(len(weights) / (weights**2).mean()), True)


def _folds(group: Array) -> Array:
    folds = folds_of(group, FOLDS)
    return folds if folds.max() == FOLDS - 1 else np.arange(len(group)) * FOLDS // len(group)


def _alpha(moments: gp.Sums, penalty: float) -> Array:
    return np.maximum(gp.solve(moments, penalty)[0], 0)


def _select(
    source: Array, target: Array, source_fold: Array, target_fold: Array
) -> tuple[float, float]:
    typical = float(np.sqrt(np.median(target))) or 1.0
    if min(len(source), len(target)) < FOLDS:
        return typical, PENALTIES[-1]
    losses = {}
    for width in (typical * factor for factor in WIDTHS):
        at_source, at_target = gp.gaussian(source, width), gp.gaussian(target, width)
        parts = [at_source[source_fold == fold] for fold in range(FOLDS)]
        grams = np.array([part.T @ part / len(part) for part in parts])
        means = np.array([at_target[target_fold == fold].mean(axis=0) for fold in range(FOLDS)])
        others = [
            gp.Sums(
                (grams.sum(axis=0) - gram) / (FOLDS - 1), (means.sum(axis=0) - mean) / (FOLDS - 1)
            )
            for gram, mean in zip(grams, means, strict=True)
        ]
        for penalty in PENALTIES:
            alphas = [_alpha(moments, penalty) for moments in others]
            losses[width, penalty] = sum(
                alpha @ gram @ alpha / 2 - mean @ alpha
                for alpha, gram, mean in zip(alphas, grams, means, strict=True)
            )
    return min(losses, key=losses.__getitem__)
