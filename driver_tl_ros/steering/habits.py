"""A driver's habits in a driver's terms, read from the rows that a profile or source model holds.

The thresholds are set by hand, not tuned.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.steering.features import (
    ANGLE,
    COLUMN,
    ROAD,
    SPEED,
    RoadBlock,
    VehicleBlock,
    angle_column,
)
from driver_tl_ros.steering.horizons import HORIZONS, NEAR
from driver_tl_ros.steering.observer import KEY_PER_TICK
from driver_tl_ros.steering.rows import Rows
from driver_tl_ros.steering.source import SourceModel

MIN_ROWS = 3  # of one lane change; a source model of many drivers keeps fewer
MIN_CLOSING = 1.0  # m/s, for the vehicle ahead to count as slower
MIN_CONFIDENCE = 0.5  # of the road ahead
MIN_BEND_CHANGE = 0.02  # rad by which the steering that a road asks for changes within a second
MIN_BEND_ROWS = 30
MIN_CORRELATION = 0.6  # of the steering's change with the road's, at the best lead
LEADS = np.arange(-20, 41) / 20  # s
_TICKS = np.arange(-150, 151)  # from the middle of a lane change


class Habits(NamedTuple):
    """Medians over the lane changes, bar the last. None where the rows do not show it."""

    lane_changes: int  # that were measured
    duration: float | None  # s
    peak_rate: float | None  # degrees per second, at the reference car's wheel
    gap: float | None  # s behind the vehicle ahead, at the start
    time_to_collision: float | None  # s with a slower vehicle ahead, at the start
    bend_lead: float | None  # s by which steering comes before the road's curvature


def habits(rows: Rows) -> Habits:
    inside = rows[rows.manoeuvre]
    groups = [inside[inside.group == group] for group in np.unique(inside.group)]
    measured = [_lane_change(each) for each in groups if len(each) >= MIN_ROWS]
    duration, peak_rate, gap, time_to_collision = (
        float(np.nanmedian(values)) if np.isfinite(values).any() else None
        for values in np.reshape(measured, (-1, 4)).T
    )
    lead = _bend_lead(rows[~rows.manoeuvre])
    return Habits(len(measured), duration, peak_rate, gap, time_to_collision, lead)


def source_habits(source: SourceModel) -> dict[str, Habits]:
    rows, driver = source.rows, source.driver_of_row
    return {name: habits(rows[driver == n]) for n, name in enumerate(source.drivers)}


def _lane_change(rows: Rows) -> tuple[float, float, float, float]:
    # Rows hold no time, and may have been thinned. Their group is the key of the middle tick.
    residuals = (rows.key - rows.group)[:, None] - _TICKS * KEY_PER_TICK
    ticks = _TICKS[np.abs(residuals.astype(float)).argmin(axis=1)]
    duration = np.ptp(ticks) * PERIOD * len(rows) / (len(rows) - 1)

    changes = np.pad(rows.y[:, :NEAR], ((0, 0), (1, 0)))
    rates = np.abs(changes[:, 2:] - changes[:, :-2]) / (2 * PERIOD)

    first = rows.x[ticks.argmin()]
    distance, closing = first[COLUMN["reference_x"]], first[COLUMN["reference_closing"]]
    distance = distance if distance < VehicleBlock.RANGE else np.nan
    time_to_collision = distance / closing if closing > MIN_CLOSING else np.nan
    return duration, np.degrees(np.nanmax(rates)), distance / first[SPEED], time_to_collision


def _bend_lead(rows: Rows) -> float | None:
    """The shift in time at which the road's change over a second best explains the steering's."""
    confidence = rows.x[:, [COLUMN["road_confidence_now"], COLUMN["road_confidence_ahead"]]]
    rows = rows[confidence.min(axis=1) > MIN_CONFIDENCE]
    steered = rows.x[:, ANGLE] + rows.y[:, HORIZONS.index(0.5)] - rows.x[:, angle_column(0.5)]
    asked = rows.x[:, ROAD] @ _road_changes()
    bends = np.abs(asked).max(axis=1) > MIN_BEND_CHANGE
    if bends.sum() < MIN_BEND_ROWS:
        return None
    steered, asked = steered[bends], asked[bends]
    sizes = np.linalg.norm(steered) * np.linalg.norm(asked, axis=0)
    correlation = steered @ asked / sizes.clip(1e-12)
    return float(LEADS[correlation.argmax()]) if correlation.max() > MIN_CORRELATION else None


@cache
def _road_changes() -> Array:
    """(road features, LEADS): the weights that give their change over the second round a lead."""
    times, edges = RoadBlock.TIMES, [LEADS - 0.5, LEADS + 0.5]
    before, after = np.stack([np.interp(edges, times, unit) for unit in np.eye(len(times))], 1)
    return np.asarray(after - before)
