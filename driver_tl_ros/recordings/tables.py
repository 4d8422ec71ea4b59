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
    Count,
    Readings,
    column,
    numbered,
    optional_package,
    values_of,
)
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
TIME_REMEDY = "export it in seconds with fractions, or set table.time_unit or table.time_field"
HALF_DAY, HOUR = 43_200.0, 3600.0  # s

HEAD_BYTES, HEAD_LINES = 1 << 20, 400  # within which the header and some rows must lie
ENCODING_BYTES = 1 << 16
MAX_NOTE_LINES = 50
BLOCK_BYTES = 4 << 20  # of text, held at once
ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}  # the likeliest first
SEPARATORS = (",;\t|", " ", ":")  # dates and titles hold the last two, so they are tried last
DAMAGED = "(damaged)"  # stands in each cell of a line whose cells cannot be told apart
# The newest pyarrow installs beside NumPy 1, and then cannot be imported.
PYARROW = "pyarrow>=14,<26" if np.__version__.startswith("1.") else "pyarrow>=14"

_BLANK = " \t\n\xa0\ufeff\u200b"
_EMPTY = r"(?i)|-+|nan|n/?a|#n/a|null|none"
_NUMBER = re.compile(r"['=\"(]*[-+\u2212]?[.,]?\d[\d.,:' \xa0\u202f]*(e[-+]?\d+)?[\")]?", re.I)
# An ISO date or any other, the hours, minutes and seconds, and a time zone.
_CLOCK = r"^(?:(\d{4}-\d\d-\d\d)[ T]|.*?)(\d+:)?(\d\d?:\d\d(?:\.\d+)?)(.*)"
_ODD_TIME_UNIT = re.compile(r"\d.*|[cd]s|ticks?|frames?|samples?")  # as `10 ms`


