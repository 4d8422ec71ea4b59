"""CSV and TSV files, as loggers and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import charset_normalizer
import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.tables.columns import MAX_COLUMNS, ROWS, column
from driver_tl_ros.recordings.tables.rows import RowTable

HEAD_BYTES, HEAD_LINES = 1 << 20, 400  # within which the header and some rows must lie
ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}  # the likeliest first
SEPARATORS = ";\t|, "  # the last stands for any run of blanks
_NUMBER = re.compile(r"['=\"]*[-+\u2212]?[.,]?\d[\d.,' \xa0\u202f]*(e[-+]?\d+)?\"?", re.IGNORECASE)
_COMMA_DECIMAL, _POINT_DECIMAL = re.compile(r".*,\d+([eE].*)?"), re.compile(r".*\.\d+([eE].*)?")


class TextTable(RowTable):
    """Title lines above the header are skipped, and a line of units below it is read."""

    row_name = "line"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        fitting = charset_normalizer.from_bytes(head, cp_isolation=[*ENCODINGS], threshold=1)
        names = [each.encoding for each in fitting]
        self._encoding = next((ENCODINGS[each] for each in ENCODINGS if each in names), "utf-8-sig")
        text = head.decode(self._encoding, "replace").replace("\0", "")
        lines = re.split(r"\r\n|\r|\n", text, maxsplit=HEAD_LINES)[:HEAD_LINES]
        splits = {mark: [_cells(line, mark) for line in lines] for mark in SEPARATORS}
        headers = {mark: _header(rows) for mark, rows in splits.items()}
        self._separator = next((mark for mark, found in headers.items() if found is not None), "")
        if (above := headers.get(self._separator)) is None:
            raise UserError(
                f"{path} is no table: it needs a line of column names with rows of numbers below, "
                f"within its first {HEAD_LINES} lines"
            )
        names, *rows = splits[self._separator][above:]
        if len(names) > MAX_COLUMNS:
            raise UserError(f"{path} has more than the limit of {MAX_COLUMNS} columns")
        units = rows.pop(0) if any(rows[0]) and not _numbers(rows[0]) else []
        self._skipped = above + 1 + bool(units)
        names[0] = names[0].lstrip("#% ")  # as NumPy and `rostopic echo -p` write a header
        self._names, units = names, units + [""] * len(names)
        self.columns = [
            column(name, unit) for name, unit in zip(names, units, strict=False) if name
        ]
        cells = [cell for row in rows[:50] for cell in _numbers(row)]
        commas, points = (
            sum(map(bool, map(each.fullmatch, cells))) for each in (_COMMA_DECIMAL, _POINT_DECIMAL)
        )
        self.decimal = "," if commas > points else "."

    def frames(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        places = {self._names.index(name): name for name in names}
        with self.path.open(encoding=self._encoding, errors="replace") as file:
            for _ in range(self._skipped):  # title lines need not be CSV
                file.readline()
            try:
                for cells in pd.read_csv(
                    file,
                    sep=r"\s+" if self._separator == " " else self._separator,
                    decimal="." if self._separator == "," else self.decimal,
                    header=None,
                    names=range(len(self._names)),
                    index_col=False,
                    usecols=list(places),
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    low_memory=False,
                    chunksize=ROWS,
                ):
                    cells.index += self._skipped + 1
                    yield cells.rename(columns=places)
            except ValueError as error:  # pandas' parser errors are of this kind too
                raise UserError(f"{self.path}: {' '.join(str(error).split())}") from None


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.lstrip("#% ").split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip().strip("\ufeff\u200b") for cell in cells]


def _numbers(cells: list[str]) -> list[str]:
    return list(filter(_NUMBER.fullmatch, cells))


def _header(rows: list[list[str]]) -> int | None:
    """The first line of text that names most of the columns which the rows below it fill."""
    filled = Counter(len(row) for row in rows if len(row) > 1 and _numbers(row))
    if not filled:
        return None
    width = filled.most_common(1)[0][0]
    data = [row for row in rows if len(row) == width and _numbers(row)]
    used = sum(map(any, zip(*data, strict=True)))
    for index, row in enumerate(rows[:-1]):
        named = sum(map(bool, row)) >= max(0.6 * used, 2) and not _numbers(row)
        below = any(len(each) > 1 and _numbers(each) for each in rows[index + 1 : index + 5])
        if named and below and abs(len(row) - width) <= 1:
            return index
    return None
