"""The library's functions: the commands' own work, for paths and settings given in Python."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline import replay as replaying
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.offline.sources import SourceRecording, write_source
from driver_tl_ros.parameters import Parameters, loading
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Sample

if TYPE_CHECKING:
    from pandas import DataFrame

AnyPath = str | os.PathLike[str]


def load_parameters(
    params_file: AnyPath | None = None, overrides: Iterable[str] = ()
) -> Parameters:
    """As `--params-file FILE -p NAME:=VALUE ...`, with the same checks."""
    return loading.load(_path(params_file) if params_file else None, _texts(overrides))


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
    if not (paths := _paths(drivers)):
        raise UserError("a source model takes at least one driver's recording")
    # One process: starting more would run the caller's script again in each.
    recordings = write_source(paths, _path(out), parameters or Parameters(), Fleet(jobs=1))
    for each in recordings:
        for text in filter(None, [each.problem, *(f"{each.path}: {w}" for w in each.warnings)]):
            warnings.warn(f"left out of the source model: {text}", stacklevel=2)
    return recordings


def evaluate(
    drivers: AnyPath | Iterable[AnyPath],
    out: AnyPath | None = None,
    parameters: Parameters | None = None,
    *,
    models: Mapping[str, Callable[[], Any]] | Iterable[str] = (),
    predictors: Iterable[str] | None = None,
    start: str = "source",
    roads: str = "default",
    jobs: int = 1,
) -> DataFrame:
    """`driver-tl evaluate`. Returns what evaluation.csv holds, and warns of what is left out.

    `models` maps names to what makes each model, or lists them as MODULE:CALLABLE. With other
    `jobs` than 1, those must be importable, and a script needs `if __name__ == "__main__":`.
    """
    from driver_tl_ros.evaluation import report
    from driver_tl_ros.evaluation.study import Study

    named = models if isinstance(models, Mapping) else {each: each for each in _texts(models)}
    study = Study(parameters or Parameters(), _texts(predictors or ()), named, start)
    found = report.evaluate(_paths(drivers), _path(out) if out else None, study, Fleet(jobs), roads)
    for text in found.problems:
        warnings.warn(f"left out of the evaluation: {text}", stacklevel=2)
    return found.by_drive


def read_features(path: AnyPath, parameters: Parameters | None = None) -> DataFrame:
    """`driver-tl export`: a row for each tick, with its time, features and labels."""
    from driver_tl_ros.evaluation import features

    return features.read_features(_path(path), parameters or Parameters())


def _texts(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _paths(given: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return [_path(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def _path(path: AnyPath) -> Path:
    return Path(path).expanduser()
