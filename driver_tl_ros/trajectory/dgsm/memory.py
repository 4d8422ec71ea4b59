"""The scenario memory, and the methods and schedules by which training uses it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.scenarios.road_types import RoadType
from driver_tl_ros.trajectory.tracking.observer import Labelled
from driver_tl_ros.trajectory.tracking.windows import Windows

HELD_OUT = 7  # one vehicle in this many is never trained on, and validates the updates
# Outputs and inputs of the layers of a scenario's density: 26 conditions, and 20 components that
# each have a weight, 6 means and 6 scales.
DENSITY_SHAPES = {"hidden": (32, 26), "mixture": (20 * 13, 32)}


@dataclass(frozen=True)
class Scenario:
    number: int  # from 1, never reused
    memory: Windows  # in random order, so that its first rows are a fair sample
    held_out: Windows  # likewise, of other vehicles
    density: Mapping[str, Array]  # for the divergence
    signature: Array  # for recognising it
    # Each held-out window's error when the scenario was last learnt. Forgetting is measured from
    # here, so that it cannot creep up through many small updates.
    attained: Array = field(default_factory=lambda: np.zeros(0, np.float32))
    road_type: RoadType | None = None  # for one that was met from a moving car

    def __len__(self) -> int:
        return len(self.memory) + len(self.held_out)

    def cut(self, size: int) -> Scenario:
        # A slice would keep the whole of the longer arrays alive, so the rows are copied.
        validating = min(len(self.held_out), max(size // HELD_OUT, size - len(self.memory)))
        held_out = self.held_out[np.arange(validating)]
        memory = self.memory[np.arange(min(len(self.memory), size - validating))]
        return replace(self, memory=memory, held_out=held_out, attained=self.attained[:validating])


def is_held_out(tracks: Array) -> Array:
    return tracks % HELD_OUT == 1


def split(seen: Labelled) -> tuple[Windows, Windows]:
    """The windows to train on and those to validate on. No vehicle is on both sides."""
    held_out = is_held_out(seen.tracks)
    return seen.windows[~held_out], seen.windows[held_out]


def store(
    scenarios: Sequence[Scenario], latest: Scenario, total: int, limit: int
) -> tuple[Scenario, ...]:
    """The repository with `latest` last. Beyond `limit` scenarios, the longest unseen ones go."""
    kept = [*(each for each in scenarios if each.number != latest.number), latest][-limit:]
    return tuple(each.cut(total // len(kept)) for each in kept)


def allocate(divergences: Sequence[float], total: int) -> list[int]:
    """Windows for each past scenario: ⌊wᵣ·M/(c−1)⌋, with wᵣ its divergence over the largest."""
    largest = max(divergences, default=0.0)
    weights = [divergence / largest if largest > 0 else 1.0 for divergence in divergences]
    return [int(weight * total / len(weights)) for weight in weights]


@dataclass(frozen=True)
class ContinualMethod:
    # Which past gradients an update may not oppose: each scenario's, or only their mean.
    constraint: Literal["none", "each", "mean"] = "none"
    dynamic: bool = False  # memory is allocated by divergence, not equally
    rehearse: bool = False  # memory also joins the training batches


METHODS = {
    "d-gsm-rehearsal": ContinualMethod("each", dynamic=True, rehearse=True),
    "gsm-rehearsal": ContinualMethod("each", rehearse=True),
    "d-gsm": ContinualMethod("each", dynamic=True),
    "gsm": ContinualMethod("each"),
    "a-gem": ContinualMethod("mean"),
    "replay": ContinualMethod(rehearse=True),
    "fine-tune": ContinualMethod(),
}


@dataclass(frozen=True)
class Schedule:
    """One training run. The defaults were tuned on INTERACTION's training recordings."""

    steps: int
    rate: float = 4e-3
    batch: int = 192  # windows of the current scenario in a step
    rehearsed: float = 0.04  # of each past scenario's allocation, in a step
    constrained: float = 0.15  # of each allocation, behind its gradient; the paper takes all
    refresh: int = 16  # steps for which those gradients are reused; the paper takes 1
    decay: float = 0.0


def site_schedule(windows: int, parameters: Trajectory) -> Schedule:
    """For whole recordings. Few windows get few steps, or they would be learnt by heart."""
    schedule = Schedule(min(parameters.site_steps, 20 + windows // 12))
    return _for_method(schedule, parameters)


def update_schedule(windows: int, parameters: Trajectory) -> Schedule:
    """For the car: short and gentle, as a few vehicles must not outweigh all that came before."""
    steps = min(parameters.update_steps, 20 + windows // 30)
    return _for_method(Schedule(steps, rate=5e-4, batch=96, rehearsed=0.02, refresh=32), parameters)


def _for_method(schedule: Schedule, parameters: Trajectory) -> Schedule:
    """Without rehearsal the constraints are the only protection, so they are kept fresh."""
    if METHODS[parameters.method].rehearse:
        return schedule
    return replace(schedule, constrained=0.05, refresh=2)
