"""Which of many signals are steering, speed and yaw rate, and in which units.

Names and stated units come first. The data chooses among the signals that those leave, and
settles a missing unit where only one is physically possible.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np

from driver_tl_ros.recordings.columns import column
from driver_tl_ros.recordings.series import (
    MOVING,
    SAME_SPEED,
    Series,
    changes,
    correlation,
    levels,
    peak,
    speed_misfit,
)
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.checks.response import CHARACTERISTIC_SPEED
from driver_tl_ros.signals.messages.units import ANGLE, SPEED, TURN_RATE, unit_name

QUANTITIES = {"steering": ANGLE, "speed": SPEED, "yaw_rate": TURN_RATE}
FASTEST = 70.0  # m/s
GRIP = 10.0  # m/s^2 sideways, on a road
RACING_GRIP = 25.0  # m/s^2
LOCK = 4 * math.pi  # rad: two turns of the wheel from its centre
SPIN = 4.0  # rad/s
GAIN = 40.0  # m: a usual steering ratio times wheelbase
# The least correlation of steering with the car's turning: with a fitting name, or only a fitting
# unit. They were set on the RAV4 and Genesis drives.
BY_NAME, BY_UNIT = 0.4, 0.75

# The patterns were written from opendbc's files and from loggers' exports.
_pattern = partial(re.compile, flags=re.IGNORECASE)
_NAMED = {
    "steering": _pattern(
        r"(steer|stw|str|sas|^sw).*(ang|pos)|ste(whl|pin).*_an_|lenk(rad)?winkel|_lrw$"
        r"|whe?e?l.?ang|t[iy]re.?ang|angle.?(steer|volant)"
        r"|(^|[ _])(steer|steering|steering.?wheel|swa|hwa|sas)"
        r"([ _]?(deg|rad|sw|act(ual)?|meas(ured)?|feedback|input|value|raw))?$"
    ),
    "speed": _pattern(
        r"speed|spd|vel|geschw|vitesse|linear.x|^(v|vss|kph|kmh|mph)$|^v_?(x|ego|car|veh\w*)$|_v_"
    ),
    "yaw_rate": _pattern(
        r"yaw.?(r|w|vel|speed)|heading.?rate|yaw.*_w_|gier|gyro.?yaw|^omega$|^z.*(gyro|rot)"
        r"|(gyro|ang\w*.?(vel|rate)|angular|omega|^w)\w*.?(z[vs]?|down|up)$"
    ),
}
# What a controller asks for, by the name of the signal or of its message.
_COMMAND = _pattern(
    r"cmd|command|req|(?<!to)(?<!t)rq|target|desir|demand|setp|soll|wunsch|ctrl|control|lka|lta\b|ipas|_anf"
)
_NO_MEASUREMENT = _pattern(
    r"valid|qual|_qf|qbit|stat(us|e)?\d*$|_sign$|_vz"
    r"|offs|bias|count|cnt|checks|crc|_cs$|reserv|limit|max|min$"
    r"|std|cov|accura|error|trlr|trailer|time|stamp"
)
# Words of other quantities, which rule a signal out for a role.
_OTHER = {
    "steering": _pattern(
        r"rate(?!d)|speed|spd|vel|geschw|grd|gradi|torq|trq|tq|moment|yaw|gier|head|course|bearing"
        r"|roll|pitch|slip|acc|curv|lat(?!ed|ive)|lon|trk|track|obj|lane|rear|fraction|temp|caster"
        r"|camber|toe|lean|slope|bank|rotation|throttle|pedal|crank|cam\b|ignition"
    ),
    "speed": _pattern(
        r"steer|stw|sas|lenk|lwi|ang|yaw|gier|eng|mot(?!ion)|rpm|fan|wip|set|cruise|crz|acc|rel|lead"
        r"|obj|trk|track|lat(?!ed)|vert|north|east|down|up$|[^a-z][yz]$|wind(?!ig)|level|susp|damper"
    ),
    "yaw_rate": _pattern(
        r"steer|stw|str|sas|lenk|lwi|acc|roll|pitch|forward|lateral|[^a-z][xy][vs]?$|^[xy][^a-z]"
        r"|whe?e?l|eng|motor|shaft"
    ),
}
_NO_UNIT = _pattern(r"|-|1|none|unitless|n/?a")
_INDIRECT_SPEED = _pattern(
    r"whe?e?l|rad_|radgeschw|_?(fl|fr|rl|rr)$|front|rear|dash|clu|disp|kombi|rough|gps"
)
_AT_TYRE = _pattern(r"t[iy]re|(road|front).?wheel|(?-i:[a-z_ ]F[LR]$)")
_SI_SPEEDS = ("speed", "vEgo", "linear.x")  # ours, openpilot's and ROS's


class UnitEvidence(Enum):
    """How a unit is known."""

    CERTAIN = auto()  # it is stated, or the data allows no other
    CONVENTION = auto()  # the name implies it, so only clear evidence changes it
    GUESS = auto()  # it must be confirmed, or asked for


class Found(NamedTuple):
    series: Series
    unit: str
    basis: UnitEvidence
    reason: str


def may_be(role: str, name: str, unit: str) -> bool:
    """False for a command, a qualifier, and whatever is named or measured as something else."""
    own = _own_name(name)
    if _COMMAND.search(name) or _NO_MEASUREMENT.search(own) or _OTHER[role].search(own):
        return False
    if not _NAMED[role].search(own):
        return bool(stated_unit(role, unit)) and not (role == "yaw_rate" and unit_name(unit, ANGLE))
    garbled = not unit.isascii()  # a degree sign in another encoding
    return bool(stated_unit(role, unit) or _NO_UNIT.fullmatch(unit) or garbled)


def stated_unit(role: str, unit: str) -> str:
    """Its name, if it is one of the role's."""
    return unit_name(unit, QUANTITIES[role])


