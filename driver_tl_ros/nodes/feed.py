"""A node's inputs: finds the topics in the ROS graph, and hands on their messages as samples."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.nodes.base import ERROR, OK, WARN, BaseNode, Health
from driver_tl_ros.nodes.pacing import sign_for_marks
from driver_tl_ros.nodes.subscriptions import Subscriptions, live_decoder, message_class
from driver_tl_ros.recordings.bags.standard import standard_inputs
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.roles import REQUIRED, Assignment, Choice, assign
from driver_tl_ros.system import topics

SILENCE = 2.0  # s of wall time without a message before a topic is named
SEARCH_PERIODS = (0.1, 1.0)  # s between looks at the graph: while a role has no topic, and after


class Feed:
    """With `joined`, navigation that comes in three parts is read from the navigation node.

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
        self._troubles: dict[str, str] = {}  # by role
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
        if reliable:
            sign_for_marks(node)
        self.search()

    def convert(self, topic: str, message: Any) -> None:
        for sample in self.converter.handlers[topic](message, self._now()):
            self._on_sample(sample)

    def search(self) -> None:
        """Subscribe to whatever now fits the roles best."""
        now = time.monotonic()
        settled = all(self._age(role) < SILENCE for role in self._roles if role in REQUIRED)
        if now - self._searched < SEARCH_PERIODS[settled or not self._joined]:
            return
        self._searched = now
        graph = {} if self._node.options.played else self._published()
        found, self._troubles = Assignment(), {}
        for role in self._roles:
            found.chosen.update(self._choose(role, graph, found))
        if _routes(found) != _routes(self.assignment):
            self._subscribe(found)

    def health(self, role: str, fault: str = "") -> Health | None:
        """None for an optional input that this car does not have."""
        choice, age = self.assignment.chosen.get(role), self._age(role)
        trouble = (
            fault
            or self._troubles.get(role)
            or self.converter.problems(role, self._now() - SILENCE)
        )
        expected = (
            role in (*REQUIRED, *catalog.PARTS, "objects")
            or getattr(self._node.settings, role).topic
        )
        if age == math.inf and not (expected or trouble):
            return None
        values = {"topic": choice.topic if choice else "", "seconds since a message": age}
        # Automation and indicators may be published only when they change.
        silent = age == math.inf or (age > SILENCE and role not in ("automation", "indicator"))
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

    def _published(self) -> dict[str, str]:
        node = self._node
        graph = node.get_topic_names_and_types()
        return {name: kinds[0] for name, kinds in graph if node.count_publishers(name)}

    def _choose(self, role: str, graph: dict[str, str], so_far: Assignment) -> dict[str, Choice]:
        """A topic in use stays while its publisher is away. Without any, the default is awaited."""
        parts = (role, *catalog.PARTS) if role == "navigation" else (role,)
        current = {part: choice for part, choice in self.assignment.chosen.items() if part in parts}
        # A role that may share the steering's topic has to know which that is.
        roles = [role, "steering"] if "steering" in so_far.chosen else [role]
        try:
            found = assign(graph, self._inputs, roles)
            chosen = {part: choice for part, choice in found.chosen.items() if part in parts}
            if not chosen and (self._age(role) < math.inf or "imu" in current):
                return current
            if not chosen:
                default = assign(dict([catalog.DEFAULTS[role]]), self._inputs, [role])
                chosen = default.chosen
                if role in found.missing and not self._node.options.played:
                    self._troubles[role] = found.missing[role]
            for choice in chosen.values():
                message_class(choice.msgtype, choice.topic)
        except UserError as error:
            self._troubles[role] = str(error)
            return current
        if self._joined and "imu" in chosen:
            note = f"navigation: joined from {', '.join(each.topic for each in chosen.values())}"
            return {role: Choice(topics.JOINED_ODOMETRY, catalog.ODOMETRY, note)}
        return chosen if self._joined or "imu" in chosen else {}

    def _subscribe(self, found: Assignment) -> None:
        inputs = self._inputs
        if found.names.get("navigation") == topics.JOINED_ODOMETRY:
            inputs = replace(inputs, navigation=standard_inputs(inputs).navigation)
        self.converter, self.assignment = Converter(found, inputs), found
        wanted = self.converter.prefilter
        self._subscriptions.change_to(
            {
                (name, kind): partial(self._receive, name, wanted(name), live_decoder(kind, name))
                for name, kind in found.topics.items()
            }
        )

    def _receive(
        self,
        topic: str,
        wanted: Callable[[bytes], bool] | None,
        decode: Callable[[bytes], Any],
        data: bytes,
    ) -> None:
        if not self.decoding or (wanted and not wanted(data)):
            return
        self._heard[topic] = now = time.monotonic()
        self.started = min(self.started, now)
        try:
            message = decode(data)
        except Exception as error:  # decoders meet foreign bytes with errors of every kind
            self.converter.reject(topic, self._now(), error)
            return
        if hasattr(message, "child_frame_id"):
            self.world_frame = message.header.frame_id or self.world_frame
        self.on_message(topic, message)


def _routes(assignment: Assignment) -> dict[str, tuple[str, str]]:
    return {role: choice[:2] for role, choice in assignment.chosen.items()}
