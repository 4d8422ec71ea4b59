"""A site: the track CSVs and bags of one scenario, checked first and then read as windows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.offline.tracks.track_files import read_tracks
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.bag import FILE_NAME
from driver_tl_ros.recordings.kinds import bags_in
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Sample
from driver_tl_ros.trajectory.tracking.frames import Frame, FrameBuilder
from driver_tl_ros.trajectory.tracking.observer import Labelled, labelled_windows

T = TypeVar("T")

WINDOWS = 100_000  # of one site; training could not visit many more
BAG_STRIDE = 3
MANY = 16  # tables that are worth starting processes for


@dataclass(frozen=True)
class Site:
    name: str
    tables: tuple[Path, ...]
    bags: tuple[Path, ...] = ()
    rows: int = 0  # in all its tables

    @classmethod
    def of(cls, name: str, recordings: Sequence[Path], fleet: Fleet) -> Site:
        """Checks every table now, so that a bad one is found before any time goes into training."""
        tables = tuple(path for path in recordings if _is_table(path))
        counts, problems = _each(_count_rows, tables, "Checking", fleet)
        if problems:
            raise UserError("; ".join(problems))
        return cls(name, tables, tuple(p for p in recordings if not _is_table(p)), sum(counts))

    def read(self, parameters: Parameters, fleet: Fleet) -> tuple[Labelled, list[str]]:
        """The site's windows, and what was wrong with each recording that had to be left out."""
        recordings = self.tables + self.bags
        read = partial(
            _windows,
            parameters=parameters,
            stride=math.ceil(self.rows / WINDOWS),
            bag_limit=WINDOWS // len(recordings),
        )
        parts, problems = _each(read, recordings, "Reading", fleet)
        seen = Labelled.join(parts)
        if not len(seen.windows):
            reason = "; ".join(problems) or "no vehicle stays in sight for more than 4 s"
            raise UserError(f"{self.name} has nothing to learn from: {reason}")
        return seen, problems


def find_site(path: Path, fleet: Fleet) -> Site:
    """The site in a folder of CSVs and bags, or in a single one of them."""
    if not path.exists():
        raise UserError(f"{path} does not exist")
    recordings = [path]
    if path.is_dir() and not (path / "metadata.yaml").exists():
        # INTERACTION keeps pedestrians beside the vehicles, in files of their own.
        entries = sorted(p for p in path.iterdir() if not p.name.startswith((".", "pedestrian_")))
        recordings = [entry for entry in entries if _is_table(entry)]
        bags = bags_in(path)
        # A folder stands for itself both when it is one split bag and when it holds none.
        if bags != [path] or any(FILE_NAME.fullmatch(entry.name) for entry in entries):
            recordings += bags
    if not recordings:
        raise UserError(f"{path} holds no track CSV and no bag: name the folder that does")
    return Site.of(str(path), recordings, fleet)


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and path.is_file()


def _count_rows(path: Path) -> int:
    return len(read_tracks(path).ids)


def _windows(path: Path, parameters: Parameters, stride: int, bag_limit: int) -> Labelled:
    if _is_table(path):
        return labelled_windows(read_tracks(path).frames(), stride)
    frames = bag_frames(path, parameters)
    windows, tracks = labelled_windows(frames, BAG_STRIDE, parameters.trajectory.max_vehicles)
    if not len(tracks):
        raise UserError(f"{path} has no object that stays in sight for more than 4 s")
    kept = np.linspace(0, len(tracks) - 1, min(len(tracks), bag_limit)).astype(int)
    return Labelled(windows[kept], tracks[kept])


def _each(
    work: Callable[[Path], T], paths: Sequence[Path], label: str, fleet: Fleet
) -> tuple[list[T], list[str]]:
    """The results in order, and the message of each path that failed."""
    if len(paths) < MANY and all(map(_is_table, paths)):
        fleet = Fleet(jobs=1)
    results, failures = split(fleet.attempt(work, [fleet.locate(path) for path in paths], label))
    return results, list(map(str, failures))


def traffic_samples(path: Path, parameters: Parameters) -> Iterator[Sample]:
    recording = Recording(path, parameters, ("navigation", "objects", "road"))
    if "objects" not in recording.assignment.chosen:
        raise UserError(f"{path} has no topic of objects: `driver-tl inspect` lists what it has")
    return (sample for _, sample in recording.samples())


def bag_frames(path: Path, parameters: Parameters) -> Iterator[Frame]:
    builder = FrameBuilder(parameters.navigation)
    for sample in traffic_samples(path, parameters):
        yield from builder.add(sample)
