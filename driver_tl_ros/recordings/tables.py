"""Tables whose rows share one column of time: delimited text, Racelogic's VBO, and Parquet.

CleverCSV finds the separator, and pandas splits the cells. What is left here is particular to
driving logs: title lines, rows of units, damaged lines, and the many forms of time.
"""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import TableInput
from driver_tl_ros.recordings.columns import (
    ROWS,
    Column,
    ColumnFile,
    Readings,
    cells_of,
    column,
    numbered,
    optional_package,
)
from driver_tl_ros.recordings.counts import Count
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.messages.units import TIME, is_unit, unit_name

# Names of a column of time, the likeliest first.
TIME_NAMES = (
    "time",
    r"t|time_?stamps?|stamp|zeit|date_?time|sec(ond)?s?|elapsed(_time)?|utc",
    r"(.*_)?(time_?stamp|time|stamp|secs?)(_.*)?",
)
TIME_FACTORS = {name: size for name, (size, _) in TIME.items()} | {"min": 60.0}
MAX_STEP = 2.0  # s: rows that are further apart must count time in a smaller unit
MAX_TIME = 1e10  # s; likewise
MAX_RATE = 20_000.0  # rows a second
HALF_DAY, HOUR = 43_200.0, 3600.0  # s

HEAD_BYTES, HEAD_LINES = 1 << 20, 400  # within which the header and some rows must lie
ENCODING_BYTES = 1 << 16
BLOCK_BYTES = 4 << 20  # of text, held at once
ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}  # the likeliest first
SEPARATORS = (",;\t|", " ", ":")  # dates and titles hold the last two, so they are tried last
DAMAGED = "(damaged)"  # stands in each cell of a line whose cells cannot be told apart
# The newest pyarrow installs beside NumPy 1, and then cannot be imported.
PYARROW = "pyarrow>=14,<26" if np.__version__.startswith("1.") else "pyarrow>=14"

_EMPTY = r"(?i)|-+|nan|n/?a|#n/a|null|none"
_NUMBER = re.compile(r"['=\"(]*[-+\u2212]?[.,]?\d[\d.,:' \xa0\u202f]*(e[-+]?\d+)?[\")]?", re.I)
_CLOCK = r"^(?:(\d{4}-\d\d-\d\d)[ T]|.*?)(\d+:)?(\d\d?:\d\d(?:\.\d+)?)(.*)"


