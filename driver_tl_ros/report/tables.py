"""Result tables, for the terminal and as Markdown and CSV files."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

Cell = str | int | float


@dataclass(frozen=True)
class Table:
    name: str  # the stem of its files
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def show(self) -> None:
        table = rich.table.Table(title=Text(self.title), box=rich.box.SIMPLE_HEAD)
        for column in self.columns:
            table.add_column(Text(column), overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(cell_text(cell)) for cell in row))
        console = Console()
        if not console.is_terminal:
            console.width = 200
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


def _markdown(cell: Cell) -> str:
    return cell_text(cell).translate({ord("|"): r"\|", ord("<"): "&lt;", ord("\n"): " "})
