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
from driver_tl_ros.steering.data.outcomes import BATCH, Labeller
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector
from driver_tl_ros.steering.learner import SteeringLearner
from driver_tl_ros.steering.publishing import DueTick, RecentPredictions, predictions
from driver_tl_ros.steering.reach import furthest
from driver_tl_ros.steering.results import (
    LaneIntent,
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
    `on_event` gets each lane change and each withheld tick. `source` stands in for the file
    `parameters.source`, `roads` for the tracker of the road ahead, and `detector` for the
    lane-change detector.

    `batched` gives the same predictions faster, but up to a second late; `flush` gives the last.
    """

    def __init__(
        self,
        parameters: Parameters | None = None,
        *,
        on_event: Callable[[SteeringEvent], None] = lambda _: None,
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
        self._on_event = on_event
        self._detect = detector or LaneChangeDetector().update
        self.aligner = Aligner(parameters.automation)
        roads = roads or open_tracker(parameters.roads, in_car)
        self._observer, self._unit = DriverObserver(parameters, roads), ""
        self._topics: Mapping[str, str] = {}
        self._batch = BATCH if batched else 1
        self._due: list[DueTick] = []
        self._in_force = self.learner.method, 0  # when those ticks came, with the refits adopted
        self._recent = RecentPredictions()
        self._lane_changes = self._withheld_ticks = 0
        self._last_lane_change: LaneChange | None = None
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
            self._recent.drop_after(verdict.believed_until)
        if tick is None:
            self._withheld_ticks += 1
            self._last_withheld = WithheldTick(state.time, verdict)
            self._on_event(self._last_withheld)
        else:
            if learner.method is not self._in_force[0]:
                made += self.flush(publish)
                self._in_force = learner.method, learner.adopted
            limit = furthest(observer.check.response, state.speed)
            near = state.lane_offset if abs(state.lane_offset) < 2 else 0.0
            sides = [0.02 + max(side * near, 0.0) ** 2 / 5 for side in (1, -1)]
            intent = LaneIntent(sides[0], sides[1], self._lane_changes, self._last_lane_change)
            response = observer.check.response
            self._due.append(DueTick(tick, state, verdict, observer.road, limit, response, intent))
            if len(self._due) >= self._batch:
                made += self.flush(publish)
            self._learn(state._replace(continuous=False) if after_rejection else state)
        self._drivers.step(state.time)
        return made

    def flush(self, publish: Publish | None = None) -> list[SteeringPrediction]:
        """The predictions that `batched` has held back."""
        if not self._due:
            return []
        made, self._due = predictions(self._due, *self._in_force), []
        if publish:
            for prediction in made:
                publish(prediction)
        self._last_prediction = made[-1]
        self._recent.extend(made)
        return made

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
            lane_changes=self._lane_changes,
            driver=learner.profile.name if learner.profile else "",
            samples=len(learner.state.rows),
            lane_changes_learnt=len(learner.state.manoeuvres),
            last_refit=learner.last_refit,
            learner=self._observer.roads.with_problems(self._drivers.status()),
            source_drivers=self._source.drivers,
            source_simulated=self._source.simulated,
        )

    def switch_driver(self, name: str) -> None:
        """Save this driver, and go on with another. If that raises, nothing has changed."""
        if self._drivers.switch(name):
            self._observer.labeller, self._recent = Labeller(), RecentPredictions()

    def pause(self, paused: bool = True) -> None:
        self.learner.paused = self._observer.roads.paused = paused

    def reset(self) -> None:
        self.learner.reset()
        self._observer.labeller = Labeller()

    def close(self) -> None:
        problem = "; ".join(filter(None, [self._drivers.close(), self._observer.roads.close()]))
        self._worker.close()
        if problem:
            raise UserError(problem)

    def _learn(self, state: State) -> None:
        labeller, learner = self._observer.labeller, self.learner
        if outcomes := labeller.labelled():
            learner.learn(outcomes)
        if lane_change := self._detect(state):
            self._lane_changes += 1
            self._last_lane_change = lane_change
            self._on_event(lane_change)
            if not learner.paused and (outcomes := labeller.during(lane_change)):
                learner.learn_manoeuvre(outcomes)
