"""The report's figures, as inline SVG."""

from __future__ import annotations

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from driver_tl_ros.report.log import REPORTED, SteeringLog
from driver_tl_ros.report.scores import PREDICTORS, errors, outcomes
from driver_tl_ros.samples import PERIOD, RATE, Array
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.blend import CANDIDATES

INK, BLUE, ORANGE, GREY, GREEN, PURPLE = (
    "#1c2530",
    "#1f77d0",
    "#e8862a",
    "#97a1ad",
    "#2c9e6b",
    "#8e62c9",
)
COLOURS = {
    "predicted": BLUE,
    "adapted": BLUE,
    "source": ORANGE,
    "hold": GREY,
    "linear": GREEN,
    "momentum": "#d8c25a",
}
SHOWN = REPORTED.index(0.5)  # the horizon that is drawn against the measured angle
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "driver_tl_ros",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "lines.linewidth": 1.1,
    "path.simplify_threshold": 0.5,
}


def draw(log: SteeringLog, traffic: dict[str, Any] | None) -> dict[str, str]:
    with matplotlib.rc_context(STYLE):
        figures = {"drive": _drive(log), "close": _close_ups(log), "learning": _learning(log)}
        if traffic and traffic["scores"]:
            figures["traffic"] = _traffic(traffic, log.time[0])
        return {name: _svg(figure) for name, figure in figures.items()}


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _figure(height: float, rows: int = 1, columns: int = 1, **grid: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(11, height))
    margins = {"left": 0.065, "right": 0.99, "bottom": 0.5 / height, "top": 1 - 0.55 / height}
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | grid).ravel()


def _legend(figure: Figure, *panels: Axes) -> None:
    entries = {
        name: line
        for axes in panels
        for line, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="upper right", ncol=len(entries))


def _elapsed(log: SteeringLog) -> Array:
    """Seconds into the drive. A jump back, or a pause of over a minute, counts as one tick."""
    steps = np.diff(log.time, prepend=log.time[0])
    return np.asarray(np.where((steps < 0) | (steps > 60), PERIOD, steps).cumsum())


def _spans(log: SteeringLog) -> list[tuple[int, int]]:
    """The first and last state of each lane change."""
    spans, begin = [], 0
    for change in log.lane_changes:
        inside = (log.time[begin:] >= change.start) & (log.time[begin:] <= change.end)
        if inside.any():
            first = begin + int(inside.argmax())
            begin = min(first + round((change.end - change.start) * RATE), len(log.time) - 1)
            spans.append((first, begin))
    return spans


def _drive(log: SteeringLog) -> Figure:
    figure, (axes, strip) = _figure(3.9, 2, height_ratios=(9, 1), hspace=0.06)
    time = _elapsed(log)
    axes.plot(
        time + REPORTED[SHOWN], np.degrees(outcomes(log)[:, SHOWN]), color=INK, label="Measured"
    )
    axes.plot(
        time + REPORTED[SHOWN],
        np.degrees(log.mean[:, SHOWN]),
        color=BLUE,
        lw=0.7,
        label="Predicted 0.5 s before",
    )
    boxes = [[(time[a], 0), (time[b], 0), (time[b], 1), (time[a], 1)] for a, b in _spans(log)]
    axes.add_collection(
        PolyCollection(
            boxes,
            color=PURPLE,
            alpha=0.15,
            lw=0,
            transform=axes.get_xaxis_transform(),
            label="Lane change",
        ),
        autolim=False,
    )
    refits = time[np.flatnonzero(np.diff(log.refits))]
    axes.plot(
        refits,
        np.ones(len(refits)),
        "v",
        color=GREEN,
        ms=4,
        clip_on=False,
        transform=axes.get_xaxis_transform(),
        label="Refit adopted",
    )
    axes.set(ylabel="Steering wheel, degrees", xlim=(0, time[-1] + 1), xticks=[])

    parts = np.array_split(np.arange(len(time)), min(len(time), 120))
    shares = np.array(
        [
            np.bincount(log.speaker[part, SHOWN], minlength=len(CANDIDATES)) / len(part)
            for part in parts
        ]
    )
    strip.stackplot(
        [time[part[0]] for part in parts],
        shares.T,
        colors=[COLOURS[name] for name in CANDIDATES],
        labels=CANDIDATES,
        step="post",
    )
    strip.set(
        xlim=axes.get_xlim(),
        ylim=(0, 1),
        yticks=[],
        ylabel="Speaks",
        xlabel="Seconds into the drive",
    )
    _legend(figure, axes, strip)
    return figure


