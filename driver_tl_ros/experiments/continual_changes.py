"""Scenario detection on the test recordings, joined into one unlabelled stream."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from driver_tl_ros.experiments.continual_data import NOISE, SEQUENCE, find_benchmarks
from driver_tl_ros.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import PERIOD, Navigation, Objects, Scene
from driver_tl_ros.trajectory.forecaster import Forecaster
from driver_tl_ros.trajectory.track_files import TrackTable, read_tracks
from driver_tl_ros.trajectory.windows import as_pairs
from driver_tl_ros.workers import InlineWorker

IN_TIME = 60.0  # s
Visit = tuple[str, list[TrackTable]]


def run(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    sites = find_benchmarks(data, parameters, fleet)
    tables = {name: [read_tracks(path) for path in sites[name].test_files] for name in SEQUENCE}
    streams = {"in order": [(name, tables[name]) for name in SEQUENCE]}
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        streams[f"shuffled, twice each, 10 cm noise (seed {seed})"] = _two_rounds(tables, rng)
    return [
        Table(
            "scenario_changes",
            "Scenario changes in one unlabelled stream",
            [
                *("Stream", "Minutes", "Changes", "Found in 60 s", "Median delay (s)"),
                *("False alarms", "Returns", "Recognised"),
            ],
            [[name, *_detect(visits, parameters)] for name, visits in streams.items()],
            "A late detection counts as a false alarm. A return is to other recordings of a site.",
        )
    ]


def _two_rounds(tables: Mapping[str, list[TrackTable]], rng: np.random.Generator) -> list[Visit]:
    first = rng.permutation(SEQUENCE).tolist()
    second = rng.permutation(SEQUENCE).tolist()
    if second[0] == first[-1]:
        second.reverse()
    return [
        (name, [table.with_noise(NOISE, rng) for table in tables[name][half::2]])
        for half, order in enumerate((first, second))
        for name in order
    ]


def site_scenes(table: TrackTable, start: float, label: object) -> Iterator[Scene]:
    """A recording as a fixed sensor would publish it."""
    for frame in table.frames():
        time, unknown = start + frame.time, np.full((len(frame.ids), 2), np.nan)
        ids = tuple((label, key) for key in frame.ids)
        objects = Objects(time, True, ids, as_pairs(frame.points), unknown[:, 0], unknown)
        yield Scene(objects, Navigation(time, 0, 0, 0, 0, 0))


def _detect(visits: Sequence[Visit], parameters: Parameters) -> list[Cell]:
    forecaster = Forecaster(parameters.trajectory, InlineWorker(0), None)
    forecaster.pause(True)  # detection does not depend on learning
    now, starts = 0.0, []
    for _, tables in visits:
        starts.append(now)
        for table in tables:
            for scene in site_scenes(table, now, now):
                forecaster.observe(scene)
            now = scene.objects.time + PERIOD

    events = forecaster.status().events
    changes = np.array([event.time for event in events if event.kind == "change"])
    delays = [(changes[changes >= start] - start).min(initial=np.inf) for start in starts[1:]]
    found = [delay for delay in delays if delay <= IN_TIME]
    numbers: dict[str, set[int]] = {}
    recognised = []
    for (name, _), start, end in zip(visits, starts, [*starts[1:], now], strict=True):
        named = [e.scenario for e in events if e.kind in ("new", "known") and start <= e.time < end]
        if name in numbers:
            recognised.append(bool(named) and named[0] in numbers[name])
        numbers.setdefault(name, set()).update(named)
    median = float(np.median(found)) if found else ""
    alarms = len(changes) - len(found)
    return [now / 60, len(delays), len(found), median, alarms, len(recognised), sum(recognised)]