def is_at_tyre(angle: Series) -> bool:
    return bool(_AT_TYRE.search(_own_name(angle.names[0])))


def in_si(role: str, found: Found) -> Array:
    return np.asarray(found.series.values * QUANTITIES[role][found.unit][0])


def find_speed(candidates: Sequence[Series], track_speed: Array | None) -> Found | None:
    """The one that agrees with the track, or else with other speeds."""
    stated = {
        each.names: each.values * SPEED[unit][0]
        for each in candidates
        if (unit := stated_unit("speed", each.unit))
    }
    ranked = []
    for series in candidates:
        others = [speeds for names, speeds in stated.items() if names != series.names]
        by_track = None if track_speed is None else _agreeing(series, [track_speed], "the track")
        by_others = _agreeing(series, others, "other speeds")
        found = by_track or by_others or _speed_by_name(series)
        documented = _is_documented("speed", series)
        rank = (
            peak(series.values) > 0,
            documented,
            2 if by_track else 1 if by_others else 0,
            not _INDIRECT_SPEED.search(_own_name(series.names[0])),
            found.basis is not UnitEvidence.GUESS,
            _is_named("speed", series),
            0 if documented else levels(series.values),  # of several named `speed`, the first wins
        )
        if peak(in_si("speed", found)) < 2 * FASTEST:
            ranked.append((rank, found))
    return max(ranked, key=lambda each: each[0])[1] if ranked else None


def _agreeing(series: Series, references: Sequence[Array], what: str) -> Found | None:
    """A speed in the unit in which it equals one of the references, which are in m/s."""
    stated = stated_unit("speed", series.unit)
    for unit in [stated] if stated else SPEED:
        speeds = series.values * SPEED[unit][0]
        if any(speed_misfit(speeds, each) < SAME_SPEED for each in references):
            return Found(series, unit, UnitEvidence.CERTAIN, f"it agrees with {what}")
    return None


def _speed_by_name(series: Series) -> Found:
    if stated := stated_unit("speed", series.unit):
        return Found(series, stated, UnitEvidence.CERTAIN, "by its name")
    if _own_name(series.names[0]) in _SI_SPEEDS and peak(series.values) < FASTEST:
        return Found(series, "m/s", UnitEvidence.CONVENTION, "by its name")
    return Found(series, "km/h", UnitEvidence.GUESS, "by its name")


