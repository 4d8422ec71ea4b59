"""The outcome of each prediction, and the errors of the predictor and its rivals."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.samples import Array
from driver_tl_ros.steering import scoring
from driver_tl_ros.steering.iwgpr.band import Z
from driver_tl_ros.steering.results import REPORTED

TRIVIAL = {"hold": "Hold last value", "linear": "Hold last rate", "zero": "Wheel centred"}
PREDICTORS = {"predicted": "Predicted", "source": "Twin that did not learn", **TRIVIAL}


class SteeringErrors(NamedTuple):
    """Of some predictions at one horizon, all of which have an outcome. In degrees."""

    ticks: Array  # their indices in the log
    errors: dict[str, Array]  # for each of PREDICTORS
    half_band: Array

    def rms(self, name: str) -> float:
        return float(np.sqrt(np.mean(self.errors[name] ** 2)))

    def among(self, chosen: Array) -> SteeringErrors:
        """`chosen` is a mask over the whole log."""
        kept = chosen[self.ticks]
        errors = {name: each[kept] for name, each in self.errors.items()}
        return SteeringErrors(self.ticks[kept], errors, self.half_band[kept])


def outcomes(log: SteeringLog) -> Array:
    """(states, horizons) the angle that came; NaN after a gap, the end or a suspect angle."""
    return scoring.outcomes(log.time, log.angle, REPORTED, ~log.suspect)


def extrapolated(log: SteeringLog) -> Array:
    """(states, horizons) the angle if the last tick's rate lasts. After a gap, the rate is 0."""
    return scoring.extrapolated(log.time, log.angle, REPORTED)


def steering_errors(log: SteeringLog) -> dict[float, SteeringErrors]:
    """For each horizon that has an outcome."""
    truth, found = outcomes(log), {}
    predictions = log.mean, log.source, log.angle[:, None], extrapolated(log), 0.0
    errors = dict(zip(PREDICTORS, (np.degrees(each - truth) for each in predictions), strict=True))
    for column, horizon in enumerate(REPORTED):
        if len(index := np.flatnonzero(np.isfinite(truth[:, column]))):
            own = {name: each[index, column] for name, each in errors.items()}
            found[horizon] = SteeringErrors(index, own, np.degrees(Z * log.std[index, column]))
    return found
