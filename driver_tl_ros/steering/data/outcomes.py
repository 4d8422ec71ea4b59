"""Turns states into feature rows, and labels each once its second of future has passed."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import RATE, Array, LaneChange, State
from driver_tl_ros.steering.data.features import ANGLE, HORIZONS, SPEED, STEPS, History
from driver_tl_ros.steering.data.rows import Rows, joined

BATCH = 10  # rows labelled at a time
SETTLING = 10  # ticks of the driver's own steering that a row needs behind it
MIN_SPEED = 0.5  # m/s; standing and reversing are not the driving that the model is for
MAX_JOLT = math.radians(45)  # change of rate within one tick: beyond any arm, so a sensor fault
STRETCH = 100  # ticks of ordinary driving that stay in one fold
THINNING = 3  # neighbouring rows are nearly equal, so ordinary driving keeps one in this many
RECALL = 40  # batches kept for a lane change that is recognised afterwards

_AHEAD = np.arange(1, STEPS + 1)


class Forecast(NamedTuple):
    """What a method predicts for n rows, as changes of angle."""

    mean: Array  # (n, horizons)
    std: Array
    source: Array  # the unadapted source model's mean
    model: Array  # the number of the model that gave the mean
    candidates: Array  # (n, candidates, horizons)


NO_FORECAST = Forecast(*[np.zeros((1, 0))] * len(Forecast._fields))
_Record = tuple[float, Array, Forecast, int]  # time, features, forecast, ticks of own steering


class Outcomes(NamedTuple):
    rows: Rows
    time: Array  # (n,)
    forecast: Forecast  # as made at those times
    own: Array  # (n,) the driver steered, from a second before to a second after

    @property
    def end(self) -> float:
        """The time of the last angle that a label rests on."""
        return float(self.time[-1]) + HORIZONS[-1]

    def take(self, index: Array) -> Outcomes:
        forecast = Forecast(*(each[index] for each in self.forecast))
        return Outcomes(self.rows[index], self.time[index], forecast, self.own[index])

    def learnable(self) -> Rows:
        return self.rows[self.own & (self.rows.x[:, SPEED] > MIN_SPEED)]

    def ordinary(self) -> Rows:
        return self.take(np.rint(self.time * RATE) % THINNING == 0).learnable()


def concatenated(parts: list[Outcomes]) -> Outcomes:
    rows, time, forecasts, own = zip(*parts, strict=True)
    return Outcomes(joined(rows), np.concatenate(time), _stacked(forecasts), np.concatenate(own))


def _stacked(forecasts: Iterable[Forecast]) -> Forecast:
    return Forecast(*map(np.concatenate, zip(*forecasts, strict=True)))


class Labeller:
    """For each state, call `features` and then `record`."""

    def __init__(self) -> None:
        self._history: History | None = None
        self._waiting: list[_Record] = []
        self._own_ticks = 0
        self._ended: list[_Record] = []
        self._recent: deque[Outcomes] = deque(maxlen=RECALL)

    def features(self, state: State) -> Array:
        if not (self._history and state.continuous and self._history.jolt(state.angle) < MAX_JOLT):
            self._history = History(state)
            self._ended, self._waiting, self._own_ticks = self._waiting, [], 0
        return self._history.advance(state)

    def record(self, state: State, x: Array, forecast: Forecast = NO_FORECAST) -> Outcomes | None:
        self._own_ticks = 0 if state.automated else self._own_ticks + 1
        self._waiting.append((state.time, x, forecast, self._own_ticks))
        if self._ended:
            ended, self._ended = self._ended, []
            outcomes = self._label(ended)
            if state.time <= ended[-1][0]:  # after a jump back, these times will come again
                self._recent.clear()
            return outcomes
        return self.flush() if len(self._waiting) >= STEPS + BATCH else None

    def flush(self) -> Outcomes | None:
        """Label every row whose future is known."""
        records, self._waiting = self._waiting, self._waiting[-STEPS:]
        return self._label(records)

    def during(self, lane_change: LaneChange) -> Outcomes | None:
        """The rows of a lane change that has just been recognised, as far as they are labelled."""
        if not self._recent:
            return None
        recent = concatenated(list(self._recent))
        inside = (recent.time >= lane_change.start) & (recent.time <= lane_change.end)
        return recent.take(inside & recent.own) if (inside & recent.own).any() else None

    def _label(self, records: list[_Record]) -> Outcomes | None:
        count = len(records) - STEPS
        if count <= 0:
            return None
        times, features, forecasts, owned = zip(*records, strict=True)
        time, x, own_ticks = np.array(times), np.array(features), np.array(owned)
        angle = x[:, ANGLE]
        y = angle[np.arange(count)[:, None] + _AHEAD] - angle[:count, None]
        ticks = np.rint(time[:count] * RATE).astype(np.int64)
        # Stamps alone would confuse simulator runs that all start at zero. Overflow is harmless.
        trace = np.rint(x[:count, ANGLE] * 1e6) + 1009 * np.rint(y[:, -1] * 1e6)
        key = ticks * 6364136223846793005 + trace.astype(np.int64)
        rows = Rows(
            x[:count], y, key, ticks // STRETCH * 2862933555777941757, np.zeros(count, bool)
        )
        own = own_ticks[STEPS:] > SETTLING + STEPS
        self._recent.append(Outcomes(rows, time[:count], _stacked(forecasts[:count]), own))
        return self._recent[-1]
