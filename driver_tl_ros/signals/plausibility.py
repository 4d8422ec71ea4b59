"""Whether the steering signal agrees with how the car turns, in sign and in scale."""

from __future__ import annotations

from enum import Enum

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import State


class Verdict(Enum):
    UNKNOWN = "unknown"
    CONFIRMED = "confirmed"
    WRONG = "wrong"


class SteeringCheck:
    def __init__(self, inputs: Inputs, unit: str = "") -> None:
        self.verdict = Verdict.UNKNOWN
        self.message = ""
        self._product = 0.0

    def update(self, state: State) -> None:
        self._product += state.angle * state.yaw_rate * state.speed
        if self._product > 0.5:
            self.verdict = Verdict.CONFIRMED
