"""Scores for lane-change detection and intent, their baselines, and the study of the detector.

An alarm is a run of ticks at which the intent is above a threshold, with gaps under 2 s. It is
false unless a crossing to its side comes between 1 s before its start and 5 s after. A lane change
is flagged early if an alarm is on between 5 s and 1 s before its crossing.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import find_peaks

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets import uah
from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import PERIOD, RATE, Array, LaneChange, State
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector
from driver_tl_ros.steering.lane_changes.intent import HORIZON
from driver_tl_ros.steering.lane_changes.readings import sees

# The matched filter.
WINDOW = 141  # states
DURATIONS = (4.0, 5.5, 7.0)  # s
WIDTHS = (2.0, 6.0)  # m of sideways travel that count as one lane
MIN_EXPLAINED = 0.85  # share of the heading that the road does not explain

BEFORE, AFTER = 4.0, 2.0  # s by which a label may precede a detection's start, or follow its end
LONGEST = 12.0  # s; a longer detection matches nothing

FALSE_ALARMS = 25.0  # an hour
ALARM_GAP, EARLY, EARLIEST = 2.0, 1.0, 5.0  # s
CARRIED, SLOPE_TICKS = 1.5, 5  # s by which the baseline carries the offset on, at its recent slope
BINS = (0.03, 0.1, 0.3, 0.6, 0.85)  # edges between the probabilities that are compared


def matched_filter(states: Sequence[State]) -> list[LaneChange]:
    """The baseline for detection: a heading bump, one lane wide, over a cubic road heading."""
    if len(states) < WINDOW:
        return []
    times, yaws, speeds = np.array([(s.time, s.yaw, s.speed) for s in states]).T
    offsets = (np.arange(WINDOW) - WINDOW // 2) * PERIOD
    road = np.linalg.qr(np.vander(offsets, 4))[0]
    off_road = np.eye(WINDOW) - road @ road.T
    durations = np.array(DURATIONS)[:, None]
    bumps = (1 + np.cos(np.pi * np.clip(2 * offsets / durations, -1, 1))) / durations @ off_road

    rest = sliding_window_view(yaws, WINDOW) @ off_road
    matches = rest @ bumps.T
    areas = matches / (bumps**2).sum(axis=1)
    widths = areas * speeds[WINDOW // 2 :][: len(rest), None]
    explained = matches * areas / ((rest**2).sum(axis=1, keepdims=True) + 1e-12)
    explained[(np.abs(widths) < WIDTHS[0]) | (np.abs(widths) > WIDTHS[1])] = 0

    changes = []
    for i in find_peaks(explained.max(axis=1), MIN_EXPLAINED, distance=4 * RATE)[0]:
        best = explained[i].argmax()
        middle, half = times[i + WINDOW // 2], max(DURATIONS[best] / 2, 3.0)
        changes.append(LaneChange(middle - half, middle + half, int(np.sign(widths[i, best]))))
    return changes


def detect(states: Iterable[State], camera: bool = True) -> list[LaneChange]:
    detector = LaneChangeDetector()
    if not camera:
        states = (state._replace(lane_offset=math.nan) for state in states)
    return [change for state in states if (change := detector.update(state))]


def matches(found: Sequence[LaneChange], labels: Sequence[LaneChange]) -> int:
    """How many detections pair off with a label of their direction, which lies at its middle."""
    free = sorted(((label.start + label.end) / 2, label.direction) for label in labels)
    for start, end, direction in sorted(found, key=lambda change: change.end):
        near = [at for at in free if at[1] == direction and start - BEFORE <= at[0] <= end + AFTER]
        if near and end - start <= LONGEST:
            free.remove(near[0])
    return len(labels) - len(free)


METHODS: dict[str, Callable[[Sequence[State]], list[LaneChange]]] = {
    "matched filter": matched_filter,
    "default, motion only": partial(detect, camera=False),
    "default, with lane offset": detect,
}


def run(data: list[Path], out: Path, parameters: Inputs, seeds: int, fleet: Fleet) -> list[Table]:
    """`data` holds UAH-DriveSet's folder, bags, or both. Nothing here is random."""
    if not data:
        raise UserError("name the folder of UAH-DriveSet, or bags, as the experiment's data")
    labelled = [path for path in data if any(path.glob("**/RAW_ACCELEROMETERS.txt"))]
    bags = [path for path in data if path not in labelled]
    tables = [_bags(bags, parameters, fleet)] if bags else []
    return [_uah(labelled), *tables] if labelled else tables


