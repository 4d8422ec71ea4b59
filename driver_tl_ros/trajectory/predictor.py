"""Scenes in, futures out, learning all the while. It reads no clock, and never imports torch."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from driver_tl_ros.learning.workers import Worker
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Scene
from driver_tl_ros.trajectory.availability import require_torch
from driver_tl_ros.trajectory.coach import Coach
from driver_tl_ros.trajectory.dgsm.lesson import Lesson
from driver_tl_ros.trajectory.futures import MODEL, Futures
from driver_tl_ros.trajectory.model.calibration import widened
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.model.network import predict
from driver_tl_ros.trajectory.referee import Guess, Referee
from driver_tl_ros.trajectory.status import Status
from driver_tl_ros.trajectory.tracking.motion import Motion, estimate_motion
from driver_tl_ros.trajectory.tracking.observer import Observer, View
from driver_tl_ros.trajectory.tracking.recordings import Framer, follow, instructive
from driver_tl_ros.trajectory.tracking.windows import FUTURE

STRIDE = 4  # ticks between the windows that are learnt from; closer ones are near copies
Publish = Callable[[Futures], None]


class _Seen(NamedTuple):
    view: View
    mixture: Mixture
    motion: Motion


class Forecaster:
    def __init__(self, parameters: Trajectory, worker: Worker, state_path: Path | None) -> None:
        require_torch()
        self._coach = Coach(parameters, worker, state_path)
        self._framer = Framer(parameters.max_vehicles)
        self._observer = Observer()
        self._referee = Referee()
        self._guesses: dict[int, Guess] = {}  # by tick, until their outcome is known
        self._sampled = 0
        self._futures = Futures.nothing(0.0, MODEL)

    def observe(self, scene: Scene, publish: Publish = lambda _: None) -> Futures:
        """The futures as of this scene. Between the 10 Hz ticks, the latest ones again.

        New ones go to `publish` before anything is learnt from the scene, which adds no delay.
        """
        if not math.isfinite(scene.objects.time):
            return self._futures
        frame = self._framer(scene)
        if follow(self._observer, frame):
            self._futures, seen = self._forecast(len(frame.ids) - frame.with_ego)
            publish(self._futures)
            self._coach.collect(frame.time)
            self._take_labels()
            if seen and seen.view.tick - self._sampled >= STRIDE:
                self._sample(seen.view, Guess(seen.mixture, seen.motion.constant_velocity()))
            self._coach.assign(self._observer.tracks.tick)
        return self._futures

    def status(self) -> Status:
        coach, latest = self._coach, self._coach.latest
        allocation = latest.allocation if latest else {}
        model_ade, constant_velocity_ade = self._referee.errors
        return Status(
            scenario=coach.detector.scenario,
            scenarios=len(coach.detector.signatures),
            scenario_changes=coach.changes,
            divergences=dict(latest.divergences) if latest else {},
            memory_shares={n: size / sum(allocation.values()) for n, size in allocation.items()},
            stored_windows=sum(map(len, coach.knowledge.scenarios)),
            model_ade=model_ade,
            constant_velocity_ade=constant_velocity_ade,
            predictor=self._referee.speaker,
            updates_adopted=coach.adopted,
            updates_rejected=coach.rejected,
            learning=isinstance(coach.running, Lesson),
            paused=coach.paused,
            problem=coach.problem,
            events=tuple(coach.events),
            scores=tuple(coach.scores),
        )

    def pause(self, paused: bool) -> None:
        """While paused, predictions go on, and no traffic is kept or learnt from."""
        self._coach.paused = paused

    def reset(self) -> None:
        """Back to the starting weights and an empty memory. What is stored is set aside."""
        self._coach.reset()
        self._referee = Referee()
        self._guesses.clear()

    def close(self) -> None:
        """Save whatever the worker has not. Stop the worker first."""
        self._coach.close()

    def _forecast(self, count: int) -> tuple[Futures, _Seen | None]:
        time, speaker = self._observer.tracks.tick_time, self._referee.speaker
        if not count:
            return Futures.nothing(time, speaker), None
        view = self._observer.view().select(slice(count))
        motion = estimate_motion(view.windows)
        mixture = predict(self._coach.knowledge.weights, view.windows, motion)
        mixture = widened(mixture, self._referee.widening)
        seen = _Seen(view, mixture, motion)
        if speaker != MODEL:
            mixture = self._referee.steady_mixture(motion.constant_velocity())
        return Futures.of(time, view, mixture, speaker), seen

    def _sample(self, view: View, guess: Guess) -> None:
        self._sampled = view.tick
        self._coach.watch(view, STRIDE, fixed_site=not self._framer.driven)
        usable = instructive(view.windows)
        self._observer.await_labels(view.select(usable))
        self._guesses = {t: g for t, g in self._guesses.items() if t > view.tick - FUTURE}
        self._guesses[view.tick] = guess.select(usable)

    def _take_labels(self) -> None:
        referee, speaker = self._referee, self._referee.speaker
        for view, rows in self._observer.labelled():
            if view.tick in self._guesses:
                referee.score(self._guesses[view.tick].select(rows), view.windows.future)
                self._coach.study(view)
        if referee.speaker != speaker:
            errors = "the model errs by {:.2f} m, constant velocity by {:.2f} m"
            self._coach.note(
                "speaker", f"{referee.speaker} speaks: {errors.format(*referee.errors)}"
            )
