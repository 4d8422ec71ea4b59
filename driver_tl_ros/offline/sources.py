"""A source model from drivers' recordings and profiles."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline import destinations
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.offline.states import read_driver_rows
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.finding import distinct_names, recordings_in
from driver_tl_ros.steering.data.rows import Rows, joined
from driver_tl_ros.steering.iwgpr import source
from driver_tl_ros.steering.storage import profile, source_file


class SourceRecording(NamedTuple):
    """What one recording or profile gave to a source model."""

    driver: str
    path: Path
    lane_changes: int
    samples: int
    problem: str = ""  # why it was left out
    warnings: tuple[str, ...] = ()  # on the parts that were


def write_source(
    drivers: Sequence[Path], out: Path, parameters: Parameters, fleet: Fleet
) -> list[SourceRecording]:
    """Each path is one driver. A recording that fails is left out, unless all do."""
    if len(drivers) > source.MAX_DRIVERS:
        raise UserError(
            f"a source model takes up to {source.MAX_DRIVERS} drivers, not {len(drivers)}: "
            "name one folder of bags for each"
        )
    destinations.check_file(out, destinations.stored(source_file.FORMAT))
    names = distinct_names([path.parent if path.name == profile.FILE else path for path in drivers])
    tasks = [
        (name, bag)
        for name, path in zip(names, drivers, strict=True)
        for bag in recordings_in(path)
    ]
    read = partial(read_driver_rows, parameters=parameters, drivers=len(drivers))
    outcomes = fleet.attempt(read, [fleet.locate(bag) for _, bag in tasks], "Reading")
    usable, failures = split(outcomes)
    if not usable:
        raise UserError("; ".join(map(str, failures[:5])))

    parts: dict[str, list[Rows]] = {}
    recordings = []
    for (name, bag), outcome in zip(tasks, outcomes, strict=True):
        if isinstance(outcome, UserError):
            recordings.append(SourceRecording(name, bag, 0, 0, str(outcome)))
        else:
            counts = outcome.lane_changes, len(outcome.rows)
            parts.setdefault(name, []).append(outcome.rows)
            recordings.append(SourceRecording(name, bag, *counts, warnings=outcome.warnings))
    rows = {name: joined(each).distinct() for name, each in parts.items()}
    with threadpool_limits(1):  # the same model, byte for byte, from a command and a notebook
        source_file.save(source.train(rows, all(each.simulated for each in usable)), out)
    return recordings
