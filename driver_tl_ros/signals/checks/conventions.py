"""Whether steering agrees with the car's turning in sign and scale, and which setting would.

The thresholds were set on the Genesis and RAV4 drives, and on simulated drives in gusts.
"""

from __future__ import annotations

import math
from enum import Enum, auto

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import State
from driver_tl_ros.signals.checks.comparison import TOLERANCE
from driver_tl_ros.signals.checks.turning import Changes, Correlation, Evidence
from driver_tl_ros.signals.checks.verdict import Fault
from driver_tl_ros.signals.messages.units import better_unit, resolved_unit

ORDINARY = 2.5  # times an ordinary car's steering, either way
LONG, RECENT = 60.0, 5.0  # s of driving: for faint evidence, and for a fault that comes or goes
# Changes of lateral acceleration, m/s^2. A motorway lane change makes about 0.6.
SLIGHT, CLEAR, FIERCE = 0.1, 0.25, 2.0


class Finding(Enum):
    AGREES = auto()
    MIRRORED = auto()
    SCALED = auto()
    UNRELATED = auto()


def judge(evidence: Evidence) -> Finding | None:
    strength, count = abs(evidence.correlation), evidence.support
    if strength < 0.3 and count >= 25 and evidence.turned > FIERCE / 2:
        return Finding.UNRELATED
    # Over a few seconds, any two smooth signals may correlate by chance.
    if count < 4 or strength < (0.5 if evidence.seconds >= 10 else 0.97):
        return None
    # Regressing each signal on the other brackets the true scale, whichever holds the noise.
    least = evidence.scale * strength / evidence.understeer
    most = evidence.scale / strength
    related = strength > 0.85 or count >= (12 if strength > 0.6 else 25)
    turned = evidence.turned > (SLIGHT if strength > 0.95 and count >= 6 else CLEAR)
    large, small = least > TOLERANCE and evidence.steered > FIERCE, most < 1 / TOLERANCE and turned
    if related and (large or small):
        return Finding.SCALED
    if not 1 / TOLERANCE <= evidence.scale <= TOLERANCE * evidence.understeer:
        return None
    # In a slalom a lag looks like a mirror, and then the opposite sign correlates too.
    margin = strength - evidence.rival
    if evidence.correlation < 0:
        # A driver who steers against gusts also opposes the yaw, but never so exactly.
        mirrored = strength > 0.95 or evidence.prompt < (-0.87 if count < 15 else -0.75)
        clear = mirrored and margin > (0.3 if strength > 0.97 else 0.5) and turned
        return Finding.MIRRORED if clear else None
    agrees = evidence.prompt > 0.85 or (related and margin > 0.3 and evidence.prompt > 0)
    return Finding.AGREES if agrees and evidence.turned > SLIGHT else None


class ConventionWatch:
    """A finding stands until the evidence is clear for another."""

    def __init__(self, inputs: Inputs, unit: str) -> None:
        self.finding: Finding | None = None
        self.evidence = Evidence()  # that the finding rests on
        self._last_right: Evidence | None = None
        self._settings = settings = inputs.steering
        native = "wheel_deg" if settings.signals else "wheel_rad"
        self._unit = unit or resolved_unit(settings.unit, native)
        self._gain = inputs.vehicle.wheelbase * settings.ratio
        self._changes = Changes(inputs.vehicle.wheelbase, settings.ratio)
        self.forget()

    def forget(self) -> None:
        """Drop the evidence so far, which a fault has spoilt."""
        self._long, self._recent = Correlation(self._gain, LONG), Correlation(self._gain, RECENT)

    def acquit(self) -> None:
        """Steering fits the car's learnt response again, which shows sooner than a correlation."""
        if self._last_right and self.finding is not Finding.AGREES:
            self.finding, self.evidence = Finding.AGREES, self._last_right
            self.forget()

    def update(self, state: State, usable: bool) -> None:
        change = self._changes.update(state, usable)
        if change is None:
            return
        evidence, recent = self._long.add(change), self._recent.add(change)
        finding, lately = judge(evidence), judge(recent)
        if lately and lately is not finding:
            finding, evidence = lately, recent
        faulty = self.finding not in (None, Finding.AGREES)
        ordinary = finding is Finding.AGREES and 1 / ORDINARY < evidence.excess < ORDINARY
        if not finding or (faulty and finding is Finding.AGREES and not ordinary):
            return
        if ordinary:
            self._last_right = evidence
        if self.finding and finding is not self.finding:
            self.forget()
        self.finding, self.evidence = finding, evidence

    def fault(self, sign_is_the_cause: bool) -> Fault | None:
        """A size without its sign, or a mirrored heading, can also look like mirrored steering."""
        if self.finding is Finding.SCALED:
            excess = self.evidence.excess
            size = f"{excess:.0f} times larger" if excess > 1 else f"{1 / excess:.0f} times smaller"
            return self.wrong_scale(f"steering is {size} than the yaw rate implies", excess)
        if self.finding is Finding.UNRELATED:
            return Fault("steering does not follow the car's turning: it is some other signal")
        if self.finding is not Finding.MIRRORED:
            return None
        if self._last_right and sign_is_the_cause:
            return Fault("steering has become mirrored: it goes left when the car turns right")
        reason = (
            "steering goes left when the car turns right. The data cannot tell whether steering or "
            "navigation is mirrored"
        )
        if not sign_is_the_cause:
            return Fault(reason, "")
        reason += (
            ". A north-east-down world needs navigation.axes:=ned, and a yaw rate that is positive "
            "to the right yaw_rate.scale:=-1; else it is steering"
        )
        return Fault(reason, "", (("steering.sign", -self._settings.sign),))

    def wrong_scale(self, cause: str, excess: float) -> Fault:
        if self._last_right:  # no setting suits both the drive so far and the rest
            return Fault(cause)
        if unit := better_unit(self._settings, self._unit, excess):
            return Fault(cause, remedy=(("steering.unit", unit),))
        scale = float(f"{self._settings.scale / excess:.3g}")
        reason = f"{cause}, which no steering.unit explains"
        return Fault(reason, remedy=(("steering.scale", scale),) if math.isfinite(scale) else ())
