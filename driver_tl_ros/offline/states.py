"""A recording as checked states, and as the rows that a source model is made of."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import State
from driver_tl_ros.signals.alignment.aligner import Aligner
from driver_tl_ros.signals.checks.plausibility import SteeringCheck, Verdict
from driver_tl_ros.steering.data.collecting import collect
from driver_tl_ros.steering.data.rows import Rows
from driver_tl_ros.steering.iwgpr.source import sample
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector
from driver_tl_ros.steering.storage import profile


class Lesson(NamedTuple):
    rows: Rows
    lane_changes: int
    simulated: bool


def bag_states(recording: Recording, parameters: Parameters) -> Iterator[State]:
    """Ends in a UserError if the steering contradicts the yaw rate, or there is no state."""
    aligner, check = (
        Aligner(parameters.automation),
        SteeringCheck(parameters, recording.converter.steering_unit),
    )
    state = None
    for _, each in recording.samples():
        for state in aligner.add(each):
            check.update(state)
            if check.verdict is Verdict.WRONG:
                raise UserError(f"{recording.path}: {check.message}")
            yield state
    if state is None:
        raise silent(recording, aligner)


def silent(recording: Recording, aligner: Aligner) -> UserError:
    """Why a recording gave no state."""
    cause = aligner.fault(recording.assignment.names) or (
        "steering and navigation never cover the same moment, at 3 Hz and 2 Hz or more; "
        "`driver-tl inspect` shows their rates and clocks"
    )
    return UserError(
        "; ".join(filter(None, [f"{recording.path}: {cause}", recording.converter.problems()]))
    )


def read_lesson(path: Path, parameters: Parameters, drivers: int) -> Lesson:
    """From a bag or a driver's profile, cut down to what one of `drivers` drivers may keep."""
    if path.suffix == ".npz":
        buffer = profile.read(path)
        return Lesson(sample(buffer.rows, drivers), len(buffer.manoeuvres), False)
    recording = Recording(path, parameters)
    detector = LaneChangeDetector()
    rows = collect(bag_states(recording, parameters), detector.update)
    if not len(rows):
        raise UserError(f"{path} holds no two seconds in which the driver steers on the move")
    return Lesson(sample(rows, drivers), len(set(rows.group[rows.manoeuvre])), recording.simulated)
