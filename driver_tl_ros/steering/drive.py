"""A whole drive, observed once, and then any method run over it as a replay would run it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import Array, LaneChange, State
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.steering.features import UNITS
from driver_tl_ros.steering.horizons import HORIZONS, STEPS
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector
from driver_tl_ros.steering.lane_changes.readings import read_road
from driver_tl_ros.steering.learner import REFIT_DELAY, SteeringLearner
from driver_tl_ros.steering.method import Forecast, Method
from driver_tl_ros.steering.observer import DriverObserver, LabelledBatch
from driver_tl_ros.steering.publishing import Angles, wheel_limits
from driver_tl_ros.steering.rows import Buffer, Rows, joined
from driver_tl_ros.steering.scoring import outcomes


class ObservedDrive(NamedTuple):
    """Each array has a row for each tick that was not withheld."""

    time: Array
    angle: Array
    scale: Array  # this car's steering over the reference car's
    furthest: Array  # rad that the wheel can reach
    x: Array  # (n, features)
    change: Array  # (n, horizons) of the measured angle; NaN where unknown or not believed
    lane_changes: list[LaneChange]  # as detected
    batches: list[tuple[int, LabelledBatch]]  # each with the number of ticks before it

    def rows(self) -> Rows:
        """Those that the signal check vouches for, as a source model takes them."""
        believed: list[Rows] = []
        pending: list[tuple[float, Rows]] = []
        for _, batch in self.batches:
            believed += [rows for time, rows in pending if time <= batch.believed_until]
            pending = [each for each in pending if each[0] > batch.believed_until]
            if batch.interrupted:
                pending = []
            pending += [
                (batch.time, each) for each in (batch.outcomes.ordinary(), *batch.manoeuvres)
            ]
        return joined(believed).distinct()


class MethodRun(NamedTuple):
    """Each array is (ticks, horizons), in the car's own radians."""

    change: Array  # as predicted
    std: Array  # NaN if the method gives none
    source_change: Array  # by its unadapted source
    profile: Buffer  # for the driver's next drive


def observe(
    states: Iterable[State],
    parameters: Inputs | None = None,
    roads: RoadTracker | None = None,
    detector: Callable[[State], LaneChange | None] | None = None,
) -> ObservedDrive:
    """`detector` stands in for the lane-change detector, as a data set's own labels can."""
    # The speed's unit was checked when the states were read.
    check = SignalCheck(parameters or Inputs(), speed_unit="m/s")
    observer = DriverObserver(check, roads or RoadTracker())
    built_in = LaneChangeDetector()
    ticks, believed, lane_changes, batches = [], [], [], []
    for state in states:
        change = None
        if tick := observer.observe(state):
            ticks.append(tick)
            believed.append(True)
            on_road = read_road(tick.road, state.speed)
            change = detector(tick.state) if detector else built_in.update(tick.state, on_road)
            lane_changes += [change] if change else []
        else:
            suspect, last = check.verdict.suspect_from, len(ticks) - 1
            while last >= 0 and believed[last] and suspect < ticks[last].state.time <= state.time:
                believed[last], last = False, last - 1
        if batch := observer.batch(change):
            batches.append((len(ticks), batch))
    batches.append((len(ticks), observer.last_batch()))
    time = np.array([tick.state.time for tick in ticks])
    angle, scale, furthest = wheel_limits(ticks)
    x = np.array([tick.x for tick in ticks]).reshape(-1, len(UNITS))
    came = outcomes(time, angle, HORIZONS, np.array(believed, bool)) - angle[:, None]
    return ObservedDrive(time, angle, scale, furthest, x, came, lane_changes, batches)


def run(
    drive: ObservedDrive, method: Method, profile: Buffer | None = None, until: float = math.inf
) -> MethodRun:
    """Learning stops after the time `until`."""
    learner = SteeringLearner(method, InlineWorker(REFIT_DELAY), None, profile)
    forecasts, done = [Forecast(np.zeros((0, STEPS))).completed()], 0
    for stop, batch in drive.batches:
        if batch.time > until:
            learner.paused = True
            batch = batch.unlearnable()
        if stop > done:
            forecasts.append(learner.predict(drive.time[done], drive.x[done:stop]).completed())
        learner.learn(batch)
        learner.step(batch.time)
        done = stop
    learner.close()
    whole = Forecast._make([*np.concatenate([each[:-1] for each in forecasts], axis=1), False])
    angles, now = Angles.of(whole, drive.angle, drive.scale, drive.furthest), drive.angle[:, None]
    return MethodRun(angles.mean - now, angles.std, angles.source - now, learner.state)
