"""The runner of the trajectory studies: it learns sites in a given order, and scores the result."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from rich.console import Console
from threadpoolctl import threadpool_limits

from driver_tl_ros.evaluation.datasets.interaction import Benchmark
from driver_tl_ros.evaluation.papers.continual_rivals import (
    ElasticModel,
    FamilyModel,
    GenerativeModel,
    ProgressiveModel,
)
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.dgsm.algorithm import learn_scenario, site_scenario
from driver_tl_ros.trajectory.dgsm.memory import Scenario, Schedule, site_schedule
from driver_tl_ros.trajectory.dgsm.model_file import starting_model
from driver_tl_ros.trajectory.model.calibration import covered
from driver_tl_ros.trajectory.model.default_model import DefaultModel, TrajectoryModel
from driver_tl_ros.trajectory.tracking.observer import Labelled
from driver_tl_ros.trajectory.tracking.windows import Windows, estimate_motion

JOINT = "joint training"  # as a method: all the sites at once, for as many steps as in turn
BLOCK = 1000  # windows scored at once
Order = tuple[str, ...]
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

    @property
    def likeliest(self) -> str:
        return f"{self.ade:.2f} / {self.fde:.2f}"

    @property
    def best(self) -> str:
        return f"{self.best_ade:.2f} / {self.best_fde:.2f}"


class Stage(NamedTuple):
    """The state after learning one more site."""

    model: TrajectoryModel
    scenarios: tuple[Scenario, ...] = ()
    seconds: float = 0.0  # of CPU, for that site
    allocated: int = 0  # windows of memory, for that site
    stored: int = 0  # bytes kept against forgetting


def mean(scores: Iterable[SiteScores]) -> SiteScores:
    return SiteScores(*np.mean(list(scores), 0).tolist())


def path_scores(paths: Array | float, windows: Windows) -> SiteScores:
    errors = np.abs(paths - windows.future)
    return SiteScores(errors.mean(), errors[:, -1].mean())


def constant_velocity(windows: Windows) -> SiteScores:
    return path_scores(estimate_motion(windows).constant_velocity(), windows)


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
    """The default model, trained as `learn-tracks` trains it. Scores are means over the seeds.

    An `order` names the sites that were learnt in turn. A shared beginning is learnt only once.
    """

    def __init__(self, sites: Mapping[str, Benchmark], parameters: Trajectory, seeds: int) -> None:
        self.sites, self.parameters = sites, parameters
        self.seeds = range(parameters.seed, parameters.seed + seeds)
        self.stage, self.tested = cache(self._stage), cache(self._tested)

    def untrained(self, seed: int) -> TrajectoryModel:
        return DefaultModel(starting_model(self.parameters).weights, self.parameters.device)

    def schedule(self, windows: int, parameters: Trajectory) -> Schedule:
        return site_schedule(windows, parameters)

    def constant_velocity(self, order: Order) -> list[SiteScores]:
        return [constant_velocity(self.sites[name].test) for name in order]

    def final(self, method: str, order: Order) -> list[SiteScores]:
        return [self.tested(method, order, name) for name in order]

    def when_learnt(self, method: str, order: Order) -> list[SiteScores]:
        return [self.tested(method, order[: i + 1], name) for i, name in enumerate(order)]

    def forgetting(self, method: str, order: Order) -> float:
        """How much ADE has grown since each site was learnt, on average over all but the last."""
        past = self.final(method, order)[:-1], self.when_learnt(method, order)[:-1]
        return mean(past[0]).ade - mean(past[1]).ade

    def on(self, method: str, order: Order, windows: Windows) -> SiteScores:
        return mean(score(self.stage(method, order, seed).model, windows) for seed in self.seeds)

    def seconds(self, method: str, order: Order) -> float:
        return float(np.mean([self.stage(method, order, seed).seconds for seed in self.seeds]))

    def _tested(self, method: str, order: Order, site: str) -> SiteScores:
        if FAMILIES.get(method) is ProgressiveModel and site in order:
            order = order[: order.index(site) + 1]  # that site's column has been frozen since
        return self.on(method, order, self.sites[site].test)

    def _stage(self, method: str, order: Order, seed: int) -> Stage:
        if not order:
            model = self.untrained(seed)
            return Stage(FAMILIES[method](model.weights()) if method in FAMILIES else model)
        earlier = () if method == JOINT else order[:-1]
        before, learnt_now = self.stage(method, earlier, seed), order[len(earlier) :]
        seen = Labelled.join([self.sites[name].train for name in learnt_now])
        Console(stderr=True).print(f"seed {seed}: {method} {' '.join(order)}", highlight=False)
        method = "fine-tune" if method == JOINT else "replay" if method in FAMILIES else method
        parameters = replace(self.parameters, method=method, seed=seed)
        return self._learn(before, seen, parameters, len(earlier) + 1, len(learnt_now))

    def _learn(
        self, before: Stage, seen: Labelled, parameters: Trajectory, number: int, sites: int
    ) -> Stage:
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
        if parameters.method == "fine-tune":  # it reads no memory
            return Stage(model, learnt.scenarios, seconds)
        parts = [part for each in learnt.scenarios for part in (each.memory, each.held_out)]
        size = sum(array.nbytes for part in parts for array in part.arrays().values())
        return Stage(model, learnt.scenarios, seconds, sum(learnt.allocation.values()), size)
