"""Whole drives through the product with its defaults, scored on every tick from the first."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from driver_tl_ros.experiments.steering.ridge import OnlineRidge, labelled
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.road.ahead import RoadSource
from driver_tl_ros.road.memory.roads import Roads
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import RATE, Array, State
from driver_tl_ros.steering.data.horizons import HORIZONS, TICKS
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.steering.results import SteeringPrediction
from driver_tl_ros.steering.storage import source_file

SCORED = (0.1, 0.5, 1.0, 3.0)  # s
_STEPS = [HORIZONS.index(horizon) for horizon in SCORED]
LONG = 30 * RATE  # ticks of a drive that counts for the worst case
COLUMNS = ("Case", "Drives", "Default", "Online ridge", "Unadapted source", "Worst", "Band", "GP")
NOTE = (
    f"Mean squared error over hold-last-value's at {' / '.join(map(str, SCORED))} s, lower is "
    "better; geometric means over drives. Worst: of any horizon and drive over 30 s. "
    "Band: the % of outcomes inside the 90 % band. GP: the % of outputs that were the GP's own."
)


@dataclass(frozen=True)
class DriveCase:
    group: str  # its row of the table
    name: str
    states: Sequence[State]
    roads: Roads | None = None  # driven before
    sources: Collection[RoadSource] = tuple(RoadSource)
    earlier: Sequence[State] = ()  # a drive to learn from first, which is not scored
    weighted: bool = True  # False leaves out the importance weights

    def __str__(self) -> str:
        return f"{self.group}: {self.name}"

    def tracker(self) -> RoadTracker:
        return RoadTracker(self.roads, self.sources)


class DriveScore(NamedTuple):
    """Each array is (scored horizons,)."""

    ticks: int
    default: Array  # mean squared error over hold-last-value's
    ridge: Array
    source: Array
    coverage: Array
    own_share: float  # of the outputs that were the GP's


def score(case: DriveCase, parameters: Parameters) -> DriveScore:
    source = source_file.load(parameters.source)
    ridge, learner = OnlineRidge(source.rows), None
    if case.earlier:
        before = SteeringPredictor(source=source, roads=case.tracker(), batched=True)
        _run(before, case.earlier)
        before.close()
        learner = before.learner
        outcomes = labelled(case.earlier, case.tracker()).outcomes
        ridge.learn(outcomes.rows[outcomes.learnable])
    predictor = SteeringPredictor(source=source, roads=case.tracker(), batched=True)
    if learner:  # as a stored profile would give it
        predictor.learner.keep(learner.state)
        predictor.learner.restart()
    if not case.weighted:
        predictor.learner.next_fit = lambda: None  # type: ignore[method-assign]
    made = _run(predictor, case.states)

    time, angle = np.array([(each.time, each.state.angle) for each in made]).T
    later = np.minimum(np.arange(len(time))[:, None] + TICKS, len(time) - 1)
    truth = np.where(np.abs(time[later] - time[:, None] - HORIZONS) < 0.01, angle[later], np.nan)
    mean, unadapted, lower, upper = np.array(
        [(each.mean, each.source_mean, *each.band) for each in made]
    ).swapaxes(0, 1)
    outcomes, scale = labelled(case.states, case.tracker())
    by_ridge = np.repeat(angle[:, None], len(HORIZONS), axis=1)  # the last second has no rows
    by_ridge[np.isin(time, outcomes.time)] += ridge.run(outcomes) * scale[:, None]
    hold, ours, rival, alone = (
        np.nansum((each - truth) ** 2, axis=0)[_STEPS]
        for each in (angle[:, None], mean, by_ridge, unadapted)
    )
    inside = ((lower <= truth) & (truth <= upper)).sum(axis=0) / np.isfinite(truth).sum(axis=0)
    own = float(np.mean([[name != "hold" for name in each.model] for each in made]))
    return DriveScore(len(made), ours / hold, rival / hold, alone / hold, inside[_STEPS], own)


def tables(
    name: str, title: str, cases: Sequence[DriveCase], scores: Sequence[DriveScore]
) -> list[Table]:
    groups: dict[str, list[DriveScore]] = {}
    for case, each in zip(cases, scores, strict=True):
        groups.setdefault(case.group, []).append(each)
    single = [_row(str(case), [each]) for case, each in zip(cases, scores, strict=True)]
    return [
        Table(f"{name}_drives", f"{title}, drive by drive", COLUMNS, single),
        Table(name, title, COLUMNS, [_row(*group) for group in groups.items()], NOTE),
    ]


def _run(predictor: SteeringPredictor, states: Sequence[State]) -> list[SteeringPrediction]:
    return [*(each for state in states for each in predictor.advance(state)), *predictor.flush()]


def _row(name: str, scores: Sequence[DriveScore]) -> list[Cell]:
    ticks, default, ridge, source, coverage, own = map(np.array, zip(*scores, strict=True))
    return [
        name,
        len(scores),
        *(" / ".join(f"{x:.3f}" for x in gmean(each)) for each in (default, ridge, source)),
        f"{default[ticks > LONG].max():.2f}" if (ticks > LONG).any() else "",
        " / ".join(f"{100 * x:.0f}" for x in np.average(coverage, axis=0, weights=ticks)),
        round(100 * np.average(own, weights=ticks)),
    ]
