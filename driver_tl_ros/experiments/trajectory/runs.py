"""Learning sites in a given order, and scoring the result. Shared beginnings are learnt once."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rich.console import Console
from threadpoolctl import threadpool_limits

from driver_tl_ros.experiments.trajectory.data import Benchmark
from driver_tl_ros.experiments.trajectory.families.base import FamilyModel
from driver_tl_ros.experiments.trajectory.families.ewc import ElasticModel
from driver_tl_ros.experiments.trajectory.families.generative import GenerativeModel
from driver_tl_ros.experiments.trajectory.families.progressive import ProgressiveModel
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.adaptation.model_file import starting_model
from driver_tl_ros.trajectory.adaptation.site_learning import site_scenario
from driver_tl_ros.trajectory.dgsm.algorithm import learn_scenario
from driver_tl_ros.trajectory.dgsm.memory import Scenario
from driver_tl_ros.trajectory.dgsm.methods import Schedule, site_schedule
from driver_tl_ros.trajectory.model.calibration import covered
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.model.models import TrajectoryModel
from driver_tl_ros.trajectory.tracking.motion import estimate_motion
from driver_tl_ros.trajectory.tracking.recordings import Labelled
from driver_tl_ros.trajectory.tracking.windows import Windows

BLOCK = 1000  # windows scored at once
FAMILIES: dict[str, type[FamilyModel]] = {
    "EWC": ElasticModel,
    "generative replay": GenerativeModel,
    "progressive network": ProgressiveModel,
}


class SiteScores(NamedTuple):
    ade: float
    fde: float
    best_ade: float = np.nan
    best_fde: float = np.nan
    coverage: float = np.nan  # % of final positions in the 95 % region


class Stage(NamedTuple):
    """The state after learning one more site."""

    model: TrajectoryModel
    scenarios: tuple[Scenario, ...] = ()
    seconds: float = 0.0  # of CPU, for that site
    allocated: int = 0  # windows of memory, for that site
    stored: int = 0  # bytes kept against forgetting


def mean(scores: Iterable[SiteScores]) -> SiteScores:
    return SiteScores(*np.mean(list(scores), 0).tolist())


def pair(ade: float, fde: float) -> str:
    return "" if np.isnan(ade) else f"{ade:.2f} / {fde:.2f}"


def constant_velocity(windows: Windows) -> SiteScores:
    errors = np.abs(estimate_motion(windows).constant_velocity() - windows.future)
    return SiteScores(errors.mean(), errors[:, -1].mean())


def score(model: TrajectoryModel, windows: Windows) -> SiteScores:
    rng = np.random.default_rng(0)

    def rows(block: Windows) -> Array:
        mixture = model.predict(block)
        single = np.abs(mixture.paths()[:, 0] - block.future)
        several = np.abs(model.alternatives(block, rng) - block.future[:, None])
        best = several.mean(2).min(1), several[..., -1].min(1)
        return np.array(
            [single.mean(1), single[:, -1], *best, 100 * covered(mixture, block.future)]
        )

    blocks = [rows(windows[start : start + BLOCK]) for start in range(0, len(windows), BLOCK)]
    return SiteScores(*np.concatenate(blocks, 1).mean(1).tolist())


class Runs:
    """The default model under one seed, trained as `learn-tracks` trains it."""

    def __init__(self, sites: Mapping[str, Benchmark], parameters: Trajectory, seed: int) -> None:
        self.sites = sites
        self.parameters = replace(parameters, seed=parameters.seed + seed)
        self._stages: dict[tuple[str, ...], Stage] = {}

    def untrained(self) -> TrajectoryModel:
        return DefaultModel(starting_model(self.parameters).weights, self.parameters.device)

    def schedule(self, windows: int, parameters: Trajectory) -> Schedule:
        return site_schedule(windows, parameters)

    def after(self, method: str, order: Sequence[str]) -> Stage:
        if not order:
            model = self.untrained()
            return Stage(FAMILIES[method](model.weights()) if method in FAMILIES else model)
        key = (method, *order)
        if key not in self._stages:
            before = self.after(method, order[:-1])
            seen = self.sites[order[-1]].train
            self._stages[key] = self._learn(before, seen, method, len(order), " ".join(key))
        return self._stages[key]

    def joint(self, order: Sequence[str]) -> Stage:
        """All the sites at once, for as many steps as learning them in turn takes."""
        seen = Labelled.join([self.sites[name].train for name in order])
        return self._learn(Stage(self.untrained()), seen, "fine-tune", 1, "joint", len(order))

    def final(self, method: str, order: Sequence[str]) -> list[SiteScores]:
        model = self.after(method, order).model
        return [
            score(
                model.for_site(i) if isinstance(model, ProgressiveModel) else model,
                self.sites[name].test,
            )
            for i, name in enumerate(order)
        ]

    def when_learnt(self, method: str, order: Sequence[str]) -> list[SiteScores]:
        stages = [self.after(method, order[: count + 1]) for count in range(len(order))]
        return [score(s.model, self.sites[n].test) for s, n in zip(stages, order, strict=True)]

    def _learn(
        self, before: Stage, seen: Labelled, method: str, number: int, label: str, sites: int = 1
    ) -> Stage:
        Console(stderr=True).print(f"seed {self.parameters.seed}: {label}", highlight=False)
        parameters = replace(self.parameters, method="replay" if method in FAMILIES else method)
        rng = np.random.default_rng([parameters.seed, number])
        start = time.process_time()
        with threadpool_limits(1):
            current = site_scenario(number, seen, parameters.memory * sites, rng)
            schedule = self.schedule(len(current.memory) // sites, parameters)
            schedule = replace(schedule, steps=schedule.steps * sites)
            if isinstance(before.model, FamilyModel):
                later = before.model.after(current.memory, schedule, rng)
                return Stage(later, (), time.process_time() - start, 0, later.stored_bytes())
            model = copy.deepcopy(before.model)
            learnt = learn_scenario(model, before.scenarios, current, parameters, schedule, rng)
            model.conclude([each.held_out for each in learnt.scenarios])
        seconds = time.process_time() - start
        if method == "fine-tune":  # it reads no memory
            return Stage(model, learnt.scenarios, seconds)
        parts = [part for each in learnt.scenarios for part in (each.memory, each.held_out)]
        size = sum(array.nbytes for part in parts for array in part.arrays().values())
        return Stage(model, learnt.scenarios, seconds, sum(learnt.allocation.values()), size)


def forgetting(when_learnt: Sequence[SiteScores], final: Sequence[SiteScores]) -> float:
    """How much ADE has grown since each site was learnt, on average over all but the last."""
    return float(np.mean([b.ade - a.ade for a, b in zip(when_learnt, final, strict=True)][:-1]))
