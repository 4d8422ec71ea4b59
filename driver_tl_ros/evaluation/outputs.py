"""How to tell an experiment's files from anything else in `--out`."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path

from driver_tl_ros.offline.destinations import EARLIER, FolderKind, OutputKind, beginning_with, head
from driver_tl_ros.offline.replay import OUTPUTS


def experiment_files(stems: Iterable[str]) -> FolderKind:
    kinds = {
        "md": OutputKind("table of this experiment", _is_table),
        "csv": OutputKind("table of this experiment", _is_table),
        "png": OutputKind("figure of this experiment", _is_figure),
        "json": beginning_with("list of this experiment's cases", '[\n {\n  "setting":'),
    }
    return {f"{stem}.{suffix}": kind for stem in stems for suffix, kind in kinds.items()}


def _is_table(path: Path) -> bool:
    """A table is saved both as Markdown and as CSV, with the same columns."""
    stem, earlier = path.name.partition(".")[0], EARLIER if path.suffix == EARLIER else ""
    pair = [path.with_name(f"{stem}.{suffix}{earlier}") for suffix in ("md", "csv")]
    if not all(each.is_file() for each in pair) or OUTPUTS["summary.csv"].recognises(pair[1]):
        return False
    markdown, table = (head(each).decode(errors="replace").splitlines() for each in pair)
    columns = next(csv.reader(table[:1]), [])
    return markdown[2:3] == [f"| {' | '.join(columns)} |"]


def _is_figure(path: Path) -> bool:
    return b"Matplotlib" in head(path) and any(map(_is_table, path.parent.glob("*.md*")))
