"""The trajectory predictor as it runs in the car: on real trackers, and on sites as one stream."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from driver_tl_ros.adas.conflicts import ConflictMonitor
from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets import kitti, r3
from driver_tl_ros.evaluation.datasets.interaction import NOISE, SEQUENCE, find_benchmarks
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.offline.tracks.track_files import TrackTable, read_tracks
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.report.traffic import GROUPS, PREDICTORS
from driver_tl_ros.samples import PERIOD, Array, Navigation, Objects, Sample, Steering
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor, TrajectoryStatus
from driver_tl_ros.trajectory.tracking.frames import Frame
from driver_tl_ros.trajectory.tracking.windows import as_pairs

# Fixed before any tuning. All other drives are held out.
DEVELOPMENT = ("0000", "0001", "0003", "0004", "0005", "0007", "scenario_002", "scenario_007")
ALARM, ALARM_GAP = 0.5, 2.0  # a probability, and the seconds below it that end an alarm
BLOCK = 2000  # samples that are predicted at once
PAUSE = 2.0  # s between drives in a row, which ends every track
Drives = Mapping[str, Sequence[Sample]]

IN_TIME = 60.0  # s within which a change of site must be found
STREAM_PREDICTORS = ("smoothed_velocity", "starting_weights", "published")
Visit = tuple[str, list[TrackTable]]


def moving_car(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    """The predictor as `replay` runs it, on real trackers' objects from a moving car."""
    alone: list[list[Cell]] = []
    in_a_row: list[list[Cell]] = []
    roads: list[list[Cell]] = []
    alarms: list[list[Cell]] = []
    for source, drives in _sources(data).items():
        tasks = [*drives.values(), list(_joined(drives))]
        *played, (joined, _) = fleet.map(partial(play, parameters=parameters), tasks, source)
        in_a_row += _rows(source, [joined])
        halves: dict[str, list[TrajectoryStatus]] = {"development": [], "held out": []}
        for (name, samples), (status, highest) in zip(drives.items(), played, strict=True):
            halves["development" if name in DEVELOPMENT else "held out"].append(status)
            roads.append([source, name, samples[-1].time, status.scenario_changes, _roads(status)])
            if len(highest):
                alarms.append([source, name, *_alarms(highest)])
        for half, statuses in halves.items():
            alone += _rows(f"{source}, {half}", statuses)
    columns = ["Data", "Objects", "Futures", *PREDICTORS.values(), "In the 95 % region"]
    road_columns = ["Data", "Drive", "Seconds", "Changes", "Found"]
    note = "Average displacement error over 4 s, in metres; lower is better."
    return [
        Table("moving_car", "Each drive from the starting weights", columns, alone, note),
        Table("moving_car_in_a_row", "All drives in a row, learning throughout", columns, in_a_row),
        Table("moving_car_roads", "Road types", road_columns, roads),
        Table(
            "moving_car_conflicts",
            f"Conflicts above {ALARM}, on the drives that have steering",
            ["Data", "Drive", "Minutes", "Alarms", "Alarms an hour", "% of scenes"],
            alarms,
        ),
    ]


def play(samples: Sequence[Sample], parameters: Parameters) -> tuple[TrajectoryStatus, Array]:
    """The final status, and each scene's time and highest conflict, if there is steering."""
    monitor, highest = ConflictMonitor(parameters), []
    with TrajectoryPredictor(parameters) as traffic, SteeringPredictor(parameters) as steering:
        for start in range(0, len(samples), BLOCK):
            block = samples[start : start + BLOCK]
            paths = [each.path for sample in block for each in steering.update(sample)]
            found = monitor.update_many([*paths, *traffic.update_many(block)])
            highest += [(each.time, each.probabilities.max(initial=0)) for each in found]
        return traffic.status(), np.reshape(highest, (-1, 2))


def _roads(status: TrajectoryStatus) -> str:
    named = (each for each in status.events if each.kind in ("new", "known"))
    return ", ".join(f"{each.text.rpartition(': ')[2]} ({each.time:.0f} s)" for each in named)


def _alarms(highest: Array) -> list[Cell]:
    """Minutes, alarms, alarms an hour, and the share of scenes that are part of one."""
    times, minutes = highest[highest[:, 1] > ALARM, 0], len(highest) * PERIOD / 60
    count = int((np.diff(times, prepend=-np.inf) > ALARM_GAP).sum())
    return [minutes, count, 60 * count / minutes, 100 * len(times) / len(highest)]


def _sources(data: Sequence[Path]) -> dict[str, Drives]:
    found: dict[str, Drives] = {}
    for folder in data:
        for source in kitti.OBJECTS:
            if sequences := kitti.load(folder, source):
                found[f"KITTI {source}"] = sequences
        if r3.find(folder):
            found["R3"] = {drive.driver: drive.samples for drive in r3.load(folder)}
    if not found:
        raise UserError(
            "name a folder with R3's expert/scenario_NNN, or with KITTI's label_02/NNNN.txt and "
            "each sequence's camera poses in NNNN/CameraTrajectory.txt"
        )
    return found


