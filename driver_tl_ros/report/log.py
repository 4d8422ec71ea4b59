"""Everything that the steering predictor published and withheld during one drive."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.report.frames import Frames
from driver_tl_ros.samples import PERIOD, Array, LaneChange
from driver_tl_ros.steering.habits import Habits

MAX_PAUSE = 3600.0  # s; a longer one is a jump of the clock

_FORMAT = Format("steering log", 1)  # hands a live run to its report; not kept


class WithheldSpan(NamedTuple):
    """Ticks in a row that have no prediction."""

    start: float
    end: float
    ticks: int
    blame: str  # the signal, if the check could tell
    reason: str


@dataclass(frozen=True)
class SteeringLog:
    time: Array  # (predictions,)
    key: Array  # from TickKeys
    angle: Array  # as measured
    speed: Array
    yaw_rate: Array  # NaN where unknown, as is the pose
    pose: Array  # (predictions, 3) x, y and yaw in the world frame
    intent: Array  # (predictions, 2) the probability of a lane change to the left and the right
    automated: Array
    changing_lane: Array
    suspect: Array  # True if a later rejection reached back to it, so its angle may be false
    refits: Array  # adopted so far
    mean: Array  # (predictions, reported horizons)
    std: Array
    source: Array  # the mean of a twin that did not learn
    model: Array  # (predictions,) index into `models`
    models: list[list[str]]  # what gave the mean at each reported horizon
    layers: dict[str, Frames]  # of the bird's-eye view
    lane_changes: list[LaneChange]
    withheld: list[WithheldSpan]
    withheld_after: list[int]  # how many predictions came before each span
    unconfirmed: str  # why steering was never confirmed; empty if it was
    cause: str  # of most withheld ticks
    remedy: str  # a fault and the setting that mends it, if one setting suits the whole drive
    warnings: list[str]  # anything else that limits what the predictions mean
    habits: Habits  # at the end, earlier drives included
    facts: dict[str, Any]

    @property
    def withheld_ticks(self) -> int:
        return sum(span.ticks for span in self.withheld)

    @property
    def start(self) -> float:
        """The first tick's time, whether it was predicted or withheld; 0 if there is none."""
        if self.withheld_after[:1] == [0]:
            return self.withheld[0].start
        return float(self.time[0]) if len(self.time) else 0.0

    @property
    def elapsed(self) -> Array:
        """(predictions,) seconds into the drive. A jump of the clock counts as one tick."""
        steps = np.diff(self.time, prepend=self.start)
        return np.asarray(np.where((steps < 0) | (steps > MAX_PAUSE), PERIOD, steps).cumsum())

    def save(self, path: Path) -> None:
        header = {**vars(self), "layers": list(self.layers)}
        arrays: dict[str, Array] = {}
        for name, each in vars(self).items():
            if isinstance(each, np.ndarray):  # the format holds only finite numbers
                arrays |= {name: np.nan_to_num(header.pop(name)), f"{name}/unknown": np.isnan(each)}
        for name, frames in self.layers.items():
            arrays |= frames.to_arrays(f"{name}/")
        _FORMAT.write(path, header, arrays)

    @staticmethod
    def load(path: Path) -> SteeringLog:
        def build(header: dict[str, Any], arrays: dict[str, Array]) -> SteeringLog:
            saved: dict[str, Any] = header | arrays
            values = {each.name: saved[each.name] for each in fields(SteeringLog)}
            for name in values.keys() & arrays.keys():
                if (unknown := arrays[f"{name}/unknown"]).any():
                    values[name] = np.where(unknown, np.nan, values[name])
            values["layers"] = {n: Frames.from_arrays(arrays, f"{n}/") for n in values["layers"]}
            values["lane_changes"] = [LaneChange(*each) for each in values["lane_changes"]]
            values["withheld"] = [WithheldSpan(*each) for each in values["withheld"]]
            values["habits"] = Habits(*values["habits"])
            return SteeringLog(**values)

        return _FORMAT.read(path, build)
