"""The trajectory predictor's status, as the summary and the report take it."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from driver_tl_ros.trajectory.status import TrajectoryStatus


def traffic_facts(status: TrajectoryStatus) -> dict[str, Any]:
    """As strict JSON has it: NaN becomes null."""
    facts = asdict(status)
    learner = status.learner
    del facts["learner"]
    facts |= {
        "updates_adopted": learner.adopted,
        "updates_rejected": learner.rejected,
        "learning": learner.fitting,
        "paused": learner.paused,
        "problem": "; ".join(learner.problems + learner.notes),
    }
    facts["events"] = [event._asdict() for event in status.events]
    facts["scores"] = [score._asdict() for score in status.scores]
    return dict(json.loads(json.dumps(facts), parse_constant=lambda _: None))
