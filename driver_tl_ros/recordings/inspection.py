"""What a recording shows about the settings that it needs."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import from_values, to_values
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.standard import ROLE_OF
from driver_tl_ros.recordings.kinds import Log
from driver_tl_ros.recordings.proposals.proposing import propose
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.recordings.timing import Timing, clock_corrections
from driver_tl_ros.recordings.trials import Trial, trial
from driver_tl_ros.signals.checks.verdict import Fault
from driver_tl_ros.signals.messages.catalog import DEFAULTS
from driver_tl_ros.signals.messages.steering import UnsignedAngleError
from driver_tl_ros.signals.messages.units import better_unit
from driver_tl_ros.signals.roles import (
    NO_TOPIC,
    REQUIRED,
    ROLES,
    AmbiguousRoleError,
    Assignment,
    topic_setting,
)

ATTEMPTS = 10  # each may find one more setting
MIN_ROAD_SAMPLES = 10
MAX_WITHHELD = 0.05  # share of the ticks, above which nothing is estimated
MAX_UNCERTAINTY = 0.25  # relative
RATIOS = (5.0, 40.0)  # an estimate outside is not a steering ratio


class Inspection:
    """`run` reads it again after each correction, so the final settings are tried ones.

    `partial` is as in Recording.
    """

    def __init__(self, log: Log, parameters: Parameters, partial: bool = False) -> None:
        self.log, self.parameters, self._partial = log, parameters, partial
        self.roles: dict[str, list[str]] = {}  # by topic
        self.timings: dict[str, Timing] = {}  # by role, before any `time_offset` is corrected
        self.notes: list[str] = []
        self.reasons: dict[str, str] = {}  # for each setting that was changed

    def run(self) -> None:
        """Raises UserError where no settings can be found; what was learnt until then stays."""
        self._propose()
        assignment = self._choose_topics()
        self._check_clocks()
        if "steering" in assignment.chosen and "navigation" not in assignment.missing:
            self._check_signals()

    def _propose(self) -> None:
        for values, reason in propose(self.log, self.parameters):
            self._set(values, reason)
            if values:
                self.notes.append(f"found {', '.join(values)}: {reason}")

    def _set(self, values: dict[str, Any], reason: str) -> None:
        self.parameters = self._with(values)
        self.reasons |= dict.fromkeys(values, reason)

    def _with(self, values: dict[str, Any]) -> Parameters:
        return from_values(to_values(self.parameters) | values)

    def _choose_topics(self) -> Assignment:
        while True:
            try:
                assignment = Recording(self.log, self.parameters, partial=self._partial).assignment
                break
            except AmbiguousRoleError as error:
                if error.setting.startswith((*REQUIRED, "speed")):
                    raise
                self._set({error.setting: NO_TOPIC}, f"choose from {', '.join(error.topics)}")
            except UnsignedAngleError as error:
                self._choose_sign_signal(error)
        for role, choice in assignment.chosen.items():
            self.roles.setdefault(choice.topic, []).append(role)
            # A road line that was only found may prove to be the car's own history.
            default = choice.topic == DEFAULTS.get(role, ("",))[0]
            if isinstance(self.log, Bag) and (role in REQUIRED or not (default or role == "road")):
                self._set({topic_setting(role): choice.topic}, choice.msgtype)
        return assignment

    def _choose_sign_signal(self, error: UnsignedAngleError) -> None:
        """The one with which steering follows the car's turning, either way round."""
        setting = "steering.sign_signal"
        trials = {name: trial(self.log, self._with({setting: name})) for name in error.candidates}
        best = max(trials, key=lambda name: trials[name].following, default="")
        if not best or not trials[best].following:
            raise error
        self._set({setting: best}, f"{error.name} is only the angle's size")

    def _check_clocks(self) -> None:
        recording, failure = Recording(self.log, self.parameters, partial=self._partial), None
        timings: dict[str, Timing] = defaultdict(Timing)
        try:
            for received, sample in recording.samples():
                timings[ROLE_OF[type(sample)]].add(received, sample.time)
        except UserError as error:
            failure = error
        # A path may be latched, and then its old stamp says nothing about its clock.
        latched = "road" in timings and timings["road"].samples < MIN_ROAD_SAMPLES
        useless = {
            f"{role}.stamp": "receive"
            for role in ROLES
            if getattr(self.parameters, role).stamp == "header"
            and not (latched and role == "road")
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
        # Navigation is reported on once its settings are final.
        converter = recording.converter
        early = [each for each in converter.findings() if each.startswith("navigation")]
        early += converter.problems("navigation").split(" | ")
        self.notes += [note for note in recording.notes if failure or note not in early]
        if failure:
            raise failure
        if latched:
            del timings["road"]
        self._set(clock_corrections(timings, self.parameters), "its clock is off the others")

    def _check_signals(self) -> None:
        for _ in range(ATTEMPTS):
            result = trial(self.log, self.parameters)
            if not (mend := result.correction or self._better_unit(result)):
                self._conclude(result)
                return
            self._set(dict(mend.remedy), mend.reason)
            self.notes.append(f"{mend.reason}; the file has {mend.settings}")
        raise UserError(f"no settings make the signals agree: {'; '.join(result.tally.notes())}")

    def _better_unit(self, result: Trial) -> Fault | None:
        """Degrees at the tyre pass for radians at the wheel: they are only 3.8 times apart."""
        excess = result.evidence.excess
        if not result.tally.confirmed or 1 / 3 < excess < 3:
            return None
        unit = better_unit(self.parameters.steering, result.unit, excess)
        reason = f"steering is {excess:.2g} times what the yaw rate implies"
        return Fault(reason, remedy=(("steering.unit", unit),)) if unit else None

    def _conclude(self, result: Trial) -> None:
        tally = result.tally
        if not tally.confirmed and tally.rejected > tally.ticks / 2:
            raise UserError(f"{self.log.path}: {'; '.join(tally.notes())}")
        self.notes += [note for note in result.notes if note not in self.notes] + tally.notes()
        if not tally.confirmed and not result.turns:
            self.notes.append("steering: sign and unit are NOT confirmed, so check them yourself")
        elif not tally.confirmed:
            self.notes.append(
                "steering: sign, unit and ratio are NOT confirmed, and nothing is learnt until "
                "they are" + ("" if tally.notes() else "; record a drive with some bends")
            )
        elif tally.rejected > MAX_WITHHELD * tally.ticks or tally.findings:
            self.notes.append("steering: no ratio is estimated from a drive with such faults")
        else:
            self._estimate_ratio(result)

    def _estimate_ratio(self, result: Trial) -> None:
        steering, wheelbase = self.parameters.steering, self.parameters.vehicle.wheelbase
        place, _, measure = result.unit.partition("_")
        self.notes.append(
            f"steering: sign {steering.sign:+.0f} and unit {measure} at the {place} agree with the "
            f"yaw rate (correlation {result.evidence.correlation:.2f})"
        )
        if place == "tyre":
            self.notes.append("steering: a tyre angle cannot show the ratio; set steering.ratio")
            return
        ratio = round(result.response.gain / wheelbase, 1)
        basis = f"for a wheelbase of {wheelbase:g} m"
        self.notes.append(f"steering: the ratio is about {ratio:g}, {basis}")
        unset = steering.ratio == Parameters().steering.ratio
        if (
            unset
            and result.response.uncertainty < MAX_UNCERTAINTY
            and RATIOS[0] < ratio < RATIOS[1]
        ):
            self._set({"steering.ratio": ratio}, f"estimated {basis}")
