"""The two selectable methods, behind one interface."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import STEPS
from driver_tl_ros.steering.data.outcomes import Outcomes
from driver_tl_ros.steering.iwgpr import inputs, paper, transfer
from driver_tl_ros.steering.iwgpr.band import Band
from driver_tl_ros.steering.iwgpr.blend import CANDIDATES, Blend
from driver_tl_ros.steering.iwgpr.linear_filter import LinearFilter
from driver_tl_ros.steering.iwgpr.source import SourceModel

# What a predictor says is (n, SAID, horizons): each candidate's change of angle, then these.
ADAPTED, SOURCE, LINEAR, MOMENTUM, HOLD, MEAN, STD, SPEAKER = range(len(CANDIDATES) + 3)
SAID = SPEAKER + 1
MANOEUVRE_EMPHASIS = 8.0  # the candidates are judged this much more on lane changes


class Predictor(Protocol):
    model: Any  # the adapted one, or the source's until a refit is adopted

    def predict(self, x: Array) -> Array: ...

    def learn(self, outcomes: Outcomes) -> None: ...

    def learn_manoeuvre(self, outcomes: Outcomes) -> None: ...


class Blended:
    """The default: the adapted GP, the source's and three simple rules, weighed by merit."""

    def __init__(self, source: SourceModel) -> None:
        self.model: transfer.Model = source.model
        self.band = Band()
        self._source = source.model
        self._filter = LinearFilter()
        self._blend = Blend(trusting=not source.simulated)

    def predict(self, x: Array) -> Array:
        design = inputs.kernel_inputs(x, self._source.objects)
        process = self.model.process
        features = process.basis(design)  # a refit keeps the source's basis
        said = np.zeros((len(x), SAID, STEPS))
        said[:, ADAPTED] = features @ process.coefficients
        said[:, SOURCE] = features @ self._source.process.coefficients
        said[:, :LINEAR] *= inputs.UNIT
        said[:, LINEAR] = design.linear @ self._filter.coefficients
        said[:, MOMENTUM] = design.linear @ inputs.COASTING
        variance = process.variance(design, features)
        weights = self._blend.weights(x)
        said[:, MEAN] = (weights * said[:, :MEAN]).sum(axis=1)
        said[:, STD] = self.band.std(x, 1 + variance / process.noise**2)
        if self.model is self._source:
            weights[:, SOURCE] += weights[:, ADAPTED]
            weights[:, ADAPTED] = 0
        said[:, SPEAKER] = weights.argmax(axis=1)
        return said

    def learn(self, outcomes: Outcomes) -> None:
        rows, said = outcomes.rows, outcomes.said
        self._filter.learn(rows.x, rows.y)
        self._blend.learn(rows.x, said[:, :MEAN] - rows.y[:, None])
        self.band.learn(said[:, MEAN] - rows.y, said[:, STD])

    def learn_manoeuvre(self, outcomes: Outcomes) -> None:
        errors = outcomes.said[:, :MEAN] - outcomes.rows.y[:, None]
        self._blend.learn(outcomes.rows.x, errors, MANOEUVRE_EMPHASIS)


class Published:
    """IWGPR as in the paper, with the GP's own variance and no other candidate."""

    def __init__(self, source: SourceModel) -> None:
        self.model: paper.PaperModel = source.published
        self._source = source.published

    def predict(self, x: Array) -> Array:
        said = np.zeros((len(x), SAID, STEPS))
        said[:, MEAN], said[:, STD] = self.model.predict(x)
        adapted = self.model is not self._source
        said[:, ADAPTED] = said[:, MEAN]
        said[:, SOURCE] = self._source.predict(x)[0] if adapted else said[:, MEAN]
        said[:, SPEAKER] = ADAPTED if adapted else SOURCE
        return said

    def learn(self, outcomes: Outcomes) -> None:
        """It learns only by refitting."""

    def learn_manoeuvre(self, outcomes: Outcomes) -> None:
        """It learns only by refitting."""
