"""A recording as states, or the reason why it gives none that can be believed."""

from __future__ import annotations

import math
from collections.abc import Iterator

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import State
from driver_tl_ros.signals.aligner import Aligner
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.signals.checks.verdict import Tally


def bag_states(
    recording: Recording, parameters: Parameters, notes: list[str] | None = None
) -> Iterator[State]:
    """Every state. `notes` is told about those that the signal check rejects.

    It ends in a UserError if none is believed, or if a wrong setting spoils most of them.
    """
    if "steering" in recording.assignment.left_out:
        raise UserError(f"{recording.path} has no steering: `driver-tl inspect` lists what it has")
    aligner, tally = Aligner(parameters.automation), Tally()
    check = SignalCheck(
        parameters, recording.converter.steering_unit, recording.converter.speed_unit
    )
    believed = False
    for state in (state for _, each in recording.samples() for state in aligner.add(each)):
        tally.add(verdict := check.update(state))
        believed = believed or verdict.believed_until > -math.inf
        yield state
    names = recording.assignment.names
    if not tally.ticks:
        raise silent(recording, aligner.fault(names))
    if warning := aligner.warning(names):
        raise UserError(f"{recording.path}: {warning}")
    if not believed or tally.remedy():
        cause = "; ".join(tally.notes()) or f"steering is never confirmed: {check.verdict.reason}"
        raise UserError(f"{recording.path}: {cause}")
    if notes is not None:
        notes += tally.notes()


def silent(recording: Recording, clock_fault: str) -> UserError:
    """Why a recording gave no state."""
    cause = clock_fault or (
        "steering and navigation (or speed) never cover the same moment, at 3 Hz and 2 Hz or more; "
        "`driver-tl inspect` shows their rates and clocks"
    )
    return UserError(
        "; ".join(filter(None, [f"{recording.path}: {cause}", recording.converter.problems()]))
    )
