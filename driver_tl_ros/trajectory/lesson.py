"""The worker's jobs: learn from the latest traffic, judge the result on unseen windows, save."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.availability import require_device
from driver_tl_ros.trajectory.knowledge import Knowledge, state_file
from driver_tl_ros.trajectory.memory import Scenario, split
from driver_tl_ros.trajectory.methods import update_schedule
from driver_tl_ros.trajectory.recordings import Labelled
from driver_tl_ros.trajectory.scoring import Errors, held_out_errors
from driver_tl_ros.trajectory.windows import Windows

JUDGED = 600  # held-out windows of the current scenario, at most
TOLERANCE = 0.05  # of a past scenario's best error, and as many metres, that it may lose


class Result(NamedTuple):
    knowledge: Knowledge  # with the former weights, if the new ones were refused
    scenario: int
    refusal: str  # empty if the new weights are adopted
    errors: dict[int, Errors]
    divergences: dict[int, float]
    allocation: dict[int, int]
    problem: str = ""  # why it is not saved


@dataclass(frozen=True)
class Lesson:
    knowledge: Knowledge
    scenario: int
    signature: Array
    seen: Labelled
    parameters: Trajectory
    serial: int
    state_path: Path | None

    def __call__(self) -> Result:
        require_device(self.parameters.device)
        with threadpool_limits(1):  # after the line above, so that it reaches torch's pool too
            result = self._learn()
        return result._replace(problem=Save(result.knowledge, self.state_path)())

    def _learn(self) -> Result:
        from driver_tl_ros.trajectory.learner import learn_scenario
        from driver_tl_ros.trajectory.models import DefaultModel

        rng = np.random.default_rng([self.parameters.seed, self.serial])
        known, current = self.knowledge, self._current(rng)
        model = DefaultModel(known.weights, self.parameters.device)
        schedule = update_schedule(len(current.memory), self.parameters)
        learnt = learn_scenario(model, known.scenarios, current, self.parameters, schedule, rng)
        weights = model.weights()

        held_out = {each.number: each.held_out for each in known.scenarios if each.held_out}
        held_out[self.scenario] = current.held_out[:JUDGED]
        errors = {n: held_out_errors(known.weights, weights, each) for n, each in held_out.items()}
        refusal = _refusal(errors, self.scenario)
        knowledge = replace(known, scenarios=learnt.scenarios)
        if not refusal:
            knowledge = replace(knowledge, weights=weights)
        return Result(
            knowledge, self.scenario, refusal, errors, learnt.divergences, learnt.allocation
        )

    def _current(self, rng: np.random.Generator) -> Scenario:
        """What has just been seen, shuffled with what is remembered of the same scenario."""
        parts = [[windows] for windows in split(self.seen)]
        for each in self.knowledge.scenarios:
            if each.number == self.scenario:
                parts[0].append(each.memory)
                parts[1].append(each.held_out)
        memory, held_out = (Windows.join(part).distinct().shuffled(rng) for part in parts)
        return Scenario(self.scenario, memory, held_out, {}, self.signature)


@dataclass(frozen=True)
class Save:
    knowledge: Knowledge
    state_path: Path | None

    def __call__(self) -> str:
        """Why it could not be saved, or nothing."""
        if self.state_path is not None:
            try:
                state_file(self.state_path).update(lambda _: self.knowledge)
            except (OSError, UserError) as error:
                return f"cannot save {self.state_path}: {getattr(error, 'strerror', None) or error}"
        return ""


def _refusal(errors: dict[int, Errors], current: int) -> str:
    for number, (before, after, _) in errors.items():
        allowed = before if number == current else before * (1 + TOLERANCE)
        if not after <= allowed:
            return f"scenario {number} would go from {before:.2f} to {after:.2f} m"
    return ""
