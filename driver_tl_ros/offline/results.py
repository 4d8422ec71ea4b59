"""Takes a replay's results as they come, for the report and for outputs.mcap."""

from __future__ import annotations

from driver_tl_ros.adas.conflicts import ConflictMonitor
from driver_tl_ros.adas.traffic_messages import OF_CONFLICTS, OF_FUTURES
from driver_tl_ros.offline.outputs_bag import OutputsBag
from driver_tl_ros.report import frames
from driver_tl_ros.report.recorder import Recorder
from driver_tl_ros.steering.path.car_path import CarPath
from driver_tl_ros.steering.results import SteeringEvent, SteeringPrediction, WithheldTick
from driver_tl_ros.trajectory.futures import Futures


class ReplayResults:
    """With no `outputs`, it keeps only what the summary needs."""

    def __init__(self, outputs: OutputsBag | None) -> None:
        self.recorder = Recorder()
        self.scenes = 0  # that have futures
        self._outputs = outputs
        self._monitor = ConflictMonitor()
        self._futures, self._conflicts = frames.futures_recorder(), frames.conflict_recorder()

    def add(self, prediction: SteeringPrediction) -> None:
        self.recorder.add(prediction)
        if self._outputs:
            self._outputs.add(prediction)
            self._find_conflicts(self._outputs, prediction.path)

    def add_event(self, event: SteeringEvent) -> None:
        self.recorder.add_event(event)
        if self._outputs and isinstance(event, WithheldTick):
            self._outputs.withhold(event.time)

    def add_futures(self, futures: Futures) -> None:
        self.scenes += 1
        if self._outputs:
            self._futures.add(futures)
            self._outputs.publish(OF_FUTURES, futures, futures.time)
            self._find_conflicts(self._outputs, futures)

    def layers(self) -> dict[str, frames.Frames]:
        """What the bird's-eye view draws beside the steering log's own."""
        return {"futures": self._futures.finish(), "conflicts": self._conflicts.finish()}

    def _find_conflicts(self, outputs: OutputsBag, predicted: CarPath | Futures) -> None:
        for conflicts in self._monitor.update(predicted):
            self._conflicts.add(conflicts)
            outputs.publish(OF_CONFLICTS, conflicts, conflicts.time)
