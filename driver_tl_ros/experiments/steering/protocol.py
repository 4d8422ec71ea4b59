"""One transfer case: adapt on a driver's first manoeuvres, freeze, and test on the later ones.

The data set's labels say how long adaptation lasts and which rows are scored. The product finds its
lane changes with its own detector; the papers' methods are trained on the labelled ones. No road
ahead is used.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from driver_tl_ros.experiments.steering import baselines
from driver_tl_ros.experiments.steering.drives import Drive
from driver_tl_ros.experiments.steering.ridge import OnlineRidge, labelled
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import Array, LaneChange, State
from driver_tl_ros.steering.data.collecting import collect
from driver_tl_ros.steering.data.features import ANGLE
from driver_tl_ros.steering.data.horizons import HORIZONS, TICKS
from driver_tl_ros.steering.data.outcomes import BATCH
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows, joined
from driver_tl_ros.steering.iwgpr import band, paper, source
from driver_tl_ros.steering.iwgpr.recursive import RecursiveIWGPR
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector
from driver_tl_ros.steering.predictor import SteeringPredictor

SCORED = (0.1, 0.5, 1.0)  # s
SCORED_STEPS = [HORIZONS.index(horizon) for horizon in SCORED]
LEARNING_DELAY = 4.0  # s after a manoeuvre, when all its rows have their outcomes
ABLATION_AT = 10  # manoeuvres
METHODS = (
    "hold last value",
    "online ridge",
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
    "refit, weights by IWMS",
    "refit, no weights",
    "refit, full weights",
)


@dataclass(frozen=True)
class Driver:
    name: str
    states: list[State]  # of all drives, on one time axis
    manoeuvres: list[LaneChange]
    stored: Rows  # as `train-source` would keep them
    labelled: Rows  # of the labelled manoeuvres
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
        outcomes = labelled(states, RoadTracker(sources=())).outcomes
        outcomes = outcomes.take(outcomes.learnable)
        stored = collect(states, LaneChangeDetector().update, roads=RoadTracker(sources=()))
        every, time = outcomes.rows, outcomes.time
        inside = joined(
            every[(time >= start) & (time <= end)].as_manoeuvre() for start, end, _ in manoeuvres
        )
        return Driver(drives[0].driver, states, manoeuvres, stored, inside.distinct(), every, time)

    def as_source(self) -> Driver:
        """Less to send to another process."""
        return replace(self, states=[], every=NO_ROWS, time=self.time[:0])

    def until(self, count: int) -> Driver:
        """Without the states that adapting on `count` manoeuvres does not reach."""
        end = self.manoeuvres[count].end + LEARNING_DELAY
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
    mse: Array  # (scored horizons,) in square degrees
    sdr: Array  # (scored horizons,) in dB
    coverage: Array  # (scored horizons,) of the 90 % band; NaN for a method without one


def run_case(
    sources: Sequence[Driver], target: Driver, counts: Sequence[int], seed: int
) -> list[Result]:
    """The test manoeuvres are the same for every count: those after the largest."""
    model = source.train({driver.name: driver.stored for driver in sources})
    known = joined([driver.labelled for driver in sources]).thinned(source.ROW_BUDGET)
    last_seen = target.manoeuvres[max(counts) - 1].end + LEARNING_DELAY + 1
    later = target.every[target.time > last_seen]
    tested = target.during([each for each in target.manoeuvres if each.start > last_seen])[
        target.time > last_seen
    ]
    test = later[tested]

    results = []
    for count, predictor in _adapting(model, target, counts):
        method, buffer = predictor.learner.method, predictor.learner.state.rows
        assert isinstance(method, RecursiveIWGPR)
        seen = target.every.key[target.during(target.manoeuvres[:count])]
        own = target.labelled[np.isin(target.labelled.key, seen)]
        ridge = OnlineRidge(model.rows)
        ridge.learn(target.every[target.time <= target.manoeuvres[count - 1].end])
        forecast = method.predict(later.x)
        published, published_std = paper.fit(known, own).predict(test.x)
        stds = {
            "default": _running_band(method, later, forecast.mean)[tested],
            "published IWGPR": published_std,
        }
        changes = {
            "hold last value": np.zeros_like(test.y),
            "online ridge": ridge.change(test.x),
            "target-only GPR": paper.fit(NO_ROWS, own).predict(test.x)[0],
            "unadapted source": forecast.source[tested],
            "published IWGPR": published,
            "BDA + GMR": baselines.bda_gmr(known, own, test.x, seed),
            "default": forecast.mean[tested],
        }
        if count == min(ABLATION_AT, max(counts)):
            unweighted = paper.fit(known, own, paper.GRID._replace(flattenings=(0.0,)))
            changes["published, no weights"] = unweighted.predict(test.x)[0]
            changes |= _ablations(model, method, buffer, test.x)
        results += [
            _score(name, count, len(own), change, stds.get(name), test)
            for name, change in changes.items()
        ]
    return results


def _adapting(
    model: source.SourceModel, target: Driver, counts: Sequence[int]
) -> Iterator[tuple[int, SteeringPredictor]]:
    """The product's own predictor, as it stands when each count's refit has been judged."""
    worker = InlineWorker(0)
    predictor = SteeringPredictor(worker=worker, source=model, roads=RoadTracker(sources=()))
    states = iter(target.states)
    for count in sorted(counts):
        believed = target.manoeuvres[count - 1].end + LEARNING_DELAY
        for state in states:
            predictor.advance(state)
            if state.time >= believed and not worker.busy:
                break
        yield count, predictor


def _ablations(
    model: source.SourceModel, method: RecursiveIWGPR, buffer: Rows, x: Array
) -> dict[str, Array]:
    return {
        f"refit, {name}": method.refitted(model.weighted(buffer, flattenings)[0]).predict(x).mean
        for name, flattenings in (
            ("weights by IWMS", (0.0, 1.0)),
            ("no weights", (0.0,)),
            ("full weights", (1.0,)),
        )
    }


def _running_band(method: RecursiveIWGPR, rows: Rows, change: Array) -> Array:
    """The means are frozen, but the band goes on calibrating on past outcomes, as in the car."""
    coefficients, std, steps = method.statistics.band, np.empty_like(change), []
    for start in range(0, len(rows), BATCH):
        part = slice(start, start + BATCH)
        std[part] = band.std(coefficients, rows.x[part], change[part])
        learnt = method.statistics.rows + start
        steps.append(band.correction(coefficients, rows[part], change[part], learnt))
        if len(steps) > TICKS[-1] // BATCH:
            coefficients = band.limited(coefficients + steps.pop(0))
    return std


def _score(
    name: str, count: int, samples: int, change: Array, std: Array | None, test: Rows
) -> Result:
    error = (change - test.y)[:, SCORED_STEPS]
    power = ((test.y[:, SCORED_STEPS] + test.x[:, ANGLE, None]) ** 2).mean(axis=0)
    mse = (error**2).mean(axis=0)
    coverage = np.full(len(mse), np.nan)
    if std is not None:
        coverage = (np.abs(error) <= band.Z * std[:, SCORED_STEPS]).mean(axis=0)
    return Result(
        name, count, samples, np.degrees(np.degrees(mse)), 10 * np.log10(power / mse), coverage
    )
