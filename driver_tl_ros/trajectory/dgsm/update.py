"""The worker's job: learn from the latest traffic, and validate on held-out vehicles."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.errors import MissingPackageError, UserError
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.dgsm.memory import Scenario, split, update_schedule
from driver_tl_ros.trajectory.dgsm.model_file import StoredModel
from driver_tl_ros.trajectory.model.calibration import HeldOutErrors, held_out_errors
from driver_tl_ros.trajectory.model.network import Weights
from driver_tl_ros.trajectory.scenarios.road_types import RoadType
from driver_tl_ros.trajectory.tracking.observer import Labelled
from driver_tl_ros.trajectory.tracking.windows import Windows, is_moving

VALIDATED = 600  # held-out windows of the current scenario, at most
# Both were set on INTERACTION's training recordings.
MIN_GAIN = 0.01  # of the current error; on a few vehicles, less than that is luck
MAX_FORGETTING = 0.05  # m of ADE that a past scenario may lose, over all updates together


class UpdateResult(NamedTuple):
    model: StoredModel  # with the former weights, if the new ones were refused
    scenario: int
    refusal: str  # empty if the new weights are adopted
    errors: dict[int, HeldOutErrors]
    divergences: dict[int, float]
    allocation: dict[int, int]


@dataclass(frozen=True)
class UpdateJob:
    stored: StoredModel
    background: Windows
    scenario: int
    signature: Array
    road_type: RoadType | None
    seen: Labelled
    parameters: Trajectory
    serial: int

    def __call__(self) -> UpdateResult:
        require_device(self.parameters.device)
        with threadpool_limits(1):  # after the line above, so that it reaches torch's pool too
            return self._learn()

    def _learn(self) -> UpdateResult:
        from driver_tl_ros.trajectory.dgsm.algorithm import learn_scenario
        from driver_tl_ros.trajectory.model.default_model import DefaultModel

        rng = np.random.default_rng([self.parameters.seed, self.serial])
        stored, current = self.stored, self._current(rng)
        model = DefaultModel(stored.weights, self.parameters.device)
        schedule = update_schedule(len(current.memory), self.parameters)
        learnt = learn_scenario(
            model, stored.scenarios, current, self.parameters, schedule, rng, self.background
        )
        weights = model.weights()

        held_out = {each.number: each.held_out for each in stored.scenarios if each.held_out}
        held_out[self.scenario] = current.held_out[:VALIDATED]
        errors = {n: held_out_errors(stored.weights, weights, each) for n, each in held_out.items()}
        attained = {each.number: each.attained for each in stored.scenarios}
        reason = refusal(errors, self.scenario, attained)
        reason = reason or _moving_refusal(stored.weights, weights, held_out[self.scenario])
        kept = stored.after_learning(stored.weights if reason else weights, learnt.scenarios)
        return UpdateResult(
            kept, self.scenario, reason, errors, learnt.divergences, learnt.allocation
        )

    def _current(self, rng: np.random.Generator) -> Scenario:
        """What has just been seen, shuffled with what is remembered of the same scenario."""
        parts = [[windows] for windows in split(self.seen)]
        for each in self.stored.scenarios:
            if each.number == self.scenario:
                parts[0].append(each.memory)
                parts[1].append(each.held_out)
        memory, held_out = (Windows.join(part).distinct().shuffled(rng) for part in parts)
        return Scenario(
            self.scenario, memory, held_out, {}, self.signature, road_type=self.road_type
        )


def _moving_refusal(before: Weights, after: Weights, windows: Windows) -> str:
    """A gain on many parked vehicles must not pay for a loss on those that move."""
    moving = windows[is_moving(windows.past)]
    if 0 < len(moving) < len(windows):
        errors = held_out_errors(before, after, moving)
        if not errors.after <= errors.before * (1 + MIN_GAIN):
            return f"moving vehicles would go from {errors.before:.3f} to {errors.after:.3f} m"
    return ""


def refusal(errors: dict[int, HeldOutErrors], current: int, attained: dict[int, Array]) -> str:
    """Why new weights with these held-out errors may not be used, or nothing."""
    for number, (before, after, _) in errors.items():
        allowed = before * (1 - MIN_GAIN)
        if number != current:
            allowed = max(before, attained[number].mean() + MAX_FORGETTING)
        if not after <= allowed:
            return f"scenario {number} would go from {before:.3f} to {after:.3f} m"
    return ""


def require_torch() -> None:
    """Check without importing it, which takes seconds and hundreds of megabytes."""
    if find_spec("torch") is None:
        raise MissingPackageError(
            "learning trajectories needs PyTorch: run `pip install torch --index-url "
            "https://download.pytorch.org/whl/cpu` (in a ROS workspace, follow docs/install.md "
            "instead), or set trajectory.enabled:=false for steering alone"
        )


def require_device(name: str) -> None:
    require_torch()
    import torch

    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own
        reason = str(error).partition("\n")[0]
        raise UserError(f"trajectory.device is {name!r}, which cannot be used: {reason}") from error
