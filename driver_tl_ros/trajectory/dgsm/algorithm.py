"""D-GSM for one scenario: measure its divergences, allocate memory, train, and store a share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory.dgsm.divergence import divergence, fit_density
from driver_tl_ros.trajectory.dgsm.memory import Scenario, allocate, store
from driver_tl_ros.trajectory.dgsm.methods import METHODS, Schedule
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model.models import TrajectoryModel
from driver_tl_ros.trajectory.tracking.windows import Windows

BACKGROUND_ALLOCATION = 1500  # it is protected as a past scenario with this many windows would be


class Learnt(NamedTuple):
    scenarios: tuple[Scenario, ...]  # the repository afterwards
    divergences: dict[int, float]  # from each past scenario, by its number; empty if not needed
    allocation: dict[int, int]  # windows that each was given


def learn_scenario(
    model: TrajectoryModel,
    scenarios: Sequence[Scenario],
    current: Scenario,
    parameters: Trajectory,
    schedule: Schedule,
    rng: np.random.Generator,
    background: Windows | None = None,
) -> Learnt:
    """Train `model` in place. `current` holds all that is known of its scenario, not yet cut."""
    method = METHODS[parameters.method]
    if method.dynamic:  # a scenario learnt by a method without divergences has no density yet
        scenarios = [
            each
            if each.density or each.number == current.number
            else replace(each, density=fit_density(each.memory, rng))
            for each in scenarios
        ]
    past = [each for each in scenarios if each.number != current.number]
    divergences = {}
    if method.dynamic:
        current = replace(current, density=fit_density(current.memory, rng))
        for each in past:
            divergences[each.number] = divergence(
                (current.density, current.memory),
                (each.density, each.memory),
                parameters.divergence_weight,
                rng,
            )
    allocation = allocate([divergences.get(each.number, 1.0) for each in past], parameters.memory)
    memories = [(each.memory, count) for each, count in zip(past, allocation, strict=True)]
    if background:
        memories.append((background, BACKGROUND_ALLOCATION))
    train(model, current.memory, memories, method, schedule, rng)
    stored = store(scenarios, current, parameters.memory, parameters.max_scenarios)
    return Learnt(
        stored,
        divergences,
        {each.number: count for each, count in zip(past, allocation, strict=True)},
    )
