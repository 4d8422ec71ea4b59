"""The report's figure of each scenario's error through the drive."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from driver_tl_ros.report.canvas import GREY, INK, blank


def forgetting(traffic: dict[str, Any], start: float) -> Figure:
    figure, (axes,) = blank(3.2)
    for scenario in sorted({score["scenario"] for score in traffic["scores"]}):
        own = [score for score in traffic["scores"] if score["scenario"] == scenario]
        time = np.array([score["time"] - start for score in own])
        ade = [score[key] for score in own for key in ("before", "after")]
        (line,) = axes.plot(time.repeat(2), ade, marker=".", label=f"Scenario {scenario}")
        axes.plot(time, [score["constant_velocity"] for score in own], ":", color=line.get_color())
    axes.plot([], [], ":", color=INK, label="Constant velocity")
    for event in traffic["events"]:
        if event["kind"] == "change":
            axes.axvline(event["time"] - start, color=GREY, lw=0.8, ls="--", label="Change noticed")
    axes.set(xlabel="Seconds into the drive", ylabel="ADE on held-out vehicles, m", ylim=0)
    return figure
