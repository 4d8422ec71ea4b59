"""The steering core's state, as diagnostics."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from driver_tl_ros.nodes.base import ERROR, OK, WARN, Health
from driver_tl_ros.report.log import REPORTED, REPORTED_STEPS
from driver_tl_ros.steering.predictor import SteeringPipeline, speaker_name

MAX_IDLE = 2.0  # s of wall time without a prediction


def prediction(
    pipeline: SteeringPipeline, topics: Mapping[str, str], inputs: Sequence[Health], idle: float
) -> Health:
    """`idle` is the wall time since the last prediction, or else since input was due."""
    values: dict[str, Any] = {"lane changes seen": pipeline.lane_changes}
    errors, holds = pipeline.recent_errors()
    for horizon, step in zip(REPORTED, REPORTED_STEPS, strict=True):
        if last := pipeline.last:
            values[f"speaks at {horizon} s"] = speaker_name(int(last.speaker[step]), last.refits)
        values[f"RMS error at {horizon} s (deg)"] = math.degrees(errors[step])
        values[f"hold-last-value at {horizon} s (deg)"] = math.degrees(holds[step])
    causes = [pipeline.fault(topics), *(each.message for each in inputs if each.level == ERROR)]
    if any(causes):
        return Health(
            "steering", ERROR, f"not predicting: {'; '.join(filter(None, causes))}", values
        )
    if pipeline.last is None and idle < MAX_IDLE:
        return Health("steering", OK, "waiting for steering and navigation", values)
    if idle > MAX_IDLE:
        drops = "; ".join(each.message for each in inputs if each.level != OK)
        cause = drops or "the stamps of steering or navigation are stale, or too far apart"
        return Health("steering", ERROR, f"not predicting: {cause}", values)
    return Health("steering", OK, "predicting", values)


def learning(pipeline: SteeringPipeline) -> Health:
    adapter, drivers = pipeline.adapter, pipeline.drivers
    values: dict[str, Any] = {
        "driver": adapter.profile.name if adapter.profile else "",
        "source": "simulated drivers" if drivers.source.simulated else "recorded drivers",
        "lane changes learnt": len(adapter.buffer.manoeuvres),
        "samples": len(adapter.buffer.rows),
        "refits adopted": adapter.adopted,
        "refits rejected": adapter.rejected,
    }
    notes = drivers.notes[-1:]
    if refit := adapter.last_refit:
        values["last refit's held-out error ratio"] = refit.error_ratio
        values["effective source samples"] = float(refit.importance.effective_size)
        values["closest source driver"] = refit.closest_driver
        notes += [] if refit.importance.overlap else ["no overlap with the source's driving"]
    if not pipeline.learning:
        state = "paused"
    elif pipeline.last and pipeline.last.state.automated:
        state = "automated steering is not learnt"
    elif not pipeline.trusted:
        state = pipeline.check.message
    else:
        state = "adapted to the driver" if adapter.adopted else "collecting samples"
    level = WARN if drivers.problems or drivers.notes else OK
    return Health("steering learning", level, "; ".join([*drivers.problems, state, *notes]), values)
