"""The study runner: one driver is left out at a time, and every predictor drives their drives.

Each predictor runs in the product's own learner, so it knows only the past, and all are scored on
the same ticks.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation import findings
from driver_tl_ros.evaluation.drivers import StudiedDrive
from driver_tl_ros.evaluation.findings import ADAPTED, BUILT_IN, OWN, PAPER, RIDGE, SOURCE, STRANGER
from driver_tl_ros.evaluation.rivals import HoldAngle, ModelFactory, OnlineRidge, UserModel
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.samples import RATE, Array, LaneChange
from driver_tl_ros.steering import source as sources
from driver_tl_ros.steering.adaptation import AdaptiveIWGPR
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.drive import run
from driver_tl_ros.steering.horizons import HORIZONS
from driver_tl_ros.steering.iwgpr.paper import PublishedIWGPR
from driver_tl_ros.steering.learner import StoredDrives
from driver_tl_ros.steering.method import Method
from driver_tl_ros.steering.rows import Buffer, Rows, joined
from driver_tl_ros.steering.scoring import accuracy

START_TICKS = 120 * RATE
MIN_TICKS = 2 * RATE  # of a part of a drive that is scored


class Study(NamedTuple):
    """What to compare."""

    parameters: Parameters
    predictors: Collection[str] = ()  # none for all the built-in ones
    models: Mapping[str, ModelFactory] = {}
    start: str = SOURCE  # the frozen predictor from which the others start to learn


class Fold(NamedTuple):
    """One driver, and what the study may know of the others."""

    drives: list[StudiedDrive]
    profiles: list[Buffer]  # after each drive
    others: dict[str, Rows]
    simulated: bool  # all the others are
    stranger: list[Buffer]  # the profiles of one of them

    def __str__(self) -> str:
        return self.drives[0].driver


def score_all(
    drivers: Mapping[str, list[StudiedDrive]], study: Study, fleet: Fleet
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each drive, predictor, part of the drive and horizon; and what failed."""
    names = list(drivers)
    collect = partial(_collect, drivers=len(names))
    collected = dict(
        zip(names, fleet.map(collect, list(drivers.values()), "Collecting"), strict=True)
    )
    copies = {name: {each.fingerprint for each in own} for name, own in drivers.items()}
    folds = []
    for index, name in enumerate(names):
        # Whoever has a copy of one of this driver's drives would show its future.
        others = [each for each in names[index:] + names[:index] if not copies[each] & copies[name]]
        rows = {each: collected[each][0] for each in sorted(others) if len(collected[each][0])}
        simulated = all(drive.simulated for each in rows for drive in drivers[each])
        stranger = collected[others[0]][1] if others else []
        folds.append(Fold(drivers[name], collected[name][1], rows, simulated, stranger))
    results, failures = split(fleet.attempt(partial(_score_fold, study=study), folds, "Driving"))
    problems = [*map(str, failures), *(each for _, own in results for each in own)]
    if not any(len(scores) for scores, _ in results):
        raise UserError("; ".join(problems[:5]) or "none of these predictors has a drive to score")
    return pd.concat([scores for scores, _ in results], ignore_index=True), problems


def _collect(drives: list[StudiedDrive], drivers: int) -> tuple[Rows, list[Buffer]]:
    """A driver's rows for a source model, and their profile after each drive."""
    profiles: list[Buffer] = []
    for drive in drives:
        profiles.append(
            run(drive.observed, HoldAngle(), profiles[-1] if profiles else None).profile
        )
    return sources.sample(joined(each.observed.rows() for each in drives), drivers), profiles