class RowTable(ColumnFile):
    row_name = "row"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._headings: set[str] = set()  # cells of the header, which joined files repeat
        self._grouped: set[tuple[str, str]] = set()  # columns, and their marks for thousands
        self._times: dict[TableInput, Column] = {}

    def frames(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """The cells of these columns, indexed by the row's number in the file."""
        raise NotImplementedError

    def time_column(self, settings: TableInput) -> Column:
        if settings not in self._times:
            self._times[settings] = self._choose_time(settings)
        return self._times[settings]

    def blocks(self, names: Sequence[str], settings: TableInput) -> Iterator[list[Readings]]:
        time = self.time_column(settings)
        rows, cells_read = Count("rows", 0), {name: Count(cells_of(name), 0) for name in names}
        last = np.nan
        for cells in self.frames(list(dict.fromkeys([*self._time_parts(time), *names]))):
            times = self._seconds(cells, time, last)
            timed = np.isfinite(times)
            untimed = cells[~timed]
            lost = untimed.index[untimed.apply(self._is_filled).any(axis=1)] if len(untimed) else []
            why = "they have no time, or cells are missing or left over"
            rows = rows.plus(int(timed.sum()) + len(lost), len(lost), self._first(lost, why))
            if not timed.any():
                continue
            if not timed.all():
                cells, times = cells[timed], times[timed]
            last, block = times[-1], []
            for name in names:
                values = self._numbers(cells[name])
                unread = cells[name][np.isnan(values)]
                bad = unread[self._is_filled(unread)]
                why = f"they are no numbers, as {bad.iloc[0]!r:.40}" if len(bad) else ""
                read = len(values) - len(unread) + len(bad)
                cells_read[name] = cells_read[name].plus(
                    read, len(bad), self._first(bad.index, why)
                )
                block.append(Readings(times, values))
            yield block
        empty = (
            Count(each.what, 0, 0, "the column is empty")
            for each in cells_read.values()
            if not each.read
        )
        self._record(rows, *cells_read.values(), *empty)
        self.refuse_large_loss(rows.what)

    def _first(self, rows: Sequence[int], why: str) -> str:
        return f"{why}; the first is in {self.row_name} {rows[0]}" if len(rows) else ""

    def _is_filled(self, cells: pd.Series) -> pd.Series:
        if cells.dtype.kind in "fiubMm":
            return cells.notna()
        text = _text(cells)
        return ~(text.str.fullmatch(_EMPTY).astype(bool) | text.isin(self._headings))

    def _choose_time(self, settings: TableInput) -> Column:
        """Of the columns that are named as times, the one that rises most steadily."""
        found = self.find(settings.time_field) if settings.time_field else self._named_as_time()
        if not found:
            listed = ", ".join(each.name for each in self.columns[:30])
            raise UserError(f"{self.path}: set table.time_field to the column of time: {listed}")
        names = list(dict.fromkeys(name for each in found for name in self._time_parts(each)))
        head = next(self.frames(names), pd.DataFrame(columns=names))
        raw = {each: self._seconds(head, each._replace(unit="s"), np.nan) for each in found}
        steadiness = {each: _steadiness(times) for each, times in raw.items()}
        time = next(each for each in found if steadiness[each] > max(steadiness.values()) - 0.1)
        times = raw[time][np.isfinite(raw[time])]
        if not len(times):
            raise UserError(f"{self.path} has no row with a time in {time.name}")
        if settings.time_unit != "auto":
            unit = settings.time_unit
        elif np.isnan(self._numbers(head[time.name])).all():  # dates, or times of day
            unit = "s"
        else:
            unit = _stated_time_unit(time) or _evident_time_unit(times)
        time = time._replace(unit=unit)
        self._check_times(self._seconds(head, time, np.nan), time)
        return time

    def _named_as_time(self) -> list[Column]:
        ranked = [c for name in TIME_NAMES for c in self.columns if re.fullmatch(name, c.stem)]
        ranked = [each for each in ranked if each.unit not in ("m", "km", "ft", "mi")]
        ranked += [each for each in self.columns if unit_name(each.unit, TIME)]
        return list(dict.fromkeys(ranked))

    def _time_parts(self, time: Column) -> list[str]:
        """ROS splits a stamp into whole seconds and nanoseconds."""
        prefix, found = re.subn("secs?$", "", time.name)
        fractions = {prefix + each for each in ("nanosec", "nsec", "nsecs") if found}
        return [time.name, *(each.name for each in self.columns if each.name in fractions)]

    def _check_times(self, times: Array, time: Column) -> None:
        steps = np.diff(times[np.isfinite(times)])
        rising = steps[steps > 0]
        remedy = "set table.time_unit, or table.time_field to another column"
        if (steps < 0).sum() > max(len(steps) / 4, 1):
            raise UserError(f"{self.path}: its rows are out of order; sort them by {time.name}")
        if len(steps) > 1 and not len(rising):
            raise UserError(f"{self.path}: the time in {time.name} stands still; {remedy}")
        if len(steps) > 2 * len(rising) > 0 and np.median(rising) >= 1:
            raise UserError(
                f"{self.path}: the time in {time.name} is too coarse, with about "
                f"{len(steps) / len(rising):.0f} rows for each step of {np.median(rising):g} s; "
                f"export it with fractions of a second, or {remedy}"
            )
        if len(rising) > MAX_RATE * rising.sum():
            raise UserError(
                f"{self.path}: by the time in {time.name}, {len(steps) + 1} rows last only "
                f"{rising.sum():.2g} s; {remedy}"
            )

    def _seconds(self, cells: pd.DataFrame, time: Column, last: float) -> Array:
        """`last` is the time of the row before, from which a clock runs on past midnight."""
        name, *fraction = self._time_parts(time)
        own, epoch = cells[name], pd.Timestamp(0, tz="UTC")
        if own.dtype.kind in "Mm":
            spans = own if own.dtype.kind == "m" else pd.to_datetime(own, utc=True) - epoch
            return np.asarray(spans.dt.total_seconds())
        if own.dtype.kind not in "fiub" and _text(own[:100]).str.contains(r"\d:\d\d").any():
            return _clock_seconds(_text(own), last)
        numbers = self._numbers(own)
        if time.unit == "hhmmss":
            seconds = numbers // 10_000 * HOUR + numbers // 100 % 100 * 60 + numbers % 100
            return _unwrapped(seconds, last, HALF_DAY)
        nanoseconds = sum(self._numbers(cells[each]) for each in fraction)
        return np.asarray(numbers * TIME_FACTORS[time.unit] + nanoseconds * 1e-9)

    def _numbers(self, cells: pd.Series) -> Array:
        """Cells that pandas left as text may have either decimal mark, and marks for thousands."""
        if cells.dtype.kind in "fiub":
            return np.asarray(cells.to_numpy(float, na_value=np.nan))
        text = _text(cells).str.replace(r"(?<=\d)[ '](?=\d{3})", "", regex=True)
        for mark, other in (".", ","), (",", "."):
            if (str(cells.name), mark) in self._grouped or _marks_thousands(text, mark, other):
                self._grouped.add((str(cells.name), mark))
                text = text.str.replace(mark, "", regex=False)
        text = text.str.replace(",", ".", regex=False).str.lower()
        text = text.mask(text == "true", "1").mask(text == "false", "0")
        return np.array(pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan))


