"""Samples in, steering predictions out: the core of the node, the replay and the library."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.predictor import OnlinePredictor
from driver_tl_ros.learning.workers import InlineWorker, Worker
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.samples import LaneChange, Sample, State
from driver_tl_ros.signals.alignment.aligner import Aligner
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.steering.data.features import HORIZONS
from driver_tl_ros.steering.data.outcomes import Labeller, Outcomes, concatenated
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.iwgpr.methods import model_names
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector
from driver_tl_ros.steering.learner import SteeringLearner
from driver_tl_ros.steering.results import (
    RecentError,
    SteeringEvent,
    SteeringPrediction,
    SteeringStatus,
    WithheldTick,
)

REFIT_DELAY = 2.0  # s of data time before a refit takes effect, so that live and offline agree
RECENT_BATCHES = 30  # of about a second each

Publish = Callable[[SteeringPrediction], None]

_HORIZONS = np.array(HORIZONS)
_HORIZONS.flags.writeable = False  # every prediction shares it


class SteeringPredictor(OnlinePredictor[SteeringPrediction, SteeringStatus]):
    """Predicts a driver's steering at 10 Hz, and adapts to that driver as it goes.

    With no arguments it does what `driver-tl replay` does, and stores nothing. It stores a profile
    if `parameters.driver` names one, or `in_car`. `on_event` gets each lane change and each
    withheld tick. `source` stands in for the file `parameters.source`, and `detector` for the
    lane-change detector.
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
    ) -> None:
        self._parameters = parameters = parameters or Parameters()
        self._worker = worker or InlineWorker(REFIT_DELAY)
        self._drivers = Drivers(parameters, self._worker, in_car, source)
        self._source = self._drivers.source
        self._on_event = on_event
        self._detect = detector or LaneChangeDetector().update
        self.aligner = Aligner(parameters.automation)
        self._check, self._unit = SignalCheck(parameters), ""
        self._topics: Mapping[str, str] = {}
        self._labeller = Labeller()
        self._recent: deque[Outcomes] = deque(maxlen=RECENT_BATCHES)
        self._time = -math.inf
        self._after_rejection = False
        self._lane_changes = self._withheld_ticks = 0
        self._last_withheld: WithheldTick | None = None
        self._last_prediction: SteeringPrediction | None = None
        self.pause(not parameters.learning.enabled)

    @property
    def learner(self) -> SteeringLearner:
        """The present driver's rows and model, for experiments that freeze and score them."""
        return self._drivers.learner

    @property
    def needs_objects(self) -> bool:
        return self._source.model.objects or self._parameters.learning.method == "paper"

    def describe_inputs(self, topics: Mapping[str, str], steering_unit: str) -> None:
        """Each role's topic, and what `steering.unit` came to, so that advice can name them."""
        self._topics = topics
        if steering_unit != self._unit:
            self._check, self._unit = SignalCheck(self._parameters, steering_unit), steering_unit

    def update(self, sample: Sample, publish: Publish | None = None) -> list[SteeringPrediction]:
        states = self.aligner.add(sample)
        return [each for state in states if (each := self.advance(state, publish))]

    def advance(self, state: State, publish: Publish | None = None) -> SteeringPrediction | None:
        """As `update`, for a state that is already on the 10 Hz grid. None if it is withheld."""
        verdict, prediction = self._check.update(state), None
        if state.time <= self._time:  # these times will come again, as other moments
            self.learner.drop_pending(roll_back=False)
            self._labeller = Labeller()
        self._time = state.time
        if verdict.rejected:
            self._withhold(WithheldTick(state.time, verdict))
        else:
            if self._after_rejection:
                state = state._replace(continuous=False)
            prediction = self._predict_and_learn(state, publish)
            self.learner.believe(verdict.believed_until)
        self._after_rejection = verdict.rejected
        self._drivers.step(state.time)
        return prediction

    def status(self) -> SteeringStatus:
        learner = self.learner
        return SteeringStatus(
            verdict=self._check.verdict,
            clock_fault=self.aligner.fault(self._topics),
            withheld_ticks=self._withheld_ticks,
            last_withheld=self._last_withheld,
            last_prediction=self._last_prediction,
            recent_errors=self._recent_errors(),
            lane_changes=self._lane_changes,
            driver=learner.profile.name if learner.profile else "",
            samples=len(learner.state.rows),
            lane_changes_learnt=len(learner.state.manoeuvres),
            last_refit=learner.last_refit,
            learner=self._drivers.status(),
            source_drivers=self._source.drivers,
            source_simulated=self._source.simulated,
        )

    def switch_driver(self, name: str) -> None:
        """Save this driver, and go on with another. If that raises, nothing has changed."""
        if self._drivers.switch(name):
            self._labeller = Labeller()
            self._recent.clear()

    def pause(self, paused: bool = True) -> None:
        self.learner.paused = paused

    def reset(self) -> None:
        self.learner.reset()
        self._labeller = Labeller()

    def close(self) -> None:
        problem = self._drivers.close()
        self._worker.close()
        if problem:
            raise UserError(problem)

    def _predict_and_learn(self, state: State, publish: Publish | None) -> SteeringPrediction:
        learner, x = self.learner, self._labeller.features(state)
        forecast = learner.method.predict(x[None])
        self._last_prediction = prediction = SteeringPrediction(
            state.time,
            _HORIZONS,
            state.angle + forecast.mean[0],
            forecast.std[0],
            model_names(forecast.model[0], learner.adopted),
            state.angle + forecast.source[0],
            learner.adopted,
            state,
            self._check.verdict,
        )
        if publish:
            publish(prediction)

        # To the learner, steering during a pause is somebody else's.
        labelled = state._replace(automated=True) if learner.paused else state
        if outcomes := self._labeller.record(labelled, x, forecast):
            self._recent.append(outcomes)
            learner.learn(outcomes)
        if lane_change := self._detect(state):
            self._lane_changes += 1
            self._on_event(lane_change)
            if not learner.paused and (outcomes := self._labeller.during(lane_change)):
                learner.learn_manoeuvre(outcomes)
        return prediction

    def _withhold(self, tick: WithheldTick) -> None:
        """Drop all that rests on the signals since they were last believed."""
        self.learner.believe(tick.verdict.believed_until)
        self.learner.drop_pending(roll_back=True)
        self._labeller = Labeller()
        while self._recent and self._recent[-1].end > tick.verdict.believed_until:
            self._recent.pop()
        self._withheld_ticks += 1
        self._last_withheld = tick
        self._on_event(tick)

    def _recent_errors(self) -> tuple[RecentError, ...]:
        if not self._recent:
            return tuple(RecentError(horizon, math.nan, math.nan) for horizon in HORIZONS)
        recent = concatenated(list(self._recent))
        errors = np.array([recent.forecast.mean - recent.rows.y, recent.rows.y])
        return tuple(map(RecentError, HORIZONS, *np.sqrt((errors**2).mean(axis=1)).tolist()))


class SteeringPipeline(SteeringPredictor):
    """Only for test/drives.py, until it uses test/predicting.py."""

    adapter = SteeringPredictor.learner

    def __init__(self, parameters, drivers, on_prediction, on_event):  # type: ignore[no-untyped-def]  # noqa
        super().__init__(parameters, on_event=on_event)
        self.add = lambda sample: self.update(sample, on_prediction)
