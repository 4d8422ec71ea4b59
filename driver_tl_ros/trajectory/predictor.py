"""Samples in, futures out, learning all the while. It reads no clock, and never imports torch."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.learner import LearnerStatus, OnlinePredictor
from driver_tl_ros.learning.storage import state_folder
from driver_tl_ros.learning.workers import InlineWorker, Worker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.samples import PERIOD, Array, Sample
from driver_tl_ros.trajectory.dgsm.model_file import state_file
from driver_tl_ros.trajectory.dgsm.update import require_torch
from driver_tl_ros.trajectory.futures import DueScene, Futures, in_world
from driver_tl_ros.trajectory.learner import PoseDrift, TrafficEvent, TrajectoryLearner, UpdateScore
from driver_tl_ros.trajectory.model.calibration import covered
from driver_tl_ros.trajectory.model.network import Weights, predict_with_rules
from driver_tl_ros.trajectory.scores import (
    Candidates,
    DriveScorer,
    Group,
    GroupScores,
    Selector,
    groups_of,
    kinematic_paths,
)
from driver_tl_ros.trajectory.tracking.frames import Frame, FrameBuilder
from driver_tl_ros.trajectory.tracking.observer import Observer
from driver_tl_ros.trajectory.tracking.relevance import is_vehicle
from driver_tl_ros.trajectory.tracking.view import Snapshot, View, build_view, slices
from driver_tl_ros.trajectory.tracking.windows import FUTURE, Windows, estimate_motion

BLOCK = 16  # ticks that are predicted with the same model, and so can be predicted at once
STRIDE = 4  # ticks between the windows that are scored and learnt; closer ones are near copies
UPDATE_DELAY = 10.0  # s of data time before new weights take effect, outside the car
CHECKED = 8  # objects at a scored tick whose 95 % region is checked, which is the costly score
STATE_FILE = "trajectory.npz"
Publish = Callable[[Futures], None]


@dataclass(frozen=True)
class TrajectoryStatus:
    """A snapshot of a TrajectoryPredictor."""

    scenario: int  # from 1; 0 while the first seconds of one are being watched
    road_type: str  # of that scenario; empty at a fixed site
    scenarios: int
    scenario_changes: int
    divergences: dict[int, float]  # nats from each other scenario, at the latest update
    memory_shares: dict[int, float]  # of the memory allocated to each of them then
    stored_windows: int
    # Recent ADE in metres, over about 20 s; NaN before the first label.
    model_ade: float  # on moving vehicles
    constant_velocity_ade: float
    standing_model_ade: float  # on standing ones
    standing_still_ade: float
    drive: dict[str, GroupScores]  # since the start: moving, standing, new, vulnerable and all
    predictor: str  # of the moving vehicles: d-gsm or constant-velocity
    learner: LearnerStatus
    events: tuple[TrafficEvent, ...]
    scores: tuple[UpdateScore, ...]


class _BlockModel(NamedTuple):
    """What had been learnt when the present block of ticks began."""

    block: tuple[int, bool]  # its number, and whether the sensor has moved
    learnt: Weights
    starting: Weights
    selector: Selector
    drift: PoseDrift

    @property
    def in_use(self) -> Weights:
        return self.starting if self.selector.starting else self.learnt


class _Tracked(NamedTuple):
    """A tick that waits to be predicted."""

    tick: DueScene
    snapshot: Snapshot
    sampled: bool  # it will be scored and learnt from
    labelled: list[tuple[View, Array]]  # the earlier ones whose outcome it completes


class TrajectoryPredictor(OnlinePredictor[Futures, TrajectoryStatus]):
    """Predicts the next 4 s of the surrounding road users from Objects and Navigation samples.

    With no arguments it behaves as `driver-tl replay` does. Only `in_car` loads and stores what
    is learnt. Training runs in `worker`, by default at once and in this process. One that
    starts `paused` needs PyTorch only once it is resumed.
    """

    def __init__(
        self,
        parameters: Parameters | None = None,
        *,
        worker: Worker | None = None,
        in_car: bool = False,
        paused: bool = False,
    ) -> None:
        parameters = parameters or Parameters()
        settings = parameters.trajectory
        self._worker = worker or InlineWorker(UPDATE_DELAY)
        store = state_file(state_folder() / STATE_FILE) if in_car else None
        self._learner = TrajectoryLearner(settings, self._worker, store)
        self._frames = FrameBuilder(parameters.navigation)
        self._observer = Observer(settings.max_vehicles)
        self._selector, self._scorer = Selector(), DriveScorer()
        self._candidates: dict[int, Candidates] = {}  # by tick, until their outcome is known
        self._sampled = 0
        self._frame: Frame | None = None  # the latest, while its tick has not been predicted
        self._due: list[_Tracked] = []  # of one block
        self._model = self._block_model((-1, False))
        self.pause(paused)

    def update(self, sample: Sample, publish: Publish | None = None) -> list[Futures]:
        return self.update_many((sample,), publish)

    def update_many(
        self, samples: Iterable[Sample], publish: Publish | None = None
    ) -> list[Futures]:
        """The same as `update` on each, but about twice as fast for seconds of samples."""
        futures, self._frame = [], None
        for sample in samples:
            for frame in self._frames.add(sample):
                if self._observer.follow(frame):
                    futures += self._enqueue(frame, publish)
        return futures + self._flush(publish)

    def track(self, sample: Sample) -> None:
        """As `update`, but predict nothing yet. For a backlog, of which only the end matters."""
        for frame in self._frames.add(sample):
            # Between two ticks a frame replaces a due one, since the view is of the latest.
            if self._observer.follow(frame) or self._frame:
                self._frame = frame if frame.time == self._observer.tracks.time else self._frame

    def catch_up(self, publish: Publish | None = None) -> list[Futures]:
        """The futures of the newest scene that `track` was given, if they are still due."""
        frame, self._frame = self._frame, None
        return self._enqueue(frame, publish) + self._flush(publish) if frame else []

    def fault(self, topics: Mapping[str, str]) -> str:
        """Why objects cannot be matched with the navigation, if so. `topics` are by role."""
        return self._frames.scenes.fault(topics)

    def status(self) -> TrajectoryStatus:
        learner, latest = self._learner, self._learner.latest
        allocation = latest.allocation if latest else {}
        moving, standing = map(self._selector.errors, (Group.MOVING, Group.STANDING))
        road_type = learner.detector.road_type
        return TrajectoryStatus(
            scenario=learner.detector.scenario,
            road_type=road_type.value if road_type else "",
            scenarios=learner.detector.known,
            scenario_changes=learner.changes,
            divergences=dict(latest.divergences) if latest else {},
            memory_shares={n: size / sum(allocation.values()) for n, size in allocation.items()},
            stored_windows=sum(map(len, learner.state.scenarios)),
            model_ade=moving[0],
            constant_velocity_ade=moving[1],
            standing_model_ade=standing[0],
            standing_still_ade=standing[1],
            drive=self._scorer.scores(),
            predictor=self._selector.predictor,
            learner=learner.status(),
            events=tuple(learner.events),
            scores=tuple(learner.scores),
        )

    def pause(self, paused: bool = True) -> None:
        if not paused:
            require_torch()
        self._learner.paused = paused

    def reset(self) -> None:
        self._learner.reset()
        self._learner.note("reset", "all that was learnt is set aside")
        self._selector = Selector()
        self._candidates.clear()
        self._model = self._block_model(self._model.block)

    def close(self) -> None:
        problem = self._learner.close()
        self._worker.close()
        if problem:
            raise UserError(problem)

    def _block_model(self, block: tuple[int, bool]) -> _BlockModel:
        learner = self._learner
        selector, drift = copy.deepcopy((self._selector, learner.drift))
        return _BlockModel(block, learner.state.weights, learner.start.weights, selector, drift)

    def _enqueue(self, frame: Frame, publish: Publish | None) -> list[Futures]:
        """Note the observer's latest tick. If it begins a block, the one before is predicted."""
        observer, tracks, futures = self._observer, self._observer.tracks, []
        if (block := (tracks.tick // BLOCK, frame.driven)) != self._model.block:
            futures = self._flush(publish)
            self._model = self._block_model(block)
        if sampled := tracks.tick - self._sampled >= STRIDE:
            self._sampled = tracks.tick
        tick = DueScene(tracks.tick_time, frame, observer.chosen)
        self._due.append(_Tracked(tick, observer.snapshot(), sampled, list(observer.labelled())))
        return futures

    def _flush(self, publish: Publish | None) -> list[Futures]:
        """Predict and publish the due ticks, and only then score and learn."""
        if not self._due:
            return []
        due, self._due, model = self._due, [], self._model
        view = build_view([each.snapshot for each in due])
        windows, groups, motion = view.windows, groups_of(view), estimate_motion(view.windows)
        network = predict_with_rules(model.in_use, windows, motion)
        drift, kinematic = model.drift.paths(windows), kinematic_paths(view, motion, groups)
        mixture = model.selector.published(network, drift, kinematic, groups, view.classes)
        futures = in_world([each.tick for each in due], view, motion, mixture, model.selector)
        if publish:
            for scene in futures:
                publish(scene)

        counts = [len(each.tick.chosen) for each in due]
        sampled = np.repeat([each.sampled for each in due], counts)
        learnt = starting = network.paths()[:, 0]
        if model.learnt is not model.in_use:
            learnt = _main_paths(model.learnt, windows, sampled)
        elif model.starting is not model.in_use:
            starting = _main_paths(model.starting, windows, sampled)
        starting = np.where(is_vehicle(view.classes)[:, None], starting, kinematic)
        paths = learnt, starting, motion.constant_velocity(), kinematic, drift
        candidates = Candidates(groups, mixture, *paths)
        for each, rows in zip(due, slices(counts), strict=True):
            self._score(each.labelled)
            if each.sampled:
                seen = view.select(rows)._replace(tick=each.snapshot.tick)
                self._sample(each.tick.frame, seen, candidates.select(rows))
            before = self._learner.state.weights
            self._learner.advance(each.tick.frame.time, each.snapshot.tick)
            if self._learner.state.weights is not before:
                self._selector.try_new_weights()
        return futures

    def _sample(self, frame: Frame, view: View, candidates: Candidates) -> None:
        """Look for a change of scenario, and keep the tick until its outcome is known."""
        vehicles = view.select(is_vehicle(view.classes))
        self._learner.watch(vehicles, STRIDE * PERIOD, frame.ego if frame.driven else None)
        self._candidates = {t: c for t, c in self._candidates.items() if t > view.tick - FUTURE}
        self._candidates[view.tick] = candidates
        self._observer.await_labels(view)

    def _score(self, labelled: list[tuple[View, Array]]) -> None:
        before, starting = self._selector.predictor, self._selector.starting
        for view, rows in labelled:
            if view.tick not in self._candidates:
                continue
            candidates, future = self._candidates[view.tick].select(rows), view.windows.future
            checked = np.random.default_rng(view.tick).permutation(len(rows))[:CHECKED]
            inside = covered(candidates.published.select(checked), future[checked])
            self._selector.score(candidates, future, checked, inside)
            self._scorer.add(candidates, view.windows, checked, inside)
            self._learner.collect(view, candidates.drift)
        if self._selector.starting != starting:
            better = "learnt" if starting else "starting"
            self._learner.note("fallback", f"the {better} weights do better here")
        if (name := self._selector.predictor) != before:
            text = "publishing {}: the network's ADE is {:.2f} m, constant velocity's {:.2f} m"
            self._learner.note("fallback", text.format(name, *self._selector.errors(Group.MOVING)))


def _main_paths(weights: Weights, windows: Windows, wanted: Array) -> Array:
    """(n, FUTURE): the likeliest path of the rows that are `wanted`, and zero for the others."""
    paths = np.zeros((len(wanted), FUTURE), np.complex64)
    if wanted.any():
        chosen = windows[wanted]
        paths[wanted] = predict_with_rules(weights, chosen, estimate_motion(chosen)).paths()[:, 0]
    return paths
