"""Samples in, futures out, learning all the while. It reads no clock, and never imports torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.learner import LearnerStatus
from driver_tl_ros.learning.predictor import OnlinePredictor
from driver_tl_ros.learning.state_file import state_folder
from driver_tl_ros.learning.workers import InlineWorker, Worker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.samples import PERIOD, Sample
from driver_tl_ros.trajectory.dgsm.model_file import state_file
from driver_tl_ros.trajectory.dgsm.update import require_torch
from driver_tl_ros.trajectory.futures import CONSTANT_VELOCITY, MODEL, Futures, in_world
from driver_tl_ros.trajectory.learner import TrafficEvent, TrajectoryLearner, UpdateScore
from driver_tl_ros.trajectory.model.calibration import covered
from driver_tl_ros.trajectory.model.features import features
from driver_tl_ros.trajectory.model.network import Mixture, Weights, forward, with_rules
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
from driver_tl_ros.trajectory.tracking.windows import FUTURE, coordinates, estimate_motion

STRIDE = 4  # ticks between the windows that are scored and learnt; closer ones are near copies
UPDATE_DELAY = 10.0  # s of data time before new weights take effect, outside the car
CHECKED = 8  # regions at a scored tick, which cost more than all its other scores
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
        self.pause(paused)

    def update(self, sample: Sample, publish: Publish | None = None) -> list[Futures]:
        frames, self._frame = self._frames.add(sample), None
        return [self._tick(frame, publish) for frame in frames if self._observer.follow(frame)]

    def track(self, sample: Sample) -> None:
        """As `update`, but predict nothing yet. For a backlog, of which only the end matters."""
        for frame in self._frames.add(sample):
            # Between two ticks a frame replaces a due one, since the view is of the latest.
            if self._observer.follow(frame) or self._frame:
                self._frame = frame if frame.time == self._observer.tracks.time else self._frame

    def catch_up(self, publish: Publish | None = None) -> list[Futures]:
        """The futures of the newest scene that `track` was given, if they are still due."""
        frame, self._frame = self._frame, None
        return [self._tick(frame, publish)] if frame else []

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
            predictor=self._in_use,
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

    def close(self) -> None:
        problem = self._learner.close()
        self._worker.close()
        if problem:
            raise UserError(problem)

    @property
    def _in_use(self) -> str:
        return CONSTANT_VELOCITY if self._selector.kinematic[Group.MOVING] else MODEL

    def _tick(self, frame: Frame, publish: Publish | None) -> Futures:
        """Predict and publish, and only then score and learn."""
        observer, learner = self._observer, self._learner
        view = observer.view()
        groups, motion = groups_of(view), estimate_motion(view.windows)
        inputs = features(view.windows, motion)

        def predict(weights: Weights) -> Mixture:
            return (
                network
                if weights is in_use
                else with_rules(forward(weights, inputs), view.windows, motion)
            )

        choices = learner.state.weights, learner.start.weights
        in_use = choices[self._selector.starting]
        network = with_rules(forward(in_use, inputs), view.windows, motion)
        drift = learner.drift.paths(view.windows)
        drifted = network._replace(means=network.means + coordinates(drift)[:, None])
        kinematic = kinematic_paths(view, motion, groups)
        mixture = self._selector.published(drifted, kinematic, groups, view.classes)
        futures = in_world(
            observer.tracks.tick_time, frame, observer.chosen, view, motion, mixture, self._in_use
        )
        if publish:
            publish(futures)

        self._score()
        if view.tick - self._sampled >= STRIDE:
            self._sampled, vehicles = view.tick, is_vehicle(view.classes)
            learner.watch(
                view.select(vehicles), STRIDE * PERIOD, frame.ego if frame.driven else None
            )
            learnt, starting = (predict(weights).paths()[:, 0] for weights in choices)
            starting = np.where(vehicles[:, None], starting, kinematic)
            paths = learnt, starting, motion.constant_velocity(), kinematic, drift
            self._candidates = {t: c for t, c in self._candidates.items() if t > view.tick - FUTURE}
            self._candidates[view.tick] = Candidates(groups, mixture, *paths)
            observer.await_labels(view)
        learner.advance(frame.time, view.tick)
        if learner.state.weights is not choices[0]:
            self._selector.try_new_weights()
        return futures

    def _score(self) -> None:
        before, starting = self._in_use, self._selector.starting
        for view, rows in self._observer.labelled():
            if view.tick not in self._candidates:
                continue
            candidates, future = self._candidates[view.tick].select(rows), view.windows.future
            checked = np.random.default_rng(view.tick).permutation(len(rows))[:CHECKED]
            inside = covered(candidates.published.select(checked), future[checked])
            self._selector.score(candidates, future, checked, inside)
            self._scorer.add(candidates, view.windows, checked, inside)
            self._learner.collect(view, candidates.drift)
        if self._selector.starting != starting:
            self._learner.note(
                "fallback", f"the {'learnt' if starting else 'starting'} weights do better here"
            )
        if self._in_use != before:
            text = "publishing {}: the network's ADE is {:.2f} m, constant velocity's {:.2f} m"
            errors = self._selector.errors(Group.MOVING)
            self._learner.note("fallback", text.format(self._in_use, *errors))
