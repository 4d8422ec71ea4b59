"""A drive's summary, the files of its output folder, and what the terminal shows of them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import to_values
from driver_tl_ros.report import scores, verdict
from driver_tl_ros.report.frames import Frames
from driver_tl_ros.report.habits import habit_facts
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.rendering import render
from driver_tl_ros.report.traffic import traffic_score_table
from driver_tl_ros.steering import source
from driver_tl_ros.steering.results import REPORTED

REPORT, SUMMARY, STEERING = "report.html", "summary.json", "steering.csv"
STEERING_COLUMNS = "time,horizon,steering,std,model"  # the first five, which every release has
LANE_CHANGE_COLUMNS = "start,end,direction"
INTENT_COLUMNS = "time,left,right"


def summarise(
    log: SteeringLog,
    traffic: dict[str, Any] | None,
    parameters: Parameters,
    bag: str,
    simulated: bool,
    notes: Sequence[str] = (),
    findings: Sequence[str] = (),
    losses: Sequence[str] = (),
    counts: tuple[int, int] | None = None,
) -> dict[str, Any]:
    """What summary.json holds.

    `findings` are the conventions that were corrected in reading, and `losses` say what could not
    be read. `counts` are the rows or messages that were read, and how many of those were dropped.
    """
    errors = scores.steering_errors(log)
    summary = {
        "verdict": verdict.verdict_facts(log, findings, losses, counts),
        "bag": bag,
        "simulated": simulated,
        "states": len(log.time),
        **log.facts,
        "detects_lane_changes": log.detects_lane_changes,
        "scenario_changes": traffic["scenario_changes"] if traffic else 0,
        "scores": scores.scores(errors),
        "gains": scores.gains(errors),
        "by_speed": scores.breakdown(errors, scores.speeds(log), scores.SPEEDS),
        "by_manoeuvre": scores.breakdown(errors, scores.manoeuvres(log), scores.MANOEUVRES),
        "habits": habit_facts(log.habits, source.load(parameters.source)),
        "notes": list(dict.fromkeys([*notes, *log.notes])),
        "trajectory": traffic,
        "parameters": to_values(parameters),
    }
    return dict(json.loads(json.dumps(summary, default=str)))  # a caller may give paths as Path


def write_summarised(
    out: Path, log: SteeringLog, summary: dict[str, Any], layers: Mapping[str, Frames] = {}
) -> None:
    """`layers` are the traffic's part of the bird's-eye view."""
    _write_steering(out / STEERING, log)
    intent = np.column_stack([log.time, log.intent])
    np.savetxt(out / "intent.csv", intent, "%.3f,%.6g,%.6g", header=INTENT_COLUMNS, comments="")
    with (out / "lane_changes.csv").open("w") as file:
        file.write(f"{LANE_CHANGE_COLUMNS}\n")
        for start, end, direction in log.lane_changes:
            file.write(f"{start:.3f},{end:.3f},{'left' if direction > 0 else 'right'}\n")
    (out / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")
    (out / REPORT).write_text(render(log, summary, layers), encoding="utf-8", errors="replace")


def show(summary: dict[str, Any], out: Path | None = None) -> None:
    """Print a summary. `out` is the folder that holds the report, if one was written."""
    details, notes = verdict.details(summary["verdict"]), verdict.reading_notes(summary)
    print(*verdict.headlines(summary), *details, *notes, sep="\n")
    if summary["scores"]:
        scores.score_table(summary["scores"], summary["simulated"]).show()
    for name, entries in summary["gains"].items():
        if entries:
            scores.gain_table(name, entries).show()
    if (traffic := summary["trajectory"]) and traffic["drive"]:
        traffic_score_table(traffic).show()
    print(", ".join(verdict.counts(summary)), flush=True)
    if out:
        print(f"Report: {(out / REPORT).absolute()}", flush=True)


def _write_steering(path: Path, log: SteeringLog) -> None:
    """A tick's rows are formatted in one step, which takes half the time of row by row.

    TIME and STATE stand for the cells that all rows of a tick share.
    """
    templates = [
        "".join(
            f"TIME,{horizon},%.8f,%.6g,{model},%.8f,STATE,%.8f,%.8f,%.8f\n"
            for horizon, model in zip(REPORTED, models, strict=True)
        )
        for models in log.models
    ]
    linear = scores.predictions(log)["linear"]
    values = np.dstack([log.mean, log.std, scores.measured(log), linear, log.source, log.no_road])
    ticks = zip(
        *(each.tolist() for each in (log.time, log.speed, log.angle, log.model)), strict=True
    )
    with path.open("w") as file:
        file.write(f"{STEERING_COLUMNS},measured,speed,hold,linear,source,no_road\n")
        for (time, speed, angle, model), own in zip(ticks, values, strict=True):
            rows = (templates[model] % tuple(own.ravel().tolist())).replace("nan", "")
            file.write(
                rows.replace("TIME", f"{time:.3f}").replace("STATE", f"{speed:.3f},{angle:.8f}")
            )
