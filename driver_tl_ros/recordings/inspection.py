"""What a recording shows about the settings that it needs.

The signals are found, their clocks compared, and the result is run through the signal check.
"""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.parameters.loading import from_values, to_values
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.standard import ROLE_OF
from driver_tl_ros.recordings.kinds import Log
from driver_tl_ros.recordings.proposals import propose
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.recordings.signal_search import QUANTITIES, UnitEvidence
from driver_tl_ros.samples import RATE
from driver_tl_ros.signals.aligner import Aligner
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.signals.checks.conventions import Evidence
from driver_tl_ros.signals.checks.motion import STANDING
from driver_tl_ros.signals.checks.response import SteeringResponse
from driver_tl_ros.signals.checks.verdict import Fault, Tally
from driver_tl_ros.signals.messages.catalog import DEFAULTS
from driver_tl_ros.signals.messages.scalars import UnsignedAngleError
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
MIN_CONFIRMED = 0.1  # share of the ticks, below which a drive with a quarter withheld is refused
MAX_UNCERTAINTY = 0.25  # relative
RATIOS = (5.0, 40.0)  # an estimate outside is not a steering ratio
SMALL_WHEELBASE = 1.6  # m: a kart or a model car, whose ratio may be near 1
SPEED_UNITS_APART = (1.5, 6.0)  # how much too large steering looks if km/h or mph are read as m/s
# For each setting that names an optional signal, the settings that leave the signal out. The least
# useful signal comes first.
OPTIONAL: dict[str, dict[str, Any]] = {
    "navigation.heading_field": {"navigation.heading_field": NO_TOPIC},
    "navigation.position_fields": {"navigation.position_fields": [NO_TOPIC]},
    "yaw_rate.field": {"yaw_rate.topic": NO_TOPIC, "yaw_rate.field": ""},
    "yaw_rate.signals": {"yaw_rate.topic": NO_TOPIC, "yaw_rate.signals": []},
}
MAX_REJECTED = 300 * RATE  # ticks, after which a trial with a remedy stops reading
GAP = 0.5  # s without a sample
PAUSE = 10.0  # s
# Seconds by which a stream may be off before its clock is blamed, and not its latency.
MAX_LATENCY = {"steering": 0.5, "navigation": 0.5}
MAX_OTHER_LATENCY = 1.0


class Timing:
    """One stream's rate, gaps and clock."""

    def __init__(self) -> None:
        self.samples = self.gaps = self.repeats = self.reversals = 0
        self.longest_gap = 0.0
        self._last = math.nan
        self._steps, self._seconds = 0, 0.0
        self._leads: list[float] = []  # one a second
        self._due = -math.inf

    def add(self, received: float, stamp: float) -> None:
        step, self._last = stamp - self._last, stamp
        self.samples += 1
        self.gaps += step > GAP
        self.repeats += step == 0
        self.reversals += step < 0
        if 0 <= step < PAUSE:
            self._steps, self._seconds = self._steps + 1, self._seconds + step
        if step > self.longest_gap:
            self.longest_gap = step
        if received >= self._due:
            self._due = received + 1
            self._leads.append(stamp - received)

    @property
    def rate(self) -> float:
        """Samples a second, long pauses aside."""
        return self._steps / self._seconds if self._seconds else 0.0

    @property
    def lead(self) -> float:
        """Seconds by which stamps are typically ahead of the time of arrival."""
        return statistics.median(self._leads)

    @property
    def frozen(self) -> bool:
        """The stamp hardly ever moves on, so it cannot be the time of the measurement."""
        return self.repeats > 0.9 * self.samples


class Trial(NamedTuple):
    """One reading through the signal check."""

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


