"""Where the predictor was wrong: by speed, by manoeuvre, and its worst moments.

The thresholds are set by hand, not tuned.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.scoring.errors import TRIVIAL, SteeringErrors
from driver_tl_ros.report.scoring.scores import Score, score
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import RATE, Array
from driver_tl_ros.steering.data.features import MIN_SPEED
from driver_tl_ros.steering.results import REPORTED

SPEED_EDGES = (10, 30, 60, 90)  # km/h
SPEEDS = ("Under 10 km/h", "10 to 30 km/h", "30 to 60 km/h", "60 to 90 km/h", "Over 90 km/h")
# Each tick is the first of these that fits.
MANOEUVRES = (
    "Machine steering",
    "Standing or reversing",
    "Lane change",
    "Turn",
    "Bend",
    "Straight",
    "No yaw rate",
)
TURN_RADIUS, BEND_RADIUS = 50.0, 800.0  # m: the tightest between now and the furthest horizon
WORST_MOMENTS = 8
MOMENT = 5 * RATE  # predictions to either side of a peak that belong to it


class WorstMoment(NamedTuple):
    tick: int  # the prediction's index in the log
    error: float  # degrees
    half_band: float
    share: float  # of the drive's squared error


def speeds(log: SteeringLog) -> Array:
    """(predictions,) index into SPEEDS."""
    return np.digitize(3.6 * np.abs(log.speed), SPEED_EDGES)


def manoeuvres(log: SteeringLog) -> Array:
    """(predictions,) index into MANOEUVRES."""
    ahead = round(REPORTED[-1] * RATE)
    curvature = np.abs(log.yaw_rate) / np.maximum(log.speed, 2 * MIN_SPEED)
    tightest = sliding_window_view(np.pad(curvature, (0, ahead + 1)), ahead + 1)[:-1].max(axis=1)
    shapes = [tightest >= limit for limit in (1 / TURN_RADIUS, 1 / BEND_RADIUS, 0)]
    fits = [log.automated, log.speed < MIN_SPEED, log.changing_lane, *shapes, np.isnan(tightest)]
    return np.asarray(np.argmax(fits, axis=0))


def breakdown(
    errors: dict[float, SteeringErrors], kinds: Array, names: tuple[str, ...]
) -> dict[str, list[Score]]:
    """The scores of each kind of driving that occurs."""
    found: dict[str, list[Score]] = {}
    for kind, name in enumerate(names):
        for horizon, scored in errors.items():
            if len((part := scored.among(kinds == kind)).ticks):
                found.setdefault(name, []).append(score(horizon, part))
    return found


def breakdown_table(title: str, parts: dict[str, list[Score]], horizon: float) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            f"{entry['predictions'] / RATE:.0f}",
            entry["rms_degrees"]["predicted"],
            min(entry["rms_degrees"][rival] for rival in TRIVIAL),
            f"{entry['band_coverage']:.0%}",
        ]
        for name, entries in parts.items()
        for entry in entries
        if entry["horizon"] == horizon
    ]
    columns = [title, "Seconds", "Predicted", "Best trivial", "90 % band covers"]
    return Table("breakdown", title, columns, rows)


def worst_moments(scored: SteeringErrors) -> list[WorstMoment]:
    """The highest peaks of the error. No prediction counts towards two."""
    error = scored.errors["predicted"]
    squares = error**2
    moments: list[WorstMoment] = []
    total = squares.sum()
    while len(moments) < WORST_MOMENTS and squares[peak := int(squares.argmax())]:
        near = np.abs(scored.ticks - scored.ticks[peak]) <= MOMENT
        share = squares[near].sum() / total
        moments.append(WorstMoment(scored.ticks[peak], error[peak], scored.half_band[peak], share))
        squares[near] = 0
    return moments
