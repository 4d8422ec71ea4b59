"""The self-contained HTML report."""

from __future__ import annotations

from typing import Any

import jinja2
import matplotlib

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import to_values
from driver_tl_ros.report import canvas, steering_figures, traffic_figure
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.scores import score_table
from driver_tl_ros.report.tables import cell_text
from driver_tl_ros.report.traffic import traffic_score_table
from driver_tl_ros.report.verdict import verdict_lines


def render(log: SteeringLog, summary: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["cell"] = cell_text
    return environment.get_template("report.html.j2").render(
        summary=summary,
        verdict=verdict_lines(summary["verdict"]),
        start=log.time[0],
        table=score_table(summary["scores"], summary["simulated"]),
        traffic_table=summary["trajectory"] and traffic_score_table(summary["trajectory"]),
        figures=_figures(log, summary["trajectory"]),
        defaults=to_values(Parameters()),
    )


def _figures(log: SteeringLog, traffic: dict[str, Any] | None) -> dict[str, str]:
    with matplotlib.rc_context(canvas.STYLE):
        figures = {
            "drive": steering_figures.drive(log),
            "close": steering_figures.close_ups(log),
            "learning": steering_figures.learning(log),
        }
        if traffic and traffic["scores"]:
            figures["traffic"] = traffic_figure.forgetting(traffic, log.time[0])
        return {name: canvas.svg(figure) for name, figure in figures.items()}
