"""Which topic serves which role."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.road.topics import likely_roads, why_left_out
from driver_tl_ros.signals.role_settings import NO_TOPIC as NO_TOPIC
from driver_tl_ros.signals.role_settings import (
    TYPES,
    named_topic,
    value_setting,
    why_absent,
    why_unreadable,
)
from driver_tl_ros.signals.role_settings import topic_setting as topic_setting

ROLES = tuple(catalog.DEFAULTS)
REQUIRED = ("steering", "navigation")
OWN_TOPICS = "/driver_tl/"
NO_POSITION = "there is no navigation unit, so no road is remembered"
NO_YAW_RATE = (
    "there is none, so steering's sign and unit cannot be checked, and there is no path, no "
    "trajectory, and no lane change but a lane camera's"
)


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
        elif role in REQUIRED or stream.topic or value_setting(role, inputs):
            assignment.missing[role] = why_absent(role, stream.topic, usable, inputs)
    return assignment


def _navigation(topics: Mapping[str, str], inputs: Inputs, assignment: Assignment) -> None:
    """Odometry, else the three topics, else speed and yaw rate; but first whichever is named."""
    parts_named = any(named_topic(part, inputs) for part in catalog.PARTS)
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
            message = why_absent("navigation", inputs.navigation.topic, topics, inputs)
            assignment.missing["navigation"] = message
            return
    parts = {}
    for part in catalog.PARTS:
        if not (choice := _choose(part, topics, inputs, assignment)):
            assignment.missing["navigation"] = why_absent(
                part, named_topic(part, inputs), topics, inputs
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
            assignment.missing["navigation"] = why_absent(part, stream.topic, topics, inputs)
            return
    assignment.chosen.update(parts)
    assignment.left_out |= switched_off(parts)


def switched_off(parts: Collection[str]) -> dict[str, str]:
    """What navigation from these parts lacks, and what is off for that reason."""
    lacking = {} if "position" in parts else {"position": NO_POSITION}
    return lacking if {"yaw_rate", "heading"} & set(parts) else lacking | {"yaw_rate": NO_YAW_RATE}


def _choose(
    role: str, topics: Mapping[str, str], inputs: Inputs, assignment: Assignment
) -> Choice | None:
    setting, named, custom = (
        topic_setting(role),
        named_topic(role, inputs),
        value_setting(role, inputs),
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
                f"{topic} is {topics[topic]}, {why_unreadable(role, topics[topic], inputs)}"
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
