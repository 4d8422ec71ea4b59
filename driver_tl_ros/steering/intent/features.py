"""The intent network's inputs: each signal's mean over stretches of the past.

The means are differences of running sums, so a minute of history costs no more than a tick.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from driver_tl_ros.samples import RATE, Array
from driver_tl_ros.steering.lane_changes.readings import LaneReading

JUMP = 0.6  # m in one tick: the camera's doing, and not the car's
_OFFSET_EDGES = (0, 1, 2, 4, 6, 9, 12, 16, 20, 25, 32, 45, 70, 130, 600)
# Each signal: -1 if its sign changes in a mirror, and its stretches' edges in ticks ago.
SIGNALS = {
    "offset": (-1, _OFFSET_EDGES),
    "seen": (1, _OFFSET_EDGES),
    "offset_squared": (1, (0, 130, 600)),
    "offset_rate": (-1, (0, 3, 7, 12, 20, 32)),
    "offset_noise": (1, (0, 10, 130)),
    "jump": (-1, (0, 10, 25, 50)),
    "turning": (-1, (0, 2, 5, 9, 13, 18, 24, 31, 40, 50, 65, 90)),
    "turning_change": (1, (0, 130, 600)),
    "bend": (-1, (0, 10, 40)),
    "wheel_lead": (-1, (0, 1, 3, 30)),
    "off_road": (-1, (0, 3, 7, 12, 18, 24, 31, 40, 50, 65, 90, 600)),
    "off_road_size": (1, (0, 600)),
    "road_change": (-1, (0, 3)),
    "road_confidence": (1, (0, 10, 60)),
    "road_noise": (1, (0, 30)),
    "speed": (1, (0, 1)),
    "acceleration": (1, (0, 20, 50, 120)),
    "indicator": (-1, (0, 1, 10, 25, 50, 100)),
    "has_indicator": (1, (0, 1)),
    "lead": (1, (0, 5, 20, 50, 120, 250)),
    "beside": (-1, (0, 5, 20, 50)),
    "detected": (-1, (0, 40, 120, 300, 1000)),
    "side": (-1, (0, 1)),  # drivers overtake on one side
}
MEMORY = 1024  # ticks

_SIGNAL, _NEAR, _FAR, MIRROR = np.array(
    [
        (number, near, far, sign)
        for number, (sign, edges) in enumerate(SIGNALS.values())
        for near, far in pairwise(edges)
    ]
).T
FEATURES = len(MIRROR)
COLUMNS = {name: np.flatnonzero(number == _SIGNAL) for number, name in enumerate(SIGNALS)}
_OFFSETS, _SEEN = slice(len(_OFFSET_EDGES) - 1), slice(*COLUMNS["seen"][[0, -1]] + [0, 1])
_ENDS = _SIGNAL - len(SIGNALS) * np.array([_NEAR, _FAR])[:, None]
_PER_TICK = 1 / (_FAR - _NEAR)


class LaneHistory:
    """The past of one stretch of driving. Before it, every signal is 0."""

    def __init__(self) -> None:
        self._sums = np.zeros((MEMORY, len(SIGNALS)))
        self._end = MEMORY  # of the rows in use
        self._last: Array | None = None

    def extend(self, readings: Array) -> Array:
        """(n, FEATURES) for n more ticks, each a row of LaneReading's fields."""
        rows = np.concatenate([readings[:1] if self._last is None else self._last, readings])
        self._last, count = readings[-1:], len(readings)
        if self._end + count > len(self._sums):
            kept = self._sums[self._end - MEMORY : self._end]
            room = np.empty((count + MEMORY, len(SIGNALS)))
            self._sums, self._end = np.concatenate([kept, room]), MEMORY
        sums = self._sums[self._end - 1 : self._end + count]
        sums[1:].T[:] = _signals(rows)
        sums.cumsum(0, out=sums)
        ticks = np.arange(self._end, self._end + count)[:, None]
        self._end += count
        near, far = self._sums.take(_ENDS + len(SIGNALS) * ticks)
        means = (near - far) * _PER_TICK
        means[:, _OFFSETS] /= np.maximum(means[:, _SEEN], 0.02)
        return np.asarray(means, np.float32)


def _signals(rows: Array) -> list[Array]:
    """In the order of SIGNALS, for each row but the first. All are bounded."""
    known = rows == rows
    values = np.where(known, rows, 0.0)
    now, has = LaneReading(*values[1:].T), LaneReading(*known[1:].T)
    change = LaneReading(*((values[1:] - values[:-1]) * (known[1:] & known[:-1])).T)
    jump = change.offset * (abs(change.offset) > JUMP)
    rate = change.offset - jump
    # Gentle accelerations matter most. This keeps them, and flattens those of hard bends.
    turning, turning_change, bend, wheel_lead, off_road, road_change, acceleration = np.tanh(
        [
            now.turning * 0.7,
            abs(change.turning),
            now.turning * 0.2,
            now.wheel - now.turning,
            (now.turning - now.road_here) * 0.7,
            now.road_ahead - now.road_here,
            change.speed * (RATE / 30),
        ]
    )
    off_road = off_road * now.road_confidence
    return [
        now.offset,
        has.offset,
        now.offset**2,
        rate,
        abs(rate),
        jump,
        turning,
        turning_change,
        bend,
        wheel_lead,
        off_road,
        abs(off_road),
        road_change * now.road_confidence,
        now.road_confidence,
        now.road_noise,
        np.sqrt(np.minimum(now.speed, 45.0)),
        acceleration,
        now.indicator,
        has.indicator,
        now.lead,
        now.beside,
        now.detected,
        has.speed,
    ]
