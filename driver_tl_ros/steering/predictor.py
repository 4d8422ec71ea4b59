"""Samples in, steering predictions out: the core that the node and the offline replay share."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.samples import Array, LaneChange, Sample, State
from driver_tl_ros.signals.alignment.aligner import Aligner
from driver_tl_ros.signals.checks.plausibility import SteeringCheck, Verdict
from driver_tl_ros.steering.adapter import Adapter
from driver_tl_ros.steering.data.features import STEPS
from driver_tl_ros.steering.data.outcomes import Labeller, Outcomes
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.iwgpr.blend import CANDIDATES
from driver_tl_ros.steering.iwgpr.methods import ADAPTED, MEAN, SOURCE, SPEAKER, STD
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector

REFIT_DELAY = 2.0  # s of data time before a refit takes effect, so that live and offline agree
RECENT_BATCHES = 30  # of about a second each


class Prediction(NamedTuple):
    state: State
    mean: Array  # (horizons,) the angle
    std: Array
    speaker: Array  # (horizons,) index into CANDIDATES of the weightiest candidate
    source: Array  # (horizons,) the angle by the unadapted source model
    refits: int  # adopted so far


def speaker_name(speaker: int, refits: int) -> str:
    return f"adapted-{refits}" if speaker == ADAPTED else CANDIDATES[speaker]


class SteeringPipeline:
    """`on_prediction` is called before any learning from that state, so learning adds no delay."""

    def __init__(
        self,
        parameters: Parameters,
        drivers: Drivers,
        on_prediction: Callable[[Prediction], None],
        on_lane_change: Callable[[LaneChange], None],
    ) -> None:
        self.drivers = drivers
        self.aligner = Aligner(parameters.automation)
        self.check = SteeringCheck(parameters)
        self._parameters, self._unit = parameters, ""
        self.learning = parameters.learning.enabled
        self.lane_changes = 0
        self.last: Prediction | None = None
        self._on_prediction = on_prediction
        self._on_lane_change = on_lane_change
        self.detect = LaneChangeDetector().update
        self._labeller = Labeller()
        self._recent: deque[Outcomes] = deque(maxlen=RECENT_BATCHES)

    @property
    def adapter(self) -> Adapter:
        return self.drivers.adapter

    @property
    def trusted(self) -> bool:
        return self.check.verdict is Verdict.CONFIRMED

    def fault(self, topics: Mapping[str, str]) -> str:
        """Why the inputs, though present, give no predictions."""
        if self.check.verdict is Verdict.WRONG:
            return self.check.message
        return self.aligner.fault(topics)

    def expect_unit(self, unit: str) -> None:
        """Say what `steering.unit` came to for the topic in use, which the check's advice needs."""
        if unit != self._unit:
            self.check, self._unit = SteeringCheck(self._parameters, unit), unit

    def add(self, sample: Sample) -> None:
        for state in self.aligner.add(sample):
            self.advance(state)

    def switch_driver(self, name: str) -> None:
        if self.drivers.switch(name, self.trusted):
            self._labeller = Labeller()
            self._recent.clear()

    def reset(self) -> None:
        self.drivers.reset()
        self._labeller = Labeller()

    def close(self) -> str:
        """Save what has been learnt. Returns why that failed, if it did."""
        return self.drivers.close(self.trusted)

    def recent_errors(self) -> tuple[Array, Array]:
        """RMS error (horizons,) over the last half minute, and that of holding the angle."""
        if not self._recent:
            return np.full(STEPS, np.nan), np.full(STEPS, np.nan)
        y = np.concatenate([outcomes.rows.y for outcomes in self._recent])
        mean = np.concatenate([outcomes.said[:, MEAN] for outcomes in self._recent])
        return np.sqrt(((mean - y) ** 2).mean(axis=0)), np.sqrt((y**2).mean(axis=0))

    def advance(self, state: State) -> None:
        adapter = self.adapter
        x = self._labeller.features(state)
        said = adapter.predictor.predict(x[None])[0]
        self.check.update(state)
        wrong = self.check.verdict is Verdict.WRONG
        if not wrong:
            angle = state.angle
            self.last = Prediction(
                state,
                angle + said[MEAN],
                said[STD],
                said[SPEAKER],
                angle + said[SOURCE],
                adapter.adopted,
            )
            self._on_prediction(self.last)

        # To the learner, a pause and a wrong signal are both somebody else's steering.
        foreign = state._replace(automated=True) if wrong or not self.learning else state
        if outcomes := self._labeller.record(foreign, x, said):
            self._recent.append(outcomes)
            adapter.learn(outcomes)
        if (lane_change := self.detect(state)) and not wrong:
            self.lane_changes += 1
            self._on_lane_change(lane_change)
            if self.learning and (outcomes := self._labeller.during(lane_change)):
                adapter.learn_manoeuvre(outcomes)
        if wrong:
            adapter.discard_waiting()
        adapter.step(state.time, self.trusted and self.learning)
