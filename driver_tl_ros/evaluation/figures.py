"""A study's figures, sized for a paper's page. Error bars are 95 % intervals over drivers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from driver_tl_ros.evaluation import findings
from driver_tl_ros.evaluation.findings import ALL, BINS, LANE_CHANGES, MINUTES, SEEN, SHOWN, over

CREATOR = "driver-tl evaluate"  # in each file's metadata
SIZE = (7.2, 3.0)  # inches: two columns of a paper
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#999999", "#000000", "#0072b2", "#009e73", "#56b4e9", "#cc79a7", "#e69f00", "#d55e00")
MARKERS = "sDo^vPX*<>"
STYLE: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse type 3 fonts
    "svg.hashsalt": "",  # the same bytes each time
}
CAPTIONS = {
    "accuracy": "Error against the horizon, on whole drives and within lane changes",
    "gain_by_minutes": "What learning gains, against the minutes driven",
    "gain_by_lane_changes": "What learning gains within lane changes, against those seen before",
    "gain_by_profile": "What a profile gains in a drive's first 2 min, against the minutes in it",
}
Panels = dict[str, pd.DataFrame]  # by title; each has `ratio`, and `bin` for the x axis


def draw(scores: pd.DataFrame, out: Path) -> list[str]:
    """Writes NAME.svg and NAME.pdf for each figure that has data, and returns the names."""
    scores = scores[scores["horizon"].isin(SHOWN)]
    names = list(dict.fromkeys([*findings.PREDICTORS, *scores["predictor"]]))
    every = findings.on_every_drive(scores)
    accuracy = {
        scope.capitalize(): over(every, "hold", scope=scope).assign(bin=lambda x: x["horizon"])
        for scope in (ALL, LANE_CHANGES)
    }
    frozen = "MSE / frozen source's"
    plots: dict[str, tuple[Panels, Callable[[int], str], str, str]] = {
        "accuracy": (accuracy, "{:g}".format, "Horizon, s", "MSE / holding the wheel"),
        "gain_by_minutes": (
            _by_horizon(findings.learners(over(scores, "frozen", MINUTES))),
            lambda lower: findings.bin_name(lower, BINS[MINUTES]),
            "Minutes driven",
            frozen,
        ),
        "gain_by_lane_changes": (
            _by_horizon(findings.learners(over(scores, "frozen", SEEN, LANE_CHANGES))),
            lambda lower: findings.bin_name(lower, BINS[SEEN], whole_numbers=True),
            "Lane changes seen",
            frozen,
        ),
        "gain_by_profile": (
            _by_horizon(
                findings.profile_ratios(scores[scores["earlier_minutes"] > 0], findings.START)
            ),
            lambda lower: findings.bin_name(lower, findings.EARLIER_BINS),
            "Minutes of earlier drives",
            "MSE / no profile's",
        ),
    }
    drawn = []
    with mpl.rc_context(STYLE):
        for name, (panels, tick, x_label, y_label) in plots.items():
            if panels := {title: each for title, each in panels.items() if len(each)}:
                figure = _figure(panels, names, tick, x_label, y_label)
                figure.savefig(out / f"{name}.svg", metadata={"Creator": CREATOR, "Date": None})
                figure.savefig(
                    out / f"{name}.pdf", metadata={"Creator": CREATOR, "CreationDate": None}
                )
                drawn.append(name)
    return drawn


def _by_horizon(ratios: pd.DataFrame) -> Panels:
    return {f"{each:g} s ahead": ratios[ratios["horizon"] == each] for each in (0.1, 1.0, 3.0)}


def _figure(
    panels: Panels, names: Sequence[str], tick: Callable[[int], str], x_label: str, y_label: str
) -> Figure:
    figure = Figure(figsize=SIZE, constrained_layout=True)
    (row,) = figure.subplots(1, len(panels), squeeze=False)
    lines: dict[str, Any] = {}
    for axes, (title, ratios) in zip(row, panels.items(), strict=True):
        lines |= _panel(axes, ratios, names, tick)
        axes.set(title=title, xlabel=x_label)
    row[0].set_ylabel(f"{y_label} (lower is better)")
    labels = [name.replace("$", r"\$") for name in lines]  # a model's name is no formula
    row[-1].legend(lines.values(), labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _panel(
    axes: Axes, ratios: pd.DataFrame, names: Sequence[str], tick: Callable[[int], str]
) -> dict[str, Any]:
    bins, present = sorted(ratios["bin"].unique()), set(ratios["predictor"])
    styles = [each for each in zip(names, cycle(COLOURS), cycle(MARKERS)) if each[0] in present]
    lines: dict[str, Any] = {}
    for index, (name, colour, marker) in enumerate(styles):
        own = findings.only(ratios, name)
        mean, low, high = np.transpose([findings.pooled(own[own["bin"] == each]) for each in bins])
        x = np.arange(len(bins)) + 0.4 * ((index + 0.5) / len(styles) - 0.5)  # so bars stand apart
        lines[name] = axes.errorbar(
            x,
            mean,
            (mean - low, high - mean),
            color=colour,
            marker=marker,
            ms=3.5,
            lw=1,
            capsize=1.5,
        )
    axes.axhline(1, color="#bbbbbb", lw=0.6, zorder=0)
    axes.set_yscale("log")
    bottom, top = axes.get_ylim()
    if top < 5 * bottom:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
    elif top < 300 * bottom:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.set_xlim(-0.5, len(bins) - 0.5)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.set_xticks(range(len(bins)), map(tick, bins), rotation=45 * (len(bins) > 4))
    return lines
