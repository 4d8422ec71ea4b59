"""Whether the steering signal agrees with how the car turns, in sign and in scale."""

from __future__ import annotations

import math
from enum import Enum

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import RATE, State
from driver_tl_ros.signals.checks.turning import Evidence, Turning
from driver_tl_ros.signals.messages.steering import REACH
from driver_tl_ros.signals.messages.units import better_unit, resolved_unit

TOLERANCE = 5.0  # times; less is ordinary variety between cars
MEMORY = 60.0  # s of driving
RESTART = 2.0  # s of silence after which the signal may come from another source or setting
UNREACHABLE_STATES = RATE  # in a row
# Changes of lateral acceleration, m/s^2. A motorway lane change makes about 0.6.
SLIGHT, CLEAR, FIERCE = 0.1, 0.25, 2.0


class Verdict(Enum):
    UNKNOWN = "unknown"
    CONFIRMED = "confirmed"
    WRONG = "wrong"


class SteeringCheck:
    """A verdict stands until the evidence is clear for the other.

    `inputs` are the user's own settings, and `unit` is the converter's `steering_unit`: the
    message gives the value to set, which depends on both.
    """

    def __init__(self, inputs: Inputs, unit: str = "") -> None:
        self.verdict = Verdict.UNKNOWN
        self.message = "waiting for a bend or a lane change to confirm the steering signal"
        self.evidence = Evidence()
        self.correction: dict[str, float | str] = {}  # the setting that a WRONG message names
        self._settings = settings = inputs.steering
        native = "wheel_deg" if settings.signals else "wheel_rad"
        self._unit = unit or resolved_unit(settings.unit, native)
        self._reach = max(REACH, settings.ratio)  # a tyre turns less than a radian
        self._wheelbase = inputs.vehicle.wheelbase
        self._turning = Turning(self._wheelbase, settings.ratio, MEMORY)
        self._time = math.nan
        self._unreachable = 0

    def update(self, state: State) -> None:
        if abs(state.time - self._time) > RESTART and self.verdict is not Verdict.UNKNOWN:
            self._turning = Turning(self._wheelbase, self._settings.ratio, MEMORY)
        self._time = state.time
        self._unreachable = self._unreachable + 1 if abs(state.angle) > self._reach else 0
        if self._turning.update(state):
            self.evidence = self._turning.evidence()
            self._judge(self.evidence)
        if self._unreachable >= UNREACHABLE_STATES:
            excess = self.evidence.excess if abs(self.evidence.correlation) > 0.8 else 0.0
            self._wrong_scale(
                f"steering stays near {math.degrees(state.angle):.0f} degrees, beyond any wheel",
                excess if excess > TOLERANCE else math.degrees(1),
            )

    def _judge(self, evidence: Evidence) -> None:
        strength, count = abs(evidence.correlation), evidence.support
        # Over a few seconds, any two smooth signals may correlate by chance.
        if count < 4 or strength < (0.5 if evidence.seconds >= 10 else 0.97):
            return
        # Regressing each signal on the other brackets the true scale, whichever holds the noise.
        least = evidence.scale * strength / evidence.understeer
        most = evidence.scale / strength
        related = strength > 0.85 or count >= (12 if strength > 0.6 else 25)
        turned = evidence.turned > (SLIGHT if strength > 0.95 and count >= 6 else CLEAR)
        plausible = 1 / TOLERANCE <= evidence.scale <= TOLERANCE * evidence.understeer
        # In a slalom a lag looks like a mirror, and then the opposite sign correlates too.
        margin = strength - evidence.rival
        if related and least > TOLERANCE and evidence.steered > FIERCE:
            cause = f"steering is {evidence.excess:.0f} times larger than the yaw rate implies"
            self._wrong_scale(cause, evidence.excess)
        elif related and most < 1 / TOLERANCE and turned:
            cause = f"steering is {1 / evidence.excess:.0f} times smaller than the yaw rate implies"
            self._wrong_scale(cause, evidence.excess)
        elif plausible and evidence.correlation < 0:
            # A driver who steers against gusts also opposes the yaw, but never so exactly.
            mirrored = strength > 0.95 or evidence.prompt < (-0.87 if count < 15 else -0.75)
            if mirrored and margin > (0.3 if strength > 0.97 else 0.5) and turned:
                self.verdict = Verdict.WRONG
                self.correction = {"steering.sign": -self._settings.sign}
                self.message = (
                    "steering is mirrored: it goes left when the car turns right; "
                    f"set steering.sign:={-self._settings.sign:.0f}"
                )
        elif plausible and evidence.turned > SLIGHT and not self._unreachable:
            agrees = evidence.prompt > 0.85 or (related and margin > 0.3 and evidence.prompt > 0)
            mended = count >= 15 and 1 / 2 < evidence.excess < 2
            if agrees and (self.verdict is not Verdict.WRONG or mended):
                self.verdict, self.message = Verdict.CONFIRMED, "steering agrees with the yaw rate"

    def _wrong_scale(self, cause: str, excess: float) -> None:
        settings = self._settings
        if unit := better_unit(settings, self._unit, excess):
            self.correction = {"steering.unit": unit}
            remedy = f"set steering.unit:={unit}"
        else:
            scale = float(f"{settings.scale / excess:.3g}")
            self.correction = {"steering.scale": scale}
            remedy = (
                f"no steering.unit explains that, so correct it at its source, or set "
                f"steering.scale:={scale:g}"
            )
        self.verdict, self.message = Verdict.WRONG, f"{cause}; {remedy}"
