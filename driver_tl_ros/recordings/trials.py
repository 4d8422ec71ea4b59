"""One reading of a recording through the signal check, with given settings."""

from __future__ import annotations

import math
from typing import NamedTuple

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.kinds import Log
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import RATE
from driver_tl_ros.signals.alignment.aligner import Aligner
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.signals.checks.tally import Tally
from driver_tl_ros.signals.checks.turning import Evidence
from driver_tl_ros.signals.checks.verdict import Fault
from driver_tl_ros.signals.roles import REQUIRED

ENOUGH = 300 * RATE  # rejected ticks that settle a remedy, without reading on


class Trial(NamedTuple):
    tally: Tally
    correction: Fault | None  # the next to make
    evidence: Evidence
    response: SteeringResponse
    unit: str  # what `steering.unit` came to
    notes: list[str]  # on navigation's conventions, and on dropped messages
    turns: bool  # the car has a yaw rate

    @property
    def following(self) -> int:
        """Ticks in which steering follows the car's turning, if perhaps mirrored or scaled."""
        mendable = sum(ticks for verdict, ticks in self.tally.faults() if verdict.remedy)
        return self.tally.confirmed + mendable


def trial(log: Log, parameters: Parameters) -> Trial:
    recording = Recording(log, parameters, REQUIRED)
    unit = recording.converter.steering_unit
    check, aligner, tally = SignalCheck(parameters, unit), Aligner(), Tally()
    turns = False
    for state in (state for _, sample in recording.samples() for state in aligner.add(sample)):
        turns = turns or not math.isnan(state.yaw_rate)
        tally.add(check.update(state))
        if tally.rejected == ENOUGH and check.verdict.rejected and tally.remedy():
            break
    converter = recording.converter
    # What the converter has corrected by itself comes first: the verdicts before that are void.
    made = converter.navigation.motion.corrections() if converter.navigation else None
    verdict = tally.remedy()
    correction = made or (verdict and Fault(verdict.reason, verdict.blame, verdict.remedy))
    notes = [*converter.findings(), *filter(None, converter.problems().split(" | "))]
    return Trial(tally, correction, check.evidence, check.response, unit, notes, turns)