def _joined(drives: Drives) -> Iterator[Sample]:
    """All in a row, and without the steering, which only the conflicts need."""
    start = 0.0
    for samples in drives.values():
        kept = (sample for sample in samples if not isinstance(sample, Steering))
        yield from (sample._replace(time=start + sample.time) for sample in kept)
        start += samples[-1].time + PAUSE


def _rows(label: str, statuses: Sequence[TrajectoryStatus]) -> Iterator[list[Cell]]:
    for group, title in GROUPS.items():
        if scores := [status.drive[group] for status in statuses if group in status.drive]:
            counts = [each.futures for each in scores]
            table = [[*(getattr(s, name).ade for name in PREDICTORS), s.coverage] for s in scores]
            *errors, coverage = np.average(table, 0, counts).tolist()
            yield [label, title, sum(counts), *errors, f"{100 * coverage:.1f} %"]


class Played(NamedTuple):
    bounds: list[float]  # when each visit starts, and the last one ends
    errors: Array  # (visits, 3) the ADE of each of STREAM_PREDICTORS
    status: TrajectoryStatus


def scenario_changes(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    """Scenario detection and in-car learning, on the test recordings as one unlabelled stream."""
    sites = find_benchmarks(data, parameters, fleet)
    tables = {name: [read_tracks(path) for path in sites[name].test_files] for name in SEQUENCE}
    streams = {"in order": [(name, tables[name]) for name in SEQUENCE]}
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        streams[f"shuffled, twice each, 10 cm noise (seed {seed})"] = _two_rounds(tables, rng)
    played = {name: _play_sites(each, parameters, paused=True) for name, each in streams.items()}
    detection = Table(
        "scenario_changes",
        "Scenario changes in one unlabelled stream",
        [
            *("Stream", "Minutes", "Changes", "Found in 60 s", "Median delay (s)"),
            *("False alarms", "Returns", "Recognised"),
        ],
        [[name, *_detections(streams[name], each)] for name, each in played.items()],
        "A late detection counts as a false alarm. A return is to other recordings of a site.",
    )
    learnt = _play_sites(streams["in order"], parameters, paused=False)
    errors = np.vstack([learnt.errors, learnt.errors.mean(0)]).tolist()
    learning = Table(
        "learning_in_the_car",
        "ADE (m) of what was published at each moment of the stream",
        ["Site", "Constant velocity", "Starting weights", "Learning as in the car"],
        [[name, *row] for name, row in zip([*SEQUENCE, "Mean"], errors, strict=True)],
        f"{learnt.status.learner.adopted} adopted, {learnt.status.learner.rejected} refused.",
    )
    return [detection, learning]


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


def site_objects(table: TrackTable, start: float, label: object) -> Iterator[Objects]:
    """A recording as a fixed sensor would publish it, which it also does while nobody is there."""
    frames = {round(frame.time / PERIOD): frame for frame in table.frames()}
    for tick in range(max(frames) + 1):
        frame = frames.get(tick) or Frame(tick * PERIOD, [], np.zeros(0, complex))
        time, unknown = start + frame.time, np.full((len(frame.ids), 2), np.nan)
        ids = tuple((label, key) for key in frame.ids)
        yield Objects(time, True, ids, as_pairs(frame.points), unknown[:, 0], unknown)


def _play_sites(visits: Sequence[Visit], parameters: Parameters, paused: bool) -> Played:
    predictor = TrajectoryPredictor(parameters, paused=paused)
    now, bounds, totals = 0.0, [0.0], [_summed_errors(predictor.status())]
    for _, tables in visits:
        for table in tables:
            for objects in site_objects(table, now, now):
                predictor.update_many([Navigation(objects.time, 0, 0, 0, 0, 0), objects])
            now = objects.time + PERIOD
        bounds.append(now)
        totals.append(_summed_errors(predictor.status()))
    by_visit = np.diff(totals, axis=0)
    return Played(bounds, by_visit[:, 1:] / by_visit[:, :1], predictor.status())


def _summed_errors(status: TrajectoryStatus) -> Array:
    """The futures scored so far that had 2 s of past, and then each predictor's summed ADE."""
    sums = np.zeros(1 + len(STREAM_PREDICTORS))
    for group in status.drive.keys() & {"moving", "standing"}:
        scores = status.drive[group]
        sums += scores.futures * np.array([1, *(getattr(scores, n).ade for n in STREAM_PREDICTORS)])
    return sums


def _detections(visits: Sequence[Visit], played: Played) -> list[Cell]:
    (*starts, now), events = played.bounds, played.status.events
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
