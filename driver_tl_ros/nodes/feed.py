"""A node's inputs: subscribes to each role's topic, and hands on its messages as samples."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from driver_tl_ros.nodes.base import ERROR, OK, WARN, BaseNode, Health
from driver_tl_ros.nodes.flow_control import acknowledge_player
from driver_tl_ros.nodes.graph import Publishers, TopicSearch
from driver_tl_ros.nodes.inbox import BURST
from driver_tl_ros.nodes.playback import PlaybackDetector
from driver_tl_ros.nodes.subscriptions import Route, Subscriptions, live_decoder
from driver_tl_ros.nodes.transforms import LiveTransforms
from driver_tl_ros.recordings.bags.standard import standard_inputs
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.roles import REQUIRED, Assignment
from driver_tl_ros.system import topics

SILENCE = 2.0  # s of wall time without a message before a topic is named
SEARCH_PERIODS = (0.1, 1.0)  # s between looks at the graph: while a role has no topic, and after
ON_CHANGE = ("automation", "indicator", "road")  # may be published only when they change
OBJECTS_DEPTH = 3  # in a car, a node that lags skips scenes


class Feed:
    """With `joined`, navigation that comes in parts is read from the navigation node.

    The player waits for a `lossless` feed.
    """

    def __init__(
        self,
        node: BaseNode,
        roles: Sequence[str],
        on_sample: Callable[[Sample], None],
        joined: bool = True,
        lossless: bool = True,
    ) -> None:
        self.assignment = Assignment()
        self.world_frame = "map"
        self.decoding = True  # False drops the messages unread
        self.on_message: Callable[[str, Any], None] = self.convert
        self._node, self._roles, self._on_sample, self._joined = node, roles, on_sample, joined
        self._inputs = standard_inputs(node.settings) if node.options.played else node.settings
        self.converter = Converter(self.assignment, self._inputs)
        self._search = TopicSearch(node, roles, self._inputs, joined)
        self._playback = PlaybackDetector() if node.in_car else None
        self._receivers: dict[str, Callable[[bytes], None]] = {}  # by topic
        self._publishers: dict[str, Publishers] = {}  # by topic
        self._holds: dict[str, str] = {}  # by role: why nothing may be learnt
        self._heard: dict[str, float] = {}  # by topic, on the wall clock
        # When input is due: from now on, but under a player only once that has begun.
        self.started = math.inf if node.options.played else time.monotonic()
        self._searched = -math.inf
        clock = node.get_clock()
        self._now = (
            (lambda: clock.now().nanoseconds / 1e9) if node.settings.use_sim_time else time.time
        )
        reliable = lossless and node.options.played
        self._subscriptions = Subscriptions(node, reliable)
        self._transforms = LiveTransforms(node)
        self._logged: set[str] = set()
        if reliable:
            acknowledge_player(node)
        self.search()

    def convert(self, topic: str, message: Any) -> None:
        now = self._now()
        for sample in self.converter.handlers[topic](message, now):
            if self._playback and self._playback.begins_with(sample, now):
                self._hold_learning()
            self._on_sample(sample)

    def search(self) -> None:
        """Subscribe to whatever now fits the roles best."""
        now = time.monotonic()
        settled = all(self._age(role) < SILENCE for role in self._roles if role in REQUIRED)
        if now - self._searched > SEARCH_PERIODS[settled or not self._joined]:
            self._searched = now
            self._follow_graph()
            self._log_findings()
        self._hold_learning()

    def health(self, role: str, fault: str = "") -> Health | None:
        """None for an optional input that this car does not have."""
        choice, age = self.assignment.chosen.get(role), self._age(role)
        troubles = [
            fault
            or self._search.troubles.get(role)
            or self.converter.problems(role, self._now() - SILENCE),
            self._second_publisher(role),
            self._holds.get(role),
        ]
        trouble = "; ".join(filter(None, troubles))
        expected = (
            role in (*REQUIRED, *catalog.NAVIGATION_PARTS, "objects")
            or getattr(self._node.settings, role).topic
        )
        if age == math.inf and not (expected or trouble):
            return None
        values = {"topic": choice.topic if choice else "", "seconds since a message": age}
        silent = age == math.inf or (age > SILENCE and role not in ON_CHANGE)
        if silent and time.monotonic() - self.started > SILENCE:
            silence = f"no message on {choice.topic}" if choice else ""
            level = ERROR if role in REQUIRED else WARN
            return Health(
                f"{role} input", level, "; ".join(filter(None, [silence, trouble])), values
            )
        fine = "waiting" if silent or not choice else f"receiving {choice.topic}"
        return Health(
            f"{role} input", WARN if trouble and not silent else OK, trouble or fine, values
        )

    def _age(self, role: str) -> float:
        return time.monotonic() - self._heard.get(self.assignment.names.get(role, ""), -math.inf)

    def _follow_graph(self) -> None:
        heard = [role for role in self._roles if self._age(role) < math.inf]
        heard += ["navigation"] * (min(self._age("imu"), self._age("speed")) < math.inf)
        found = self._search.search(self.assignment, heard)
        if (found.names, found.topics) != (self.assignment.names, self.assignment.topics):
            self._assign(found)
        self._publishers = {topic: Publishers(self._node, topic) for topic in found.topics}
        self._subscriptions.change_to(self._routes(), self._receivers)
        if "objects" in self._roles or "road" in self._roles:
            self._transforms.search(self._search.published)

    def _log_findings(self) -> None:
        """Each once, whatever its figures."""
        left_out = Assignment(left_out=self._search.left_out).notes
        for text in (*self.converter.findings(), self._transforms.problem, *left_out):
            if (words := "".join(filter(str.isalpha, text))) and words not in self._logged:
                self._logged.add(words)
                self._node.get_logger().info(text)

    def _second_publisher(self, role: str) -> str:
        """Only a warning: it may be silent, or send other joints. The signal check judges that."""
        choice = self.assignment.chosen.get(role)
        if not choice or role in ON_CHANGE or choice.msgtype in catalog.CAN:
            return ""
        nodes = self._publishers[choice.topic].nodes
        text = f"{choice.topic} has {len(nodes)} publishers: {', '.join(nodes)}"
        return text if len(nodes) > 1 else ""

    def _hold_learning(self) -> None:
        search, holds = self._search, {}
        for role in search.ambiguous & {*REQUIRED, "automation"}:
            holds[role] = f"nothing is learnt until the {role} topic is chosen"
        if "automation" in search.present and self._age("automation") == math.inf:
            holds["automation"] = "nothing is learnt until it is known who steers"
        nodes = [node for each in self._publishers.values() for node in each.nodes]
        if self._playback and (reason := self._playback.reason(nodes)):
            holds["navigation"] = reason
        self._holds = holds
        self._node.hold_learning("; ".join(sorted(holds.values())))

    def _routes(self) -> set[Route]:
        routes = set()
        for topic, msgtype in self.assignment.topics.items():
            roles = {role for role, name in self.assignment.names.items() if name == topic}
            latching = self._publishers[topic].latching if roles <= set(ON_CHANGE) else None
            skips = roles == {"objects"} and not self._node.options.played
            depth = OBJECTS_DEPTH if skips else BURST
            routes |= {Route(topic, msgtype, latched, depth) for latched in latching or {False}}
        return routes

    def _assign(self, found: Assignment) -> None:
        inputs = self._inputs
        if joined := found.names.get("navigation") == topics.JOINED_ODOMETRY:
            inputs = replace(inputs, navigation=standard_inputs(inputs).navigation)
        converted = joined or self._node.options.played
        self.converter = Converter(found, inputs, self._transforms, converted=converted)
        self.assignment = found
        self._subscriptions.close_latched()  # the new converter has not had their messages
        wanted = self.converter.prefilter
        self._receivers = {
            topic: partial(self._receive, topic, wanted(topic), live_decoder(msgtype, topic))
            for topic, msgtype in found.topics.items()
        }

    def _receive(
        self,
        topic: str,
        wanted: Callable[[bytes], bool] | None,
        decode: Callable[[bytes], Any],
        data: bytes,
    ) -> None:
        if wanted and not wanted(data):
            return
        self._heard[topic] = now = time.monotonic()
        self.started = min(self.started, now)
        if not self.decoding:
            return
        try:
            message = decode(data)
        except Exception as error:  # decoders meet foreign bytes with errors of every kind
            self.converter.reject(topic, self._now(), error)
            return
        if hasattr(message, "child_frame_id"):
            self.world_frame = message.header.frame_id or self.world_frame
        self.on_message(topic, message)
