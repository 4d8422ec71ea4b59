"""A table's columns, each read as the messages of one topic."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.columns import LARGE_SHARE, Column, ColumnFile, Readings, values_of
from driver_tl_ros.recordings.series import SAME_HEADING, SAME_SPEED, PositionTrack, survey
from driver_tl_ros.samples import Array, Sample
from driver_tl_ros.signals.aligner import MAX_STEERING_GAP
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages.catalog import COLUMN, MOTION, NAVIGATION_PARTS, POSE_COLUMNS
from driver_tl_ros.signals.messages.scalars import UNITS
from driver_tl_ros.signals.messages.units import ANGLE, unit_name
from driver_tl_ros.signals.roles import NO_TOPIC, Assignment, Choice, switched_off, topic_setting

# A column of one of these names needs no setting. They are in the order in which a row is read.
SIGNALS = ("automation", "lane_offset", "indicator", "steering", "yaw_rate", "speed")
POSITION = ("latitude", "longitude")
MIN_STEPS = 20  # between readings, that show their rate
WRAP = 0.95  # of a full turn, from one reading to the next


class ColumnReader:
    """`inputs` are the user's, with the table's own units, and without what concerns topics."""

    def __init__(self, table: ColumnFile, inputs: Inputs, roles: Collection[str]) -> None:
        self._table, self.inputs, self.assignment = table, inputs, Assignment()
        self._columns: dict[str, list[str]] = {}  # by role
        self._negated: set[str] = set()
        self._time = table.time_column(inputs.table)
        if "navigation" in roles:
            roles = (*roles, *MOTION)
            self._choose_pose()
        for role in (role for role in SIGNALS if role in roles):
            self._choose_signal(role)
        if "speed" in self._columns:
            misfits = self._leave_out_misfits()
            self.assignment.left_out |= switched_off(self._columns) | misfits
        else:  # the other parts of navigation give no sample without it
            for part in self._columns.keys() & NAVIGATION_PARTS:
                self._drop(part)

    @cached_property
    def span(self) -> tuple[float, float]:
        start, end = math.inf, -math.inf
        for (readings,) in self._table.blocks(self._names()[:1], self.inputs.table):
            start, end = readings.times.min(initial=start), readings.times.max(initial=end)
        return float(start), float(end)

    def converted(self, converter: Converter) -> Iterator[tuple[float, Sample]]:
        names, chosen = self._names(), self.assignment.chosen
        handlers = [converter.handlers[choice.topic] for choice in chosen.values()]
        rate_checked = turns = False
        for block in self._table.blocks(names, self.inputs.table):
            read = {
                name: Readings(times, self._signed(name, values))
                for name, (times, values) in zip(names, block, strict=True)
            }
            streams = {
                role: _paired(*(read[name] for name in self._columns[role])) for role in chosen
            }
            if "steering" in streams:
                rate_checked = rate_checked or self._check_rate(streams["steering"])
                self._check_angles(streams["steering"])
                turns = turns or self._keep_yaw_rate_if_alive(streams)
            for stream, time, value in _interleaved([*streams.values()], bool(self._time)):
                for sample in handlers[stream](value, time):
                    yield time, sample
        for role in sorted(self._columns.keys() & {"steering", "speed", "automation"}):
            self._table.refuse_large_loss(values_of(self._columns[role][0]))

    def _signed(self, name: str, values: Array) -> Array:
        return -values if name in self._negated else values

    def _check_rate(self, steering: Readings) -> bool:
        """Refuses steering that comes too seldom. False if there are too few readings to tell."""
        steps = np.diff(steering.times[np.isfinite(steering.values)])
        if len(steps := steps[steps > 0]) < MIN_STEPS:
            return False
        if (step := np.percentile(steps, 25)) > MAX_STEERING_GAP:
            hint = self._time and f". If time is not in {self._time.unit}, set table.time_unit"
            raise UserError(
                f"{self._table.path}: the time between steering readings is {step:.2g} s, and must "
                f"be under {MAX_STEERING_GAP} s{hint or ''}"
            )
        return True

    def _check_angles(self, steering: Readings) -> None:
        """Refuses angles that wrap round, and the rows of several vehicles with the same times."""
        times, angles = (each[np.isfinite(steering.values)] for each in steering)
        steps, repeats = np.abs(np.diff(angles)), np.diff(times) == 0
        where = f"{self._table.path}: {self._columns['steering'][0]}"
        turn = 360 if self.inputs.steering.unit.endswith("deg") else math.tau
        if steps.max(initial=0) > WRAP * turn and np.ptp(angles) <= turn:
            raise UserError(f"{where} wraps round at a full turn; export it as a signed angle")
        in_time = np.abs(np.diff(angles[1:][~repeats]))
        if min(repeats.sum(), len(in_time)) > MIN_STEPS + len(angles) / 100:
            apart = np.median(steps[repeats]) > 3 * np.percentile(in_time, 75)
            if apart and repeats.mean() > LARGE_SHARE:
                raise UserError(
                    f"{where} has several unlike values at one time; keep only one vehicle's rows"
                )

    def _keep_yaw_rate_if_alive(self, streams: dict[str, Readings]) -> bool:
        """Loggers fill in a constant for a sensor that they lack. False until it has changed."""
        if "yaw_rate" not in streams:
            return True
        rates, angles, speeds = (
            np.unique(streams[role].values[np.isfinite(streams[role].values)])
            for role in ("yaw_rate", "steering", "speed")
        )
        if len(rates) == 1 and len(angles) > MIN_STEPS and speeds.any():
            times, values = streams["yaw_rate"]
            streams["yaw_rate"] = Readings(times, values * np.nan)
            self.assignment.left_out["yaw_rate"] = "it stays the same while the driver steers"
        return len(rates) > 1

    def _leave_out_misfits(self) -> dict[str, str]:
        """A position or heading that no setting names must fit the drive. Gives the reasons."""
        settings = self.inputs.navigation
        heading_found = "heading" in self._columns and not settings.heading_field
        if "position" not in self._columns or (settings.position_fields and not heading_found):
            return {}
        names = [name for role in ("speed", *POSE_COLUMNS) for name in self._columns.get(role, ())]
        if not (values := survey(self._table, names, self.inputs.table)):
            return {}
        speed, first, second, *heading = (self._signed(name, values[name]) for name in names)
        track = PositionTrack(settings.position, first, second)
        # Any unit of speed will do, since the signal check corrects it from the track.
        misfit = track.misfit_in_any_unit(speed * self.inputs.speed.scale)
        if not settings.position_fields and misfit >= SAME_SPEED:
            why = f"the track in {names[1]} and {names[2]} does not agree with the speed"
            for part in self._columns.keys() & POSE_COLUMNS:
                self._drop(part)
            return {"position": why}
        as_read = heading_found and settings.heading_sign == 1 and not settings.mount_yaw
        if as_read and track.heading_fit(heading[0], settings.heading_unit) < SAME_HEADING:
            self._drop("heading")
            return {"heading": "it does not fit the track; check navigation.heading_unit"}
        return {}

    def _names(self) -> list[str]:
        return list(dict.fromkeys(name for names in self._columns.values() for name in names))

    def _choose_pose(self) -> None:
        settings = self.inputs.navigation
        given = settings.position_fields
        if settings.position == "reckoned" or given == (NO_TOPIC,):
            return
        if len(given) not in (0, 2):
            raise UserError(f"navigation.position_fields takes two columns, or {NO_TOPIC}")
        names = given or POSITION
        pair = [self._column("position", name.removeprefix("-"), bool(given)) for name in names]
        if not (pair[0] and pair[1]):
            return
        self._take("position", pair[0], pair[1])
        taken = zip(self._columns["position"], names, strict=True)
        self._negated = {column for column, name in taken if name.startswith("-")}
        named = settings.heading_field
        if named.lower() == NO_TOPIC:
            return
        if heading := self._column("heading", named or "heading", bool(named)):
            self._take("heading", heading)
            if settings.heading_unit == "auto" and unit_name(heading.unit, ANGLE) == "rad":
                self._change("navigation", heading_unit="compass_rad")

    def _choose_signal(self, role: str) -> None:
        settings = getattr(self.inputs, role)
        off = settings.topic.lower() == NO_TOPIC
        if not off and (found := self._column(role, settings.field or role, bool(settings.field))):
            self._take(role, found)
            self._change(role, field="", signals=(), stamp="receive")
            if role in ("steering", *UNITS):
                self._change(role, unit=self._unit(role, found))
            if hasattr(settings, "sign_signal"):
                self._change(role, sign_signal="")
        elif role in ("steering", "speed"):
            self.assignment.missing["navigation" if role == "speed" else role] = (
                f"it has no column named {role}: set {role}.field. `driver-tl inspect` looks for "
                "it under other names, and `driver-tl convert` joins the files of one drive"
            )

    def _unit(self, role: str, found: Column) -> str:
        given: str = getattr(self.inputs, role).unit
        if given != "auto" or not found.unit:
            return given
        quantity = UNITS[role][0] if role in UNITS else ANGLE
        if name := unit_name(found.unit, quantity):
            return name
        raise UserError(
            f"{self._table.path}: {found.name} is in {found.unit!r}, which is not "
            f"{' or '.join(quantity)}: set {role}.unit, with {role}.scale for any other unit"
        )

    def _column(self, role: str, name: str, named: bool) -> Column | None:
        """`named` says that a setting gives this name, so that the column must be there."""
        found, path = self._table.find(name), self._table.path
        setting = topic_setting(role) if role in POSE_COLUMNS else f"{role}.field"
        if len({each.name.partition("#")[0] for each in found}) > 1:
            if role in POSE_COLUMNS and not named:
                return None
            listed = ", ".join(each.name for each in found)
            raise UserError(
                f"{path}: several columns fit {role} ({listed}): set {setting} to one of them"
            )
        if named and not found:
            close = difflib.get_close_matches(name, [each.name for each in self._table.columns])
            hint = f"; did you mean {' or '.join(close)}?" if close else ""
            raise UserError(f"{path} has no column {name!r}, which {setting} names{hint}")
        return found[0] if found else None

    def _take(self, role: str, *columns: Column) -> None:
        self._columns[role] = [each.name for each in columns]
        topic = " and ".join(self._columns[role])
        label = "columns" if len(columns) > 1 else "column"
        note = f"{role}: {label} {topic}"
        if role == "steering" and self._time:
            note += f"; time: column {self._time.name}, in {self._time.unit}"
        self.assignment.chosen[role] = Choice(topic, COLUMN, note)

    def _drop(self, role: str) -> None:
        self._negated -= set(self._columns.pop(role))
        del self.assignment.chosen[role]

    def _change(self, group: str, **values: Any) -> None:
        changed: Any = replace(getattr(self.inputs, group), **values)
        self.inputs = replace(self.inputs, **{group: changed})


def _paired(first: Readings, second: Readings | None = None) -> Readings:
    """Two columns as one of complex numbers, at the times that both have."""
    if second is None:
        return first
    if first.times is second.times:
        return Readings(first.times, first.values + 1j * second.values)
    times, one, other = np.intersect1d(first.times, second.times, return_indices=True)
    return Readings(times, first.values[one] + 1j * second.values[other])


def _interleaved(streams: list[Readings], by_row: bool) -> Iterator[tuple[int, float, Any]]:
    """The stream's index, the time and the value of every reading, in the order of time.

    `by_row` keeps the file's order of rows instead, so that a jump back in time stays one.
    """
    times = np.concatenate([each.times for each in streams])
    values = np.concatenate([each.values.astype(object) for each in streams])  # some are complex
    filled = np.concatenate([~np.isnan(each.values) for each in streams])
    indices = np.repeat(np.arange(len(streams)), [len(each.times) for each in streams])
    rows = np.concatenate([np.arange(len(each.times)) for each in streams])
    order = np.argsort(rows if by_row else times, kind="stable")
    order = order[filled[order]]
    return zip(indices[order].tolist(), times[order].tolist(), values[order].tolist(), strict=True)
