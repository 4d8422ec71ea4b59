"""The recordings that a path stands for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from driver_tl_ros.recordings.bags.bag import FILE_NAME, series
from driver_tl_ros.recordings.kinds import CAN_READERS, MDF, PARQUET

DEPTH = 4  # of folders, as in car/driver/day/bag
# Of other recordings. Notes and programs' logs end in .txt and .log, so those must be named.
SUFFIXES = {".csv", ".tsv", *PARQUET, *MDF, *CAN_READERS} - {".log"}
RESULTS = ({"summary.json", "report.html"}, {"summary.csv", "summary.md"})


def recordings_in(path: Path) -> list[Path]:
    """The bags in a folder and its subfolders, else its tables and logs, else the path itself."""
    if not path.is_dir():
        return [path]
    return _bags(path, DEPTH) or _logs(path, DEPTH) or [path]


def bags_in(path: Path) -> list[Path]:
    """The bags in a folder and its subfolders, or else the path itself."""
    return (_bags(path, DEPTH) if path.is_dir() else []) or [path]


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """A name for each that is fit for a folder. Those that are alike keep their folders' names."""
    parts = [(*path.resolve().parent.parts[1:], _stem(path.resolve())) for path in paths]
    names = [each[-1] for each in parts]
    if len(set(names)) < len(names):
        shared = len(os.path.commonprefix([each[:-1] for each in parts]))  # noqa: RUF071
        names = ["_".join(each[shared:]) for each in parts]
    if len(set(names)) < len(names):
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    return names


def _stem(path: Path) -> str:
    known = path.suffix.lower() in SUFFIXES
    return (path.stem if known else FILE_NAME.sub(r"\1", path.name)) or "bag"


def _entries(folder: Path) -> list[Path]:
    """Without what is hidden, and without the folders that a replay has filled."""

    def is_results(entry: Path) -> bool:
        names = {each.name.removesuffix(".previous") for each in entry.iterdir()}
        return any(names >= each for each in RESULTS)

    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return [entry for entry in entries if not (entry.is_dir() and is_results(entry))]


def _logs(folder: Path, depth: int) -> list[Path]:
    entries = _entries(folder)
    below = [log for each in entries if depth and each.is_dir() for log in _logs(each, depth - 1)]
    return below + [
        each
        for each in entries
        if each.is_file() and (each.suffix.lower() in SUFFIXES or each.match("candump*.log"))
    ]


def _bags(folder: Path, depth: int) -> list[Path]:
    if (folder / "metadata.yaml").exists():
        return [folder]
    entries = _entries(folder)
    below = [bag for each in entries if depth and each.is_dir() for bag in _bags(each, depth - 1)]
    files = [each for each in entries if FILE_NAME.fullmatch(each.name) and each.is_file()]
    # Files named drive_0, drive_1 and so on are the parts of one split recording.
    recordings = {series(file.name) for file in files}
    return below + ([folder] if len(recordings) == 1 and not below else files)
