"""D-GSM for one scenario: measure its divergences, allocate memory, train, and store a share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory.dgsm.divergence import divergence, fit_density
from driver_tl_ros.trajectory.dgsm.memory import (
    HELD_OUT,
    METHODS,
    Scenario,
    Schedule,
    allocate,
    is_held_out,
    site_schedule,
    store,
)
from driver_tl_ros.trajectory.dgsm.model_file import StoredModel
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model.calibration import held_out_errors
from driver_tl_ros.trajectory.model.default_model import DefaultModel, TrajectoryModel
from driver_tl_ros.trajectory.scenarios.sites import evidence
from driver_tl_ros.trajectory.tracking.observer import Labelled
from driver_tl_ros.trajectory.tracking.windows import Windows, is_moving

BACKGROUND_ALLOCATION = 1500  # it is protected as a past scenario with this many windows would be

# Recorded sites
WINDOWS_PER_HELD_OUT = 150  # of memory, for each vehicle that a recorded site holds out
SIGNATURE_WINDOWS = 8000
SAMPLE_SECONDS = 0.2  # about what one window of a recorded site stands for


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
    numbers = [each.number for each in past]
    return Learnt(stored, divergences, dict(zip(numbers, allocation, strict=True)))


def learn_site(
    stored: StoredModel, seen: Labelled, parameters: Trajectory
) -> tuple[StoredModel, str]:
    """Learn a recorded site as the next scenario. Returns the model, and a line on how it went."""
    number = 1 + max((each.number for each in stored.scenarios), default=0)
    rng = np.random.default_rng([parameters.seed, number])
    current = site_scenario(number, seen, parameters.memory, rng)
    model = DefaultModel(stored.weights, parameters.device)
    schedule = site_schedule(len(current.memory), parameters)
    with threadpool_limits(1):  # the products are too small to share, and results stay repeatable
        learnt = learn_scenario(model, stored.scenarios, current, parameters, schedule, rng)
        model.conclude([each.held_out for each in learnt.scenarios])
    after = stored.after_learning(model.weights(), learnt.scenarios)

    parts = [f"scenario {number}"]
    moving = is_moving(current.held_out.past)
    for name, rows in ("moving", moving), ("standing", ~moving):
        if rows.any():
            errors = held_out_errors(stored.weights, after.weights, current.held_out[rows])
            text = "held-out ADE, {}: {:.2f} m before, {:.2f} m now, {:.2f} m for constant velocity"
            parts.append(text.format(name, *errors))
    if learnt.divergences:
        listed = ", ".join(f"{value:.1f} from {n}" for n, value in learnt.divergences.items())
        parts.append(f"divergence {listed}")
    return after, "; ".join(parts)


def site_scenario(number: int, seen: Labelled, memory: int, rng: np.random.Generator) -> Scenario:
    """A recorded site as a scenario, holding out no more vehicles than the repository can keep."""
    vehicles = np.unique(seen.tracks)
    chosen = rng.permutation(vehicles[is_held_out(vehicles)])[: memory // WINDOWS_PER_HELD_OUT]
    held_out = np.isin(seen.tracks, chosen if len(vehicles) > HELD_OUT else [])
    sample = seen.windows.sample(SIGNATURE_WINDOWS, rng)
    return Scenario(
        number,
        seen.windows[rng.permutation(np.flatnonzero(~held_out))],
        seen.windows[held_out].shuffled(rng),
        {},
        evidence(sample, SAMPLE_SECONDS).sum(0),
    )