class RowTable(ColumnFile):
    """A subclass gives the cells, and this class makes times and numbers of them."""

    row_name = "row"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._headings: set[str] = set()  # cells of the header, which joined files repeat
        self._thousands: set[tuple[str, str]] = set()  # columns, each with its mark for thousands
        self._time_columns: dict[TableInput, Column] = {}

    def cells(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """The cells of these columns, indexed by the row's number in the file."""
        raise NotImplementedError

    def time_column(self, settings: TableInput) -> Column:
        if settings not in self._time_columns:
            self._time_columns[settings] = self._choose_time(settings)
        return self._time_columns[settings]

    def blocks(self, names: Sequence[str], settings: TableInput) -> Iterator[list[Readings]]:
        time = self.time_column(settings)
        rows, counts = Count("rows"), {name: Count(values_of(name)) for name in names}
        last = np.nan
        for cells in self.cells(list(dict.fromkeys([*self._time_parts(time), *names]))):
            times = self._seconds(cells, time, last)
            if not (timed := np.isfinite(times)).all():
                self._count_untimed(cells[~timed], rows)
                cells, times = cells[timed], times[timed]
            if len(times):
                rows.read, last = rows.read + len(times), times[-1]
                yield [Readings(times, self._values(cells[name], counts[name])) for name in names]
        for count in rows, *counts.values():
            count.why = count.why if count.read else "the column is empty"
            self._counts[count.what] = count
        self.refuse_large_loss("rows")

    def _count_untimed(self, cells: pd.DataFrame, rows: Count) -> None:
        """An empty line is no loss, nor is a repeated header, unless it changes the columns."""
        for number, *row in cells.apply(_text).drop_duplicates().itertuples():
            if not _has_number(row) and self._is_other_header(row, list(cells)):
                raise UserError(
                    f"{self.path}: {self.row_name} {number} is a new header, with other columns "
                    "or units; split the file there"
                )
        lost = cells.index[cells.apply(self._is_filled).any(axis=1)]
        rows.read += len(lost)
        self._drop(rows, lost, "they have no time, or cells are missing or left over")

    def _is_other_header(self, row: list[str], names: list[str]) -> bool:
        if sum(map(is_unit, set(row) - self._headings - {c.unit for c in self.columns})) > 1:
            return True
        own = map(column, _text(pd.Series([re.sub(r"#\d+$", "", name) for name in names])))
        pairs = [(new, old) for new, old in zip(map(column, row), own, strict=True) if new.stem]
        known = {new.stem for new, _ in pairs} & {each.stem for each in self.columns}
        return len(known) > 1 and any((a.stem, a.unit) != (b.stem, b.unit) for a, b in pairs)

    def _values(self, cells: pd.Series, count: Count) -> Array:
        values = self._numbers(cells)
        unread = cells[np.isnan(values)]
        count.read += len(values) - len(unread)
        if len(unread) and len(bad := unread[self._is_filled(unread)]):
            count.read += len(bad)
            self._drop(count, bad.index, f"they are no numbers, as {bad.iloc[0]!r:.40}")
        return values

    def _drop(self, count: Count, rows: pd.Index, why: str) -> None:
        count.drop(len(rows), f"{why}; the first is in {self.row_name} {rows.min()}")

    def _is_filled(self, cells: pd.Series) -> pd.Series:
        if cells.dtype.kind in "fiubMm":
            return cells.notna()
        text = _text(cells)
        return ~(text.str.fullmatch(_EMPTY).astype(bool) | text.isin(self._headings))

    def _choose_time(self, settings: TableInput) -> Column:
        """Of the columns that are named as times, the first that rises about as steadily as any."""
        found = self.find(settings.time_field) if settings.time_field else self._named_as_time()
        if not found:
            listed = ", ".join(each.name for each in self.columns[:30])
            raise UserError(f"{self.path}: set table.time_field to the column of time: {listed}")
        names = list(dict.fromkeys(name for each in found for name in self._time_parts(each)))
        head = next(self.cells(names), pd.DataFrame(columns=names))

        def read(time: Column, unit: str) -> Array:
            times = self._seconds(head, time._replace(unit=unit), np.nan)
            return np.asarray(times[np.isfinite(times)])

        raw = {each: read(each, "s") for each in found}
        steadiness = {each: _steadiness(times) for each, times in raw.items()}
        time = next(each for each in found if steadiness[each] > max(steadiness.values()) - 0.1)
        if not len(raw[time]):
            raise UserError(f"{self.path} has no row with a time in {time.name}")
        unit = settings.time_unit
        if unit == "auto":
            dates = np.isnan(self._numbers(head[time.name])).all()  # or times of day
            unit = "s" if dates else _time_unit(time, raw[time])
        fault = _time_fault(read(time, unit)) if unit else f"is in an unknown unit; {TIME_REMEDY}"
        if fault:
            raise UserError(f"{self.path}: the time in {time.name} {fault}")
        return time._replace(unit=unit)

    def _named_as_time(self) -> list[Column]:
        ranked = [c for name in TIME_NAMES for c in self.columns if re.fullmatch(name, c.stem)]
        # Simulators call the distance across the road `t`.
        ranked = [each for each in ranked if each.unit not in ("m", "km", "ft", "mi")]
        ranked += [each for each in self.columns if unit_name(each.unit or each.stem, TIME)]
        return list(dict.fromkeys(ranked))

    def _time_parts(self, time: Column) -> list[str]:
        """ROS splits a stamp into whole seconds and nanoseconds."""
        prefix, found = re.subn("secs?$", "", time.name)
        fractions = {prefix + each for each in ("nanosec", "nsec", "nsecs") if found}
        return [time.name, *(each.name for each in self.columns if each.name in fractions)]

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
            if (str(cells.name), mark) in self._thousands or _marks_thousands(text, mark, other):
                self._thousands.add((str(cells.name), mark))
                text = text.str.replace(mark, "", regex=False)
        text = text.str.replace(",", ".", regex=False).str.lower()
        text = text.mask(text == "true", "1").mask(text == "false", "0")
        return np.array(pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan))