def _uah(folders: list[Path]) -> Table:
    counts: dict[tuple[str, str], list[tuple[int, int, int]]] = {}
    for drive in (drive for folder in folders for drive in uah.load(folder, lane_offset=True)):
        states = drive.states()
        half = "development" if drive.driver in uah.DEVELOPMENT else "held out"
        for method, find in METHODS.items():
            found = find(states)
            count = matches(found, drive.manoeuvres), len(found), len(drive.manoeuvres)
            for group in "all", half:
                counts.setdefault((group, method), []).append(count)
    rows: list[list[Cell]] = []
    for (group, method), trips in sorted(counts.items(), key=lambda item: item[0][0]):
        hits, detections, labels = np.sum(trips, axis=0).tolist()
        scores = hits / max(detections, 1), hits / max(labels, 1)
        rows.append([group, method, labels, *scores, 2 * hits / max(detections + labels, 1)])
    return Table(
        "lane_changes_uah",
        "Lane changes on UAH-DriveSet",
        ["drivers", "method", "labels", "precision", "recall", "F1"],
        rows,
        f"Development drivers: {', '.join(uah.DEVELOPMENT)}. The labels come from the recording "
        "app's own lane camera, which also gives the lane offset.",
    )


def _bags(paths: list[Path], inputs: Inputs, fleet: Fleet) -> Table:
    outcomes = fleet.attempt(partial(_count, inputs), [fleet.locate(p) for p in paths], "Bags")
    rows, failures = split(outcomes)
    if not rows:
        raise failures[0]
    note = "Bags carry no labels. On a drive without lane changes, every detection is false."
    return Table(
        "lane_changes_bags",
        "Lane changes detected in each bag",
        ["bag", "minutes", *METHODS],
        rows,
        "\n".join([note, *(f"Left out: {failure}" for failure in failures)]),
    )


def _count(inputs: Inputs, path: Path) -> list[Cell]:
    recording = Recording(path, inputs, ("steering", "navigation", "lane_offset", "indicator"))
    states = aligned(sample for _, sample in recording.samples())
    counts = [len(find(states)) for find in METHODS.values()]
    return [path.name, len(states) * PERIOD / 60, *counts]


class IntentTrace(NamedTuple):
    time: Array  # (n,)
    scores: Array  # (n, 2), left then right; the higher, the likelier
    labels: Sequence[LaneChange]

    def sides(self) -> Iterator[tuple[Array, Array]]:
        """For the left, then the right: the scores, and the times of the crossings."""
        for scores, side in zip(self.scores.T, (1, -1), strict=True):
            yield scores, np.array([(a + b) / 2 for a, b, way in self.labels if way == side])


class AlarmScore(NamedTuple):
    threshold: float
    early: float  # share of the lane changes
    false_alarms: float  # an hour


def time_to_line_crossing(states: Sequence[State], labels: Sequence[LaneChange]) -> IntentTrace:
    offset = np.array([each.lane_offset if sees(each.lane_offset) else np.nan for each in states])
    slope = (offset - np.roll(offset, SLOPE_TICKS)) / (SLOPE_TICKS * PERIOD)
    scores = np.nan_to_num(offset + CARRIED * slope)[:, None] * (1, -1)
    return IntentTrace(np.array([each.time for each in states]), scores, labels)


def alarms(traces: Sequence[IntentTrace], threshold: float) -> AlarmScore:
    early = false = 0
    for trace in traces:
        for scores, crossings in trace.sides():
            on = trace.time[scores > threshold]
            until = crossings[:, None] - on
            early += ((until >= EARLY) & (until <= EARLIEST)).any(1).sum()
            after_start = until[:, np.diff(on, prepend=-np.inf) >= ALARM_GAP]
            false += (~((after_start >= -1) & (after_start <= EARLIEST)).any(0)).sum()
    labels = max(sum(len(each.labels) for each in traces), 1)
    hours = sum(len(each.time) for each in traces) * PERIOD / 3600
    return AlarmScore(threshold, float(early / labels), float(false / hours))


def at_the_limit(traces: Sequence[IntentTrace]) -> AlarmScore:
    """At the lowest threshold before the false alarms first exceed FALSE_ALARMS."""
    scores = np.concatenate([each.scores for each in traces])
    best = alarms(traces, float(scores.max()))
    for threshold in np.quantile(scores, 1 - np.geomspace(1e-4, 0.1, 400)).tolist():
        if (found := alarms(traces, threshold)).false_alarms > FALSE_ALARMS:
            break
        best = found
    return best


def outcomes(traces: Sequence[IntentTrace]) -> tuple[Array, Array]:
    """Every probability, and whether a crossing to its side came within 3 s."""
    pairs = []
    for trace in traces:
        for scores, crossings in trace.sides():
            until = crossings[:, None] - trace.time
            pairs.append((scores, ((until > 0) & (until <= HORIZON)).any(0)))
    chances, came = map(np.concatenate, zip(*pairs, strict=True))
    return chances, came


def brier_skill(traces: Sequence[IntentTrace]) -> float:
    """1 is perfect, and 0 is as good as always giving the true overall rate."""
    chances, came = outcomes(traces)
    return float(1 - np.mean((chances - came) ** 2) / max(came.var(), 1e-12))


def reliability(traces: Sequence[IntentTrace]) -> list[tuple[float, float]]:
    """For each bin in use: the mean probability, and how often the crossing came."""
    chances, came = outcomes(traces)
    bins = np.digitize(chances, BINS)
    return [(chances[bins == n].mean(), came[bins == n].mean()) for n in np.unique(bins)]
