"""What the settings say about a role, and which of them to change when it has no topic."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.signals.messages import catalog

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


def topic_setting(role: str) -> str:
    if role in catalog.POSE_COLUMNS:
        return "navigation.position_fields" if role == "position" else "navigation.heading_field"
    return f"navigation.{role}_topic" if role in catalog.PARTS else f"{role}.topic"


def why_absent(role: str, named: str, topics: Mapping[str, str], inputs: Inputs) -> str:
    setting, can = topic_setting(role), [name for name in topics if topics[name] in catalog.CAN]
    if named:
        close = [name for name in topics if topics[name] in TYPES[role]]
        close = close or difflib.get_close_matches(named, topics, n=1)
        hint = f"; did you mean {' or '.join(close[:5])}?" if close else ""
        return f"there is no topic {named}, which {setting} names{hint}"
    if value_setting(role, inputs) == "signals":
        return f"there is no can_msgs/Frame topic for {role}.signals; check {setting}"
    if value_setting(role, inputs) == "fields":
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
    if can and not value_setting(role, inputs):
        return (
            f"{start}; to read it from {can[0]}, set {role}.dbc and {role}.signals, which "
            f"`driver-tl inspect` finds from the DBC; or go without, with {setting}:={NO_TOPIC}"
        )
    return f"{start}; set {setting}, and {role}.field for a type of your own"


def why_unreadable(role: str, msgtype: str, inputs: Inputs) -> str:
    if value_setting(role, inputs) == "signals":
        return f"but {role}.signals needs CAN frames; check {role}.topic"
    if role == "road":
        where = "signals" if msgtype in catalog.CAN else "fields"
        return f"so set road.{where} to the lane camera's coefficients in it"
    if not hasattr(getattr(inputs, role, None), "field"):
        return f"but {topic_setting(role)} takes {', '.join(TYPES[role])}"
    if msgtype in catalog.CAN:
        return f"so set {role}.dbc and {role}.signals"
    return f"so set {role}.field to the path of the value in it"


def value_setting(role: str, inputs: Inputs) -> str:
    """Which of `signals`, `field` and `fields` says where the role's value lies, if any."""
    stream = getattr(inputs, role, None)
    used = [name for name in ("signals", "field", "fields") if getattr(stream, name, None)]
    if len(used) > 1:
        raise UserError(f"set only one of {role}.signals and {role}.{used[1]}")
    return used[0] if used else ""


def named_topic(role: str, inputs: Inputs) -> str:
    group, _, name = topic_setting(role).partition(".")
    return getattr(getattr(inputs, group), name)
