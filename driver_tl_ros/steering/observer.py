"""States to feature rows, each labelled once its future has passed, as far as they are believed."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import RATE, Array, LaneChange, State
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.signals.checks.verdict import Verdict
from driver_tl_ros.steering.features import MIN_SPEED, SPEED, History, car_scale
from driver_tl_ros.steering.horizons import NEAR, TICKS
from driver_tl_ros.steering.rows import NO_ROWS, THINNING, Rows, joined

BATCH = 20  # rows labelled at a time
SETTLING = 10  # ticks of the driver's own steering that a row needs behind it
STRETCH = 100  # ticks of ordinary driving that stay in one fold
RECALL = 20  # batches kept for a lane change that is recognised afterwards
KEY_PER_TICK = 6364136223846793005  # odd and large, so that neighbouring keys lie far apart

_FURTHEST = int(TICKS[-1])


class Tick(NamedTuple):
    """One state, with all that was known then."""

    state: State  # not `continuous` after a rejection either
    x: Array  # its features
    verdict: Verdict
    road: RoadAhead | None
    response: SteeringResponse

    @property
    def scale(self) -> float:
        return car_scale(self.response, self.state.speed)


class Outcomes(NamedTuple):
    """Newly labelled rows."""

    rows: Rows = NO_ROWS
    time: Array = NO_ROWS.key  # (n,)
    learnable: Array = NO_ROWS.manoeuvre  # (n,) the driver steered, on the move

    def ordinary(self) -> Rows:
        """Those that a buffer keeps."""
        return self.rows[self.learnable & (np.rint(self.time * RATE) % THINNING == 0)]


class LabelledBatch(NamedTuple):
    """What a learner is told, every two seconds."""

    time: float  # of the newest state, on which the labels may rest
    outcomes: Outcomes
    manoeuvres: list[Rows]  # the learnable rows of each lane change that is now wholly labelled
    believed_until: float
    interrupted: bool  # the rows that the check has not yet vouched for are void

    def unlearnable(self) -> LabelledBatch:
        outcomes = self.outcomes._replace(learnable=self.outcomes.learnable & False)
        return self._replace(outcomes=outcomes, manoeuvres=[])


def stretches(ticks: Array) -> Array:
    """The `group` of ordinary rows at these tick numbers. Overflow is harmless."""
    return np.asarray(ticks // STRETCH * 2862933555777941757)


class DriverObserver:
    """For each state call `observe`, and then `batch`.

    The car and `train-source` share it, so that a source knows the rows that a car will make.
    """

    def __init__(self, check: SignalCheck, roads: RoadTracker) -> None:
        self.check, self.roads = check, roads
        self._time = -math.inf
        self._interrupted, self._unreported = False, 0  # ticks since the last batch
        self.restart()

    def restart(self) -> None:
        """Drop all rows that are not labelled yet, and the history."""
        self._history: History | None = None
        self._waiting: list[tuple[Tick, int]] = []  # each with the driver's ticks at the wheel
        self._ended: list[tuple[Tick, int]] = []  # those before a gap
        self._recent: deque[Outcomes] = deque(maxlen=RECALL)
        self._lane_changes: list[LaneChange] = []  # that wait for their last labels

    def observe(self, state: State, paused: bool = False) -> Tick | None:
        """None while a signal is rejected. Steering while `paused` is not learnable."""
        after_rejection = self.check.verdict.rejected
        verdict = self.check.update(state)
        road = self.roads.update(state, verdict)
        # After a jump back, the same times will come again, as other moments.
        self._interrupted = verdict.rejected or state.time <= self._time
        self._time = state.time
        if self._interrupted:
            self.restart()
        if verdict.rejected:
            return None
        if after_rejection:
            state = state._replace(continuous=False)
        if not (self._history and state.continuous):
            self._history = History(state)
            self._ended, self._waiting = self._waiting, []
        response = self.check.response
        tick = Tick(state, self._history.advance(state, road, response), verdict, road, response)
        steered = self._waiting[-1][1] + 1 if self._waiting else 1
        self._waiting.append((tick, 0 if state.automated or paused else steered))
        return tick

    def batch(self, lane_change: LaneChange | None = None) -> LabelledBatch | None:
        """What is due, if anything. `lane_change` has just been detected."""
        if lane_change:
            self._lane_changes.append(lane_change)
        self._unreported += 1
        if self._ended:
            ended, self._ended = self._ended, []
            return self._report(self._label(ended, len(ended) - NEAR), math.inf)
        if len(self._waiting) >= _FURTHEST + BATCH:
            ticks, self._waiting = self._waiting, self._waiting[BATCH:]
            outcomes = self._label(ticks, BATCH)
            return self._report(outcomes, outcomes.time[-1])
        if self._interrupted or self._unreported >= BATCH:
            return self._report(Outcomes(), -math.inf)
        return None

    def last_batch(self) -> LabelledBatch:
        """At the end of a drive: the lane changes as far as they are labelled."""
        return self._report(Outcomes(), math.inf)

    def _report(self, outcomes: Outcomes, labelled_until: float) -> LabelledBatch:
        ready = [each for each in self._lane_changes if each.end <= labelled_until]
        self._lane_changes = [each for each in self._lane_changes if each.end > labelled_until]
        manoeuvres = [rows.as_manoeuvre() for rows in map(self._during, ready) if len(rows)]
        self._unreported, believed_until = 0, self.check.verdict.believed_until
        return LabelledBatch(self._time, outcomes, manoeuvres, believed_until, self._interrupted)

    def _during(self, change: LaneChange) -> Rows:
        return joined(
            rows[learnable & (time >= change.start) & (time <= change.end)]
            for rows, time, learnable in self._recent
            if time[-1] >= change.start
        )

    def _label(self, ticks: list[tuple[Tick, int]], count: int) -> Outcomes:
        """The first `count` of these ticks, with the changes of angle that the others show."""
        if count <= 0:
            return Outcomes()
        angle, steered = np.array([(tick.state.angle, own) for tick, own in ticks]).T
        time, scale = np.array([(tick.state.time, tick.scale) for tick, _ in ticks[:count]]).T
        x = np.array([tick.x for tick, _ in ticks[:count]])
        later = np.arange(count)[:, None] + TICKS
        known = np.minimum(later, len(ticks) - 1)
        change = angle[known] - angle[:count, None]
        numbers = np.rint(time * RATE).astype(np.int64)
        # Stamps alone would confuse simulator runs that all start at zero. Overflow is harmless.
        trace = np.rint(angle[:count] * 1e6) + 1009 * np.rint(change[:, NEAR - 1] * 1e6)
        key = numbers * KEY_PER_TICK + trace.astype(np.int64)
        own = (later == known) & (steered[known] > SETTLING + TICKS)
        own_row = own[:, NEAR - 1]
        hidden = (later != known) | (own_row[:, None] & ~own)  # by a gap, or a machine taking over
        y = np.where(hidden, np.nan, change / scale[:, None])
        rows = Rows(x, y, key, stretches(numbers), np.zeros(count, bool), 0 * key)
        self._recent.append(Outcomes(rows, time, own_row & (x[:, SPEED] > MIN_SPEED)))
        return self._recent[-1]
