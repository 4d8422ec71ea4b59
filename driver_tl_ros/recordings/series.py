"""The start of a recording on one 10 Hz grid, where its signals can be compared."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.parameters.inputs import TableInput
from driver_tl_ros.recordings.columns import ColumnFile, Readings
from driver_tl_ros.samples import RATE, Array
from driver_tl_ros.signals.messages.units import SPEED
from driver_tl_ros.signals.navigation.reckoner import yaw_of

TICKS = 1800 * RATE  # that are looked at
MIN_TICKS = 3 * RATE  # that two series must share
MOVING = 2.0  # m/s
SAME_SPEED = 0.065  # relative: above a speedometer's error, and under half that of mph for knots
SAME_HEADING = 0.9  # the mean cosine of the angle between a heading and the track
METRES_PER_DEGREE = 111_200.0


class Series(NamedTuple):
    names: tuple[str, ...]  # the signals that are summed, or one column
    unit: str  # as the file states it
    values: Array  # (ticks,), NaN before the first
    sign_signal: str = ""
    bus: str = ""


class PositionTrack:
    """The motion that two columns of position show. `kind` is as `navigation.position`."""

    def __init__(self, kind: str, first: Array, second: Array) -> None:
        place = first + 1j * second  # east + i north
        if kind != "metres":
            north, east = (second, first) if kind == "lon_lat" else (first, second)
            place = METRES_PER_DEGREE * (east * np.cos(np.radians(typical(north))) + 1j * north)
            place[place == 0] = np.nan  # a receiver without a fix
        self.velocity = np.full(len(place), complex(np.nan))  # over the two seconds round a tick
        self.velocity[RATE:-RATE] = (place[2 * RATE :] - place[: -2 * RATE]) / 2
        self.speed = np.abs(self.velocity)
        self.course = np.where(self.speed > MOVING, np.angle(self.velocity), np.nan)
        self.turn_rate = np.full(len(place), np.nan)
        self.turn_rate[RATE // 2 : -RATE // 2] = np.angle(np.exp(1j * changes(self.course)))

    def misfit_in_any_unit(self, speeds: Array) -> float:
        """The `speed_misfit` in the unit that fits best."""
        misfits = [speed_misfit(self.speed, speeds * size) for size, _ in SPEED.values()]
        return float(np.fmin.reduce(misfits))

    def heading_fit(self, headings: Array, unit: str) -> float:
        """1 if the car points where it goes. NaN if it has hardly moved."""
        known = np.isfinite(headings + self.course)
        if known.sum() < MIN_TICKS:
            return np.nan
        yaws = np.array([yaw_of(value, unit) for value in headings[known].tolist()])
        return float(np.mean(np.cos(yaws - self.course[known])))


def survey(table: ColumnFile, names: Sequence[str], settings: TableInput) -> dict[str, Array]:
    """These columns on the grid; nothing if the table has no rows."""
    table = copy.deepcopy(table)  # so that columns which are only tried leave no counts
    parts: dict[str, list[Readings]] = defaultdict(list)
    start, end = np.inf, -np.inf
    for block in table.blocks(names, settings) if names else ():
        for name, readings in zip(names, block, strict=True):
            parts[name].append(readings)
        times = np.concatenate([each.times for each in block])
        # Not the very first row, which a logger may have stamped before its clock was set.
        start, end = min(start, np.percentile(times, 1)), max(end, times.max())
        if end - start > TICKS / RATE:
            break
    ticks = min(int((end - start) * RATE) + 1, TICKS) if parts else 0
    joined = {name: Readings(*np.hstack(each)) for name, each in parts.items()}
    return {name: on_grid(times, values, start, ticks) for name, (times, values) in joined.items()}


def on_grid(times: Array, values: Array, start: float, ticks: int) -> Array:
    """The latest value at each tick."""
    known = np.isfinite(values)
    latest = np.searchsorted(
        np.maximum.accumulate(times[known]), start + np.arange(ticks) / RATE, "right"
    )
    return np.asarray(np.append(np.nan, values[known])[latest])


def changes(values: Array) -> Array:
    """The change over each second, which neither a sensor's offset nor a banked road affects."""
    return np.asarray(values[RATE:] - values[:-RATE])


def correlation(first: Array, second: Array) -> float:
    both = np.isfinite(first + second)
    first, second = first[both], second[both]
    norm = float(np.sqrt((first @ first) * (second @ second)))
    return float(first @ second) / norm if norm and len(first) >= MIN_TICKS else 0.0


def peak(values: Array) -> float:
    """The largest magnitude, leaving out glitches."""
    known = np.abs(values[np.isfinite(values)])
    return float(np.percentile(known, 99)) if len(known) else 0.0


def levels(values: Array) -> int:
    """How many values it takes: more for a finer signal, and one for a dead one."""
    return len(np.unique(values[np.isfinite(values)]))


def typical(values: Array) -> float:
    known = values[np.isfinite(values) & (values != 0)]
    return float(np.median(known)) if len(known) else 0.0


def speed_misfit(speeds: Array, other: Array) -> float:
    """Their median relative difference, or half its upper quartile; NaN if `other` hardly moves."""
    moving = (np.abs(other) > MOVING) & np.isfinite(speeds)
    if moving.sum() < MIN_TICKS:
        return np.nan
    errors = np.abs(np.abs(speeds[moving] / other[moving]) - 1)
    return float(max(np.median(errors), np.percentile(errors, 75) / 2))
