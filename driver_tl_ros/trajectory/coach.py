"""Decides what is learnt and when, hands it to the worker, and adopts what comes back."""

from __future__ import annotations

from collections import deque
from pathlib import Path

from driver_tl_ros.learning.workers import Outcome, Worker
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import PERIOD
from driver_tl_ros.trajectory.dgsm.knowledge import starting_knowledge, state_file
from driver_tl_ros.trajectory.dgsm.lesson import Lesson, Result, Save
from driver_tl_ros.trajectory.scenarios.detector import Detector
from driver_tl_ros.trajectory.scenarios.signature import evidence
from driver_tl_ros.trajectory.scenarios.stay import Stay
from driver_tl_ros.trajectory.status import HISTORY, Event, Score
from driver_tl_ros.trajectory.tracking.observer import View

SAVE_RETRY = 300  # ticks


class Coach:
    def __init__(self, parameters: Trajectory, worker: Worker, state_path: Path | None) -> None:
        self._parameters = parameters
        self._worker = worker
        self._state_path = state_path
        self._start = starting_knowledge(parameters)
        self.knowledge = self._start
        self.events: deque[Event] = deque(maxlen=HISTORY)
        self.scores: deque[Score] = deque(maxlen=HISTORY)
        self.changes = self.adopted = self.rejected = 0
        self.paused = False
        self.problem = ""
        self.running: Lesson | Save | None = None  # the job whose outcome is still wanted
        self._time = 0.0
        self._serial = 0
        self._stay = Stay()
        self._doubted = 0  # the tick
        self._unsaved = False
        self._save_from = 0
        if state_path is not None:
            self._restore(state_path)
        self._begin()

    def note(self, kind: str, text: str, scenario: int = 0) -> None:
        self.events.append(Event(self._time, kind, text, scenario))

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
            self._stay = self._stay.since(self._doubted)
            self.note(finding, f"the traffic is no longer that of scenario {left}", left)
        elif finding:
            verdict = "new" if finding == "new" else "recognised"
            self.note(finding, f"scenario {number} is {verdict}", number)

    def study(self, view: View) -> None:
        if not self.paused:
            self._stay.add(view)

    def collect(self, time: float) -> None:
        """Take the worker's outcome, if it has one."""
        self._time = time
        outcome = self._worker.poll(time) if self._worker.busy else None
        if outcome is not None:
            job, self.running = self.running, None
            if job is not None:
                self._take(job, outcome)

    def assign(self, tick: int) -> None:
        """Give an idle worker its next job."""
        if self._worker.busy:
            return
        # While the traffic looks doubtful, the latest windows may belong to another scenario.
        if not (self.detector.in_doubt or self.paused) and self._stay.due(tick):
            self._serial += 1
            self.running = Lesson(
                self.knowledge,
                self._start.background,
                self.detector.scenario,
                self.detector.signature(),
                self._stay.take(tick),
                self._parameters,
                self._serial,
                self._state_path,
            )
        elif self._unsaved and tick >= self._save_from:
            self._save_from = tick + SAVE_RETRY
            self.running = Save(self.knowledge, self._state_path)
        else:
            return
        self._worker.submit(self._time, self.running)

    def reset(self) -> None:
        self._worker.cancel()
        self.running = None
        if self._state_path is not None:
            state_file(self._state_path).retire()
        self.knowledge, self._unsaved = self._start, False
        self.scores.clear()
        self._begin()
        self.note("reset", "all that was learnt is set aside")

    def close(self) -> None:
        if self._unsaved:
            self._saved(Save(self.knowledge, self._state_path)())

    def _restore(self, path: Path) -> None:
        file = state_file(path)
        self.knowledge = file.load() or self._start
        for note in file.notes:
            self._complain(note)

    def _begin(self) -> None:
        signatures = {each.number: each.signature for each in self.knowledge.scenarios}
        self.detector = Detector(signatures, self._parameters.max_scenarios)
        self.latest: Result | None = None
        self._stay = Stay()

    def _take(self, job: Lesson | Save, outcome: Outcome) -> None:
        if outcome.error:
            what = "learning" if isinstance(job, Lesson) else "saving"
            self._complain(f"{what} failed: {outcome.error}")
        elif isinstance(job, Save):
            self._saved(outcome.value)
        else:
            self._adopt(outcome.value)

    def _adopt(self, result: Result) -> None:
        self.latest, self.knowledge = result, result.knowledge
        for number, (before, after, steady) in result.errors.items():
            after = before if result.refusal else after
            self.scores.append(Score(self._time, number, before, after, steady))
        if result.refusal:
            self.rejected += 1
            self.note("rejected", result.refusal, result.scenario)
        else:
            self.adopted += 1
            before, after, _ = result.errors[result.scenario]
            text = f"scenario {result.scenario} goes from {before:.2f} to {after:.2f} m"
            self.note("adopted", text, result.scenario)
        self._saved(result.problem)

    def _saved(self, problem: str) -> None:
        self._unsaved = bool(problem)
        self._complain(problem)

    def _complain(self, problem: str) -> None:
        if problem and problem != self.problem:
            self.note("problem", problem)
        self.problem = problem
