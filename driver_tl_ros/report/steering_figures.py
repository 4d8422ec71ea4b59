"""The report's figures of the steering."""

from __future__ import annotations

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from driver_tl_ros.report.canvas import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, YELLOW, blank
from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.scores import PREDICTORS, errors, outcomes
from driver_tl_ros.samples import PERIOD, RATE, Array
from driver_tl_ros.steering.iwgpr.band import Z
from driver_tl_ros.steering.results import REPORTED

COLOURS = {"predicted": BLUE, "adapted": BLUE, "source": ORANGE, "hold": GREY}
SHOWN = REPORTED.index(0.5)  # the horizon that is drawn against the measured angle
PREDICTED = f"Predicted {REPORTED[SHOWN]} s before"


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


def drive(log: SteeringLog) -> Figure:
    figure, (axes, strip) = blank(3.9, 2, height_ratios=(9, 1), hspace=0.06)
    time, full_height = _elapsed(log), axes.get_xaxis_transform()
    when = time + REPORTED[SHOWN]
    axes.plot(when, np.degrees(outcomes(log)[:, SHOWN]), color=INK, label="Measured")
    gaps = np.flatnonzero(np.diff(time) > 1.5 * PERIOD)
    predicted = np.insert(np.degrees(log.mean[:, SHOWN]), gaps + 1, np.nan)
    axes.plot(np.insert(when, gaps + 1, np.nan), predicted, color=BLUE, lw=0.7, label=PREDICTED)
    for spans, colour, label in (
        (_spans(log), PURPLE, "Lane change"),
        ([(gap, gap + 1) for gap in gaps], ORANGE, "No prediction"),
    ):
        boxes = [[(time[a], 0), (time[b], 0), (time[b], 1), (time[a], 1)] for a, b in spans]
        shading = PolyCollection(boxes, color=colour, alpha=0.15, lw=0, label=label)
        shading.set_transform(full_height)
        axes.add_collection(shading, autolim=False)
    refits = time[np.flatnonzero(np.diff(log.refits))]
    (marks,) = axes.plot(refits, np.ones(len(refits)), "v", color=GREEN, transform=full_height)
    marks.set(markersize=4, clip_on=False, label="Refit adopted")
    axes.set(ylabel="Steering wheel, degrees", xlim=(0, time[-1] + 1), xticks=[])

    parts = np.array_split(np.arange(len(time)), min(len(time), 120))
    parts.append(parts[-1][-1:])  # the last step needs an end
    kinds, kind = np.unique([name.split("-")[0] for name in log.models], return_inverse=True)
    used = kind[log.model[:, SHOWN], None] == np.arange(len(kinds))
    starts, shares = [time[part[0]] for part in parts], [used[part].mean(0) for part in parts]
    colours = [COLOURS.get(name, YELLOW) for name in kinds]
    strip.stackplot(starts, np.transpose(shares), colors=colours, labels=kinds, step="post")
    strip.set(xlim=axes.get_xlim(), xlabel="Seconds into the drive")
    strip.set(ylim=(0, 1), yticks=[], ylabel="Model")
    return figure


def close_ups(log: SteeringLog) -> Figure:
    """Lane changes from the first to the last, or the busiest moments of a drive that has none."""
    time, truth, spans = _elapsed(log), outcomes(log)[:, SHOWN], _spans(log)
    titles = [f"Lane change {n}" for n in range(1, len(spans) + 1)]
    if not spans:
        busy = np.abs(np.diff(log.angle, prepend=log.angle[0]))
        parts = np.array_split(np.arange(len(time)), min(3, len(time)))
        spans = [(peak - 30, peak + 30) for peak in (part[busy[part].argmax()] for part in parts)]
        titles = [f"Busiest steering of part {n} of the drive" for n in (1, 2, 3)]
    chosen = np.unique(np.linspace(0, len(spans) - 1, 3).round().astype(int))
    figure, panels = blank(3.0, 1, len(chosen))
    for axes, index in zip(panels, chosen, strict=True):
        part = slice(max(spans[index][0] - 15, 0), spans[index][1] + 10)
        when = time[part] + REPORTED[SHOWN]
        mean, half = np.degrees(log.mean[part, SHOWN]), np.degrees(Z * log.std[part, SHOWN])
        axes.fill_between(
            when, mean - half, mean + half, color=BLUE, alpha=0.15, lw=0, label="90 % band"
        )
        axes.plot(when, np.degrees(log.angle[part]), color=GREY, label=PREDICTORS["hold"])
        axes.plot(when, np.degrees(truth[part]), color=INK, label="Measured")
        axes.plot(when, mean, color=BLUE, label=PREDICTED)
        axes.set(title=titles[index], xlabel="Seconds")
    panels[0].set_ylabel("Degrees")
    return figure


def learning(log: SteeringLog) -> Figure:
    """RMS error over the lane changes so far, or over all driving so far if there are under two."""
    spans = _spans(log)
    by_lane_change = len(spans) > 1
    if by_lane_change:
        parts, x = [np.arange(a, b + 1) for a, b in spans], np.arange(1, len(spans) + 1)
    else:
        parts = np.array_split(np.arange(len(log.time)), min(len(log.time), 40))
        x = _elapsed(log)[[part[-1] for part in parts]]
    figure, panels = blank(3.0, 1, len(REPORTED), wspace=0.3)
    for name, error in errors(log).items():
        squares = np.cumsum([np.nansum(error[part] ** 2, axis=0) for part in parts], axis=0)
        counts = np.cumsum([np.isfinite(error[part]).sum(axis=0) for part in parts], axis=0)
        for axes, rms in zip(panels, np.sqrt(squares / counts.clip(1)).T, strict=True):
            axes.plot(
                x,
                rms,
                color=COLOURS[name],
                label=PREDICTORS[name],
                zorder=2 + (name == "predicted"),
            )
    for axes, horizon in zip(panels, REPORTED, strict=True):
        axes.set(
            title=f"{horizon} s ahead",
            xlabel="Lane changes" if by_lane_change else "Seconds",
            ylim=0,
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    panels[0].set_ylabel("RMS error so far, degrees")
    return figure
