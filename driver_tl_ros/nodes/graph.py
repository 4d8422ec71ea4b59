"""Which topics of the live ROS graph serve a node's roles, and whether a car publishes them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from driver_tl_ros.errors import UserError
from driver_tl_ros.nodes.base import BaseNode
from driver_tl_ros.nodes.freshness import MAX_CLOCK_OFFSET, uptime
from driver_tl_ros.nodes.inbox import message_class
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import Navigation, Sample, Steering
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.roles import AmbiguousRoleError, Assignment, Choice, assign
from driver_tl_ros.system import topics

PLAYER = "rosbag2_player"  # the node of `ros2 bag play`
FIRST_DATE = 1e9  # s; stamps before 2001 count from a device's start, and tell no age
LINGER = 2.0  # s of wall time after the last old stamp
ADVICE = "For a bag, set use_sim_time:=true"


class TopicSearch:
    """A topic that has served a role counts as present for the rest of the launch.

    So when its publisher dies, no other topic that happens to fit takes its place, even after a
    respawn. With `joined`, navigation that comes in parts is read from the navigation node.
    """

    def __init__(self, node: BaseNode, roles: Sequence[str], inputs: Inputs, joined: bool) -> None:
        self.published: dict[str, str] = {}  # the type of each topic that has a publisher
        self.left_out: dict[str, str] = {}  # by role
        self.troubles: dict[str, str] = {}  # by role
        self.ambiguous: set[str] = set()  # roles that several topics fit
        self.present: set[str] = set()  # roles whose topic has, or has had, a publisher
        self._node, self._roles, self._inputs, self._joined = node, roles, inputs, joined
        self._found: dict[str, dict[str, str]] = {}  # by role, its topics and their types

    def search(self, current: Assignment, heard: Collection[str]) -> Assignment:
        """`heard` are the roles whose `current` topics have brought a message."""
        node = self._node
        # Automation may be sent only when it changes, so its silence says nothing.
        used = {role: each for role, each in self._found.items() if role in (*heard, "automation")}
        if (served := node.choices.get("inputs", {}) | used) != node.choices.get("inputs", {}):
            node.remember(inputs=served)
        graph = {}
        if not node.options.played:
            graph = {name: kind for each in served.values() for name, kind in each.items()}
            listed = node.get_topic_names_and_types()
            self.published = {
                name: kinds[0] for name, kinds in listed if node.count_publishers(name)
            }
            graph |= self.published
        found, self.troubles, self.ambiguous = Assignment(), {}, set()
        for role in self._roles:
            try:
                found.chosen.update(self._choose(role, graph, found))
            except UserError as error:
                self.troubles[role] = str(error)
                if isinstance(error, AmbiguousRoleError):
                    self.ambiguous.add(role)
                found.chosen.update(_of_role(role, current))
        self.present = served.keys() | self._found.keys()
        return found

    def _choose(self, role: str, graph: dict[str, str], so_far: Assignment) -> dict[str, Choice]:
        """Without any topic, the default is awaited."""
        # A role that may share the steering's topic has to know which that is.
        roles = [role, "steering"] if "steering" in so_far.chosen else [role]
        try:
            found = assign(graph, self._inputs, roles)
        except AmbiguousRoleError:  # perhaps only the steering's
            found = assign(graph, self._inputs, [role])
        self.left_out |= found.left_out
        chosen = _of_role(role, found)
        for choice in chosen.values():
            message_class(choice.msgtype, choice.topic)
        if chosen:
            self._found[role] = {choice.topic: choice.msgtype for choice in chosen.values()}
        else:
            chosen = assign(dict([catalog.DEFAULTS[role]]), self._inputs, [role]).chosen
            if role in found.missing and not self._node.options.played:
                self.troubles[role] = found.missing[role]
        in_parts = role == "navigation" and chosen and role not in chosen
        if self._joined and in_parts:
            note = f"navigation: joined from {', '.join(each.topic for each in chosen.values())}"
            return {role: Choice(topics.JOINED_ODOMETRY, catalog.ODOMETRY, note)}
        return chosen if self._joined or in_parts else {}


class Publishers:
    """Those of one topic. One that was killed stays listed for some 20 s."""

    def __init__(self, node: BaseNode, topic: str) -> None:
        listed = node.get_publishers_info_by_topic(topics.relative(topic))
        self.nodes = sorted(
            f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in listed
        )
        self.played = any(PLAYER in node for node in self.nodes)
        self.latching = {
            each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            and each.qos_profile.reliability == ReliabilityPolicy.RELIABLE
            for each in listed
        }


class PlaybackDetector:
    """Notices a recording that is played to nodes which take their input for the car's."""

    def __init__(self) -> None:
        self._age = 0.0
        self._until = -math.inf

    def begins_with(self, sample: Sample, now: float) -> bool:
        """Takes every sample, with the time of day. True for the first one of an old drive."""
        old = FIRST_DATE < sample.time < now - MAX_CLOCK_OFFSET
        if not (old and type(sample) in (Steering, Navigation)):
            return False
        first = uptime() > self._until
        self._age, self._until = now - sample.time, uptime() + LINGER
        return first

    def reason(self, publishers: Iterable[Publishers]) -> str:
        """Why the input counts as a recording, if it does."""
        if any(each.played for each in publishers):
            return f"nothing is learnt from `ros2 bag play`. {ADVICE}"
        if uptime() < self._until:
            return (
                f"nothing is learnt from stamps that are {self._age:.0f} s old. {ADVICE}; "
                "for a car, set its clock, or add that to each input's time_offset"
            )
        return ""


def _of_role(role: str, assignment: Assignment) -> dict[str, Choice]:
    parts = (role, *catalog.NAVIGATION_PARTS) if role == "navigation" else (role,)
    return {part: choice for part, choice in assignment.chosen.items() if part in parts}
