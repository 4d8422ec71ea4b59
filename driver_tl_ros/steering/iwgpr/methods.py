"""The two selectable methods, behind one interface."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import STEPS
from driver_tl_ros.steering.data.outcomes import Forecast, Outcomes
from driver_tl_ros.steering.iwgpr import inputs, paper, transfer
from driver_tl_ros.steering.iwgpr.band import Band
from driver_tl_ros.steering.iwgpr.blend import CANDIDATES, Blend
from driver_tl_ros.steering.iwgpr.linear_filter import LinearFilter
from driver_tl_ros.steering.iwgpr.source import SourceModel

ADAPTED, SOURCE, LINEAR, MOMENTUM, HOLD = range(len(CANDIDATES))
MANOEUVRE_EMPHASIS = 8.0  # the candidates are judged this much more on lane changes


def model_names(numbers: Array, refits: int) -> tuple[str, ...]:
    """One row of `Forecast.model`, as it is published."""
    names = (f"adapted-{refits}", *CANDIDATES[SOURCE:])
    return tuple([names[number] for number in numbers.tolist()])


class Method(Protocol):
    model: Any  # the adapted one, or the source's until a refit is adopted
    calibration: Any  # all that `learn` and `learn_manoeuvre` change; it is copied every second

    def predict(self, x: Array) -> Forecast: ...

    def learn(self, outcomes: Outcomes) -> None: ...

    def learn_manoeuvre(self, outcomes: Outcomes) -> None: ...


class BlendCalibration(NamedTuple):
    band: Band
    filter: LinearFilter
    blend: Blend


class Blended:
    """The default: the adapted GP, the source's and three simple rules, weighed by merit."""

    def __init__(self, source: SourceModel) -> None:
        self.model: transfer.Model = source.model
        self.calibration = BlendCalibration(Band(), LinearFilter(), Blend(not source.simulated))
        self._source = source.model

    def predict(self, x: Array) -> Forecast:
        band, linear_filter, blend = self.calibration
        design = inputs.kernel_inputs(x, self._source.objects)
        process = self.model.process
        features = process.basis(design)  # a refit keeps the source's basis
        candidates = np.zeros((len(x), len(CANDIDATES), STEPS))
        candidates[:, ADAPTED] = features @ process.coefficients
        candidates[:, SOURCE] = features @ self._source.process.coefficients
        candidates[:, :LINEAR] *= inputs.UNIT
        candidates[:, LINEAR] = design.linear @ linear_filter.coefficients
        candidates[:, MOMENTUM] = design.linear @ inputs.COASTING
        variance = process.variance(design, features)
        weights = blend.weights(x)
        mean = (weights * candidates).sum(axis=1)
        std = band.std(x, 1 + variance / process.noise**2)
        if self.model is self._source:
            weights[:, SOURCE] += weights[:, ADAPTED]
            weights[:, ADAPTED] = 0
        return Forecast(mean, std, candidates[:, SOURCE], weights.argmax(axis=1), candidates)

    def learn(self, outcomes: Outcomes) -> None:
        rows, forecast = outcomes.rows, outcomes.forecast
        band, linear_filter, blend = self.calibration
        linear_filter.learn(rows.x, rows.y)
        blend.learn(rows.x, forecast.candidates - rows.y[:, None])
        band.learn(forecast.mean - rows.y, forecast.std)

    def learn_manoeuvre(self, outcomes: Outcomes) -> None:
        errors = outcomes.forecast.candidates - outcomes.rows.y[:, None]
        self.calibration.blend.learn(outcomes.rows.x, errors, MANOEUVRE_EMPHASIS)


class Published:
    """IWGPR as in the paper, with the GP's own variance and no other candidate."""

    calibration: Any = None

    def __init__(self, source: SourceModel) -> None:
        self.model: paper.PaperModel = source.published
        self._source = source.published

    def predict(self, x: Array) -> Forecast:
        mean, std = self.model.predict(x)
        adapted = self.model is not self._source
        source = self._source.predict(x)[0] if adapted else mean
        model = np.full(mean.shape, ADAPTED if adapted else SOURCE)
        return Forecast(mean, std * np.ones_like(mean), source, model, mean[:, None])

    def learn(self, outcomes: Outcomes) -> None:
        """It learns only by refitting."""

    def learn_manoeuvre(self, outcomes: Outcomes) -> None:
        """It learns only by refitting."""
