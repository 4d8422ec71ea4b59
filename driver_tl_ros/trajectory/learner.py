"""Learning in the car: which traffic is collected, and when it is worth an update."""

from __future__ import annotations

from collections import Counter, deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driver_tl_ros.learning.learner import BackgroundLearner, Store
from driver_tl_ros.learning.regression import OnlineRegression
from driver_tl_ros.learning.workers import Worker
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import PERIOD, Array, Navigation
from driver_tl_ros.trajectory.dgsm.memory import is_held_out
from driver_tl_ros.trajectory.dgsm.model_file import StoredModel, starting_model
from driver_tl_ros.trajectory.dgsm.update import UpdateJob, UpdateResult
from driver_tl_ros.trajectory.scenarios.detector import ScenarioDetector
from driver_tl_ros.trajectory.tracking.observer import Labelled, trainable
from driver_tl_ros.trajectory.tracking.view import View
from driver_tl_ros.trajectory.tracking.windows import HORIZON, PAST, Windows, is_moving

HISTORY = 500  # events and scores kept
MAX_JUMP = 3.0  # m of jump in a label: the id has moved to another object

# The buffer
CAPACITY = 6000  # windows
MIN_NEW = 100  # windows since the last update
# Of moving vehicles. With one, updates passed by luck on KITTI's development sequences.
MIN_HELD_OUT, MIN_VEHICLES = 20, 2
# Each update of one scenario gains less than the one before, so they come ever more rarely.
WAITS = (0, 250, 700, 2000, 6000)  # ticks before each; set on the simulated demo drive

# The pose's drift. Set on KITTI's development sequences, whose visual odometry is about 3 % long.
DRIFT_SPREAD = 0.058  # of the car's speed, before any parked vehicle has been seen
DRIFT_FORGETTING = 1e-6  # a window; the latest 2,000 or so count
PARKED = 1.0  # s without driving
MAX_APPARENT_SPEED = 1.2  # m/s; an object that seems faster is really moving
MAX_DRIFT = 0.24  # m/s, so that a parked vehicle's future never leaves it by a metre


class TrafficEvent(NamedTuple):
    """A scenario change, an update, or a switch to or from a fallback."""

    time: float
    kind: str  # change, new, known, adopted, rejected, fallback or reset
    text: str
    scenario: int  # the one it concerns; 0 for none


class UpdateScore(NamedTuple):
    """ADE in metres on one scenario's held-out vehicles, around one update."""

    time: float
    scenario: int
    before: float  # of the weights in use until then
    after: float  # of those in use from then on: the same, if the update was rejected
    constant_velocity: float


class TrajectoryLearner(BackgroundLearner[StoredModel, UpdateResult]):
    """Collects the current scenario's labelled windows, and has D-GSM learn them."""

    def __init__(
        self, parameters: Trajectory, worker: Worker, store: Store[StoredModel] | None
    ) -> None:
        self.start = starting_model(parameters)
        super().__init__(worker, self.start, store)
        self.events: deque[TrafficEvent] = deque(maxlen=HISTORY)
        self.changes = 0
        self._parameters = parameters
        self._time, self._tick = 0.0, 0
        self._paused_until = 0  # the tick
        self._serial = 0
        self._doubted = 0  # the tick
        self.restart()

    def restart(self) -> None:
        known = self.state.scenarios
        self.detector = ScenarioDetector(
            {each.number: each.signature for each in known if not each.road_type},
            {each.road_type: each.number for each in known if each.road_type},
            self._parameters.max_scenarios,
        )
        self.drift = PoseDrift()
        self.scores: deque[UpdateScore] = deque(maxlen=HISTORY)
        self.latest: UpdateResult | None = None
        self._buffer = WindowBuffer()
        self._updates: Counter[int] = Counter()  # by scenario

    def advance(self, time: float, tick: int) -> None:
        self._time, self._tick = time, tick
        self._paused_until = tick if self.paused else self._paused_until
        self.step(time)

    def note(self, kind: str, text: str, scenario: int = 0) -> None:
        self.events.append(TrafficEvent(self._time, kind, text, scenario))

    def watch(self, vehicles: View, seconds: float, car: Navigation | None) -> None:
        """Look for a change of scenario. `car` is the pose of a sensor that has ever moved."""
        if not self.paused:
            self.drift.learn(vehicles.windows)
        left = self.detector.scenario
        for finding in self.detector.update(seconds, vehicles, car):
            number, road = self.detector.scenario, self.detector.road_type
            if finding == "doubt":
                self._doubted = vehicles.tick
            elif finding == "change":
                self.changes += 1
                self._buffer = self._buffer.since(self._doubted)
                self.note(finding, f"the traffic is no longer that of scenario {left}", left)
            else:
                text = f"scenario {number} is {'new' if finding == 'new' else 'recognised'}"
                self.note(finding, f"{text}: {road.value}" if road else text, number)

    def collect(self, view: View, drift: Array) -> None:
        """Keep labelled windows, less the `drift` that is added to the network's paths."""
        if not self.paused and view.tick > self._paused_until:
            windows = replace(view.windows, future=view.windows.future - drift)
            swapped = np.abs(np.diff(windows.future, 2)).max(1) > MAX_JUMP
            self._buffer.add(view._replace(windows=windows).select(trainable(view) & ~swapped))

    def next_fit(self) -> UpdateJob | None:
        # While the traffic looks unusual, the latest windows may belong to another scenario.
        scenario = self.detector.scenario
        if self.detector.in_doubt or not self._buffer.due(self._tick, self._updates[scenario]):
            return None
        self._serial += 1
        return UpdateJob(
            self.state,
            self.start.background,
            scenario,
            self.detector.signature(),
            self.detector.road_type,
            self._buffer.take(self._tick),
            self._parameters,
            self._serial,
        )

    def adopt(self, result: UpdateResult) -> bool:
        self.latest = result
        self._updates[result.scenario] += 1
        self.keep(result.model)
        for number, (before, after, steady) in result.errors.items():
            after = before if result.refusal else after
            self.scores.append(UpdateScore(self._time, number, before, after, steady))
        if result.refusal:
            self.note("rejected", result.refusal, result.scenario)
        else:
            before, after, _ = result.errors[result.scenario]
            text = f"scenario {result.scenario} goes from {before:.2f} to {after:.2f} m"
            self.note("adopted", text, result.scenario)
        return not result.refusal


