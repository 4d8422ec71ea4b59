"""The one place that decides, at every tick, whether the signals can be believed."""

from __future__ import annotations

import math

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import State
from driver_tl_ros.signals.checks import plausibility
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.signals.checks.verdict import Belief, Verdict


class SignalCheck:
    """`inputs` are the user's own settings, and `unit` is the converter's `steering_unit`.

    A remedy gives the value to set, which depends on both.
    """

    def __init__(self, inputs: Inputs, unit: str = "") -> None:
        self.verdict = Verdict()
        self.response = SteeringResponse(inputs.steering.ratio * inputs.vehicle.wheelbase)
        self._check = plausibility.SteeringCheck(inputs, unit)

    def update(self, state: State) -> Verdict:
        check, until = self._check, self.verdict.believed_until
        check.update(state)
        if check.verdict is plausibility.Verdict.WRONG:
            reason, remedy = check.message.partition(";")[0], tuple(check.correction.items())
            self.verdict = Verdict(Belief.REJECTED, reason, "steering", remedy, until)
        elif check.verdict is plausibility.Verdict.CONFIRMED:
            self.verdict = Verdict(Belief.CONFIRMED, check.message, believed_until=state.time)
        elif math.isnan(state.yaw_rate):
            reason = "there is no yaw rate to confirm the sign and unit of steering"
            self.verdict = Verdict(reason=reason, believed_until=state.time)
        return self.verdict
