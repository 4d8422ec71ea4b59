"""Turns states into feature rows, and labels each once its future has passed."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.samples import RATE, Array, LaneChange, State
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.steering.data.features import MIN_SPEED, SPEED, History, car_scale
from driver_tl_ros.steering.data.horizons import NEAR, TICKS
from driver_tl_ros.steering.data.rows import Rows, joined

BATCH = 10  # rows labelled at a time
SETTLING = 10  # ticks of the driver's own steering that a row needs behind it
MAX_JOLT = math.radians(45)  # change of rate within one tick: beyond any arm, so a sensor fault
STRETCH = 100  # ticks of ordinary driving that stay in one fold
THINNING = 3  # neighbouring rows are nearly equal, so ordinary driving keeps one in this many
RECALL = 40  # batches kept for a lane change that is recognised afterwards
KEY_PER_TICK = 6364136223846793005  # odd and large, so that neighbouring keys lie far apart

_FURTHEST = int(TICKS[-1])


class Outcomes(NamedTuple):
    rows: Rows
    time: Array  # (n,)
    own: Array  # (n,) the driver steered, from a second before to a second after
    end: float  # the time of the last angle that a label rests on

    def take(self, index: Array) -> Outcomes:
        return Outcomes(self.rows[index], self.time[index], self.own[index], self.end)

    @property
    def learnable(self) -> Array:
        """(n,) whether the driver steered, on the move."""
        return np.asarray(self.own & (self.rows.x[:, SPEED] > MIN_SPEED))

    def ordinary(self) -> Rows:
        return self.rows[self.learnable & (np.rint(self.time * RATE) % THINNING == 0)]


def concatenated(parts: Sequence[Outcomes]) -> Outcomes:
    rows, time, own, ends = zip(*parts, strict=True)
    return Outcomes(joined(rows), np.concatenate(time), np.concatenate(own), ends[-1])


class Tick(NamedTuple):
    """One state, as the model sees it."""

    time: float
    x: Array
    angle: float  # as measured
    scale: float  # this car's steering over the reference car's
    own_ticks: int  # for which the driver has steered


class Labeller:
    """For each state, call `add` and then `labelled`."""

    def __init__(self) -> None:
        self._history: History | None = None
        self._waiting: list[Tick] = []
        self._ended: list[Tick] = []
        self._recent: deque[Outcomes] = deque(maxlen=RECALL)

    def add(self, state: State, road: RoadAhead | None, response: SteeringResponse) -> Tick:
        if not (self._history and state.continuous and self._history.jolt(state.angle) < MAX_JOLT):
            self._history = History(state)
            self._ended, self._waiting = self._waiting, []
        before = self._waiting[-1].own_ticks if self._waiting else 0
        tick = Tick(
            state.time,
            self._history.advance(state, road, response),
            state.angle,
            car_scale(response, state.speed),
            0 if state.automated else before + 1,
        )
        self._waiting.append(tick)
        return tick

    def labelled(self) -> Outcomes | None:
        if self._ended:
            ended, self._ended = self._ended, []
            return self._label(ended, len(ended) - NEAR)
        if len(self._waiting) < _FURTHEST + BATCH:
            return None
        ticks, self._waiting = self._waiting, self._waiting[BATCH:]
        return self._label(ticks, BATCH)

    def flush(self) -> Outcomes | None:
        """At the end of a drive: the rows whose first second of future is known."""
        self._history, self._ended, self._waiting = None, self._waiting, []
        return self.labelled()

    def during(self, lane_change: LaneChange) -> Outcomes | None:
        """The learnable rows of a lane change, as far as they are labelled."""
        if not self._recent:
            return None
        recent = concatenated(self._recent)
        inside = (recent.time >= lane_change.start) & (recent.time <= lane_change.end)
        inside &= recent.learnable
        return recent.take(inside) if inside.any() else None

    def _label(self, ticks: list[Tick], count: int) -> Outcomes | None:
        if count <= 0:
            return None
        time, x, angle, scale, own_ticks = map(np.array, zip(*ticks, strict=True))
        later = np.arange(count)[:, None] + TICKS
        known = np.minimum(later, len(ticks) - 1)
        change = angle[known] - angle[:count, None]
        numbers = np.rint(time[:count] * RATE).astype(np.int64)
        # Stamps alone would confuse simulator runs that all start at zero. Overflow is harmless.
        trace = np.rint(angle[:count] * 1e6) + 1009 * np.rint(change[:, NEAR - 1] * 1e6)
        key = numbers * KEY_PER_TICK + trace.astype(np.int64)
        own = (later == known) & (own_ticks[known] > SETTLING + TICKS)
        own_row = own[:, NEAR - 1]
        hidden = (later != known) | (own_row[:, None] & ~own)  # by a gap, or a machine taking over
        y = np.where(hidden, np.nan, change / scale[:count, None])
        group = numbers // STRETCH * 2862933555777941757
        rows = Rows(x[:count], y, key, group, np.zeros(count, bool))
        self._recent.append(Outcomes(rows, time[:count], own_row, ticks[-1].time))
        return self._recent[-1]
