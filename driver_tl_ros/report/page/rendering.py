"""The report as one file, with its styles, its scripts and Plotly inside."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2

from driver_tl_ros import __version__
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import to_values
from driver_tl_ros.report import habits, verdict
from driver_tl_ros.report.frames import Frames
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.page.series import plot_data
from driver_tl_ros.report.scoring import breakdown
from driver_tl_ros.report.scoring.errors import SteeringErrors, steering_errors
from driver_tl_ros.report.scoring.scores import adaptation_table, score_table
from driver_tl_ros.report.tables import cell_text
from driver_tl_ros.report.traffic import traffic_score_table

SCRIPTS = ("drive", "plotting", "timeline", "birds_eye", "learning", "controls", "main")


def render(log: SteeringLog, summary: dict[str, Any], layers: Mapping[str, Frames]) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["cell"] = cell_text
    errors, traffic = steering_errors(log), summary["trajectory"]
    start = log.start if len(log.time) else min((e["time"] for e in traffic["events"]), default=0)
    drive = plot_data(log, errors, layers) if len(log.time) else None
    return environment.from_string(_own("report.html.j2")).render(
        summary=summary,
        version=__version__,
        headline=verdict.headline(summary),
        verdict=verdict.verdict_lines(summary["verdict"]),
        start=start,
        scores=score_table(summary["scores"], summary["simulated"]),
        horizons=[_horizon(log, summary, *each) for each in errors.items()],
        adaptation=adaptation_table(summary["scores"]),
        habits=habits.habit_table(summary["habits"], summary["source"]["simulated"]),
        habit_dots=[_dots(summary["habits"], habit) for habit in habits.HABITS],
        traffic_scores=traffic and traffic_score_table(traffic),
        defaults=to_values(Parameters()),
        drive=drive,
        data={"drive": drive, "scenarios": _scenarios(traffic, start)},
        style=_own("report.css"),
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
        script="\n".join(_own(f"{name}.js") for name in SCRIPTS),
    )


def _own(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _horizon(
    log: SteeringLog, summary: dict[str, Any], horizon: float, scored: SteeringErrors
) -> dict[str, Any]:
    """What the page shows only while this horizon is chosen."""
    elapsed, manoeuvres = log.elapsed, breakdown.manoeuvres(log)
    worst = [
        each._asdict()
        | {
            "time": elapsed[each.tick],
            "speed": 3.6 * log.speed[each.tick],
            "manoeuvre": breakdown.MANOEUVRES[manoeuvres[each.tick]],
        }
        for each in breakdown.worst_moments(scored)
    ]
    tables = [
        breakdown.breakdown_table(title, summary[f"by_{title.lower()}"], horizon)
        for title in ("Speed", "Manoeuvre")
    ]
    return {"seconds": horizon, "worst": worst, "tables": tables}


def _dots(facts: dict[str, Any], habit: str) -> list[dict[str, Any]]:
    """Each source driver and then this one, placed from 0 to 100 % of their range."""
    dots = [(name, value, False) for name, value in habits.source_values(facts, habit).items()]
    if (own := facts["driver"][habit]) is not None:
        dots.append(("This driver", own, True))
    values = [value for _, value, _ in dots]
    low, high = min(values, default=0), max(values, default=0)
    return [
        {
            "name": name,
            "value": value,
            "own": own,
            "at": 100 * (value - low) / (high - low) if high > low else 50,
        }
        for name, value, own in dots
    ]


def _scenarios(traffic: dict[str, Any] | None, start: float) -> dict[str, Any]:
    scores, events = (traffic["scores"], traffic["events"]) if traffic else ([], [])
    return {
        "scores": [each | {"time": each["time"] - start} for each in scores],
        "changes": [each["time"] - start for each in events if each["kind"] == "change"],
    }
