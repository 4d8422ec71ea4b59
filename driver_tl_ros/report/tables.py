"""Result tables, for the terminal and as Markdown and CSV files."""

from __future__ import annotations

import csv
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

Cell = str | int | float

LONGEST_WORD = 24  # characters; only a longer one, such as a path, may be broken across lines
GUTTER = 3  # characters between two columns


@dataclass(frozen=True)
class Table:
    name: str  # the stem of its files
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def show(self) -> None:
        """A table too wide for the terminal is shown in parts, each led by the first column."""
        import rich.box  # here, since the nodes use this module and show no table
        import rich.table
        from rich.console import Console
        from rich.text import Text

        console = Console()
        if not (console.is_terminal or "COLUMNS" in os.environ):
            console.width = 200
        lines = [self.columns, *([cell_text(cell) for cell in row] for row in self.rows)]
        columns = list(zip_longest(*lines, fillvalue=""))
        console.print(Text(self.title, "italic"))
        for part in _parts(columns, console.width):
            table = rich.table.Table(box=rich.box.SIMPLE_HEAD)
            for column, width in zip(part, _widths(part, console.width), strict=True):
                table.add_column(Text(column[0]), width=width, overflow="fold")
            for row in list(zip(*part, strict=True))[1:]:
                table.add_row(*map(Text, row))
            console.print(table)
        if self.note:
            console.print(Text(self.note + "\n"))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / f"{self.name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(map(inert, row) for row in [self.columns, *self.rows])
        lines = [
            "| " + " | ".join(map(_markdown, row)) + " |"
            for row in [self.columns, ["---"] * len(self.columns), *self.rows]
        ]
        text = "\n".join([f"## {self.title}", "", *lines, "", self.note]).rstrip() + "\n"
        (folder / f"{self.name}.md").write_text(text, encoding="utf-8")


def cell_text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if abs(cell) >= 1000 else f"{cell:.3g}"
    return str(cell)


def inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula else cell


def _narrowest(column: Sequence[str]) -> int:
    """The width at which no word or number is broken."""
    return min(
        max((len(word) for text in column for word in text.split()), default=1), LONGEST_WORD
    )


def _fits(widths: list[int], room: int) -> bool:
    return sum(widths) + GUTTER * len(widths) + 1 <= room


def _parts(columns: Sequence[Sequence[str]], room: int) -> list[list[Sequence[str]]]:
    parts = [list(columns[:2])]
    for column in columns[2:]:
        if _fits([_narrowest(each) for each in (*parts[-1], column)], room):
            parts[-1].append(column)
        else:
            parts.append([columns[0], column])
    return parts


def _widths(columns: Sequence[Sequence[str]], room: int) -> list[int]:
    """Each as wide as its text. While that is too much, the widest give way."""
    ranges = [(_narrowest(column), max(map(len, column))) for column in columns]
    for limit in range(room, -1, -1):
        widths = [max(narrowest, min(widest, limit)) for narrowest, widest in ranges]
        if _fits(widths, room):
            break
    return widths


def _markdown(cell: Cell) -> str:
    return cell_text(cell).translate({ord("|"): r"\|", ord("<"): "&lt;", ord("\n"): " "})
