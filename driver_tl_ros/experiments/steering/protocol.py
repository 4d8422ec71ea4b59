"""One transfer case: adapt on a driver's first manoeuvres, freeze, and test on the later ones.

Labels say which rows are scored and which go into the buffer as a manoeuvre, once it is over. No
predictor is told where one starts.
"""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from driver_tl_ros.experiments.steering import baselines
from driver_tl_ros.experiments.steering.drives import Drive
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.samples import Array, LaneChange, State
from driver_tl_ros.steering.data.collecting import collect
from driver_tl_ros.steering.data.features import ANGLE
from driver_tl_ros.steering.data.outcomes import BATCH, Forecast, Labeller, concatenated
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows, joined
from driver_tl_ros.steering.iwgpr import paper, source, transfer
from driver_tl_ros.steering.iwgpr.band import Band, Z
from driver_tl_ros.steering.iwgpr.methods import ADAPTED, Blended
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.steering.results import REPORTED_STEPS

LABEL_DELAY = 2.0  # s after a manoeuvre, when all its rows have their outcomes
CHECK_DELAY = 2.0  # s more, by when the signal check has let them be learnt
ABLATION_AT = 10  # manoeuvres
METHODS = (
    "hold last value",
    "linear filter",
    "target-only GPR",
    "unadapted source",
    "published IWGPR",
    "BDA + GMR",
    "default",
)
ABLATIONS = (
    "published IWGPR",
    "published, no weights",
    "default",
    "default's GP alone",
    "refit, weights by IWMS",
    "refit, no weights",
    "refit, full weights",
)


class Labels:
    """Stands in for the detector: reports each labelled manoeuvre once it is over."""

    def __init__(self, manoeuvres: Sequence[LaneChange]) -> None:
        self._coming = deque(sorted(manoeuvres, key=lambda each: each.end))

    def __call__(self, state: State) -> LaneChange | None:
        if self._coming and state.time >= self._coming[0].end + LABEL_DELAY:
            return self._coming.popleft()
        return None


@dataclass(frozen=True)
class Driver:
    name: str
    states: list[State]  # of all drives, on one time axis
    manoeuvres: list[LaneChange]
    stored: Rows  # as `train-source` would keep them
    every: Rows  # each tick with a second of history behind it, in order
    time: Array  # of those

    @staticmethod
    def of(drives: Sequence[Drive]) -> Driver:
        states: list[State] = []
        manoeuvres: list[LaneChange] = []
        for drive in drives:
            own = drive.states()
            shift = round(states[-1].time + 100 - own[0].time) if states else 0
            states += [state._replace(time=state.time + shift) for state in own]
            manoeuvres += [
                LaneChange(a + shift, b + shift, side) for a, b, side in drive.manoeuvres
            ]
        labeller = Labeller()
        batches = [labeller.record(state, labeller.features(state)) for state in states]
        outcomes = concatenated([batch for batch in (*batches, labeller.flush()) if batch])
        outcomes = outcomes.take(outcomes.own)
        stored = collect(states, Labels(manoeuvres))
        return Driver(drives[0].driver, states, manoeuvres, stored, outcomes.rows, outcomes.time)

    def as_source(self) -> Driver:
        """Less to send to another process."""
        return replace(self, states=[], every=NO_ROWS, time=self.time[:0])

    def until(self, count: int) -> Driver:
        """Without the states that adapting on `count` manoeuvres does not reach."""
        end = self.manoeuvres[count].end + LABEL_DELAY + CHECK_DELAY
        return replace(self, states=[state for state in self.states if state.time <= end])

    def during(self, manoeuvres: Sequence[LaneChange]) -> Array:
        """(rows of `every`,) whether each lies in one of them."""
        spans = np.array([each[:2] for each in manoeuvres]).reshape(-1, 2)
        return np.asarray(
            ((self.time[:, None] >= spans[:, 0]) & (self.time[:, None] <= spans[:, 1])).any(axis=1)
        )


class Result(NamedTuple):
    method: str
    manoeuvres: int
    samples: int  # the target's rows within them
    mse: Array  # (reported horizons,) in square degrees
    sdr: Array  # (reported horizons,) in dB
    coverage: Array  # (reported horizons,) of the 90 % band; NaN for a method without one