class TextTable(RowTable):
    """Title lines above the header are skipped, and a line of units next to it is read."""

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

    def cells(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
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
        # The decimal mark only saves time: numbers with the other one are read from their text.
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
            rows = [self._split(line.lstrip("#% ")) for line in lines]  # as NumPy marks a header
            if (above := _header_line(rows)) is not None:
                break
        else:
            raise UserError(
                f"{self.path} is no table: it needs a line of column names with rows of numbers "
                f"below, within its first {HEAD_LINES} lines"
            )
        names = rows[above]
        first = next(n for n in range(above + 1, len(rows)) if _has_number(rows[n]))
        # A line of units may hold `1`, or follow a line of channel numbers.
        near = [n for n in range(above + 1, min(first + 2, len(rows))) if _count_units(rows[n])]
        near += [above - 1] if above and _count_units(rows[above - 1]) > 1 else []
        at = max(near, key=lambda n: _count_units(rows[n]), default=None)
        units = [] if at is None else rows[at]
        self._skipped = max(first, (at or 0) + 1)
        self._headings = {cell for row in [units, *rows[above:first]] for cell in row} - {"1"}
        data = [row for row in rows[self._skipped :] if _has_number(row)]
        too_few = sum(_has_number(row[len(names) :]) for row in data)
        # With spaces between the cells, a name of two words would shift the names after it.
        too_many = sum(len(row) < len(names) for row in data) if self._separator == " " else 0
        if max(too_few, too_many) > len(data) / 2:
            raise UserError(
                f"{self.path}: line {above + 1} names {len(names)} columns, but line "
                f"{self._skipped + 1} has {len(data[0])} cells; give each column one name"
            )
        return list(map(column, names, units + [""] * len(names)))

    def _split(self, line: str) -> list[str]:
        if self._separator == " ":  # `speed [km/h]` is one cell
            line = re.sub(r"(?<=\w) +(?=[\[(]\D)", "", line.strip())
        try:
            cells = next(csv.reader([line], delimiter=self._separator, skipinitialspace=True), [])
        except csv.Error:
            return []
        return [cell.strip(_BLANK) for cell in cells]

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
        separator, width = self._separator, len(self._places)
        gaps, quotes = (np.array([line.count(mark) for line in lines]) for mark in (separator, '"'))
        odd = (gaps != width - 1) | (quotes % 2 == 1) | (quotes != np.median(quotes))
        for index in np.flatnonzero(odd).tolist():
            line = self._closing_quotes(lines, index)
            cells = [] if line.startswith("# ") else self._split(line.replace("\0", ""))
            cut_short = any(cells) and len(cells) < width and not line.endswith("\n")
            if cut_short or _has_number(cells[width:]):
                cells = [DAMAGED] * width
            cells = [cell.replace('"', "") for cell in cells + [""] * width]
            lines[index] = separator.join(f'"{cell}"' for cell in cells[:width]) + "\n"
        return lines

    def _closing_quotes(self, lines: list[str], index: int) -> str:
        """The line without an unclosed quotation mark.

        If the mark opens a note of several lines, those are joined to this one and emptied.
        """
        line, separator, gaps = lines[index], self._separator, len(self._places) - 1
        if line.count('"') % 2 == 0:
            return line
        following = range(index + 1, min(index + MAX_NOTE_LINES, len(lines)))
        last = next((each for each in following if lines[each].count('"') % 2), index)
        quoted = lines[index : last + 1]
        joined = " ".join(each.rstrip("\n") for each in quoted) + "\n"
        numeric = sum(_count_numbers(each.split(separator)) > 1 for each in quoted)
        whole = sum(each.count(separator) >= gaps for each in quoted)
        one_row = min(numeric, whole) < 2 and len(self._split(joined)) == gaps + 1
        if last > index and one_row:
            lines[index + 1 : last + 1] = [separator * gaps + "\n"] * (last - index)
            return joined
        return "".join(line.rsplit('"', 1))


class VboTable(TextTable):
    """Racelogic's format. Positions are in minutes of arc, and west is positive."""

    def cells(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        per_degree = {"latitude": 60.0, "longitude": -60.0}
        for cells in super().cells(names):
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
        listed = [each if is_unit(each) else "" for each in sections.get("[channel units]", [])]
        units = ([""] * len(names) + listed)[-len(names) :]
        stated = re.search(
            r"(?m)^velocity\s+(\S+)", "\n".join(sections.get("[header]", ())).lower()
        )
        standard = {
            "time": ("time", "hhmmss"),
            "lat": ("latitude", "deg"),
            **dict.fromkeys(("long", "lng"), ("longitude", "deg")),
            "velocity": ("speed", stated[1] if stated else "km/h"),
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

    def cells(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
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


def _count_units(cells: Sequence[str]) -> int:
    """Known or not. A line with a number other than `1` holds none."""
    if _has_number([cell for cell in cells if cell != "1"]):
        return 0
    bare = [cell.strip("[]()") for cell in cells]
    return sum(is_unit(each) or bool(re.fullmatch(r"%|\w{1,4}/s", each)) for each in bare)


def _header_line(rows: list[list[str]]) -> int | None:
    """The line of text that names the most columns of the rows below it, a time among them."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and _has_number(row))
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    data = [n for n, row in enumerate(rows) if len(row) == width and _has_number(row)]
    later = (rows[n] for n in data[len(data) // 2 :])  # the first may be titles with numbers
    filled = sum(map(any, zip(*later, strict=True)))  # columns
    ranks = {}
    for number, row in enumerate(rows[: data[-1]]):
        if _has_number(row[:1]):
            continue
        named = sum(map(bool, row))
        if named >= max(0.6 * filled, 2) and _count_numbers(row) <= named / 10:
            timed = any(re.fullmatch("|".join(TIME_NAMES), column(cell).stem) for cell in row)
            ranks[number] = timed, min(named, filled), -abs(len(row) - width)
    return max(ranks, key=lambda number: ranks[number], default=None)


def _text(cells: pd.Series) -> Any:
    """Without what spreadsheets put round a number."""
    text = cells.astype(object).fillna("").map(str).astype(str).str.normalize("NFKC")
    text = text.str.strip(" \t'\"=\u200b").str.replace("\u2212", "-", regex=False)
    return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)  # as in accounts


def _marks_thousands(text: pd.Series, mark: str, other: str) -> bool:
    """Whether `mark` groups thousands in this column.

    `1.234` alone is taken for a fraction. Beside `1.234,5` or `999` it is over a thousand.
    """
    having = text[text.str.contains(mark, regex=False)]
    grouped = having.str.fullmatch(rf"-?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d+)?")
    evident = rf".*[{mark}]\d{{3}}[.,].*|-?\d{{3}}(?:[{other}]\d+)?"
    return bool(len(having) and grouped.all() and text.str.fullmatch(evident).any())


def _steadiness(times: Array) -> float:
    """The share of the rows in which the time rises. A lap's time, which restarts, gets less."""
    steps = np.diff(times)
    if not len(steps):
        return -1.0
    restarts = (steps < -10 * np.abs(steps).mean()).any()
    return float((steps > 0).sum() / len(times) - 0.2 * restarts)


def _time_unit(time: Column, times: Array) -> str:
    """As the name says, or else the largest that fits the times. Empty if it is none of ours."""
    stated = time.unit.lower() or time.stem.partition("_")[2]
    if _ODD_TIME_UNIT.fullmatch(time.unit.lower()):
        return ""
    for word in stated.split():  # as in `Time (GPS s)`
        if word in ("min", "hhmmss") or unit_name(word, TIME):
            return unit_name(word, TIME) or word
    steps, seconds = np.diff(times), times % 100
    like_clock = (seconds < 60) & (times % 10_000 < 6000) & (times < 240_000)
    new_minute = (steps > 40) & (seconds[:-1] > 58) & (seconds[1:] < 2)
    if like_clock.all() and new_minute.any():
        return "hhmmss"
    step = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    size = np.median(np.abs(times))
    if 1e17 < size < 1e18:  # .NET's ticks of 100 ns; as nanoseconds they would be before 2001
        return ""
    fits = (
        n for n, (unit, _) in TIME.items() if step * unit <= MAX_STEP and size * unit < MAX_TIME
    )
    return next(fits, "s")


def _time_fault(times: Array) -> str:
    """Why these seconds cannot be a drive's, and the remedy. Empty if they can."""
    steps = np.diff(times)
    rising = steps[steps > 0]
    if (steps < 0).sum() > max(len(steps) / 4, 1):
        return "is out of order in many rows; sort them"
    if len(steps) > 1 and not len(rising):
        return f"stands still; {TIME_REMEDY}"
    if len(steps) > 2 * len(rising) > 0 and (step := np.median(rising)) >= 1:
        rows = len(steps) / len(rising)
        return f"is too coarse, with {rows:.0f} rows for each step of {step:g} s; {TIME_REMEDY}"
    if len(rising) > MAX_RATE * rising.sum():
        return f"makes {len(times)} rows last only {rising.sum():.2g} s; {TIME_REMEDY}"
    return ""


def _clock_seconds(text: pd.Series, last: float) -> Array:
    """From ISO 8601, or from a time of day beside any other date, or from minutes and seconds."""
    text = text.str.replace(r"(?<=:\d\d),|(?<=:\d\d:\d\d):(?=\d{3})", ".", regex=True)
    parts = text.str.extract(_CLOCK)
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
