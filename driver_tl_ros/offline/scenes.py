"""What the trajectory predictor reads of a recording."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Sample
from driver_tl_ros.trajectory.sensing.frames import Frame, FrameBuilder


def traffic_samples(path: Path, parameters: Parameters) -> Iterator[Sample]:
    recording = Recording(path, parameters, ("navigation", "objects", "road"))
    if "objects" not in recording.assignment.chosen:
        raise UserError(f"{path} has no topic of objects: `driver-tl inspect` lists what it has")
    return (sample for _, sample in recording.samples())


def bag_frames(path: Path, parameters: Parameters) -> Iterator[Frame]:
    builder = FrameBuilder(parameters.navigation)
    for sample in traffic_samples(path, parameters):
        yield from builder.add(sample)
