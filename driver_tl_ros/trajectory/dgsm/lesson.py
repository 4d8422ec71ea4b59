"""The worker's jobs: learn from the latest traffic, judge the result on unseen windows, save."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.availability import require_device
from driver_tl_ros.trajectory.dgsm.knowledge import Knowledge, state_file
from driver_tl_ros.trajectory.dgsm.memory import Scenario, split
from driver_tl_ros.trajectory.dgsm.methods import update_schedule
from driver_tl_ros.trajectory.model.scoring import Errors, held_out_errors
from driver_tl_ros.trajectory.tracking.recordings import Labelled
from driver_tl_ros.trajectory.tracking.windows import Windows

JUDGED = 600  # held-out windows of the current scenario, at most
MIN_GAIN = 0.01  # of the current error; on a few vehicles, less than that is luck
MAX_FORGETTING = 0.05  # m of ADE that a past scenario may lose, over all updates together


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
    background: Windows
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
        from driver_tl_ros.trajectory.dgsm.learner import learn_scenario
        from driver_tl_ros.trajectory.model.default_model import DefaultModel

        rng = np.random.default_rng([self.parameters.seed, self.serial])
        known, current = self.knowledge, self._current(rng)
        model = DefaultModel(known.weights, self.parameters.device)
        schedule = update_schedule(len(current.memory), self.parameters)
        learnt = learn_scenario(
            model, known.scenarios, current, self.parameters, schedule, rng, self.background
        )
        weights = model.weights()

        held_out = {each.number: each.held_out for each in known.scenarios if each.held_out}
        held_out[self.scenario] = current.held_out[:JUDGED]
        errors = {n: held_out_errors(known.weights, weights, each) for n, each in held_out.items()}
        attained = {each.number: each.attained for each in known.scenarios}
        reason = refusal(errors, self.scenario, attained)
        knowledge = known.after_learning(known.weights if reason else weights, learnt.scenarios)
        return Result(
            knowledge, self.scenario, reason, errors, learnt.divergences, learnt.allocation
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


def refusal(errors: dict[int, Errors], current: int, attained: dict[int, Array]) -> str:
    """Why new weights with these held-out errors may not be used, or nothing."""
    for number, (before, after, _) in errors.items():
        allowed = before * (1 - MIN_GAIN)
        if number != current:
            allowed = max(before, attained[number].mean() + MAX_FORGETTING)
        if not after <= allowed:
            return f"scenario {number} would go from {before:.3f} to {after:.3f} m"
    return ""
