"""The trajectory predictor's status, as the summary and the report take it."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from driver_tl_ros.report.tables import Cell, Table

if TYPE_CHECKING:  # a replay of steering alone is spared this import
    from driver_tl_ros.trajectory.predictor import TrajectoryStatus

GROUPS = {
    "moving": "Moving vehicles",
    "standing": "Standing or slow",
    "new": "Seen for under 2 s",
    "vulnerable": "Pedestrians, cyclists",
    "all": "All",
}
PREDICTORS = {
    "published": "Published",
    "starting_weights": "Starting weights",
    "constant_velocity": "Constant velocity",
    "smoothed_velocity": "Smoothed velocity",
    "standing_still": "Standing still",
    "best_of_six": "Best of six",
}


def traffic_facts(status: TrajectoryStatus) -> dict[str, Any]:
    """As strict JSON has it: NaN becomes null."""
    facts, learner = _plain(vars(status)), status.learner
    del facts["learner"]
    facts |= {
        "updates_adopted": learner.adopted,
        "updates_rejected": learner.rejected,
        "learning": learner.fitting,
        "paused": learner.paused,
        "problem": "; ".join(learner.problems + learner.notes),
    }
    return dict(json.loads(json.dumps(facts), parse_constant=lambda _: None))


def traffic_score_table(facts: dict[str, Any]) -> Table:
    """The whole drive's scores, from `traffic_facts`."""
    groups = facts["drive"].values()
    rows: list[list[Cell]] = [
        [label, *("{ade:.2f} / {fde:.2f}".format(**each[name]) for each in groups)]
        for name, label in PREDICTORS.items()
    ]
    for name, label in (("miss_rate", "Missed by 2 m"), ("coverage", "In the 95 % region")):
        rows.append([label, *(f"{each[name]:.1%}" for each in groups)])
    rows.append(["Futures scored", *(each["futures"] for each in groups)])
    return Table(
        "trajectory_scores",
        "Futures over 4 s: average / final displacement error in metres (lower is better)",
        ["", *(GROUPS[group] for group in facts["drive"])],
        rows,
    )


def _plain(value: Any) -> Any:
    """With named tuples as dictionaries, since JSON would make lists of them."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple) else value
