"""What a bag shows about the settings that it needs."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import from_values, to_values
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.standard import ROLE_OF
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.recordings.timing import Timing, clock_corrections
from driver_tl_ros.signals.alignment.aligner import Aligner
from driver_tl_ros.signals.checks.plausibility import SteeringCheck, Verdict
from driver_tl_ros.signals.checks.turning import Evidence, Turning
from driver_tl_ros.signals.messages.can import angle_signals
from driver_tl_ros.signals.messages.catalog import DEFAULTS
from driver_tl_ros.signals.messages.units import better_unit
from driver_tl_ros.signals.roles import NO_TOPIC, REQUIRED, ROLES, AmbiguousRoleError, topic_setting

ENOUGH = 900.0  # s of driving to estimate from
ATTEMPTS = 4  # a unit guessed at standstill, the unit, the sign, and the confirmation
RATIOS = (5.0, 40.0)  # an estimate outside is not a steering ratio


class Inspection:
    """`run` reads the bag again after each correction, so the final settings are tried ones."""

    def __init__(self, bag: Bag, parameters: Parameters) -> None:
        self.bag, self.parameters = bag, parameters
        self.roles: dict[str, list[str]] = {}  # by topic
        self.timings: dict[str, Timing] = {}  # by role, before any `time_offset` is corrected
        self.notes: list[str] = []
        self.reasons: dict[str, str] = {}  # for each setting that was changed

    def run(self) -> None:
        """Raises UserError where no settings can be found; what was learnt until then stays."""
        self._choose_topics()
        self._check_clocks()
        self._check_steering()

    def _set(self, values: dict[str, Any], reason: str) -> None:
        self.parameters = from_values(to_values(self.parameters) | values)
        self.reasons |= dict.fromkeys(values, reason)

    def _choose_topics(self) -> None:
        while True:
            try:
                chosen = Recording(self.bag, self.parameters).assignment.chosen
                break
            except AmbiguousRoleError as error:
                if error.setting.startswith(REQUIRED):
                    raise
                self._set({error.setting: NO_TOPIC}, f"choose from {', '.join(error.topics)}")
            except UserError:
                steering = self.parameters.steering
                if steering.dbc and not steering.signals:
                    likely = ", ".join(angle_signals(steering.dbc)) or "none"
                    self.notes.append(f"likely steering.signals in the DBC: {likely}")
                raise
        for role, choice in chosen.items():
            self.roles.setdefault(choice.topic, []).append(role)
            if role in REQUIRED or choice.topic != DEFAULTS.get(role, ("",))[0]:
                self._set({topic_setting(role): choice.topic}, choice.msgtype)

    def _check_clocks(self) -> None:
        recording, failure = Recording(self.bag, self.parameters), None
        timings: dict[str, Timing] = defaultdict(Timing)
        try:
            for received, sample in recording.samples():
                timings[ROLE_OF[type(sample)]].add(received, sample.time)
        except UserError as error:
            failure = error
        useless = {
            f"{role}.stamp": "receive"
            for role in ROLES
            if getattr(self.parameters, role).stamp == "header"
            and (
                (role in timings and timings[role].frozen)
                or (role not in timings and f"{role}.stamp:=" in recording.converter.problems(role))
            )
        }
        if useless:
            self._set(useless, "the stamps are zero or stand still")
            self._check_clocks()
            return
        self.timings = dict(timings)
        self.notes += recording.notes
        if failure:
            raise failure
        self._set(clock_corrections(timings, self.parameters), "its clock is off the others")

    def _check_steering(self) -> None:
        for _ in range(ATTEMPTS):
            check, evidence, unit = self._read_steering()
            if check.verdict is Verdict.WRONG:
                self._set(check.correction, check.message.partition(";")[0])
                continue
            if check.verdict is Verdict.UNKNOWN:
                self.notes.append(
                    "steering: sign, unit and ratio are NOT confirmed, and nothing is learnt until "
                    "they are; record a drive with some bends or lane changes"
                )
                return
            # Degrees at the tyre pass for radians at the wheel: they are only 3.8 times apart.
            better = better_unit(self.parameters.steering, unit, evidence.excess)
            if not 1 / 3 < evidence.excess < 3 and better:
                reason = f"steering is {evidence.excess:.2g} times what the yaw rate implies"
                self._set({"steering.unit": better}, reason)
                continue
            self._estimate_ratio(evidence, unit)
            return
        raise UserError(f"no settings make steering agree with the yaw rate: {check.message}")

    def _read_steering(self) -> tuple[SteeringCheck, Evidence, str]:
        recording = Recording(self.bag, self.parameters, REQUIRED)
        unit, ratio = recording.converter.steering_unit, self.parameters.steering.ratio
        check, aligner = SteeringCheck(self.parameters, unit), Aligner()
        whole = Turning(self.parameters.vehicle.wheelbase, ratio, memory=math.inf)
        for state in (state for _, sample in recording.samples() for state in aligner.add(sample)):
            check.update(state)
            whole.update(state)
            if check.verdict is Verdict.WRONG or whole.seconds > ENOUGH:
                break
        return check, whole.evidence(), unit

    def _estimate_ratio(self, evidence: Evidence, unit: str) -> None:
        steering, wheelbase = self.parameters.steering, self.parameters.vehicle.wheelbase
        place, _, measure = unit.partition("_")
        self.notes.append(
            f"steering: sign {steering.sign:+.0f} and unit {measure} at the {place} agree with the "
            f"yaw rate (correlation {evidence.correlation:.2f})"
        )
        if place == "tyre":
            self.notes.append("steering: a tyre angle cannot show the ratio; set steering.ratio")
            return
        ratio = round(steering.ratio * evidence.excess, 1)
        basis = f"for a wheelbase of {wheelbase:g} m and ordinary understeer"
        self.notes.append(f"steering: the ratio is about {ratio:g}, {basis}")
        unset = steering.ratio == Parameters().steering.ratio
        if unset and evidence.correlation > 0.8 and RATIOS[0] < ratio < RATIOS[1]:
            self._set({"steering.ratio": ratio}, f"estimated {basis}")