def _score_fold(fold: Fold, study: Study) -> tuple[pd.DataFrame, list[str]]:
    frozen = {BUILT_IN: _without(sources.load(study.parameters.source), fold.drives)}
    asked = {study.start, *(study.predictors or findings.PREDICTORS), *study.models}
    if SOURCE in asked and sum(map(len, fold.others.values())) >= sources.MIN_ROWS:
        frozen[SOURCE] = sources.train(fold.others, fold.simulated)
    start = study.start if study.start in frozen else BUILT_IN
    source = frozen[start]
    methods: dict[str, Callable[[], Method]] = {
        **{name: partial(AdaptiveIWGPR.of, each) for name, each in frozen.items()},
        **dict.fromkeys((ADAPTED, OWN, STRANGER), partial(AdaptiveIWGPR.of, source)),
        PAPER: cache(partial(PublishedIWGPR.of, source)),
        RIDGE: partial(OnlineRidge.of, source),
        **{name: UserModel(make, source.rows).fresh for name, make in study.models.items()},
    }
    wanted = [name for name in methods if name in asked or name == start]
    scores: list[dict[str, Any]] = []
    problems = []
    for index, drive in enumerate(fold.drives):
        profiles = {
            OWN: fold.profiles[:index],
            STRANGER: fold.stranger[: max(index, 1)],  # as many drives as the driver's own
        }
        forecasts = {}
        for name in wanted:
            if name in profiles and not profiles[name]:
                continue
            profile = profiles[name][-1] if name in profiles else None
            until = -math.inf if name in frozen else math.inf
            try:
                made = run(drive.observed, methods[name](), profile, until)
            except (UserError, np.linalg.LinAlgError) as error:
                problems.append(f"{name} on {drive.driver}, {drive.name}: {error}")
            else:
                forecasts[name] = made.change, made.std
        scores += _score_drive(drive, fold.drives[:index], forecasts, forecasts[start][0])
    return pd.DataFrame(scores), problems


def _without(source: sources.SourceModel, drives: list[StudiedDrive]) -> sources.SourceModel:
    """A source model of the user's own may have been made from these same recordings."""
    stored = StoredDrives(source.rows)
    stored.compare(joined(each.observed.rows() for each in drives))
    return source.reduced_to(stored.usable)


def _score_drive(
    drive: StudiedDrive,
    earlier: Sequence[StudiedDrive],
    forecasts: Mapping[str, tuple[Array, Array]],
    frozen: Array,
) -> Iterator[dict[str, Any]]:
    facts = {
        "driver": drive.driver,
        "recording": drive.name,
        "group": drive.group,
        "lane_changes": len(drive.lane_changes),
        "earlier_minutes": sum(each.minutes for each in earlier),
    }
    outcome = drive.observed.change
    for predictor, (change, std) in forecasts.items():
        for part, ticks in _parts(drive, earlier if predictor == OWN else ()):
            half_band = None if np.isnan(std[0, 0]) else Z * std[ticks]
            own = accuracy(change[ticks], outcome[ticks], 0.0, half_band)
            base = accuracy(frozen[ticks], outcome[ticks], 0.0).mse
            for step in np.flatnonzero(own.predictions):
                yield {
                    **facts,
                    "predictor": predictor,
                    **part,
                    "horizon": HORIZONS[step],
                    "ticks": own.predictions[step],
                    "mse": own.mse[step],
                    "hold_mse": own.hold_mse[step],
                    "frozen_mse": base[step],
                    "coverage": own.coverage[step],
                }


def _parts(
    drive: StudiedDrive, earlier: Sequence[StudiedDrive]
) -> Iterator[tuple[dict[str, Any], Array]]:
    """The name and the ticks of each part that is scored. `earlier` count as driven and seen."""
    time = drive.observed.time
    tick = np.arange(len(time))
    ended = np.searchsorted(sorted(each.end for each in drive.lane_changes), time)
    progress = {
        findings.MINUTES: tick / RATE / 60 + sum(each.minutes for each in earlier),
        findings.SEEN: ended + sum(len(each.lane_changes) for each in earlier),
    }
    parts = {(findings.WHOLE, 0): tick >= 0, (findings.START, 0): tick < START_TICKS}
    for part, values in progress.items():
        bins = findings.lower_ends(values, findings.BINS[part])
        parts |= {(part, each): bins == each for each in np.unique(bins).tolist()}
    scopes = {findings.ALL: tick >= 0, findings.LANE_CHANGES: during(time, drive.lane_changes)}
    for scope, within in scopes.items():
        for (part, lower), chosen in parts.items():
            if len(ticks := tick[chosen & within]) >= (1 if part == findings.WHOLE else MIN_TICKS):
                yield {"scope": scope, "part": part, "bin": lower}, ticks


def during(time: Array, lane_changes: Sequence[LaneChange]) -> Array:
    """Whether each time lies within one of them."""
    within = np.zeros(len(time), bool)
    for start, end, _ in lane_changes:
        within |= (time >= start) & (time <= end)
    return within
