"""The trajectory predictor's background learner: which traffic is learnt, and when."""

from __future__ import annotations

from collections import Counter, deque
from dataclasses import replace

import numpy as np

from driver_tl_ros.learning.learner import BackgroundLearner, Store
from driver_tl_ros.learning.workers import Worker
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Array, Navigation
from driver_tl_ros.trajectory.adaptation.buffer import WindowBuffer
from driver_tl_ros.trajectory.adaptation.events import HISTORY, TrafficEvent, UpdateScore
from driver_tl_ros.trajectory.adaptation.model_file import StoredModel, starting_model
from driver_tl_ros.trajectory.adaptation.pose_drift import PoseDrift
from driver_tl_ros.trajectory.adaptation.update import UpdateJob, UpdateResult
from driver_tl_ros.trajectory.scenarios.detector import ScenarioDetector
from driver_tl_ros.trajectory.tracking.recordings import instructive
from driver_tl_ros.trajectory.tracking.view import View

SWAP = 3.0  # m of jump in a label: the id has moved to another object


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
            swapped = np.abs(np.diff(windows.future, 2)).max(1) > SWAP
            self._buffer.add(view._replace(windows=windows).select(instructive(view) & ~swapped))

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
