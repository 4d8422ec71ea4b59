"""The bags that a path stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from driver_tl_ros.recordings.bags.bag import FILE_NAME, series

DEPTH = 4  # of folders, as in car/driver/day/bag


def bags_in(path: Path) -> list[Path]:
    """The bags in a folder and its subfolders, or else the path itself."""
    return (_bags(path, DEPTH) if path.is_dir() else []) or [path]


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """A name for each that is fit for a folder, numbered where two are alike."""
    names = [FILE_NAME.sub(r"\1", path.resolve().name) or "bag" for path in paths]
    counts = Counter(names)
    if max(counts.values(), default=1) == 1:
        return names
    return [f"{number}_{name}" for number, name in enumerate(names, 1)]


def _bags(folder: Path, depth: int) -> list[Path]:
    if (folder / "metadata.yaml").exists():
        return [folder]
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    below = [bag for each in entries if depth and each.is_dir() for bag in _bags(each, depth - 1)]
    files = [each for each in entries if FILE_NAME.fullmatch(each.name) and each.is_file()]
    # Files named drive_0, drive_1 and so on are the parts of one split recording.
    recordings = {series(file.name) for file in files}
    return below + ([folder] if len(recordings) == 1 and not below else files)