def run_case(
    sources: Sequence[Driver], target: Driver, counts: Sequence[int], seed: int
) -> list[Result]:
    """The test manoeuvres are the same for every count: those after the largest."""
    model = source.train({driver.name: driver.stored for driver in sources})
    known = model.rows.manoeuvres_or_all()
    everything = joined([driver.stored.manoeuvres_or_all() for driver in sources])
    last_seen = target.manoeuvres[max(counts) - 1].end + LABEL_DELAY + CHECK_DELAY + 1
    later = target.every[target.time > last_seen]
    tested = target.during([each for each in target.manoeuvres if each.start > last_seen])[
        target.time > last_seen
    ]
    test = later[tested]

    results = []
    for count, predictor in _adapting(model, target, counts):
        method, buffer = predictor.learner.method, predictor.learner.state.rows
        assert isinstance(method, Blended)
        own = target.stored[
            np.isin(target.stored.key, target.every.key[target.during(target.manoeuvres[:count])])
        ]
        forecast = method.predict(later.x)
        published, published_std = paper.fit(known, own).predict(test.x)
        stds = {
            "default": _running_band(method.calibration.band, forecast, later.y)[tested],
            "published IWGPR": published_std,
        }
        changes = {
            "hold last value": np.zeros_like(test.y),
            "linear filter": baselines.linear_filter(joined([everything, own]), test.x),
            "target-only GPR": paper.fit(NO_ROWS, own).predict(test.x)[0],
            "unadapted source": forecast.source[tested],
            "published IWGPR": published,
            "BDA + GMR": baselines.bda_gmr(known, own, test.x, seed),
            "default": forecast.mean[tested],
            "default's GP alone": forecast.candidates[tested, ADAPTED],
        }
        if count == min(ABLATION_AT, max(counts)):
            changes |= _ablations(model, buffer, own, test.x)
        results += [
            _score(name, count, len(own), change, stds.get(name), test)
            for name, change in changes.items()
        ]
    return results


def _adapting(
    model: source.SourceModel, target: Driver, counts: Sequence[int]
) -> Iterator[tuple[int, SteeringPredictor]]:
    """The product's own predictor, as it stands when each count's refit has been judged."""
    worker, labels = InlineWorker(0), Labels(target.manoeuvres)
    predictor = SteeringPredictor(worker=worker, source=model, detector=labels)
    states = iter(target.states)
    for count in sorted(counts):
        believed = target.manoeuvres[count - 1].end + LABEL_DELAY + CHECK_DELAY
        for state in states:
            predictor.advance(state)
            if state.time >= believed and not worker.busy:
                break
        yield count, predictor


def _ablations(model: source.SourceModel, buffer: Rows, own: Rows, x: Array) -> dict[str, Array]:
    unweighted = paper.fit(
        model.rows.manoeuvres_or_all(), own, paper.GRID._replace(flattenings=(0.0,))
    )
    changes = {"published, no weights": unweighted.predict(x)[0]}
    for name, flattenings in (
        ("weights by IWMS", (0.0, 1.0)),
        ("no weights", (0.0,)),
        ("full weights", (1.0,)),
    ):
        fit, _ = model.adapted(buffer, transfer.GRID._replace(flattenings=flattenings))
        changes[f"refit, {name}"] = fit.model.change(x)
    return changes


def _running_band(band: Band, forecast: Forecast, y: Array) -> Array:
    """The means are frozen, but the band goes on calibrating on past outcomes, as in the car."""
    shape, band = forecast.std / band.scale, copy.copy(band)
    std = np.empty_like(shape)
    for start in range(0, len(y), BATCH):
        std[start : start + BATCH] = shape[start : start + BATCH] * band.scale
        past = slice(max(start - BATCH, 0), start)
        band.learn(forecast.mean[past] - y[past], std[past])
    return std


def _score(
    name: str, count: int, samples: int, change: Array, std: Array | None, test: Rows
) -> Result:
    error = (change - test.y)[:, REPORTED_STEPS]
    power = ((test.y[:, REPORTED_STEPS] + test.x[:, ANGLE, None]) ** 2).mean(axis=0)
    mse = (error**2).mean(axis=0)
    coverage = np.full(len(mse), np.nan)
    if std is not None:
        coverage = (np.abs(error) <= Z * std[:, REPORTED_STEPS]).mean(axis=0)
    return Result(
        name, count, samples, np.degrees(np.degrees(mse)), 10 * np.log10(power / mse), coverage
    )
