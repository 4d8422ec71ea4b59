"""The tracker that the parameter `roads` asks for, and how a car's run extends that file."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.learner import BackgroundLearner, LearnerStatus
from driver_tl_ros.learning.process_worker import ProcessWorker
from driver_tl_ros.learning.workers import Worker, within
from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.road.roads import Roads, RoadsFile, read
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import State
from driver_tl_ros.signals.checks.verdict import Verdict

INTERVAL = 60.0  # s between saves
INTERVAL_PER_KILOMETRE = 0.025  # s more, since each save writes the whole file
CHECK_INTERVAL = 2.0  # s between looks at whether the file is still there
NICENESS = 19
TIMEOUT = 300.0  # s of wall time for a save


def open_tracker(path: str, in_car: bool) -> RoadTracker:
    """`path` is the parameter `roads`. Only a car's run makes or extends that file."""
    if not path:
        return RoadTracker()
    return SavingRoadTracker(Path(path)) if in_car else RoadTracker(read(Path(path)))


class RoadSaver(BackgroundLearner[Roads, None]):
    """It fits nothing: its state is what this run has driven, which the worker adds to the file."""

    def __init__(self, worker: Worker, roads_file: RoadsFile) -> None:
        super().__init__(worker, Roads())
        self.store = roads_file

    def next_fit(self) -> None:
        return None

    def adopt(self, result: None) -> bool:
        return False

    def restart(self) -> None:
        pass


class SavingRoadTracker(RoadTracker):
    """It saves in a process of its own, so that neither a prediction nor a refit waits for that.

    If the file is deleted, the run forgets all its roads and saves no more.
    """

    def __init__(self, path: Path, worker: Worker | None = None) -> None:
        if path.is_dir():
            raise UserError(f"`roads` names the folder {path}: name a file")
        self._file = RoadsFile(path)
        stored = self._file.load() or Roads()
        super().__init__(stored)
        self._interval = INTERVAL + INTERVAL_PER_KILOMETRE * stored.kilometres
        self._worker = worker
        self._saver: RoadSaver | None = None  # until there is something to save
        self._kept_at = self._checked_at = -math.inf
        self._forgotten = False
        self._make_file()

    def update(self, state: State, verdict: Verdict | None = None) -> RoadAhead | None:
        road = super().update(state, verdict)
        if not within(state.time, self._checked_at, CHECK_INTERVAL):
            self._checked_at = state.time
            self._forget_if_deleted()
        if not within(state.time, self._kept_at, self._interval):
            self._kept_at = state.time
            self._keep()
        if self._saver:
            self._saver.step(state.time)
        return road

    def with_problems(self, status: LearnerStatus) -> LearnerStatus:
        status = super().with_problems(status)
        problems = status.problems + (self._saver.status().problems if self._saver else ())
        return replace(status, problems=problems, notes=(*status.notes, *self._file.notes))

    def close(self) -> str:
        self._forget_if_deleted()
        self._keep()
        problem = self._saver.close() if self._saver else ""
        if self._worker:
            self._worker.close()
        return problem

    def _make_file(self) -> None:
        """Before anything is driven, so that there is always a file to delete."""
        if self._file.identity is None:
            with suppress(OSError):  # the first save reports it
                self._file.extend(Roads())

    def _forget_if_deleted(self) -> None:
        with suppress(OSError):  # a folder that cannot be read is no deletion
            if not (self._forgotten or self._file.identity is None or self._file.path.exists()):
                self._forgotten, self._saver = True, None
                self._start(Roads())
                self._file.notes.append(f"{self._file} was deleted: this run saves no more roads")

    def _keep(self) -> None:
        if self._forgotten or not (driven := self.driven()):
            return
        self._make_file()
        if self._saver is None:
            self._worker = self._worker or ProcessWorker(RoadsFile.__module__, NICENESS, TIMEOUT)
            self._saver = RoadSaver(self._worker, self._file)
        if not np.array_equal(driven.positions, self._saver.state.positions):
            self._saver.keep(driven)
