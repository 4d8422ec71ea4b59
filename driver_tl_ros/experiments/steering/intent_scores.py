"""How early lane changes are flagged, at how many false alarms, and with what calibration.

An alarm is a run of ticks above a threshold, with gaps under 2 s. It is false unless a crossing to
its side comes between 1 s before its start and 5 s after. A lane change is flagged early if an
alarm is on between 5 s and 1 s before its crossing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array, LaneChange, State
from driver_tl_ros.steering.lane_changes.intent import HORIZON
from driver_tl_ros.steering.lane_changes.readings import sees

FALSE_ALARMS = 25.0  # an hour
ALARM_GAP, EARLY, EARLIEST = 2.0, 1.0, 5.0  # s
CARRIED, SLOPE_TICKS = 1.5, 5  # s by which the baseline carries the offset on, at its recent slope
BINS = (0.03, 0.1, 0.3, 0.6, 0.85)  # edges between the probabilities that are compared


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
