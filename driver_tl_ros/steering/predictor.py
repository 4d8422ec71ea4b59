"""Samples in, steering predictions out: the core of the node, the replay and the library."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.learner import OnlinePredictor
from driver_tl_ros.learning.workers import InlineWorker, Worker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.road.saving import open_tracker
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import RATE, LaneChange, Sample, State
from driver_tl_ros.signals.aligner import Aligner
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.horizons import HORIZONS, STEPS
from driver_tl_ros.steering.learner import REFIT_DELAY, SteeringLearner
from driver_tl_ros.steering.observer import DriverObserver, LabelledBatch, Tick
from driver_tl_ros.steering.path_and_intent import PathAndIntent
from driver_tl_ros.steering.publishing import Angles, wheel_limits
from driver_tl_ros.steering.results import (
    RecentError,
    SteeringEvent,
    SteeringPrediction,
    SteeringStatus,
    WithheldTick,
)
from driver_tl_ros.steering.scoring import accuracy, outcomes
from driver_tl_ros.steering.source import SourceModel

RECENT_TICKS = 30 * RATE  # that the status scores

Publish = Callable[[SteeringPrediction], None]

_HORIZONS = np.array(HORIZONS)
_HORIZONS.flags.writeable = False  # every prediction shares it


class SteeringPredictor(OnlinePredictor[SteeringPrediction, SteeringStatus]):
    """Predicts a driver's steering at 10 Hz, and adapts to that driver as it goes.

    With no arguments it does what `driver-tl replay` does, and stores nothing. It stores a profile
    if `parameters.driver` names one, or `in_car`, when it also extends `parameters.roads`.
    `on_event` gets each lane change and each withheld tick. `on_next_angle` gets the newest tick's
    time and its angle for the first horizon, before path and intent are worked out. `source` stands
    in for the file `parameters.source`, `roads` for the tracker of the road ahead, and `detector`
    for the lane-change detector.

    `batched` gives the same predictions faster, but up to two seconds late; `flush` gives the last.
    """

    def __init__(
        self,
        parameters: Parameters | None = None,
        *,
        on_event: Callable[[SteeringEvent], None] | None = None,
        on_next_angle: Callable[[float, float], None] | None = None,
        worker: Worker | None = None,
        in_car: bool = False,
        source: SourceModel | None = None,
        detector: Callable[[State], LaneChange | None] | None = None,
        roads: RoadTracker | None = None,
        batched: bool = False,
    ) -> None:
        self._parameters = parameters = parameters or Parameters()
        self._worker = worker or InlineWorker(REFIT_DELAY)
        self._drivers = Drivers(parameters, self._worker, in_car, source)
        self._on_event, self._on_next_angle, self._batched = on_event, on_next_angle, batched
        self.aligner = Aligner(parameters.automation)
        roads = roads or open_tracker(parameters.roads, in_car)
        self._observer = DriverObserver(SignalCheck(parameters), roads)
        self.path_and_intent = PathAndIntent(self._drivers.profile, detector)
        self._topics: Mapping[str, str] = {}
        self._units = "", "auto"
        self._due: list[Tick] = []  # observed, and not yet predicted
        self._recent: deque[SteeringPrediction] = deque(maxlen=RECENT_TICKS)
        self._withheld_ticks = 0
        self._last_withheld: WithheldTick | None = None
        self._last_prediction: SteeringPrediction | None = None
        self.pause(not parameters.learning.enabled)

    @property
    def learner(self) -> SteeringLearner:
        """The present driver's."""
        return self._drivers.learner

    def describe_inputs(
        self, topics: Mapping[str, str], steering_unit: str, speed_unit: str = "auto"
    ) -> None:
        """Each role's topic, and the inputs' units, so that advice can name them."""
        self._topics = topics
        if (steering_unit, speed_unit) != self._units:
            self._observer.check = SignalCheck(self._parameters, steering_unit, speed_unit)
            self._units = steering_unit, speed_unit

    def update(self, sample: Sample, publish: Publish | None = None) -> list[SteeringPrediction]:
        states = self.aligner.add(sample)
        return [each for state in states for each in self.advance(state, publish)] if states else []

    def advance(self, state: State, publish: Publish | None = None) -> list[SteeringPrediction]:
        """As `update`, for a state that is already on the 10 Hz grid."""
        paused = self.learner.paused
        tick = self._observer.observe(state, paused)  # the check, the road ahead and the features
        made = [] if tick and tick.state.continuous else self.flush(publish)
        lane_change = None
        if tick:
            self._due.append(tick)
            steering = None if self._batched else self._predict_steering()
            own = not (state.automated or paused)
            lane_change = self.path_and_intent.observe(tick.state, tick.road, tick.response, own)
            if steering:
                made += self._publish(*steering, publish)
        else:
            self._withheld_ticks += 1
            self._last_withheld = WithheldTick(state.time, self._observer.check.verdict, state)
        if self._on_event and (event := lane_change if tick else self._last_withheld):
            self._on_event(event)
        if batch := self._observer.batch(lane_change):
            made += self.flush(publish)
            self._learn(batch)
        return made

    def flush(self, publish: Publish | None = None) -> list[SteeringPrediction]:
        """The predictions that `batched` has held back."""
        return self._publish(*self._predict_steering(), publish) if self._due else []

    def status(self) -> SteeringStatus:
        learner, source, profile = self.learner, self._drivers.source, self._drivers.profile
        return SteeringStatus(
            verdict=self._observer.check.verdict,
            clock_fault=self.aligner.fault(self._topics),
            input_warning=self.aligner.warning(self._topics),
            withheld_ticks=self._withheld_ticks,
            last_withheld=self._last_withheld,
            last_prediction=self._last_prediction,
            recent_errors=self._recent_errors(),
            lane_changes=self.path_and_intent.detected,
            driver=profile.name if profile else "",
            samples=len(learner.state.rows),
            lane_changes_learnt=len(learner.state.manoeuvres),
            last_refit=learner.last_refit,
            learner=self.path_and_intent.with_problems(
                self._observer.roads.with_problems(self._drivers.status())
            ),
            source_drivers=source.drivers,
            source_simulated=source.simulated,
        )

    def switch_driver(self, name: str) -> None:
        """Save this driver, and go on with another. If that raises, nothing has changed."""
        if self._drivers.switch(name):
            self._observer.restart()
            self._recent.clear()
            believed_until = self._observer.check.verdict.believed_until
            self.path_and_intent.change_driver(self._drivers.profile, believed_until)

    def pause(self, paused: bool = True) -> None:
        self.learner.paused = self._observer.roads.paused = paused

    def reset(self) -> None:
        self.learner.reset()
        self.path_and_intent.reset()
        self._observer.restart()

    def close(self) -> None:
        batch = self._observer.last_batch()
        self.learner.learn(batch)
        intent = self.path_and_intent.close(batch.believed_until)
        problems = [self._drivers.close(), intent, self._observer.roads.close()]
        self._worker.close()
        if problem := "; ".join(filter(None, problems)):
            raise UserError(problem)

    def _predict_steering(self) -> tuple[Angles, str]:
        """For the ticks that are due, with the name of the model."""
        due, learner = self._due, self.learner
        forecast = learner.predict(due[0].state.time, np.array([tick.x for tick in due]))
        angles = Angles.of(forecast, *wheel_limits(due))
        if self._on_next_angle:
            self._on_next_angle(due[-1].state.time, float(angles.mean[-1, 0]))
        return angles, f"adapted-{learner.adopted}" if forecast.adapted else "source"

    def _publish(
        self, angles: Angles, model: str, publish: Publish | None
    ) -> list[SteeringPrediction]:
        due, self._due = self._due, []
        paths = self.path_and_intent.predict(angles.mean, angles.std_on_road, angles.no_road)
        made = [
            SteeringPrediction(
                time=tick.state.time,
                horizons=_HORIZONS,
                mean=angles.mean[n],
                std=angles.std[n],
                model=(model,) * STEPS,
                source_mean=angles.source[n],
                refits=self.learner.adopted,
                state=tick.state,
                verdict=tick.verdict,
                road=tick.road,
                path=path,
                intent=intent,
                furthest=float(angles.furthest[n]),
                no_road_mean=angles.no_road[n],
            )
            for n, (tick, (path, intent)) in enumerate(zip(due, paths, strict=True))
        ]
        if publish:
            for prediction in made:
                publish(prediction)
        self._last_prediction = made[-1]
        self._recent.extend(made)
        return made

    def _learn(self, batch: LabelledBatch) -> None:
        learner = self.learner
        self._drivers.learn(batch)
        if batch.interrupted:
            self.path_and_intent.intent.drop_after(batch.believed_until)
            while self._recent and self._recent[-1].time > batch.believed_until:
                self._recent.pop()
        elif not learner.paused:
            self.path_and_intent.learn(batch.believed_until)
        if self.learner is not learner:  # the driver was forgotten
            self.path_and_intent.change_driver(None, batch.believed_until)

    def _recent_errors(self) -> tuple[RecentError, ...]:
        time, angle = np.reshape(
            [(each.time, each.state.angle) for each in self._recent], (-1, 2)
        ).T
        mean = np.reshape([each.mean for each in self._recent], (-1, STEPS))
        errors = accuracy(mean, outcomes(time, angle, HORIZONS), angle[:, None])
        return tuple(map(RecentError, HORIZONS, errors.rms.tolist(), errors.hold_rms.tolist()))