class Inspection:
    """`run` reads the recording again after each correction, so the final settings are tested.

    `partial` is as in Recording.
    """

    def __init__(self, log: Log, parameters: Parameters, partial: bool = False) -> None:
        self.log, self.parameters, self._partial = log, parameters, partial
        self.roles: dict[str, list[str]] = {}  # by topic
        self.timings: dict[str, Timing] = {}  # by role, before any `time_offset` is corrected
        self.notes: list[str] = []
        self.reasons: dict[str, str] = {}  # for each setting that was changed
        # How each role's unit is known. A bag's messages only imply theirs, by their types.
        certain = parameters.steering.unit != "auto" and not isinstance(log, Bag)
        self._units = {"steering": UnitEvidence.CERTAIN if certain else UnitEvidence.CONVENTION}

    def run(self) -> None:
        """Raises UserError where no settings can be found; what was learnt until then stays."""
        self._propose()
        assignment = self._choose_topics()
        self._check_clocks()
        self._ask_if_guessed("speed")
        if "steering" in assignment.chosen and "navigation" not in assignment.missing:
            self._check_signals()
        self._ask_if_guessed("steering")

    def _propose(self) -> None:
        for values, reason, role, basis in propose(self.log, self.parameters):
            self._set(values, reason)
            self._units[role] = basis
            if basis is UnitEvidence.GUESS:  # a guessed unit is not reported as found
                values.pop(f"{role}.unit", None)
            if values:
                self.notes.append(f"{_in_words(values)}: {reason}")

    def _ask_if_guessed(self, role: str) -> None:
        if self._units.get(role) is UnitEvidence.GUESS:
            raise self._question(role, f"the unit of its {role} is missing or unknown")

    def _question(self, role: str, cause: str) -> UserError:
        return UserError(
            f"{self.log.path}: {cause}. Add -p {role}.unit:=UNIT, which is one of "
            f"{', '.join(QUANTITIES[role])}; with {role}.scale for any other unit"
        )

    def _set(self, values: dict[str, Any], reason: str) -> None:
        self.parameters = self._with(values)
        self.reasons |= dict.fromkeys(values, reason)

    def _with(self, values: dict[str, Any]) -> Parameters:
        return from_values(to_values(self.parameters) | values)

    def _recording(self) -> Recording:
        return Recording(self.log, self.parameters, partial=self._partial)

    def _choose_topics(self) -> Assignment:
        while True:
            try:
                assignment = self._recording().assignment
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
        recording, failure = self._recording(), None
        timings: dict[str, Timing] = defaultdict(Timing)
        try:
            for received, sample in recording.samples():
                timings[ROLE_OF[type(sample)]].add(received, sample.time)
        except UserError as error:
            failure = error
        self.timings = dict(timings)
        # A path may be latched, and then its old stamp says nothing about its clock.
        if "road" in timings and timings["road"].samples < MIN_ROAD_SAMPLES:
            del timings["road"]
        stopped = [
            role
            for role in ROLES
            if getattr(self.parameters, role).stamp == "header"
            and (timings[role].frozen if role in timings else _stamped_zero(recording, role))
        ]
        if stopped:
            by_arrival = {f"{role}.stamp": "receive" for role in stopped}
            self._set(by_arrival, "the stamps are zero or stand still")
            self._check_clocks()
            return
        # Navigation is reported on once its settings are final.
        converter = recording.converter
        early = [each for each in converter.findings() if each.startswith("navigation")]
        early += converter.problems("navigation").split(" | ")
        self.notes += [note for note in recording.notes if failure or note not in early]
        if failure:
            raise failure
        if not isinstance(self.log, Bag):
            self.notes.append("{} rows or frames read, {} dropped".format(*self.log.counts()))
        self._set(clock_corrections(timings, self.parameters), "its clock is off the others")

    def _check_signals(self) -> None:
        for _ in range(ATTEMPTS):
            result = trial(self.log, self.parameters)
            if mend := result.correction or self._better_unit(result):
                mend = self._checked(mend, result)
                self._set(dict(mend.remedy), mend.reason)
                self.notes.append(f"{mend.reason}; the file has {mend.settings}")
            elif not self._leave_out_a_misfit(result):
                self._conclude(result)
                return
        raise UserError(f"no settings make the signals agree: {'; '.join(result.tally.notes())}")

    def _checked(self, mend: Fault, result: Trial) -> Fault:
        """The remedy to apply. Raises UserError where only the user can choose one.

        The data shows only the product of steering's unit, the ratio and the wheelbase. So a
        remedy must not overrule a stated unit, rescale a small vehicle's steering or rest on a
        guessed unit.
        """
        remedy, excess = dict(mend.remedy), result.evidence.excess
        if not remedy.keys() & {"steering.unit", "steering.scale", "steering.ratio"}:
            return mend
        ratio, wheelbase = self.parameters.steering.ratio, self.parameters.vehicle.wheelbase
        measure = result.unit.partition("_")[2]  # `rad` or `deg`
        cause = (
            f"in {measure}, steering is {excess:.2g} times what the car's turning implies "
            f"for a ratio of {ratio:g} and a wheelbase of {wheelbase:g} m"
        )
        cause = mend.reason if math.isnan(excess) else cause
        least, most = SPEED_UNITS_APART
        if self._units.get("speed") is UnitEvidence.CONVENTION and least < excess < most:
            raise self._question("speed", f"{cause}, if the speed is in m/s")
        unit, basis = str(remedy.get("steering.unit", "")), self._units["steering"]
        if basis is UnitEvidence.GUESS and unit not in QUANTITIES["steering"]:
            raise self._question("steering", cause)
        overruled = basis is UnitEvidence.CERTAIN and not unit.endswith(measure)
        if excess < 1 and ratio == Parameters().steering.ratio:
            small = wheelbase < SMALL_WHEELBASE  # and so without a car's understeer
            fitted = round(ratio * (result.evidence.scale if small else excess), 1)
            if (small and fitted > 0.5) or (overruled and fitted > 1.5):
                return Fault(cause, remedy=(("steering.ratio", fitted),))
        if overruled or (not unit and excess < 1):
            raise UserError(
                f"{self.log.path}: {cause}. For a small vehicle, add -p vehicle.wheelbase:=METRES; "
                "else set steering.unit or steering.scale"
            )
        return mend

    def _leave_out_a_misfit(self, result: Trial) -> bool:
        """An optional signal that was only found is dropped, if the drive is sound without it."""
        tally = result.tally
        if tally.rejected <= MAX_WITHHELD * tally.ticks:
            return False
        (worst, _), *_ = tally.faults()
        if worst.reason == STANDING.reason:  # the yaw rate follows the wheel, so it is sound
            return False
        for setting, values in OPTIONAL.items():
            if setting not in self.reasons or (parameters := self._with(values)) == self.parameters:
                continue
            without = trial(self.log, parameters)
            # With nothing left to check steering against, its own faults would vanish too.
            checked = without.following >= tally.confirmed + tally.rejected / 2
            halved = worst.blame == "navigation" and without.tally.rejected < tally.rejected / 2
            if checked or halved:
                self._set(values, f"left out, because {worst.reason}")
                self.notes.append(f"{setting} is left out, because {worst.reason}")
                return True
        return False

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
        if tally.confirmed < MIN_CONFIRMED * tally.ticks and tally.rejected > tally.ticks / 4:
            causes = tally.notes()
            if not tally.faults()[0][0].blame:
                causes.append("if the yaw rate is the wrong one, add -p yaw_rate.topic:=none")
            raise UserError(f"{self.log.path}: {'; '.join(causes)}")
        self.notes += [note for note in result.notes if note not in self.notes] + tally.notes()
        if tally.confirmed:
            self._units["steering"] = UnitEvidence.CERTAIN
        if not tally.confirmed and not result.turns:
            ask = ". If it is positive to the right, add -p steering.sign:=-1"
            self.notes.append(
                "steering: sign and unit are NOT confirmed, since there is no yaw rate"
                + ask * (self.parameters.steering.sign == 1)
            )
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
        if "steering.scale" in self.reasons:
            self.notes.append(f"steering: the scale is estimated for a ratio of {steering.ratio:g}")
            return
        if place == "tyre":
            self.notes.append("steering: a tyre angle cannot show the ratio; set steering.ratio")
            return
        ratio = round(result.response.gain / wheelbase, 1)
        basis = f"for a wheelbase of {wheelbase:g} m"
        self.notes.append(f"steering: the ratio is about {ratio:g}, {basis}")
        unset = steering.ratio == Parameters().steering.ratio
        sure = result.response.uncertainty < MAX_UNCERTAINTY and RATIOS[0] < ratio < RATIOS[1]
        if unset and sure:
            self._set({"steering.ratio": ratio}, f"estimated {basis}")


