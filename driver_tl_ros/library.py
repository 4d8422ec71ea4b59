"""The library's functions: the commands' own work, for paths and settings given in Python."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline import replay as replaying
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.offline.sources import SourceRecording, write_source
from driver_tl_ros.parameters import Parameters, loading
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Sample

AnyPath = str | os.PathLike[str]


def load_parameters(
    params_file: AnyPath | None = None, overrides: Iterable[str] = ()
) -> Parameters:
    """As `--params-file FILE -p NAME:=VALUE ...`, with the same checks."""
    settings = [overrides] if isinstance(overrides, str) else list(overrides)
    return loading.load(_path(params_file) if params_file else None, settings)


def read_samples(path: AnyPath, parameters: Parameters | None = None) -> Iterator[Sample]:
    """A recording's samples, in the order in which they arrived. `demo` is the built-in drive."""
    recording = Recording(_path(path), parameters or Parameters())
    return (sample for _, sample in recording.samples())


def replay(
    path: AnyPath, out: AnyPath | None = None, parameters: Parameters | None = None
) -> dict[str, Any]:
    """`driver-tl replay` on one recording. Returns what summary.json holds.

    With no `out`, no result is written. The verdict's warnings are also issued as warnings.
    """
    summary = replaying.replay(_path(path), _path(out) if out else None, parameters or Parameters())
    for text in summary["verdict"]["warnings"]:
        warnings.warn(f"{path}: {text}", stacklevel=2)
    return summary


def train_source(
    drivers: AnyPath | Iterable[AnyPath], out: AnyPath, parameters: Parameters | None = None
) -> list[SourceRecording]:
    """`driver-tl train-source`: each path is one driver's recording, folder or profile file.

    Returns what each recording gave. One that is left out is also named in a warning.
    """
    given = [drivers] if isinstance(drivers, str | os.PathLike) else drivers
    if not (paths := [_path(each) for each in given]):
        raise UserError("a source model takes at least one driver's recording")
    # One process: starting more would run the caller's script again in each.
    recordings = write_source(paths, _path(out), parameters or Parameters(), Fleet(jobs=1))
    for each in recordings:
        for text in filter(None, [each.problem, *(f"{each.path}: {w}" for w in each.warnings)]):
            warnings.warn(f"left out of the source model: {text}", stacklevel=2)
    return recordings


def _path(path: AnyPath) -> Path:
    return Path(path).expanduser()