def _close_ups(log: SteeringLog) -> Figure:
    """Lane changes from the first to the last, or the busiest moments of a drive that has none."""
    time, truth, spans = _elapsed(log), outcomes(log)[:, SHOWN], _spans(log)
    titles = [f"Lane change {n}" for n in range(1, len(spans) + 1)]
    if not spans:
        busy = np.abs(np.diff(log.angle, prepend=log.angle[0]))
        parts = np.array_split(np.arange(len(time)), min(3, len(time)))
        spans = [(peak - 30, peak + 30) for peak in (part[busy[part].argmax()] for part in parts)]
        titles = [f"Busiest steering of part {n} of the drive" for n in (1, 2, 3)]
    chosen = np.unique(np.linspace(0, len(spans) - 1, 3).round().astype(int))
    figure, panels = _figure(3.0, 1, len(chosen))
    for axes, index in zip(panels, chosen, strict=True):
        part = slice(max(spans[index][0] - 15, 0), spans[index][1] + 10)
        when = time[part] + REPORTED[SHOWN]
        mean, half = np.degrees(log.mean[part, SHOWN]), np.degrees(Z * log.std[part, SHOWN])
        axes.fill_between(
            when, mean - half, mean + half, color=BLUE, alpha=0.15, lw=0, label="90 % band"
        )
        axes.plot(when, np.degrees(log.angle[part]), color=GREY, label=PREDICTORS["hold"])
        axes.plot(when, np.degrees(truth[part]), color=INK, label="Measured")
        axes.plot(when, mean, color=BLUE, label="Predicted 0.5 s before")
        axes.set(title=titles[index], xlabel="Seconds")
    panels[0].set_ylabel("Degrees")
    _legend(figure, panels[0])
    return figure


def _learning(log: SteeringLog) -> Figure:
    """RMS error over the lane changes so far, or over all driving so far if there are under two."""
    spans = _spans(log)
    by_lane_change = len(spans) > 1
    if by_lane_change:
        parts, x = [np.arange(a, b + 1) for a, b in spans], np.arange(1, len(spans) + 1)
    else:
        parts = np.array_split(np.arange(len(log.time)), min(len(log.time), 40))
        x = _elapsed(log)[[part[-1] for part in parts]]
    figure, panels = _figure(3.0, 1, len(REPORTED))
    for name, error in errors(log).items():
        squares = np.cumsum([np.nansum(error[part] ** 2, axis=0) for part in parts], axis=0)
        counts = np.cumsum([np.isfinite(error[part]).sum(axis=0) for part in parts], axis=0)
        for axes, rms in zip(panels, np.sqrt(squares / counts.clip(1)).T, strict=True):
            axes.plot(
                x,
                rms,
                color=COLOURS[name],
                label=PREDICTORS[name],
                zorder=3 if name == "predicted" else 2,
            )
    for axes, horizon in zip(panels, REPORTED, strict=True):
        axes.set(
            title=f"{horizon} s ahead",
            xlabel="Lane changes" if by_lane_change else "Seconds",
            ylim=0,
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    panels[0].set_ylabel("RMS error so far, degrees")
    _legend(figure, panels[0])
    return figure


def _traffic(traffic: dict[str, Any], start: float) -> Figure:
    figure, (axes,) = _figure(3.2)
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
    _legend(figure, axes)
    return figure
