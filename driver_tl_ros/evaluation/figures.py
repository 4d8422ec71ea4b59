"""A study's figures, sized for a paper's page. Error bars are 95 % intervals over drivers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from driver_tl_ros.evaluation import findings
from driver_tl_ros.evaluation.findings import ALL, BINS, LANE_CHANGES, MINUTES, SEEN, ratios_to

CREATOR = "driver-tl evaluate"  # in each file's metadata
SIZE = (7.2, 3.0)  # inches: two columns of a paper
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#999999", "#000000", "#0072b2", "#009e73", "#56b4e9", "#cc79a7", "#e69f00", "#d55e00")
MARKERS = "sDo^vPX*<>"
STYLE: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.markersize": 3.5,
    "lines.linewidth": 1,
    "errorbar.capsize": 1.5,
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


class _Plot(NamedTuple):
    panels: Panels
    tick: Callable[[int], str]  # the label of a bin
    x_label: str
    y_label: str


def draw(scores: pd.DataFrame, out: Path) -> list[str]:
    """Writes NAME.svg and NAME.pdf for each figure that has data, and returns the names."""
    scores = scores[scores["horizon"].isin(findings.SHOWN)]
    names = list(dict.fromkeys([*findings.PREDICTORS, *scores["predictor"]]))
    drawn = []
    with mpl.rc_context(STYLE):
        for name, plot in _plots(scores).items():
            if panels := {title: each for title, each in plot.panels.items() if len(each)}:
                figure = _figure(plot._replace(panels=panels), names)
                for suffix, date in ("svg", "Date"), ("pdf", "CreationDate"):
                    metadata = {"Creator": CREATOR, date: None}
                    figure.savefig(out / f"{name}.{suffix}", metadata=metadata)
                drawn.append(name)
    return drawn


def _plots(scores: pd.DataFrame) -> dict[str, _Plot]:
    every = findings.on_every_drive(scores).assign(bin=lambda table: table["horizon"])
    accuracy = {
        scope.capitalize(): ratios_to(every, "hold", scope=scope) for scope in (ALL, LANE_CHANGES)
    }
    frozen = "MSE / frozen source's"
    with_earlier = scores[scores["earlier_minutes"] > 0]
    return {
        "accuracy": _Plot(accuracy, "{:g}".format, "Horizon, s", "MSE / holding the wheel"),
        "gain_by_minutes": _Plot(
            _by_horizon(findings.learners(ratios_to(scores, "frozen", MINUTES))),
            partial(findings.bin_name, bins=BINS[MINUTES]),
            "Minutes driven",
            frozen,
        ),
        "gain_by_lane_changes": _Plot(
            _by_horizon(findings.learners(ratios_to(scores, "frozen", SEEN, LANE_CHANGES))),
            partial(findings.bin_name, bins=BINS[SEEN], whole_numbers=True),
            "Lane changes seen",
            frozen,
        ),
        "gain_by_profile": _Plot(
            _by_horizon(findings.profile_ratios(with_earlier, findings.START)),
            partial(findings.bin_name, bins=findings.EARLIER_BINS),
            "Minutes of earlier drives",
            "MSE / no profile's",
        ),
    }


def _by_horizon(ratios: pd.DataFrame) -> Panels:
    return {f"{each:g} s ahead": ratios[ratios["horizon"] == each] for each in (0.1, 1.0, 3.0)}


def _figure(plot: _Plot, names: Sequence[str]) -> Figure:
    panels, tick, x_label, y_label = plot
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
        bars = mean - low, high - mean
        lines[name] = axes.errorbar(x, mean, bars, color=colour, marker=marker)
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
