"""Choose the network or constant velocity by recent error, and calibrate the covariance."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.futures import CONSTANT_VELOCITY, MODEL
from driver_tl_ros.trajectory.model.calibration import LEVEL, covered
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.tracking.windows import HORIZON, coordinates

MEMORY = 50  # scored ticks: about 20 s
SETTLED = 5  # scored ticks before the first verdict
MARGIN = 0.03  # by which the other one must be better, so that they do not take turns
OUTLIER = 10.0  # m of ADE; beyond it lies a swapped track, which says nothing about either
WIDENING_RATE = 0.06  # of the log spread, for a scored tick on which every region misses
MAX_WIDENING = 1.5
CHECKED = 12  # regions at a tick


class Candidates(NamedTuple):
    model: Mixture
    steady: Array  # (n, FUTURE) at constant velocity

    def select(self, rows: Array) -> Candidates:
        return Candidates(self.model.select(rows), self.steady[rows])


class Selector:
    def __init__(self) -> None:
        self.chosen = MODEL
        self._sums = np.zeros(2)
        self._windows = 0.0
        self._ticks = 0
        self.widening = 0.0  # that the model's regions have lately needed, to hold what they claim
        # Constant velocity's squared error (2, FUTURE), along and across the course.
        self._variance = (0.1 + np.array([[0.35], [0.2]]) * HORIZON**2) ** 2

    @property
    def errors(self) -> tuple[float, float]:
        """Recent ADE of the model and of constant velocity; NaN before the first label."""
        model, steady = self._sums / self._windows if self._windows else (math.nan, math.nan)
        return float(model), float(steady)

    def score(self, candidates: Candidates, future: Array) -> None:
        """`future` (n, FUTURE) is what the vehicles of `candidates` then did."""
        some = np.arange(0, len(future), math.ceil(len(future) / CHECKED))
        shortfall = LEVEL - float(covered(candidates.model.select(some), future[some]).mean())
        self.widening = min(max(self.widening + WIDENING_RATE * shortfall, 0.0), MAX_WIDENING)

        misses = np.stack([candidates.model.paths()[:, 0], candidates.steady], 1) - future[:, None]
        errors = np.abs(misses).mean(2)
        keep = 1 - 1 / MEMORY
        self._sums = keep * self._sums + errors.clip(max=OUTLIER).sum(0)
        self._windows = keep * self._windows + len(future)
        self._ticks += 1
        squares = (coordinates(misses[:, 1]) ** 2).sum(0)
        self._variance += (squares - len(future) * self._variance) / (self._windows + MEMORY)
        model, steady = self.errors
        if self._ticks >= SETTLED and abs(model - steady) > MARGIN * min(model, steady):
            self.chosen = MODEL if model < steady else CONSTANT_VELOCITY

    def steady_mixture(self, paths: Array) -> Mixture:
        """Constant-velocity `paths` (n, FUTURE), with the spread that they have lately had."""
        means = coordinates(paths)[:, None]
        log_scales = np.broadcast_to(0.5 * np.log(self._variance + 1e-4), means.shape)
        return Mixture(np.zeros((len(paths), 1)), means, log_scales, np.zeros_like(means[:, :, 0]))
