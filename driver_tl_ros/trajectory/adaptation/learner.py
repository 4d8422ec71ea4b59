"""The trajectory predictor's background learner: which traffic is learnt, and when."""

from __future__ import annotations

from collections import deque

from driver_tl_ros.learning.learner import BackgroundLearner, Store
from driver_tl_ros.learning.workers import Worker
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import PERIOD
from driver_tl_ros.trajectory.adaptation.buffer import WindowBuffer
from driver_tl_ros.trajectory.adaptation.events import HISTORY, TrafficEvent, UpdateScore
from driver_tl_ros.trajectory.adaptation.model_file import StoredModel, starting_model
from driver_tl_ros.trajectory.adaptation.update import UpdateJob, UpdateResult
from driver_tl_ros.trajectory.scenarios.signature import evidence
from driver_tl_ros.trajectory.scenarios.sites import SiteDetector
from driver_tl_ros.trajectory.tracking.observer import View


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
        self._serial = 0
        self._doubted = 0  # the tick
        self.restart()

    def restart(self) -> None:
        signatures = {each.number: each.signature for each in self.state.scenarios}
        self.detector = SiteDetector(signatures, self._parameters.max_scenarios)
        self.scores: deque[UpdateScore] = deque(maxlen=HISTORY)
        self.latest: UpdateResult | None = None
        self._buffer = WindowBuffer()

    def advance(self, time: float, tick: int) -> None:
        self._time, self._tick = time, tick
        self.step(time)

    def note(self, kind: str, text: str, scenario: int = 0) -> None:
        self.events.append(TrafficEvent(self._time, kind, text, scenario))

    def watch(self, view: View, ticks: int, fixed_site: bool) -> None:
        """Look for a change of scenario in a view that stands for `ticks` of traffic."""
        seconds, left = ticks * PERIOD, self.detector.scenario
        counts = evidence(view.windows, seconds, view.courses if fixed_site else None)
        finding = self.detector.update(seconds, view.numbers, counts)
        number = self.detector.scenario
        if finding == "doubt":
            self._doubted = view.tick
        elif finding == "change":
            self.changes += 1
            self._buffer = self._buffer.since(self._doubted)
            self.note(finding, f"the traffic is no longer that of scenario {left}", left)
        elif finding:
            verdict = "new" if finding == "new" else "recognised"
            self.note(finding, f"scenario {number} is {verdict}", number)

    def collect(self, view: View) -> None:
        if not self.paused:
            self._buffer.add(view)

    def next_fit(self) -> UpdateJob | None:
        # While the traffic looks unusual, the latest windows may belong to another scenario.
        if self.detector.in_doubt or not self._buffer.due(self._tick):
            return None
        self._serial += 1
        return UpdateJob(
            self.state,
            self.start.background,
            self.detector.scenario,
            self.detector.signature(),
            self._buffer.take(self._tick),
            self._parameters,
            self._serial,
        )

    def adopt(self, result: UpdateResult) -> bool:
        self.latest = result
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
