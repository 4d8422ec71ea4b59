"""The bags that a path stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from driver_tl_ros.bags.bag import FILE_NAME


def bags_in(path: Path) -> list[Path]:
    """The path itself if it is a bag, or else the bag folders and ROS 1 files directly within."""
    if not path.is_dir() or (path / "metadata.yaml").exists():
        return [path]
    entries = sorted(path.iterdir())
    folders = [entry for entry in entries if entry.is_dir() and _files(entry)]
    # Files named drive_0, drive_1 and so on are the parts of one split recording.
    series = {FILE_NAME.sub(r"\1", file.name).rstrip("0123456789") for file in _files(path)}
    return (folders + _files(path) if folders or len(series) > 1 else []) or [path]


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """A name for each that is fit for a folder, numbered where two are alike."""
    names = [FILE_NAME.sub(r"\1", path.resolve().name) or "bag" for path in paths]
    counts = Counter(names)
    if max(counts.values(), default=1) == 1:
        return names
    return [f"{number}_{name}" for number, name in enumerate(names, 1)]


def _files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if FILE_NAME.fullmatch(path.name)]
