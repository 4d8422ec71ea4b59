"""What the name and unit of a signal suggest. The patterns were written from opendbc's files."""

from __future__ import annotations

import re
from functools import partial

from driver_tl_ros.signals.messages.units import ANGLE, SPEED, TURN_RATE, unit_name

_pattern = partial(re.compile, flags=re.IGNORECASE)

ROLES = ("steering", "speed", "yaw_rate")
NAMED = {
    "steering": _pattern(
        r"(steer|stw|str|sas).*(ang|pos)|ste(whl|pin).*_an_|lenk(rad)?winkel|_lrw$|wheel.?angle"
        r"|^(steer|steering|steering.?wheel|swa)$"
    ),
    "speed": _pattern(r"speed|spd|vel|geschw|linear.x|^v$|^v_?(x|ego|veh\w*)$|_v_"),
    "yaw_rate": _pattern(
        r"yaw.?(r|w|vel)|yaw.*_w_|gier|(gyro|ang\w*.?(vel|rate)|angular|omega|^w)\w*.?(z|down|up)$|^omega$"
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
_OTHER = {
    "steering": _pattern(
        r"rate(?!d)|speed|spd|vel|geschw|grd|gradi|torq|trq|tq|moment|yaw|gier|head|course|roll|pitch|slip"
        r"|acc|curv|lat|lon|trk|track|obj|lane|rear|fraction|temp"
    ),
    "speed": _pattern(
        r"steer|stw|sas|lenk|lwi|ang|yaw|gier|eng|mot|rpm|fan|wip|set|cruise|crz|acc|rel|lead|obj|trk"
        r"|track|lat|vert|north|east|down|up$|[^a-z][yz]$|wind(?!ig)|level"
    ),
    "yaw_rate": _pattern(r"steer|stw|str|sas|lenk|lwi|acc|roll|pitch|forward|lateral|[^a-z][xy]$"),
}
_QUANTITIES = {"steering": ANGLE, "speed": SPEED, "yaw_rate": TURN_RATE}
_NO_UNIT = _pattern(r"|-|1|none|unitless|n/?a")
INDIRECT_SPEED = _pattern(
    r"whe?e?l|rad_|radgeschw|_?(fl|fr|rl|rr)$|front|rear|dash|clu|disp|kombi|rough|gps"
)


def short(name: str) -> str:
    """Without a unit, and without the message or whatever else stands before the last dot."""
    return re.sub(r"^.*\.(?=\w\w+$)", "", re.sub(r"\s*[\[(].*", "", name))


def is_named(role: str, name: str) -> bool:
    return bool(NAMED[role].search(short(name)))


def stated_unit(role: str, unit: str) -> str:
    """Its name, if it is one of the role's."""
    return unit_name(unit, _QUANTITIES[role])


def may_be(role: str, name: str, unit: str) -> bool:
    """False for a command, a qualifier, and whatever is named or measured as something else."""
    own = short(name)
    if _COMMAND.search(name) or _NO_MEASUREMENT.search(own) or _OTHER[role].search(own):
        return False
    if role == "yaw_rate" and unit_name(unit, ANGLE) and not is_named(role, name):
        return False
    garbled = not unit.isascii() and is_named(role, name)  # a degree sign in another encoding
    return bool(stated_unit(role, unit) or _NO_UNIT.fullmatch(unit) or garbled)