def trial(log: Log, parameters: Parameters) -> Trial:
    recording = Recording(log, parameters, REQUIRED)
    unit = recording.converter.steering_unit
    check, aligner, tally = SignalCheck(parameters, unit), Aligner(), Tally()
    turns = False
    for state in (state for _, sample in recording.samples() for state in aligner.add(sample)):
        turns = turns or not math.isnan(state.yaw_rate)
        tally.add(check.update(state))
        if tally.rejected == MAX_REJECTED and check.verdict.rejected and tally.remedy():
            break
    converter = recording.converter
    # What the converter has corrected by itself comes first: the verdicts before that are void.
    made = converter.navigation.motion.corrections() if converter.navigation else None
    verdict = tally.remedy()
    correction = made or (verdict and Fault(verdict.reason, verdict.blame, verdict.remedy))
    notes = [*converter.findings(), *filter(None, converter.problems().split(" | "))]
    return Trial(tally, correction, check.evidence, check.response, unit, notes, turns)


def clock_corrections(timings: Mapping[str, Timing], inputs: Inputs) -> dict[str, Any]:
    """The `time_offset` of each stream that is off.

    Of steering and navigation, the one nearer to the recorder's clock is taken to be right.
    """
    reference = min(
        (timings[role].lead for role in MAX_LATENCY if role in timings), key=abs, default=0.0
    )
    return {
        f"{role}.time_offset": round(getattr(inputs, role).time_offset - ahead, 3)
        for role, timing in timings.items()
        if abs(ahead := timing.lead - reference) > MAX_LATENCY.get(role, MAX_OTHER_LATENCY)
    }


def _stamped_zero(recording: Recording, role: str) -> bool:
    return f"{role}.stamp:=" in recording.converter.problems(role)


def _in_words(values: Mapping[str, Any]) -> str:
    texts = (" + ".join(v) if isinstance(v, list) else str(v) for v in values.values())
    return ", ".join(f"{name} is {text}" for name, text in zip(values, texts, strict=True))
