"""The files of an output folder."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import to_values
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.page import render
from driver_tl_ros.report.scores import scores
from driver_tl_ros.steering.results import REPORTED

REPORT = "report.html"


def write(
    out: Path,
    log: SteeringLog,
    traffic: dict[str, Any] | None,
    parameters: Parameters,
    bag: str,
    simulated: bool,
    notes: Sequence[str],
) -> dict[str, Any]:
    """Returns the summary."""
    summary = {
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
    out.mkdir(parents=True, exist_ok=True)
    _write_steering(out / "steering.csv", log)
    with (out / "lane_changes.csv").open("w") as file:
        file.write("start,end,direction\n")
        for start, end, direction in log.lane_changes:
            file.write(f"{start:.3f},{end:.3f},{'left' if direction > 0 else 'right'}\n")
    (out / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    (out / REPORT).write_text(render(log, summary), encoding="utf-8", errors="replace")
    return summary


def _write_steering(path: Path, log: SteeringLog) -> None:
    with path.open("w") as file:
        file.write("time,horizon,steering,std,model\n")
        for time, *columns in zip(log.time, log.mean, log.std, log.model, strict=True):
            for horizon, mean, std, model in zip(
                REPORTED, *(column.tolist() for column in columns), strict=True
            ):
                file.write(f"{time:.3f},{horizon},{mean:.8f},{std:.6g},{log.models[model]}\n")
