"""The trajectory side of a replay."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.offline.tracks.futures_file import COLUMNS, write_futures
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report.traffic import traffic_facts
from driver_tl_ros.samples import Sample
from driver_tl_ros.trajectory.futures import Futures

if TYPE_CHECKING:
    from driver_tl_ros.trajectory.predictor import TrajectoryPredictor


class TrafficReplay:
    """Predicts a recording's objects. It does nothing if there are none, or it is turned off."""

    def __init__(self, parameters: Parameters, recording: Recording) -> None:
        self.notes: list[str] = []  # complete after `finish`
        self._topics = recording.assignment.names
        self._predictor: TrajectoryPredictor | None = None
        if parameters.trajectory.enabled and "objects" in recording.assignment.chosen:
            from driver_tl_ros.trajectory import predictor  # 0.2 s that steering alone is spared

            try:
                self._predictor = predictor.TrajectoryPredictor(parameters)
                # The rows wait on disk until `finish`, since an hour of them takes 100 MB.
                self._file = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
            except MissingPackageError as error:
                self.notes.append(f"trajectories: left out, because {error}")

    def update(self, sample: Sample) -> list[Futures]:
        return self._predictor.update(sample, self._write) if self._predictor else []

    def finish(self, folder: Path) -> dict[str, Any] | None:
        """Write futures.csv into `folder`, and return the summary's `trajectory` entry."""
        if self._predictor is None:
            return None
        self._predictor.close()
        with self._file, (folder / "futures.csv").open("w", encoding="utf-8", newline="") as file:
            print(COLUMNS, file=file)
            self._file.seek(0)
            shutil.copyfileobj(self._file, file)
        self.notes += filter(None, [self._predictor.fault(self._topics)])
        return traffic_facts(self._predictor.status())

    def _write(self, futures: Futures) -> None:
        write_futures(futures, self._file)