class WindowBuffer:
    """Labelled views from the tick `start` on."""

    def __init__(self, start: int = 0) -> None:
        self._start = start
        self._views: deque[View] = deque()
        self._count = 0
        self._new = 0
        self._taken = start  # the tick
        self._not_before = 0

    def since(self, tick: int) -> WindowBuffer:
        """The buffer of a new scenario, which began at `tick`."""
        buffer = WindowBuffer(tick)
        for view in self._views:
            buffer.add(view)
        return buffer

    def add(self, view: View) -> None:
        if view.tick < self._start:
            return
        self._views.append(view)
        self._count += len(view.numbers)
        self._new += len(view.numbers)
        while self._count > CAPACITY:
            self._count -= len(self._views.popleft().numbers)

    def due(self, tick: int, updates: int) -> bool:
        """Whether to update a scenario that has had this many `updates`."""
        waited = tick - self._taken >= WAITS[min(updates, len(WAITS) - 1)]
        if self._new < MIN_NEW or tick < self._not_before or not waited:
            return False
        self._not_before = tick + 10  # counting again at every tick would cost latency
        moving = np.concatenate(
            [view.numbers[is_moving(view.windows.past)] for view in self._views]
        )
        held_out = moving[is_held_out(moving)]
        enough = MIN_HELD_OUT <= len(held_out) <= len(moving) - MIN_HELD_OUT
        return enough and len(np.unique(held_out)) >= MIN_VEHICLES

    def take(self, tick: int) -> Labelled:
        """Everything gathered, for an update that starts now."""
        self._new, self._taken = 0, tick
        return Labelled.of(self._views)


class PoseDrift:
    """Learns the odometry's error of scale and direction, which makes parked cars seem to move."""

    def __init__(self) -> None:
        self._regression = OnlineRegression([0j], [DRIFT_SPREAD], DRIFT_FORGETTING)

    def learn(self, windows: Windows) -> None:
        apparent = (windows.past[:, -1] - windows.past[:, 0]) / ((PAST - 1) * PERIOD)
        parked = (windows.unmoved > PARKED) & (np.abs(apparent) < MAX_APPARENT_SPEED)
        if parked.any():
            ego = windows.ego[parked, 1:2]
            errors = apparent[parked] - ego @ self._regression.weights
            self._regression.update(ego, errors, np.ones(len(ego)))

    def paths(self, windows: Windows) -> Array:
        """(n, FUTURE): how far each parked vehicle will seem to move. Zero for the others."""
        drift = complex(self._regression.weights[0]) * windows.ego[:, 1]
        drift *= (windows.unmoved > 0.25) * MAX_DRIFT / np.abs(drift).clip(MAX_DRIFT)
        return drift[:, None] * HORIZON.astype(np.float32)
