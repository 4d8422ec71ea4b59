"""Learning a whole recorded site as the next scenario."""

from __future__ import annotations

import numpy as np
from threadpoolctl import threadpool_limits

from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.trajectory.adaptation.model_file import StoredModel
from driver_tl_ros.trajectory.dgsm.algorithm import learn_scenario
from driver_tl_ros.trajectory.dgsm.memory import HELD_OUT, Scenario, is_held_out
from driver_tl_ros.trajectory.dgsm.methods import site_schedule
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.model.scoring import held_out_errors
from driver_tl_ros.trajectory.scenarios.signature import evidence
from driver_tl_ros.trajectory.tracking.recordings import Labelled
from driver_tl_ros.trajectory.tracking.windows import is_moving

WINDOWS_PER_HELD_OUT = 150  # of memory, for each vehicle that a recorded site holds out
SIGNATURE_WINDOWS = 8000
SAMPLE_SECONDS = 0.2  # about what one window of a recorded site stands for


def learn_site(
    stored: StoredModel, seen: Labelled, parameters: Trajectory
) -> tuple[StoredModel, str]:
    """The model afterwards, and a line that says how it went."""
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
