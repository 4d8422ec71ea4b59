"""Named sets of steering statistics, as one table and one figure."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import PERIOD, RATE
from simulation.realism.statistics import FREQUENCIES, KINDS, LAGS, REVERSAL, SteeringStatistics

SHOWN_LAGS = (0.1, 0.3, 1.0)  # seconds
SHOWN_FREQUENCIES = (0.2, 1.0, 2.0)  # Hz

Sets = Mapping[str, Mapping[str, SteeringStatistics]]  # by name, and then by kind of driving


def table(sets: Sets) -> Table:
    columns = ["Driving", "Steering", "Minutes", "m/s", "°/s", "Reversals"]
    columns += [f"r({lag:g} s)" for lag in SHOWN_LAGS] + [f"{f:g} Hz" for f in SHOWN_FREQUENCIES]
    rows = [
        [kind, name, *_cells(own[kind])]
        for kind in KINDS
        for name, own in sets.items()
        if kind in own
    ]
    note = (
        f"°/s is the typical steering rate, and reversals of {REVERSAL:g}° are counted a minute. "
        "r is the rate's autocorrelation. The angle's power is in dB above 1 deg²/Hz."
    )
    return Table("realism", "Real and simulated steering", columns, rows, note)


def figure(sets: Sets) -> Figure:
    drawing = Figure(figsize=(13, 5.2), layout="constrained")
    panels = drawing.subplots(2, len(KINDS), sharex="row", sharey="row")
    for kind, (upper, lower) in zip(KINDS, panels.T, strict=True):
        for (name, own), colour in zip(sets.items(), ("black", "tab:blue"), strict=True):
            if each := own.get(kind):
                label = f"{name}, {each.minutes:.1f} min"
                upper.semilogx(FREQUENCIES, each.spectrum, color=colour, label=label)
                lower.plot(LAGS * PERIOD, each.autocorrelation, color=colour)
        upper.set(title=kind, xlabel="Frequency (Hz)")
        lower.set(xlabel="Lag (s)")
        if upper.lines:
            upper.legend(frameon=False, loc="lower left", fontsize=9)
        for axes in upper, lower:
            axes.grid(alpha=0.3)
    panels[0, 0].set_ylabel("Power of the angle (dB)")
    panels[1, 0].set_ylabel("Autocorrelation of the rate")
    return drawing


def _cells(each: SteeringStatistics) -> list[Cell]:
    return [
        f"{each.minutes:.1f}",
        round(each.speed),
        f"{each.rate:.1f}",
        round(each.reversals),
        *(f"{each.autocorrelation[round(lag * RATE)]:.2f}" for lag in SHOWN_LAGS),
        *(round(power) for power in np.interp(SHOWN_FREQUENCIES, FREQUENCIES, each.spectrum)),
    ]
