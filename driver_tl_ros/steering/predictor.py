"""Samples in, steering predictions out: the core of the node, the replay and the library."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.predictor import OnlinePredictor
from driver_tl_ros.learning.workers import InlineWorker, Worker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.road.saving import open_tracker
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import LaneChange, Sample, State
from driver_tl_ros.signals.alignment.aligner import Aligner
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.steering.data.observer import DriverObserver
from driver_tl_ros.steering.data.outcomes import BATCH, Labeller, Tick
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.learner import SteeringLearner
from driver_tl_ros.steering.outlook import Outlook
from driver_tl_ros.steering.publishing import (
    DueAngles,
    DueTick,
    RecentPredictions,
    predict_angles,
    predictions,
)
from driver_tl_ros.steering.reach import furthest
from driver_tl_ros.steering.results import (
    SteeringEvent,
    SteeringPrediction,
    SteeringStatus,
    WithheldTick,
)

REFIT_DELAY = 2.0  # s of data time before a refit takes effect, so that live and offline agree

Publish = Callable[[SteeringPrediction], None]


class SteeringPredictor(OnlinePredictor[SteeringPrediction, SteeringStatus]):
    """Predicts a driver's steering at 10 Hz, and adapts to that driver as it goes.

    With no arguments it does what `driver-tl replay` does, and stores nothing. It stores a profile
    if `parameters.driver` names one, or `in_car`, when it also extends `parameters.roads`.
    `on_event` gets each lane change and each withheld tick. `on_next_angle` gets the newest tick's
    time and its angle for the first horizon, before path and intent are worked out. `source` stands
    in for the file `parameters.source`, `roads` for the tracker of the road ahead, and `detector`
    for the lane-change detector.

    `batched` gives the same predictions faster, but up to a second late; `flush` gives the last.
    """

    def __init__(
        self,
        parameters: Parameters | None = None,
        *,
        on_event: Callable[[SteeringEvent], None] = lambda _: None,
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
        self._source = self._drivers.source
        self._on_event, self._on_next_angle = on_event, on_next_angle
        self.outlook = Outlook(self.learner.profile, detector)
        self.aligner = Aligner(parameters.automation)
        roads = roads or open_tracker(parameters.roads, in_car)
        self._observer, self._unit = DriverObserver(parameters, roads), ""
        self._topics: Mapping[str, str] = {}
        self._batch = BATCH if batched else 1
        self._due: list[DueTick] = []
        self._in_force = self.learner.method, 0  # when those ticks came, with the refits adopted
        self._recent = RecentPredictions()
        self._withheld_ticks = 0
        self._last_withheld: WithheldTick | None = None
        self._last_prediction: SteeringPrediction | None = None
        self.pause(not parameters.learning.enabled)

    @property
    def learner(self) -> SteeringLearner:
        """The present driver's rows and model, for experiments that freeze and score them."""
        return self._drivers.learner

    def describe_inputs(self, topics: Mapping[str, str], steering_unit: str) -> None:
        """Each role's topic, and what `steering.unit` came to, so that advice can name them."""
        self._topics = topics
        if steering_unit != self._unit:
            self._observer.check = SignalCheck(self._parameters, steering_unit)
            self._unit = steering_unit

    def update(self, sample: Sample, publish: Publish | None = None) -> list[SteeringPrediction]:
        states = self.aligner.add(sample)
        return [each for state in states for each in self.advance(state, publish)] if states else []

    def advance(self, state: State, publish: Publish | None = None) -> list[SteeringPrediction]:
        """As `update`, for a state that is already on the 10 Hz grid."""
        observer, learner = self._observer, self.learner
        after_rejection = observer.check.verdict.rejected
        # To the learner, steering during a pause is somebody else's.
        tick = observer.observe(state._replace(automated=True) if learner.paused else state)
        verdict, made = observer.check.verdict, []
        learner.believe(verdict.believed_until)
        if observer.interrupted:
            made += self.flush(publish)
            learner.drop_pending()
            self.outlook.intent.drop_after(verdict.believed_until)
            self._recent.drop_after(verdict.believed_until)
        if tick is None:
            self._withheld_ticks += 1
            self._last_withheld = WithheldTick(state.time, verdict)
            self._on_event(self._last_withheld)
        else:
            made += self._predict(tick, state, state.continuous and not after_rejection, publish)
        self._drivers.step(state.time)
        if self.learner is not learner:  # the driver was forgotten
            self.outlook.change_driver(None, verdict.believed_until)
        return made

    def flush(self, publish: Publish | None = None) -> list[SteeringPrediction]:
        """The predictions that `batched` has held back."""
        return self._complete(self._angles(), publish) if self._due else []

    def status(self) -> SteeringStatus:
        learner = self.learner
        return SteeringStatus(
            verdict=self._observer.check.verdict,
            clock_fault=self.aligner.fault(self._topics),
            input_warning=self.aligner.warning(self._topics),
            withheld_ticks=self._withheld_ticks,
            last_withheld=self._last_withheld,
            last_prediction=self._last_prediction,
            recent_errors=self._recent.errors(),
            lane_changes=self.outlook.detected,
            driver=learner.profile.name if learner.profile else "",
            samples=len(learner.state.rows),
            lane_changes_learnt=len(learner.state.manoeuvres),
            last_refit=learner.last_refit,
            learner=self.outlook.with_problems(
                self._observer.roads.with_problems(self._drivers.status())
            ),
            source_drivers=self._source.drivers,
            source_simulated=self._source.simulated,
        )

    def switch_driver(self, name: str) -> None:
        """Save this driver, and go on with another. If that raises, nothing has changed."""
        if self._drivers.switch(name):
            self._observer.labeller, self._recent = Labeller(), RecentPredictions()
            believed_until = self._observer.check.verdict.believed_until
            self.outlook.change_driver(self.learner.profile, believed_until)

    def pause(self, paused: bool = True) -> None:
        self.learner.paused = self._observer.roads.paused = paused

    def reset(self) -> None:
        self.learner.reset()
        self.outlook.reset()
        self._observer.labeller = Labeller()

    def close(self) -> None:
        intent = self.outlook.close(self._observer.check.verdict.believed_until)
        problem = "; ".join(
            filter(None, [self._drivers.close(), intent, self._observer.roads.close()])
        )
        self._worker.close()
        if problem:
            raise UserError(problem)

    def _predict(
        self, tick: Tick, state: State, continuous: bool, publish: Publish | None
    ) -> list[SteeringPrediction]:
        observer, learner, made = self._observer, self.learner, []
        verdict, response = observer.check.verdict, observer.check.response
        if learner.method is not self._in_force[0] or not continuous:
            made += self.flush(publish)
            self._in_force = learner.method, learner.adopted
        limit = furthest(response, state.speed)
        self._due.append(DueTick(tick, state, verdict, observer.road, limit))
        angles = self._angles() if len(self._due) >= self._batch else None
        watched = state if continuous else state._replace(continuous=False)
        own = not (state.automated or learner.paused)
        lane_change = self.outlook.observe(watched, observer.road, response, own)
        if angles:
            made += self._complete(angles, publish)

        if outcomes := observer.labeller.labelled():
            made += self.flush(publish)
            learner.learn(outcomes)
            if not learner.paused:
                self.outlook.learn(verdict.believed_until)
        if lane_change:
            self._on_event(lane_change)
            if not learner.paused and (outcomes := observer.labeller.during(lane_change)):
                learner.learn_manoeuvre(outcomes)
        return made

    def _angles(self) -> DueAngles:
        angles = predict_angles(self._due, *self._in_force)
        if self._on_next_angle:
            self._on_next_angle(self._due[-1].state.time, float(angles.mean[-1, 0]))
        return angles

    def _complete(self, angles: DueAngles, publish: Publish | None) -> list[SteeringPrediction]:
        made = predictions(self._due, angles, self.outlook.predict(angles.mean, angles.std))
        self._due = []
        if publish:
            for prediction in made:
                publish(prediction)
        self._last_prediction = made[-1]
        self._recent.extend(made)
        return made
