"""Settings for a table's columns, from their names, units and values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.proposals.motion import MOVING, find_speed, find_turning, in_si
from driver_tl_ros.recordings.proposals.names import ROLES, is_named, may_be, stated_unit
from driver_tl_ros.recordings.proposals.series import (
    MIN_TICKS,
    TICKS,
    Proposal,
    Series,
    changes,
    correlation,
    levels,
    on_grid,
)
from driver_tl_ros.recordings.tables.columns import Column, ColumnFile, Readings
from driver_tl_ros.samples import RATE, Array
from driver_tl_ros.signals.navigation.locator import yaw_of
from driver_tl_ros.signals.roles import NO_TOPIC

_PREFIX = r"(\w*(gps|gnss|ins|pos|position|pose|fix|utm|ego)_?)?"
# The names of two columns, by the `navigation.position` that they stand for.
POSITIONS = {
    "auto": (_PREFIX + "lat(itude)?", _PREFIX + "(lon|lng|long|longitude)"),
    "metres": (_PREFIX + "(x|east|easting)(_m)?", _PREFIX + "(y|north|northing)(_m)?"),
}
HEADING = r"(\w*_)?(heading|course|bearing|azimuth|yaw|psi|hdg)(_angle)?"
HEADING_UNITS = ("compass_deg", "compass_rad", "east_deg", "east_rad")
METRES_PER_DEGREE = 111_200.0
MAX_UNNAMED = 50  # columns; in a wider table, only those with a fitting name or unit are tried


def from_columns(table: ColumnFile, inputs: Inputs) -> Iterator[Proposal]:
    """For what the user has not set. A column that is named for its role keeps that role."""
    time = table.time_column(inputs.table)
    columns = [each for each in table.columns if each != time]
    possible = {
        role: _possible(table, columns, role, getattr(inputs, role).field) for role in ROLES
    }
    kind, pair = _position_columns(table, inputs)
    headings = [each for each in columns if pair and re.fullmatch(HEADING, each.stem)]
    wanted = [*pair, *headings, *(each for role in ROLES for each in possible[role])]
    values = _survey(table, list(dict.fromkeys(each.name for each in wanted)), inputs)
    if not values:
        return
    candidates = {
        role: [Series((each.name,), each.unit, values[each.name]) for each in possible[role]]
        for role in ROLES
    }
    true_speed = true_rate = None
    if pair and levels(values[pair[0].name]) > 1:
        velocity = _velocity(kind, *(values[each.name] for each in pair))
        true_speed, true_rate = np.abs(velocity), _turn_rate(velocity)
        if not inputs.navigation.position_fields:
            named = {"navigation.position_fields": [each.name for each in pair]}
            yield Proposal(
                named | {"navigation.position": kind} if kind != "auto" else named, "by their names"
            )
        if not inputs.navigation.heading_field and headings:
            yield _heading({each.name: values[each.name] for each in headings}, velocity)
    speed = find_speed(candidates["speed"], true_speed, "m/s")
    speeds = in_si(speed) if speed else np.full(len(next(iter(values.values()))), np.nan)
    found = find_turning(candidates, speeds, None)
    if "steering" not in found and true_rate is not None:
        found |= find_turning(candidates, speeds, true_rate)
    for role, (series, unit, reason) in (found | ({"speed": speed} if speed else {})).items():
        settings, name = getattr(inputs, role), series.names[0]
        if settings.topic.lower() == NO_TOPIC:
            continue
        proposed = {} if settings.field else {f"{role}.field": name}
        unstated = not stated_unit(role, series.unit) and may_be(role, name, series.unit)
        if settings.unit == "auto" and unstated:
            proposed[f"{role}.unit"] = unit
        yield Proposal(proposed, reason)
        mirrored = true_rate is not None and correlation(series.values, true_rate) < -0.5
        if role == "yaw_rate" and mirrored and settings.scale == 1:
            yield Proposal({"yaw_rate.scale": -1.0}, "it is positive where the track turns right")


def _possible(table: ColumnFile, columns: Sequence[Column], role: str, field: str) -> list[Column]:
    return table.find(field or role) or [
        each
        for each in columns
        if may_be(role, each.name, each.unit)
        and (
            len(columns) <= MAX_UNNAMED or is_named(role, each.name) or stated_unit(role, each.unit)
        )
    ]


def _position_columns(table: ColumnFile, inputs: Inputs) -> tuple[str, list[Column]]:
    settings = inputs.navigation
    if settings.position_fields or settings.position == "reckoned":
        pair = [each for name in settings.position_fields for each in table.find(name)]
        return settings.position, pair if len(pair) == 2 else []
    for kind, patterns in POSITIONS.items():
        fitting = [[c for c in table.columns if re.fullmatch(each, c.stem)] for each in patterns]
        if all(fitting):
            return kind, [each[0] for each in fitting]
    return "", []


def _survey(table: ColumnFile, names: list[str], inputs: Inputs) -> dict[str, Array]:
    parts: list[list[Readings]] = []
    start, end = np.inf, -np.inf
    for block in table.blocks(names, inputs.table) if names else ():
        parts.append(block)
        times = np.concatenate([each.times for each in block])
        # Not the very first row, which a logger may have stamped before its clock was set.
        start, end = min(start, np.percentile(times, 1)), max(end, times.max())
        if end - start > TICKS / RATE:
            break
    if not parts:
        return {}
    ticks = min(int((end - start) * RATE) + 1, TICKS)
    joined = (map(np.concatenate, zip(*each, strict=True)) for each in zip(*parts, strict=True))
    return {
        name: on_grid(times, cells, start, ticks)
        for name, (times, cells) in zip(names, joined, strict=True)
    }


def _velocity(kind: str, first: Array, second: Array) -> Array:
    """As complex numbers, east + i north, over the two seconds round each tick."""
    place = first + 1j * second
    if kind != "metres":
        north, east = (second, first) if kind == "lon_lat" else (first, second)
        narrowing = np.cos(np.radians(np.nanmedian(north)))
        place = METRES_PER_DEGREE * (east * narrowing + 1j * north)
    velocity = np.full(len(place), complex(np.nan))
    velocity[RATE:-RATE] = (place[2 * RATE :] - place[: -2 * RATE]) / 2
    return velocity


def _turn_rate(velocity: Array) -> Array:
    rate = np.full(len(velocity), np.nan)
    course = np.where(np.abs(velocity) > MOVING, np.angle(velocity), np.nan)
    rate[RATE // 2 : -RATE // 2] = np.angle(np.exp(1j * changes(course)))
    return rate


def _heading(headings: dict[str, Array], velocity: Array) -> Proposal:
    """The column and the unit with which the car points where it goes."""
    moving = np.abs(velocity) > MOVING
    fits = {}
    for name, values in headings.items():
        known = moving & np.isfinite(values)
        for unit in HEADING_UNITS if known.sum() >= MIN_TICKS else ():
            yaws = np.array([yaw_of(value, unit) for value in values[known].tolist()])
            fits[name, unit] = np.mean(np.cos(yaws - np.angle(velocity[known])))
    if not fits or max(fits.values()) < 0.8:
        return Proposal({"navigation.heading_field": "none"}, "no heading fits the track")
    name, unit = max(fits, key=lambda each: fits[each])
    chosen = {"navigation.heading_field": name, "navigation.heading_unit": unit}
    return Proposal(chosen, "it points along the track")
