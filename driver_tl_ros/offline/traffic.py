"""The trajectory side of a replay."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report.traffic import traffic_facts
from driver_tl_ros.samples import Sample
from driver_tl_ros.trajectory.futures import Futures
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor


class TrafficReplay:
    """Predicts a recording's objects. It does nothing if there are none, or it is turned off."""

    def __init__(self, parameters: Parameters, recording: Recording) -> None:
        self.notes: list[str] = []  # complete after `finish`
        self._topics = recording.assignment.names
        self._predictor: TrajectoryPredictor | None = None
        if parameters.trajectory.enabled and "objects" in recording.assignment.chosen:
            try:
                self._predictor = TrajectoryPredictor(parameters)
            except MissingPackageError as error:
                self.notes.append(f"trajectories: left out, because {error}")

    def update(self, sample: Sample) -> list[Futures]:
        return self._predictor.update(sample) if self._predictor else []

    def finish(self, folder: Path) -> dict[str, Any] | None:
        """The summary's `trajectory` entry."""
        if self._predictor is None:
            return None
        self._predictor.close()
        self.notes += filter(None, [self._predictor.fault(self._topics)])
        return traffic_facts(self._predictor.status())
