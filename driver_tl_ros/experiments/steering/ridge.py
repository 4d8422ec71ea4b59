"""The strongest simple rival: ridge regression on the product's own inputs, refitted online.

It has the default's linear inputs, prior mean and row weights, and starts from the same source
rows. It has no Gaussian kernel, no importance weights, and one fixed trust in the source.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import Array, State
from driver_tl_ros.steering.data.horizons import HORIZONS, STEPS
from driver_tl_ros.steering.data.observer import DriverObserver
from driver_tl_ros.steering.data.outcomes import BATCH, Outcomes, concatenated
from driver_tl_ros.steering.data.rows import Rows
from driver_tl_ros.steering.iwgpr import gp, inputs
from driver_tl_ros.steering.iwgpr.transfer import Design

# Both were tuned on the development drives of docs/steering-results.md.
SOURCE_ROWS = 1000.0  # the source weighs as much as this many of the driver's rows
PENALTY = 20.0


class LabelledDrive(NamedTuple):
    outcomes: Outcomes  # of every tick that has a second of future
    scale: Array  # (n,) the car's angles over the rows'


def labelled(states: Iterable[State], roads: RoadTracker) -> LabelledDrive:
    observer, batches, scales = DriverObserver(Inputs(), roads), [], {}
    for state in states:
        if tick := observer.observe(state):
            scales[tick.time] = tick.scale
            batches.append(observer.labeller.labelled())
    outcomes = concatenated([each for each in (*batches, observer.labeller.flush()) if each])
    return LabelledDrive(outcomes, np.array([scales[time] for time in outcomes.time.tolist()]))


class OnlineRidge:
    def __init__(self, source: Rows) -> None:
        design = _design(source.x)
        self._coefficients = np.zeros((design.features.shape[1], STEPS))
        self._sums = design.sums(source, self._coefficients, SOURCE_ROWS / len(source))
        self._coefficients = gp.solve(self._sums, PENALTY)[0]

    def learn(self, rows: Rows) -> None:
        self._sums = self._sums.plus(_design(rows.x).sums(rows, self._coefficients))
        self._coefficients = gp.solve(self._sums, PENALTY)[0]

    def change(self, x: Array) -> Array:
        return _design(x).change(self._coefficients)

    def run(self, outcomes: Outcomes) -> Array:
        """(n, horizons) each row's change, predicted from the rows labelled by then."""
        changes, learnt, learnable = [], 0, outcomes.learnable
        for start in range(0, len(outcomes.time), BATCH):
            known = int(np.searchsorted(outcomes.time, outcomes.time[start] - HORIZONS[-1]))
            self.learn(outcomes.rows[learnt:known][learnable[learnt:known]])
            learnt = known
            changes.append(self.change(outcomes.rows.x[start : start + BATCH]))
        return np.concatenate(changes)


def _design(x: Array) -> Design:
    kernel_inputs, prior_mean = inputs.design(x)
    return Design(kernel_inputs.linear, prior_mean)
