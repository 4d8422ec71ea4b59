"""The ways of learning one scenario after another, as settings of the one training loop."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from driver_tl_ros.parameters.trajectory import Trajectory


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
    steps = min(parameters.update_steps, 20 + windows // 15)
    return _for_method(Schedule(steps, rate=3e-4, batch=96, rehearsed=0.02, refresh=32), parameters)


def _for_method(schedule: Schedule, parameters: Trajectory) -> Schedule:
    """Without rehearsal the constraints are the only protection, so they are kept fresh."""
    if METHODS[parameters.method].rehearse:
        return schedule
    return replace(schedule, constrained=0.05, refresh=2)