def find_turning(
    candidates: Mapping[str, Sequence[Series]], speed: Array, true_rate: Array | None
) -> dict[str, Found]:
    """`steering` and `yaw_rate`, as far as they are found. `true_rate` is navigation's yaw rate."""
    angles, rates = (_best_named(role, candidates[role]) for role in ("steering", "yaw_rate"))
    # The yaw rate per radian at the steering wheel, by a bicycle model.
    gain = speed / (GAIN * (1 + (speed / CHARACTERISTIC_SPEED) ** 2))
    gain = np.where(speed > MOVING, gain, np.nan)
    pairs: list[tuple[float, Series, Series | None]]
    pairs = [(_following(a, gain, rate.values, rate), a, rate) for rate in rates for a in angles]
    if true_rate is not None and not any(fit for fit, _, _ in pairs):
        pairs = [(_following(each, gain, true_rate, None), each, None) for each in angles]
    fit, angle, rate = max(pairs, key=lambda pair: pair[0], default=(0.0, None, None))
    found = {}
    for role, best, others, sideways in (
        ("steering", angle, angles or candidates["steering"], speed * gain),
        ("yaw_rate", rate, rates, speed),
    ):
        reason = f"steering and the car's turning correlate at {fit:.2f}"
        if not (fit and best):
            named = [each for each in others if _is_named(role, each)]
            best = max(named, key=lambda each: levels(each.values), default=None)
            reason = "by its name alone"
        if best:
            found[role] = Found(best, *_turning_unit(role, best, sideways), reason)
    return found


def _following(angle: Series, gain: Array, turning: Array, rate: Series | None) -> float:
    """How well the turning follows the angle a tick later; 0 if too poorly for their names."""
    implied = angle.values * gain
    fit = abs(correlation(changes(implied)[:-1], changes(turning)[1:]))
    if _is_named("steering", angle) and (rate is None or _is_named("yaw_rate", rate)):
        return fit if fit >= BY_NAME else 0.0
    # Other angles of the suspension move with the steering too, but are not zero on a straight.
    return fit if min(fit, abs(correlation(implied, turning))) >= BY_UNIT else 0.0


def _turning_unit(role: str, series: Series, sideways: Array) -> tuple[str, UnitEvidence]:
    """`sideways` turns the values, if they are in radians, into a lateral acceleration."""
    if stated := stated_unit(role, series.unit):
        return stated, UnitEvidence.CERTAIN
    radians, degrees = QUANTITIES[role]
    if series.unit.isascii() and not _NO_UNIT.fullmatch(series.unit):  # as per cent, or volts
        return radians, UnitEvidence.GUESS
    documented, lateral = _is_documented(role, series), peak(series.values * sideways)
    largest = LOCK if role == "steering" else SPIN
    grip = RACING_GRIP * (3 if documented and role == "steering" else 1)
    if peak(series.values) > largest or lateral > grip:
        return degrees, UnitEvidence.CONVENTION  # or counts, which the signal check would show
    # A simulator's `steer` may as well be a share of full lock.
    angle = 0 < lateral < GRIP and "ang" in _own_name(series.names[0]).lower()
    return (
        radians,
        UnitEvidence.CONVENTION
        if documented or angle or role == "yaw_rate"
        else UnitEvidence.GUESS,
    )


def _best_named(role: str, candidates: Sequence[Series]) -> list[Series]:
    """Of those that move: the ones with our own name, or else a fitting name, or else all."""
    alive = [each for each in candidates if levels(each.values) > 1]
    documented = [each for each in alive if _is_documented(role, each)]
    named = [each for each in alive if _is_named(role, each)]
    return documented or [each for each in named if not is_at_tyre(each)] or named or alive


def _is_documented(role: str, series: Series) -> bool:
    return column(series.names[0].partition("#")[0]).stem == role


def _is_named(role: str, series: Series) -> bool:
    return bool(_NAMED[role].search(_own_name(series.names[0])))


def _own_name(name: str) -> str:
    """Without its unit, and the message or topic in front, as in `/steering_report/speed`."""
    name = re.sub(r"^\[.*?\]|\s*[\[(|#].*|[./](data|value)$", "", name)
    name = re.sub(r"(?i)^.*(report|status|state|info)_(?=\w\w\w)", "", name)
    return re.sub(r"^.*[./:](?=[\w ]{2,}([./][xyz])?$)", "", name)
