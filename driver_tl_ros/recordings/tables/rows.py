"""Tables whose rows share one column of time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import TableInput
from driver_tl_ros.recordings.tables.columns import Column, ColumnFile, Readings
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.messages.units import TIME, unit_name

# The first of these that any column's name fits is taken.
TIME_NAMES = ("time", r"t|time_?stamps?|stamp|zeit|date_?time", r"(.*_)?(time|timestamp|sec)(_.*)?")
EMPTY = r"(?i)|-+|nan|n/?a|#n/a|null|none"
CLOCK_TIME = r"\d{1,2}:\d\d:\d\d"
MAX_STEP = 2.0  # s: rows that are further apart must count time in a smaller unit
MAX_TIME = 1e10  # s; likewise
DAY = 86_400.0  # s


class RowTable(ColumnFile):
    decimal = "."  # the decimal mark of numbers that are text
    row_name = "row"

    def frames(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """The cells of these columns, indexed by the row's number in the file."""
        raise NotImplementedError

    def time_column(self, settings: TableInput) -> Column:
        found = self.find(settings.time_field) if settings.time_field else []
        for pattern in () if settings.time_field else TIME_NAMES:
            found = found or [each for each in self.columns if re.fullmatch(pattern, each.stem)]
        if not (found or settings.time_field):
            found = [each for each in self.columns if unit_name(each.unit, TIME)]
        if len(found) != 1:
            listed = ", ".join(each.name for each in (found or self.columns)[:30])
            raise UserError(f"{self.path}: set table.time_field to the column of time: {listed}")
        return found[0]

    def blocks(self, names: Sequence[str], settings: TableInput) -> Iterator[list[Readings]]:
        time = self.time_column(settings)
        unit = unit_name(time.unit, TIME) if settings.time_unit == "auto" else settings.time_unit
        last, empty = np.nan, set(names)
        for cells in self.frames(list(dict.fromkeys([time.name, *names]))):
            times = self._dates(cells[time.name], last)
            if times is None:
                times = self._numbers(cells[time.name])
            else:
                unit = "s"
            if not (timed := np.isfinite(times)).any():
                continue
            times = times[timed]
            if np.isnan(last):
                self._check_order(times, time)
                if not unit and (unit := _time_unit(times)) != "s":
                    self._losses["unit"] = f"{time.name} is taken to be in {unit} (table.time_unit)"
            times, last = times * TIME[unit][0], times[-1]
            block = {name: self._numbers(cells[name])[timed] for name in names}
            empty = {name for name in empty if np.isnan(block[name]).all()}
            yield [Readings(times, block[name]) for name in names]
        if np.isnan(last):
            causes = [f"{self.path} has no row with a time in {time.name}", *self.losses()]
            raise UserError("; ".join(causes))
        for name in sorted(empty):
            self._losses.setdefault(name, f"{name}: the column is empty")

    def _check_order(self, times: Array, time: Column) -> None:
        steps = np.diff(times)
        if (steps < 0).sum() > max(len(steps) / 4, 1):
            raise UserError(f"{self.path}: its rows are out of order; sort them by {time.name}")

    def _numbers(self, cells: pd.Series) -> Array:
        if cells.dtype.kind in "fiub":
            return np.asarray(cells.to_numpy(float, na_value=np.nan))
        text = _text(cells)
        grouping = "." if self.decimal == "," else ","
        grouped = text.str.fullmatch(
            rf"-?[1-9]\d{{0,2}}([{grouping} ']\d{{3}})+\{self.decimal}?\d*"
        )
        plain = text.mask(grouped, text.str.replace(rf"[{grouping} ']", "", regex=True))
        plain = plain.str.replace(self.decimal, ".", regex=False).str.lower()
        plain = plain.mask(plain == "true", "1").mask(plain == "false", "0")
        return self._counted(text, pd.to_numeric(plain, errors="coerce"), "number")

    def _dates(self, cells: pd.Series, last: float) -> Array | None:
        """Seconds, if the cells are dates or times of day."""
        if cells.dtype.kind in "fiub":
            return None
        epoch = pd.Timestamp(0, tz="UTC")
        if cells.dtype.kind in "Mm":
            spans = cells if cells.dtype.kind == "m" else pd.to_datetime(cells, utc=True) - epoch
            return np.asarray(spans.dt.total_seconds())
        text = _text(cells).str.replace(r"(?<=:\d\d),", ".", regex=True)
        if not text.str.contains(CLOCK_TIME).any():
            return None
        parts = text.str.extract(rf"^(?:(\d{{4}}-\d\d-\d\d)|.*?)[ T]?({CLOCK_TIME}(?:\.\d+)?)(.*)")
        times = self._counted(text, pd.to_timedelta(parts[1]).dt.total_seconds(), "time")
        if parts[0].notna().any():  # ISO 8601
            rest = parts[0] + " 00:00:00" + parts[2]
            days = pd.to_datetime(rest, utc=True, errors="coerce") - epoch
            return np.asarray(times + days.dt.total_seconds().to_numpy())
        # Other dates may have day and month either way round, so only midnight is made up for.
        known = np.isfinite(times)
        first = times[known][:1] if np.isnan(last) else [last]
        times[known] -= DAY * np.rint(np.diff(times[known], prepend=first) / DAY).cumsum()
        return times

    def _counted(self, text: pd.Series, values: pd.Series, kind: str) -> Array:
        """Notes the first cell that holds something else. Joined files repeat their header."""
        name, bad = str(text.name), text[values.isna()]
        if len(bad := bad[~bad.str.fullmatch(EMPTY) & (bad != name)]):
            self._losses.setdefault(
                name,
                f"{name}: cells that hold no {kind} are dropped, first {bad.iloc[0]!r:.40} in "
                f"{self.row_name} {bad.index[0]}",
            )
        return np.array(values.to_numpy(float, na_value=np.nan))


def _text(cells: pd.Series) -> Any:
    text = cells.astype(object).fillna("").astype(str).str.normalize("NFKC")
    text = text.str.strip(" \t'\"=\u200b").str.replace("\u2212", "-", regex=False)
    return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)  # as in accounts


def _time_unit(times: Array) -> str:
    steps = np.diff(times)
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
    size = np.median(np.abs(times))
    fitting = (
        n for n, (unit, _) in TIME.items() if step * unit <= MAX_STEP and size * unit < MAX_TIME
    )
    return next(fitting, "s")
