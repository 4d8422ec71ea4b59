"""The steering predictor's status, as diagnostics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from driver_tl_ros.nodes.base import ERROR, OK, WARN, Health
from driver_tl_ros.signals.roles import REQUIRED
from driver_tl_ros.steering.results import REPORTED_STEPS, SteeringStatus

MAX_IDLE = 2.0  # s of wall time without a prediction
REMEMBERED = 30.0  # s of data time for which withheld ticks stay a warning


def signals(status: SteeringStatus, corrections: Sequence[str]) -> Health:
    """The verdict. `corrections` are the conventions that were corrected in the messages."""
    verdict, last, withheld = status.verdict, status.last_prediction, status.last_withheld
    values: dict[str, Any] = {
        "verdict": verdict.belief.value,
        "ticks withheld": status.withheld_ticks,
    }
    if withheld:
        values["last withheld at"] = f"{withheld.time:.1f}"
        values["last withheld because"] = withheld.verdict.message
    if verdict.rejected:
        values["blamed"] = verdict.blame or "steering or navigation"
        return Health("signals", ERROR, f"withholding: {verdict.message}", values)
    if last is None:
        return Health("signals", OK, "nothing to check yet", values)
    warnings = list(verdict.findings)
    if not (verdict.confirmed or warnings):
        warnings.append(f"the sign and scale of steering are unconfirmed ({verdict.message})")
    if withheld and 0 < (ago := last.time - withheld.time) < REMEMBERED:
        warnings.append(f"withheld until {ago:.0f} s ago: {withheld.verdict.message}")
    warnings += filter(None, [status.input_warning])
    texts = [*(warnings or [verdict.message]), *(f"corrected: {each}" for each in corrections)]
    return Health("signals", WARN if warnings else OK, "; ".join(texts), values)


def prediction(status: SteeringStatus, inputs: Sequence[Health], idle: float) -> Health:
    """`idle` is the wall time since the last prediction, or else since input was due."""
    verdict, last = status.verdict, status.last_prediction
    values: dict[str, Any] = {
        "lane changes seen": status.lane_changes,
        "road ahead": last.road.source.value if last and last.road else "none",
    }
    for step in REPORTED_STEPS:
        horizon, predicted, hold = status.recent_errors[step]
        if last:
            values[f"model at {horizon} s"] = last.model[step]
        values[f"RMS error at {horizon} s (deg)"] = math.degrees(predicted)
        values[f"hold-last-value at {horizon} s (deg)"] = math.degrees(hold)
    causes = [verdict.message if verdict.rejected else status.clock_fault]
    causes += [each.message for each in inputs if each.level == ERROR]
    if any(causes):
        return Health(
            "steering", ERROR, f"not predicting: {'; '.join(filter(None, causes))}", values
        )
    if last is None and idle < MAX_IDLE:
        return Health("steering", OK, "waiting for steering and navigation", values)
    if idle > MAX_IDLE:
        needed = [each for each in inputs if each.name.removesuffix(" input") in REQUIRED]
        drops = "; ".join(each.message for each in needed if each.level != OK)
        cause = drops or "the stamps of steering or navigation are stale, or too far apart"
        return Health("steering", ERROR, f"not predicting: {cause}", values)
    return Health("steering", OK, "predicting", values)


def learning(status: SteeringStatus, hold: str) -> Health:
    """`hold` is why the node has paused learning by itself, if it has."""
    learner = status.learner
    values: dict[str, Any] = {
        "driver": status.driver,
        "source": "simulated drivers" if status.source_simulated else "recorded drivers",
        "lane changes learnt": status.lane_changes_learnt,
        "samples": status.samples,
        "refits adopted": learner.adopted,
        "refits rejected": learner.rejected,
    }
    notes = list(learner.notes[-1:])
    if refit := status.last_refit:
        values["last refit's held-out error ratio"] = refit.error_ratio
        values["effective source samples"] = refit.effective_source_samples
        values["closest source driver"] = refit.closest_driver
        notes += [] if refit.overlaps_source else ["no overlap with the source's driving"]
    if learner.paused:
        state = f"paused: {hold}" if hold else "paused"
    elif status.last_prediction and status.last_prediction.state.automated:
        state = "automated steering is not learnt"
    elif status.verdict.rejected or status.verdict.believed_until == -math.inf:
        state = status.verdict.message
    else:
        state = "adapted to the driver" if learner.adopted else "collecting samples"
    level = WARN if hold or learner.problems or learner.notes else OK
    return Health("steering learning", level, "; ".join([*learner.problems, state, *notes]), values)
