"""A node's inputs: subscribes to each role's topic, and hands on its messages as samples."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header, Int32

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.nodes.base import ERROR, OK, WARN, BaseNode, Health
from driver_tl_ros.nodes.freshness import uptime
from driver_tl_ros.nodes.graph import PlaybackDetector, Publishers, TopicSearch
from driver_tl_ros.nodes.inbox import BURST, Route, Subscriptions, live_decoder
from driver_tl_ros.recordings.bags.standard import standard_inputs
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.roles import REQUIRED, Assignment
from driver_tl_ros.signals.transforms import TransformTree
from driver_tl_ros.system import topics

SILENCE = 2.0  # s of wall time without a message before a topic is named
SEARCH_PERIODS = (0.1, 1.0)  # s between looks at the graph: while a role has no topic, and after
ON_CHANGE = ("automation", "indicator", "road")  # may be published only when they change
OBJECTS_DEPTH = 50  # in a car, a node that lags by more loses the oldest scenes
FLOW_QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)  # to pace the player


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
        listening: bool = True,
    ) -> None:
        self.assignment = Assignment()
        self.world_frame = "map"
        self.listening = listening  # False ends the subscriptions, at the next search
        self.from_car = node.in_car  # and not from a recording
        self.on_message: Callable[[str, Any], None] = self.convert
        self._node, self._roles, self._on_sample, self._joined = node, roles, on_sample, joined
        self._inputs = standard_inputs(node.settings) if node.options.played else node.settings
        self.converter = Converter(self.assignment, self._inputs)
        self._search = TopicSearch(node, roles, self._inputs, joined)
        self._playback = PlaybackDetector() if node.in_car else None
        self._receivers: dict[str, Callable[[bytes], None]] = {}  # by topic
        self._publishers: dict[str, Publishers] = {}  # by topic
        self._holds: dict[str, str] = {}  # by role: why nothing may be learnt
        self._heard: dict[str, float] = {}  # by topic, as uptime
        # When input is due: from now on, but under a player only once that has begun.
        self.started = math.inf if node.options.played else uptime()
        self._searched = -math.inf
        clock = node.get_clock()
        self._now = (
            (lambda: clock.now().nanoseconds / 1e9) if node.settings.use_sim_time else time.time
        )
        reliable = lossless and node.options.played
        self._subscriptions = Subscriptions(node, node.inbox, reliable)
        self._transforms = LiveTransforms(node)
        self._logged: set[str] = set()
        if reliable:
            _acknowledge_player(node)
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
        if now - self._searched > SEARCH_PERIODS[settled or not (self._joined and self.listening)]:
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
        if silent and uptime() - self.started > SILENCE:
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
        return uptime() - self._heard.get(self.assignment.names.get(role, ""), -math.inf)

    def _follow_graph(self) -> None:
        heard = [role for role in self._roles if self._age(role) < math.inf]
        heard += ["navigation"] * (min(self._age("imu"), self._age("speed")) < math.inf)
        found = self._search.search(self.assignment, heard)
        if (found.names, found.topics) != (self.assignment.names, self.assignment.topics):
            self._assign(found)
        self._publishers = {topic: Publishers(self._node, topic) for topic in found.topics}
        navigation = self._publishers.get(found.names.get("navigation", ""))
        self.from_car = self._node.in_car and not (navigation and navigation.played)
        self._subscriptions.change_to(self._routes() if self.listening else set(), self._receivers)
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
        if self._playback and (reason := self._playback.reason(self._publishers.values())):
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
        self._heard[topic] = now = uptime()
        self.started = min(self.started, now)
        try:
            message = decode(data)
        except Exception as error:  # decoders meet foreign bytes with errors of every kind
            self.converter.reject(topic, self._now(), error)
            return
        if hasattr(message, "child_frame_id"):
            self.world_frame = message.header.frame_id or self.world_frame
        self.on_message(topic, message)


class LiveTransforms(TransformTree):
    """The car's TF. /tf is subscribed to only once a frame needs it; /tf_static costs nothing."""

    def __init__(self, node: BaseNode) -> None:
        super().__init__()
        self.problem = ""  # why TF that is needed cannot be read
        self._subscriptions = Subscriptions(node, node.inbox, reliable=False)
        self._needed: set[str] = set()
        self._open: list[str] = []

    def request(self, moving: bool, receive_time: float) -> None:
        self._needed.add(catalog.TF if moving else catalog.TF_STATIC)

    def search(self, graph: Mapping[str, str]) -> None:
        """`graph` gives the type of each topic that has a publisher."""
        msgtype = catalog.TF_TYPES[0]
        names = [
            name
            for name in sorted({catalog.TF_STATIC, *self._needed})
            if graph.get(name) == msgtype
        ]
        if set(names) <= set(self._open):
            return
        self._decode = live_decoder(msgtype, catalog.TF)
        routes = {Route(name, msgtype, latched=name == catalog.TF_STATIC) for name in names}
        receivers = {name: partial(self._receive, name == catalog.TF_STATIC) for name in names}
        try:
            self._subscriptions.change_to(routes, receivers)
            self._open = names
        except MissingPackageError as error:
            self.problem = f"TF is not read, because {error}" if self._needed else ""

    def _receive(self, static: bool, data: bytes) -> None:
        with suppress(Exception):  # decoders meet foreign bytes with errors of every kind
            self.add(self._decode(data), static)


def _acknowledge_player(node: BaseNode) -> None:
    """Each number is acknowledged after the inputs that were sent before it."""
    publisher = node.create_publisher(Header, topics.ACKNOWLEDGED, FLOW_QOS)

    def acknowledge(number: Int32) -> None:
        publisher.publish(Header(stamp=Time(sec=number.data), frame_id=node.get_name()))

    node.create_subscription(Int32, topics.SEQUENCE, node.inbox.callback(acknowledge), FLOW_QOS)
