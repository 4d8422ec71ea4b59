"""Which topic serves which role, and which setting to change when a role has none."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.paths import likely_roads, why_left_out

ROLES = tuple(catalog.DEFAULTS)
REQUIRED = ("steering", "navigation")
OWN_TOPICS = "/driver_tl/"
NO_POSITION = "there is no navigation unit, so no road is remembered"
NO_YAW_RATE = (
    "there is none, so steering's sign and unit cannot be checked, and there is no trajectory, "
    "and no lane change but a lane camera's"
)
NO_TOPIC = "none"
TYPES: dict[str, Collection[str]] = {
    "steering": catalog.STEERING,
    "navigation": (catalog.ODOMETRY,),
    "objects": catalog.OBJECTS,
    "automation": catalog.AUTOMATION,
    "lane_offset": (),
    "indicator": catalog.INDICATOR,
    "road": catalog.ROAD,
    **catalog.PARTS,
    **catalog.MOTION,
}


class Choice(NamedTuple):
    topic: str
    msgtype: str
    note: str  # one line for the user: what was taken, and why


class AmbiguousRoleError(UserError):
    def __init__(self, role: str, setting: str, topics: list[str]) -> None:
        listed = ", ".join(topics)
        none = (
            "" if role in (*REQUIRED, *catalog.PARTS, "speed") else f" (or {setting}:={NO_TOPIC})"
        )
        super().__init__(
            f"several topics fit {role}: {listed}; choose one with {setting}:=TOPIC{none}"
        )
        self.setting, self.topics = setting, topics


@dataclass
class Assignment:
    # By role. Navigation without Odometry is here as its parts: `fix`, `imu` and `twist`.
    chosen: dict[str, Choice] = field(default_factory=dict)
    # One line by role: for steering, navigation, and any other role that the user has set up.
    missing: dict[str, str] = field(default_factory=dict)
    # One line by role, for an optional one that has topics of its type and is not read.
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def topics(self) -> dict[str, str]:
        """The type of each topic in use. One topic may serve several roles."""
        return {choice.topic: choice.msgtype for choice in self.chosen.values()}

    @property
    def names(self) -> dict[str, str]:
        """The topic of each role."""
        return {role: choice.topic for role, choice in self.chosen.items()}

    @property
    def notes(self) -> list[str]:
        reasons = [f"{role}: left out, because {why}" for role, why in self.left_out.items()]
        return [choice.note for choice in self.chosen.values()] + reasons


def assign(topics: Mapping[str, str], inputs: Inputs, roles: Collection[str] = ROLES) -> Assignment:
    """A setting wins, then the default topic, then the only one that fits. Several are an error."""
    usable = {name: kind for name, kind in topics.items() if not _own(name)}
    assignment = Assignment()
    for role in (role for role in ROLES if role in roles):
        stream = getattr(inputs, role)
        if role == "navigation":
            _navigation(usable, inputs, assignment)
        elif stream.topic.lower() == NO_TOPIC:
            if role == "steering":
                assignment.missing[role] = f"steering.topic is {NO_TOPIC}"
        elif choice := _choose(role, usable, inputs, assignment):
            assignment.chosen[role] = choice
        elif role in REQUIRED or stream.topic or _value_setting(role, inputs):
            assignment.missing[role] = _why_absent(role, stream.topic, usable, inputs)
    return assignment


def _navigation(topics: Mapping[str, str], inputs: Inputs, assignment: Assignment) -> None:
    """Odometry, else the three topics, else speed and yaw rate; but first whichever is named."""
    parts_named = any(_named_topic(part, inputs) for part in catalog.PARTS)
    unit_named = parts_named or inputs.navigation.topic
    if inputs.navigation.topic.lower() == NO_TOPIC or (inputs.speed.named and not unit_named):
        _motion(topics, inputs, assignment)
        return
    if inputs.navigation.topic or not parts_named:
        if odometry := _choose("navigation", topics, inputs, assignment):
            assignment.chosen["navigation"] = odometry
            return
        complete = all(set(kinds) & set(topics.values()) for kinds in catalog.PARTS.values())
        if not (unit_named or complete) and set(TYPES["speed"]) & set(topics.values()):
            _motion(topics, inputs, assignment)
            return
        if inputs.navigation.topic or not complete:
            message = _why_absent("navigation", inputs.navigation.topic, topics, inputs)
            assignment.missing["navigation"] = message
            return
    parts = {}
    for part in catalog.PARTS:
        if not (choice := _choose(part, topics, inputs, assignment)):
            assignment.missing["navigation"] = _why_absent(
                part, _named_topic(part, inputs), topics, inputs
            )
            return
        parts[part] = choice
    assignment.chosen.update(parts)


def _motion(topics: Mapping[str, str], inputs: Inputs, assignment: Assignment) -> None:
    parts = {}
    for part in catalog.MOTION:
        stream = getattr(inputs, part)
        off = stream.topic.lower() == NO_TOPIC
        if not off and (choice := _choose(part, topics, inputs, assignment)):
            parts[part] = choice
        elif part == "speed" or stream.named:
            assignment.missing["navigation"] = _why_absent(part, stream.topic, topics, inputs)
            return
    # Without a yaw rate, a receiver's track gives the turning.
    if "yaw_rate" not in parts and (choice := _choose("fix", topics, inputs, assignment)):
        parts["fix"] = choice
    assignment.chosen.update(parts)
    assignment.left_out |= switched_off(parts)


def switched_off(parts: Collection[str]) -> dict[str, str]:
    """What navigation from these parts lacks, and what is off for that reason."""
    if {"position", "fix"} & set(parts):
        return {}
    lacking = {"position": NO_POSITION}
    return lacking if {"yaw_rate", "heading"} & set(parts) else lacking | {"yaw_rate": NO_YAW_RATE}


def _choose(
    role: str, topics: Mapping[str, str], inputs: Inputs, assignment: Assignment
) -> Choice | None:
    setting, named, custom = (
        topic_setting(role),
        _named_topic(role, inputs),
        _value_setting(role, inputs),
    )
    by_full_name = {_full(name): name for name in topics}
    types = catalog.CAN if custom == "signals" else () if custom == "fields" else TYPES[role]
    default, standard = catalog.DEFAULTS.get(role, ("", ""))

    def choice(topic: str, reason: str) -> Choice:
        label = f"navigation {role}" if role in catalog.PARTS else role
        return Choice(topic, topics[topic], f"{label}: {topic} ({topics[topic]}), {reason}")

    def readable(topic: str) -> bool:
        kind = topics[topic]
        plain = hasattr(getattr(inputs, role, None), "field") and kind in (
            standard,
            *catalog.PLAIN,
            *catalog.MOTION_FIELDS.get(role, ()),
        )
        return kind in types or custom in ("field", "fields") or (plain and not custom)

    if named:
        if _own(named):
            raise UserError(f"{setting} is {named}, but topics under {OWN_TOPICS} are outputs")
        topic = by_full_name.get(_full(named))
        if topic and not readable(topic):
            raise UserError(
                f"{topic} is {topics[topic]}, {_why_unreadable(role, topics[topic], inputs)}"
            )
        return choice(topic, f"as {setting} says") if topic else None
    if (topic := by_full_name.get(default)) and readable(topic):
        return choice(topic, "the default topic")
    fitting = sorted(name for name, kind in topics.items() if kind in types)
    if role == "road" and fitting and not custom:
        # Many cars publish paths that are no road, so several are no error.
        if len(likely := likely_roads(fitting)) != 1:
            assignment.left_out[role] = why_left_out(fitting)
            return None
        fitting = likely
    steering = assignment.chosen.get("steering")
    if len(fitting) > 1 and steering and steering.topic in fitting:
        return choice(steering.topic, "with the steering")
    if len(fitting) > 1:
        raise AmbiguousRoleError(role, setting, fitting)
    return choice(fitting[0], "the only topic that fits") if fitting else None


def _full(topic: str) -> str:
    return "/" + topic.strip("/")


def _own(topic: str) -> bool:
    return OWN_TOPICS in _full(topic)  # under any namespace


def topic_setting(role: str) -> str:
    if role in catalog.POSE_COLUMNS:
        return "navigation.position_fields" if role == "position" else "navigation.heading_field"
    return f"navigation.{role}_topic" if role in catalog.PARTS else f"{role}.topic"


def _why_absent(role: str, named: str, topics: Mapping[str, str], inputs: Inputs) -> str:
    setting, can = topic_setting(role), [name for name in topics if topics[name] in catalog.CAN]
    if named:
        close = [name for name in topics if topics[name] in TYPES[role]]
        close = close or difflib.get_close_matches(named, topics, n=1)
        hint = f"; did you mean {' or '.join(close[:5])}?" if close else ""
        return f"there is no topic {named}, which {setting} names{hint}"
    if _value_setting(role, inputs) == "signals":
        return f"there is no can_msgs/Frame topic for {role}.signals; check {setting}"
    if _value_setting(role, inputs) == "fields":
        return f"{role}.fields needs the lane camera's topic; set {setting}"
    if role in catalog.PARTS:
        return f"navigation lacks a {catalog.PARTS[role][0]} topic; set {setting}"
    example = f", such as {catalog.DEFAULTS[role][0]}" if role in catalog.DEFAULTS else ""
    start = f"there is no {role} topic{example}"
    if role == "navigation":
        speed = "speed.signals" if can else "speed.topic"
        return (
            f"{start}: it takes Odometry, or NavSatFix, Imu and TwistStamped; set {setting}, or "
            f"{speed} for a car with no navigation unit"
        )
    if can and not _value_setting(role, inputs):
        return (
            f"{start}; to read it from {can[0]}, set {role}.dbc and {role}.signals, which "
            f"`driver-tl inspect` finds from the DBC; or go without, with {setting}:={NO_TOPIC}"
        )
    return f"{start}; set {setting}, and {role}.field for a type of your own"


def _why_unreadable(role: str, msgtype: str, inputs: Inputs) -> str:
    if _value_setting(role, inputs) == "signals":
        return f"but {role}.signals needs CAN frames; check {role}.topic"
    if role == "road":
        where = "signals" if msgtype in catalog.CAN else "fields"
        return f"so set road.{where} to the lane camera's coefficients in it"
    if not hasattr(getattr(inputs, role, None), "field"):
        return f"but {topic_setting(role)} takes {', '.join(TYPES[role])}"
    if msgtype in catalog.CAN:
        return f"so set {role}.dbc and {role}.signals"
    return f"so set {role}.field to the path of the value in it"


def _value_setting(role: str, inputs: Inputs) -> str:
    """Which of `signals`, `field` and `fields` says where the role's value lies, if any."""
    stream = getattr(inputs, role, None)
    used = [name for name in ("signals", "field", "fields") if getattr(stream, name, None)]
    if len(used) > 1:
        raise UserError(f"set only one of {role}.signals and {role}.{used[1]}")
    return used[0] if used else ""


def _named_topic(role: str, inputs: Inputs) -> str:
    group, _, name = topic_setting(role).partition(".")
    return getattr(getattr(inputs, group), name)
