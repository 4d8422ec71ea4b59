"""The files of an output folder."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import to_values
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.scores import scores
from driver_tl_ros.report.verdict import verdict_facts
from driver_tl_ros.steering.results import REPORTED

REPORT, SUMMARY = "report.html", "summary.json"
STEERING_COLUMNS = "time,horizon,steering,std,model"
LANE_CHANGE_COLUMNS = "start,end,direction"


def summarise(
    log: SteeringLog,
    traffic: dict[str, Any] | None,
    parameters: Parameters,
    bag: str,
    simulated: bool,
    notes: Sequence[str] = (),
    findings: Sequence[str] = (),
) -> dict[str, Any]:
    """What summary.json holds. `findings` are the conventions that were corrected in reading."""
    summary = {
        "verdict": verdict_facts(log, findings),
        "bag": bag,
        "simulated": simulated,
        "states": len(log.time),
        **log.facts,
        "scenario_changes": traffic["scenario_changes"] if traffic else 0,
        "scores": scores(log),
        "notes": list(notes),
        "trajectory": traffic,
        "parameters": to_values(parameters),
    }
    return dict(json.loads(json.dumps(summary, default=str)))  # a caller may give paths as Path


def write_summarised(out: Path, log: SteeringLog, summary: dict[str, Any]) -> None:
    from driver_tl_ros.report.page import render  # Matplotlib is slow to import

    _write_steering(out / "steering.csv", log)
    with (out / "lane_changes.csv").open("w") as file:
        file.write(f"{LANE_CHANGE_COLUMNS}\n")
        for start, end, direction in log.lane_changes:
            file.write(f"{start:.3f},{end:.3f},{'left' if direction > 0 else 'right'}\n")
    (out / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")
    (out / REPORT).write_text(render(log, summary), encoding="utf-8", errors="replace")


def _write_steering(path: Path, log: SteeringLog) -> None:
    with path.open("w") as file:
        file.write(f"{STEERING_COLUMNS}\n")
        for time, *columns in zip(log.time, log.mean, log.std, log.model, strict=True):
            for horizon, mean, std, model in zip(
                REPORTED, *(column.tolist() for column in columns), strict=True
            ):
                file.write(f"{time:.3f},{horizon},{mean:.8f},{std:.6g},{log.models[model]}\n")