class TextTable(RowTable):
    """Title lines above the header are skipped, and a line of units below it is read."""

    row_name = "line"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            start = file.read(ENCODING_BYTES)
        fitting = charset_normalizer.from_bytes(start, cp_isolation=[*ENCODINGS], threshold=1)
        names = [each.encoding for each in fitting]
        self._encoding = next((ENCODINGS[each] for each in ENCODINGS if each in names), "utf-8-sig")
        with self._opened() as file:
            head = file.read(HEAD_BYTES).replace("\0", "").split("\n")
        self._separator = " "
        self._skipped = 0  # lines above the first row
        columns = numbered(path, self._read_header(head))
        self._places = {each.name: place for place, each in enumerate(columns)}
        self.columns = [each for each in columns if each.stem]

    def frames(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        places, first = {self._places[name]: name for name in names}, self._skipped + 1
        with self._opened() as file:
            for _ in range(self._skipped):  # title lines need not be CSV
                file.readline()
            while text := file.read(BLOCK_BYTES) + file.readline():
                data = text.encode()
                if not self._is_regular(data):
                    data = "".join(self._mended(io.StringIO(text).readlines())).encode()
                cells = self._parsed(data, list(places), first)
                first += len(cells)
                yield cells.rename(columns=places)

    def _parsed(self, data: bytes, places: list[int], first: int) -> pd.DataFrame:
        """One row for each line. `first` is the number of the first."""
        # Only for speed: numbers with the other mark are left as text, and read from that.
        comma = self._separator != "," and b"," in data and re.search(rb"\b0,\d", data)
        try:
            cells = pd.read_csv(
                io.BytesIO(data),
                sep=self._separator,
                decimal="," if comma else ".",
                header=None,
                names=range(len(self._places)),
                index_col=False,
                usecols=places,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
            if b'"' in data and len(cells) < data.count(b"\n"):
                raise ValueError("a quotation mark is not closed")
        except ValueError as error:  # pandas' parser errors are of this kind too
            cause = " ".join(str(error).split())
            raise UserError(f"{self.path}: in or after line {first}, {cause}") from None
        cells.index += first
        return cells

    def _opened(self) -> IO[str]:
        return self.path.open(encoding=self._encoding, errors="replace")

    def _read_header(self, lines: list[str]) -> list[Column]:
        """Sets the separator and the lines to skip, and gives every column, named or not."""
        lines = lines[:HEAD_LINES]
        for separator in _likely_separators(lines):
            self._separator = separator
            rows = [self._cells(line.lstrip("#% ")) for line in lines]  # as NumPy marks a header
            if (above := _header_line(rows)) is not None:
                break
        else:
            raise UserError(
                f"{self.path} is no table: it needs a line of column names with rows of numbers "
                f"below, within its first {HEAD_LINES} lines"
            )
        names = rows[above]
        self._skipped = next(n for n in range(above + 1, len(rows)) if _has_number(rows[n]))
        data = [row for row in rows[self._skipped :] if _has_number(row)]
        if sum(_has_number(row[len(names) :]) for row in data) > len(data) / 2:
            raise UserError(
                f"{self.path}: line {above + 1} names {len(names)} columns, but line "
                f"{self._skipped + 1} has {len(data[0])} cells; give each column a name"
            )
        heading = rows[above : self._skipped]
        self._headings = {cell for row in heading for cell in row}
        units = max([[], *heading[1:]], key=lambda row: sum(map(is_unit, row)))
        return list(map(column, names, units + [""] * len(names)))

    def _cells(self, line: str) -> list[str]:
        line = line.strip() if self._separator == " " else line
        try:
            cells = next(csv.reader([line], delimiter=self._separator, skipinitialspace=True), [])
        except csv.Error:
            return []
        return [cell.strip().strip("\ufeff\u200b") for cell in cells]

    def _is_regular(self, data: bytes) -> bool:
        """Whether all lines have the header's separators, and the same pairs of quotation marks."""
        others = bytes(set(range(256)) - set(f'{self._separator}"\n'.encode()))
        marks = data.translate(None, others)
        line = marks[: marks.find(b"\n") + 1]
        quotes = line.count(b'"')
        fitting = quotes % 2 == 0 and len(line) - quotes == len(self._places)
        return fitting and data.endswith(b"\n") and marks == line * (len(marks) // len(line))

    def _mended(self, lines: list[str]) -> list[str]:
        """The same number of lines, each with the header's number of cells.

        So a stray quotation mark never swallows the rows below it, and shifts no value into
        another column.
        """
        separator, gaps = self._separator, len(self._places) - 1
        odd = np.fromiter(map(str.count, lines, repeat(separator)), int, len(lines)) != gaps
        quotes = np.fromiter(map(str.count, lines, repeat('"')), int, len(lines))
        odd |= (quotes % 2 == 1) | (quotes != np.median(quotes))
        for index in np.flatnonzero(odd).tolist():
            line = self._with_continuation(lines, index)
            comment = line.startswith("# ")
            cells = [] if comment else self._cells(line.replace("\0", ""))
            cut = len(cells) <= gaps and not line.endswith("\n")
            if (cut and any(cells)) or _has_number(cells[gaps + 1 :]):
                cells = [DAMAGED] * (gaps + 1)
            quoted = ('"' + cell.replace('"', "") + '"' for cell in [*cells, *[""] * gaps, ""])
            lines[index] = separator.join(islice(quoted, gaps + 1)) + "\n"
        return lines

    def _with_continuation(self, lines: list[str], index: int) -> str:
        """A quoted note may go on in the next lines, unless those are rows. They are emptied."""
        line, gaps = lines[index], len(self._places) - 1
        if line.count('"') % 2 == 0:
            return line
        following = range(index + 1, min(index + 50, len(lines)))
        end = next((each for each in following if lines[each].count('"') % 2), index) + 1
        rows = sum(_count_numbers(each.split(self._separator)) > 1 for each in lines[index:end])
        joined = " ".join(each.rstrip("\n") for each in lines[index:end]) + "\n"
        whole = sum(each.count(self._separator) >= gaps for each in lines[index:end])
        if end > index + 1 and min(rows, whole) < 2 and len(self._cells(joined)) == gaps + 1:
            lines[index + 1 : end] = [self._separator * gaps + "\n"] * (end - index - 1)
            return joined
        return "".join(line.rsplit('"', 1))


class VboTable(TextTable):
    """Racelogic's format. Positions are in minutes of arc, and west is positive."""

    def frames(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        per_degree = {"latitude": 60.0, "longitude": -60.0}
        for cells in super().frames(names):
            for each in self.columns:
                if each.name in names and each.stem in per_degree:
                    cells[each.name] = self._numbers(cells[each.name]) / per_degree[each.stem]
            yield cells

    def _read_header(self, lines: list[str]) -> list[Column]:
        sections: dict[str, list[str]] = {}
        entries: list[str] = []
        for number, line in enumerate(map(str.strip, lines), 1):
            if line.lower() == "[data]":
                self._skipped = number
                break
            if line.startswith("["):
                entries = sections.setdefault(line.lower(), [])
            elif line:
                entries.append(line)
        names = " ".join(sections.get("[column names]", ())).split()
        if not (names and self._skipped):
            raise UserError(f"{self.path} is a VBO file without its [column names] or [data]")
        # Units are listed for the last columns only, after the standard ones.
        listed = sections.get("[channel units]", [])
        units = ([""] * len(names) + [each if is_unit(each) else "" for each in listed])[
            -len(names) :
        ]
        titles = (each.lower().split() for each in sections.get("[header]", ()))
        speed_unit = next(
            (each[1] for each in titles if each[0] == "velocity" and each[1:]), "km/h"
        )
        standard = {
            "time": ("time", "hhmmss"),
            "lat": ("latitude", "deg"),
            **dict.fromkeys(("long", "lng"), ("longitude", "deg")),
            "velocity": ("speed", speed_unit),
            "heading": ("heading", "deg"),
        }
        return [
            Column(name, *standard.pop(name)) if name in standard else column(name, unit)
            for name, unit in zip(names, units, strict=True)
        ]


class ParquetTable(RowTable):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._opened() as file:
            self.columns = [column(name) for name in file.schema_arrow.names]

    def frames(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        first = 1
        with self._opened() as file:
            for batch in file.iter_batches(ROWS, columns=list(names), use_threads=False):
                cells = batch.to_pandas(ignore_metadata=True)  # or time might become the index
                cells.index += first
                first += len(cells)
                yield cells

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        parquet = optional_package("pyarrow.parquet", PYARROW, self.path)
        from pyarrow import ArrowException

        try:
            with parquet.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file
        except (ArrowException, OSError) as error:
            raise UserError(f"{self.path} is a damaged Parquet file: {error}") from None


def _likely_separators(lines: list[str]) -> Iterator[str]:
    """CleverCSV's choice, then its next choice, and so on. It sees only rows, and no titles."""
    filled = [line.strip(" ") for line in lines if line.strip() and line[0] != "#"]
    sample = "\n".join(re.sub(" +", " ", line) for line in filled[-20:])
    for group in SEPARATORS:
        left = [each for each in group if each in sample]
        while left:
            dialect = clevercsv.Detector().detect(sample, left) if len(left) > 1 else None
            chosen = dialect.delimiter if dialect and dialect.delimiter in left else left[0]
            left.remove(chosen)
            yield chosen


def _has_number(cells: Sequence[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells))


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in cells)


def _header_line(rows: list[list[str]]) -> int | None:
    """The line of text that names the most columns of the rows below it, a time among them."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and _has_number(row))
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    data = [n for n, row in enumerate(rows) if len(row) == width and _has_number(row)]
    used = sum(map(any, zip(*(rows[n] for n in data[len(data) // 2 :]), strict=True)))
    ranks = {}
    for number, row in enumerate(rows[: data[-1]]):
        named = sum(map(bool, row))
        if named < max(0.6 * used, 2) or _has_number(row[:1]):
            continue
        if _count_numbers(row) <= named / 10:
            timed = any(re.fullmatch("|".join(TIME_NAMES), column(cell).stem) for cell in row)
            ranks[number] = timed, min(named, used), -abs(len(row) - width)
    return max(ranks, key=lambda number: ranks[number], default=None)


def _text(cells: pd.Series) -> Any:
    text = cells.astype(object).fillna("").astype(str).str.normalize("NFKC")
    text = text.str.strip(" \t'\"=\u200b").str.replace("\u2212", "-", regex=False)
    return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)  # as in accounts


def _marks_thousands(text: pd.Series, mark: str, other: str) -> bool:
    """Whether `1.234` is over a thousand in this column. By itself, it is taken for a fraction."""
    having = text[text.str.contains(mark, regex=False)]
    grouped = having.str.fullmatch(rf"-?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d+)?")
    evident = rf".*[{mark}]\d{{3}}[.,].*|-?\d{{3}}(?:[{other}]\d+)?"
    return bool(len(having) and grouped.all() and text.str.fullmatch(evident).any())


def _steadiness(times: Array) -> float:
    """The share of the rows in which the time rises. A lap's time, which restarts, gets less."""
    steps = np.diff(times[np.isfinite(times)])
    if not len(steps):
        return -1.0
    return float((steps > 0).sum() / len(times) - 0.2 * (steps < -10 * np.abs(steps).mean()).any())


def _stated_time_unit(time: Column) -> str:
    """As in `Time (GPS s)`."""
    for word in time.unit.lower().split():
        if name := unit_name(word, TIME) or {"min": "min", "hhmmss": "hhmmss"}.get(word):
            return name
    return ""


def _evident_time_unit(times: Array) -> str:
    """The largest unit in which the rows lie close together, and not beyond any date."""
    steps = np.diff(times)
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
    clock = (times % 100 < 60) & (times % 10_000 < 6000) & (times < 240_000)
    if clock.all() and ((steps > 40) & (times[:-1] % 100 > 58) & (times[1:] % 100 < 2)).any():
        return "hhmmss"
    size = np.median(np.abs(times))
    fitting = (
        n for n, (unit, _) in TIME.items() if step * unit <= MAX_STEP and size * unit < MAX_TIME
    )
    return next(fitting, "s")


def _clock_seconds(text: pd.Series, last: float) -> Array:
    """From ISO 8601, or from a time of day beside any other date, or from minutes and seconds."""
    parts = text.str.replace(r"(?<=:\d\d),", ".", regex=True).str.extract(_CLOCK)
    date, hours, rest, zone = (parts[each] for each in range(4))
    clock = pd.to_timedelta(hours.fillna("0:") + rest, errors="coerce").dt.total_seconds()
    if date.notna().any():
        midnight = pd.to_datetime(date + " 00:00:00" + zone, utc=True, errors="coerce")
        return np.asarray(clock + (midnight - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
    # Other dates may have day and month either way round, so only the clock is read.
    return _unwrapped(np.array(clock, float), last, HALF_DAY if hours.notna().any() else HOUR)


def _unwrapped(times: Array, last: float, period: float) -> Array:
    """A clock's readings, counted on where it starts again, as at midnight."""
    known = np.isfinite(times)
    before = times[known][:1] if np.isnan(last) else [last]
    times[known] -= period * np.rint(np.diff(times[known], prepend=before) / period).cumsum()
    return times
