"""Ticks to predictions in the car's own angles, one at a time or, offline, several at once."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.samples import RATE, Array, State
from driver_tl_ros.signals.checks.verdict import Verdict
from driver_tl_ros.steering.data.horizons import HORIZONS, TICKS
from driver_tl_ros.steering.data.outcomes import Tick
from driver_tl_ros.steering.iwgpr.band import Z
from driver_tl_ros.steering.iwgpr.forecast import SteeringMethod
from driver_tl_ros.steering.path.car_path import CarPath
from driver_tl_ros.steering.reach import MAX_RATE, within_reach
from driver_tl_ros.steering.results import LaneIntent, RecentError, SteeringPrediction

RECENT_TICKS = 30 * RATE

_HORIZONS = np.array(HORIZONS)
_HORIZONS.flags.writeable = False  # every prediction shares it


class DueTick(NamedTuple):
    """A tick that is still to be predicted."""

    tick: Tick
    state: State
    verdict: Verdict
    road: RoadAhead | None
    furthest: float  # rad that the wheel can reach


class DueAngles(NamedTuple):
    """Each array is (ticks, horizons)."""

    mean: Array
    source_mean: Array
    std: Array
    furthest: list[float]  # rad, for each tick
    model: tuple[str, ...]
    refits: int


def predict_angles(due: Sequence[DueTick], method: SteeringMethod, refits: int) -> DueAngles:
    forecast = method.predict(np.array([each.tick.x for each in due]))
    columns = np.array([(each.tick.angle, each.tick.scale, each.furthest) for each in due])
    angle, scale, limit = columns.T[:, :, None]
    mean, source = within_reach(angle, np.array([forecast.mean, forecast.source]) * scale, limit)
    limit = np.maximum(limit, abs(angle))
    std = np.minimum(forecast.std * scale, np.minimum(MAX_RATE * _HORIZONS, limit) / Z)
    return DueAngles(mean, source, std, limit[:, 0].tolist(), forecast.names(refits), refits)


def predictions(
    due: Sequence[DueTick], angles: DueAngles, outlooks: Sequence[tuple[CarPath, LaneIntent]]
) -> list[SteeringPrediction]:
    rows = zip(angles.mean, angles.std, angles.source_mean, angles.furthest, strict=True)
    names, refits = angles.model, angles.refits
    made = []
    for each, (mean, std, source, limit), outlook in zip(due, rows, outlooks, strict=True):
        steering = each.state.time, _HORIZONS, mean, std, names, source, refits
        made.append(
            SteeringPrediction(*steering, each.state, each.verdict, each.road, *outlook, limit)
        )
    return made


class RecentPredictions:
    """The last half minute's, for the running error."""

    def __init__(self) -> None:
        self._kept: deque[SteeringPrediction] = deque(maxlen=RECENT_TICKS)
        self.extend = self._kept.extend

    def drop_after(self, time: float) -> None:
        while self._kept and self._kept[-1].time > time:
            self._kept.pop()

    def errors(self) -> tuple[RecentError, ...]:
        if not self._kept:
            return tuple(RecentError(horizon, math.nan, math.nan) for horizon in HORIZONS)
        time, angle = np.array([(each.time, each.state.angle) for each in self._kept]).T
        later = np.minimum(np.arange(len(time))[:, None] + TICKS, len(time) - 1)
        known = np.abs(time[later] - time[:, None] - _HORIZONS) < 0.01
        mean = np.array([each.mean for each in self._kept])
        squares = [
            ((each - angle[later]) ** 2 * known).sum(axis=0) for each in (mean, angle[:, None])
        ]
        counts = np.where(known.any(axis=0), known.sum(axis=0), np.nan)
        return tuple(map(RecentError, HORIZONS, *np.sqrt(squares / counts).tolist()))
