"""Samples in, futures out, learning all the while. It reads no clock, and never imports torch."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.predictor import OnlinePredictor
from driver_tl_ros.learning.state_file import state_folder
from driver_tl_ros.learning.workers import InlineWorker, Worker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.samples import Sample, Scene
from driver_tl_ros.signals.alignment.scenes import SceneBuilder
from driver_tl_ros.trajectory.adaptation.learner import TrajectoryLearner
from driver_tl_ros.trajectory.adaptation.model_file import state_file
from driver_tl_ros.trajectory.futures import MODEL, Futures
from driver_tl_ros.trajectory.model.availability import require_torch
from driver_tl_ros.trajectory.model.calibration import widened
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.model.network import predict
from driver_tl_ros.trajectory.selection import Candidates, Selector
from driver_tl_ros.trajectory.status import TrajectoryStatus
from driver_tl_ros.trajectory.tracking.motion import Kinematics, estimate_motion
from driver_tl_ros.trajectory.tracking.observer import Observer, View
from driver_tl_ros.trajectory.tracking.recordings import Framer, follow, instructive
from driver_tl_ros.trajectory.tracking.windows import FUTURE

STRIDE = 4  # ticks between the windows that are learnt from; closer ones are near copies
UPDATE_DELAY = 10.0  # s of data time before new weights take effect, outside the car
STATE_FILE = "trajectory.npz"
Publish = Callable[[Futures], None]


class _Seen(NamedTuple):
    view: View
    mixture: Mixture
    motion: Kinematics


class TrajectoryPredictor(OnlinePredictor[Futures, TrajectoryStatus]):
    """Predicts the next 4 s of the surrounding road users from Objects and Navigation samples.

    With no arguments it behaves as `driver-tl replay` does. Only `in_car` loads and stores what
    is learnt. Training runs in `worker`, by default at once and in this process.
    """

    def __init__(
        self,
        parameters: Parameters | None = None,
        *,
        worker: Worker | None = None,
        in_car: bool = False,
    ) -> None:
        require_torch()
        settings = (parameters or Parameters()).trajectory
        self._worker = worker or InlineWorker(UPDATE_DELAY)
        store = state_file(state_folder() / STATE_FILE) if in_car else None
        self._learner = TrajectoryLearner(settings, self._worker, store)
        self._scenes = SceneBuilder()
        self._framer = Framer(settings.max_vehicles)
        self._observer = Observer()
        self._selector = Selector()
        self._guesses: dict[int, Candidates] = {}  # by tick, until their outcome is known
        self._sampled = 0

    def update(self, sample: Sample, publish: Publish | None = None) -> list[Futures]:
        found = (self._observe(scene, publish) for scene in self._scenes.add(sample))
        return [futures for futures in found if futures is not None]

    def fault(self, topics: Mapping[str, str]) -> str:
        """Why objects cannot be matched with the navigation, if so. `topics` are by role."""
        return self._scenes.fault(topics)

    def status(self) -> TrajectoryStatus:
        learner, latest = self._learner, self._learner.latest
        allocation = latest.allocation if latest else {}
        model_ade, constant_velocity_ade = self._selector.errors
        return TrajectoryStatus(
            scenario=learner.detector.scenario,
            scenarios=len(learner.detector.signatures),
            scenario_changes=learner.changes,
            divergences=dict(latest.divergences) if latest else {},
            memory_shares={n: size / sum(allocation.values()) for n, size in allocation.items()},
            stored_windows=sum(map(len, learner.state.scenarios)),
            model_ade=model_ade,
            constant_velocity_ade=constant_velocity_ade,
            predictor=self._selector.chosen,
            learner=learner.status(),
            events=tuple(learner.events),
            scores=tuple(learner.scores),
        )

    def pause(self, paused: bool = True) -> None:
        self._learner.paused = paused

    def reset(self) -> None:
        self._learner.reset()
        self._learner.note("reset", "all that was learnt is set aside")
        self._selector = Selector()
        self._guesses.clear()

    def close(self) -> None:
        problem = self._learner.close()
        self._worker.close()
        if problem:
            raise UserError(problem)

    def _observe(self, scene: Scene, publish: Publish | None) -> Futures | None:
        """The futures as of this scene, if it completes a tick."""
        frame = self._framer(scene._replace(objects=scene.objects.vehicles()))
        if not (math.isfinite(frame.time) and follow(self._observer, frame)):
            return None
        futures, seen = self._forecast(len(frame.ids) - frame.with_ego)
        if publish:
            publish(futures)
        self._take_labels()
        if seen and seen.view.tick - self._sampled >= STRIDE:
            self._sample(seen.view, Candidates(seen.mixture, seen.motion.constant_velocity()))
        self._learner.advance(frame.time, self._observer.tracks.tick)
        return futures

    def _forecast(self, count: int) -> tuple[Futures, _Seen | None]:
        time, chosen = self._observer.tracks.tick_time, self._selector.chosen
        if not count:
            return Futures.nothing(time, chosen), None
        view = self._observer.view().select(slice(count))
        motion = estimate_motion(view.windows)
        mixture = predict(self._learner.state.weights, view.windows, motion)
        mixture = widened(mixture, self._selector.widening)
        seen = _Seen(view, mixture, motion)
        if chosen != MODEL:
            mixture = self._selector.steady_mixture(motion.constant_velocity())
        return Futures.of(time, view, mixture, chosen), seen

    def _sample(self, view: View, guess: Candidates) -> None:
        self._sampled = view.tick
        self._learner.watch(view, STRIDE, fixed_site=not self._framer.driven)
        usable = instructive(view.windows)
        self._observer.await_labels(view.select(usable))
        self._guesses = {t: g for t, g in self._guesses.items() if t > view.tick - FUTURE}
        self._guesses[view.tick] = guess.select(usable)

    def _take_labels(self) -> None:
        selector, chosen = self._selector, self._selector.chosen
        for view, rows in self._observer.labelled():
            if view.tick in self._guesses:
                selector.score(self._guesses[view.tick].select(rows), view.windows.future)
                self._learner.collect(view)
        if selector.chosen != chosen:
            errors = "the model errs by {:.2f} m, constant velocity by {:.2f} m"
            self._learner.note(
                "fallback", f"publishing {selector.chosen}: {errors.format(*selector.errors)}"
            )
