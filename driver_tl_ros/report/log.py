"""Everything that the steering core said during one drive."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.samples import Array, LaneChange
from driver_tl_ros.steering.data.features import HORIZONS
from driver_tl_ros.steering.predictor import Prediction, SteeringPipeline

REPORTED = (0.1, 0.5, 1.0)  # s
REPORTED_STEPS = [HORIZONS.index(horizon) for horizon in REPORTED]
_FORMAT = Format("steering log", 1)  # hands a live run to its report; not kept


@dataclass(frozen=True)
class SteeringLog:
    table: Array  # a row for each state: the columns below
    lane_changes: list[LaneChange]
    facts: dict[str, Any]

    time = property(lambda self: self.table[:, 0])
    angle = property(lambda self: self.table[:, 1])
    refits = property(lambda self: self.table[:, 2].astype(int))  # adopted so far
    # Each (states, reported horizons):
    mean = property(lambda self: self.table[:, 3:6])
    std = property(lambda self: self.table[:, 6:9])
    speaker = property(lambda self: self.table[:, 9:12].astype(int))
    source = property(lambda self: self.table[:, 12:15])

    def save(self, path: Path) -> None:
        _FORMAT.write(
            path, {"facts": self.facts, "lane_changes": self.lane_changes}, {"table": self.table}
        )

    @staticmethod
    def load(path: Path) -> SteeringLog:
        return _FORMAT.read(
            path,
            lambda header, arrays: SteeringLog(
                arrays["table"],
                [LaneChange(*each) for each in header["lane_changes"]],
                header["facts"],
            ),
        )


@dataclass
class Recorder:
    lane_changes: list[LaneChange] = field(default_factory=list)
    _values: array[float] = field(default_factory=lambda: array("d"))

    def add(self, prediction: Prediction) -> None:
        self._values.extend((prediction.state.time, prediction.state.angle, prediction.refits))
        for values in (prediction.mean, prediction.std, prediction.speaker, prediction.source):
            self._values.extend([values[step] for step in REPORTED_STEPS])

    def finish(self, pipeline: SteeringPipeline) -> SteeringLog:
        adapter, source = pipeline.adapter, pipeline.drivers.source
        facts = {
            "refits_adopted": adapter.adopted,
            "refits_rejected": adapter.rejected,
            "lane_changes": len(self.lane_changes),
            "lane_changes_learnt": len(adapter.buffer.manoeuvres),
            "steering_check": pipeline.check.verdict.name.lower(),
            "source": {"drivers": source.drivers, "simulated": source.simulated},
        }
        return SteeringLog(np.frombuffer(self._values).reshape(-1, 15), self.lane_changes, facts)
