"""Messages to samples: the one conversion that the nodes and bag reading share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import Navigation, Sample
from driver_tl_ros.signals.lane_camera import CameraSource
from driver_tl_ros.signals.messages.can import CanSignals, frame_filter
from driver_tl_ros.signals.messages.catalog import MOTION, NAVIGATION_PARTS, PARTS, POSE_COLUMNS
from driver_tl_ros.signals.messages.fields import Handler, Rejected, clock
from driver_tl_ros.signals.messages.scalars import (
    SteeringSource,
    automation,
    indicator,
    lane_offset,
    motion_handler,
)
from driver_tl_ros.signals.navigation.odometry import Joiner, OdometrySource
from driver_tl_ros.signals.navigation.reckoner import Locator, Reckoner
from driver_tl_ros.signals.objects import ObjectsSource
from driver_tl_ros.signals.paths import PathSource
from driver_tl_ros.signals.placement import EgoContext
from driver_tl_ros.signals.roles import Assignment, Choice, topic_setting
from driver_tl_ros.signals.transforms import TransformTree

MAX_TEXT = 400  # characters on one cause
OPTIONAL_SIGNALS: dict[str, Callable[..., Handler]] = {
    "automation": automation,
    "lane_offset": lane_offset,
    "indicator": indicator,
}


class Drops(NamedTuple):
    messages: int
    last: float  # time of arrival
    text: str


class Converter:
    """`handlers[topic](message, receive_time)` gives a message's samples, and never raises.

    Wrong settings, such as an unknown CAN signal, are a UserError when it is built. `tree` and
    `look_ahead` are as in EgoContext, and `converted` as in OdometrySource.
    """

    def __init__(
        self,
        assignment: Assignment,
        inputs: Inputs,
        tree: TransformTree | None = None,
        look_ahead: Callable[[], bool] | None = None,
        converted: bool = False,
    ) -> None:
        self.handlers: dict[str, Handler] = {}
        self.steering_unit = ""  # what `steering.unit` comes to for this topic, as `tyre_rad`
        self.speed_unit = inputs.speed.unit  # a table's header may state it
        self._inputs, self._converted = inputs, converted
        self._chosen = assignment.chosen
        self._drops: dict[tuple[str, str], Drops] = {}  # by role and cause
        self._can: dict[str, frozenset[int]] = {}  # by role, the ids of its frames
        self.navigation: OdometrySource | Joiner | Reckoner | None = None
        if "speed" in self._chosen:
            kind = Locator if {"position", "fix"} & self._chosen.keys() else Reckoner
            self.navigation = kind(inputs.navigation, "yaw_rate" in self._chosen)
        self._objects: ObjectsSource | None = None
        self._path: PathSource | None = None
        self._ego = EgoContext(tree or TransformTree(), look_ahead)
        sources = {role: self._source(role, choice) for role, choice in self._chosen.items()}
        self._ego.navigation = self.navigation
        self._by_role: dict[str, Handler] = {}
        for role, choice in self._chosen.items():
            handler = self._guard(role, sources[role])
            if role in ("navigation", *NAVIGATION_PARTS) and (self._objects or self._path):
                handler = self._noting_poses(handler)
            self._by_role[role] = handler
            other = self.handlers.get(choice.topic)
            self.handlers[choice.topic] = _both(other, handler) if other else handler

    def prefilter(self, topic: str, ros1: bool = False) -> Callable[[bytes], bool] | None:
        """For a CAN or path topic, a test of whether a serialized message is worth decoding."""
        if self._path and topic == self._chosen["road"].topic:
            return self._path.wanted
        ids = self.frame_handlers(topic).keys()
        return frame_filter(set(ids), ros1) if ids else None

    def frame_handlers(self, topic: str) -> dict[int, Handler]:
        """For a CAN topic, a handler for each id in use, which skips the roles of other ids."""
        handlers: dict[int, Handler] = {}
        for role, ids in self._can.items():
            for number in ids if self._chosen[role].topic == topic else ():
                handler, other = self._by_role[role], handlers.get(number)
                handlers[number] = _both(other, handler) if other else handler
        return handlers

    def reject(self, topic: str, receive_time: float, error: Exception) -> None:
        """Count a message that did not get as far as its handler."""
        role = next(role for role, choice in self._chosen.items() if choice.topic == topic)
        self._count(role, receive_time, error)

    @property
    def dropped(self) -> int:
        """Messages, so far."""
        return sum(drops.messages for drops in self._drops.values())

    def losses(self, role: str | None = None, since: float = -math.inf) -> list[str]:
        """A line for each cause of drops, of one role or of all, the commonest first.

        `since` leaves out causes that have not occurred from that time of arrival on.
        """
        return [
            f"{self._chosen[part].topic}: {drops.messages} dropped: {drops.text}"
            for (part, _), drops in sorted(self._drops.items(), key=lambda item: -item[1].messages)
            if drops.last >= since
            and (role in (None, part) or (role == "navigation" and part in NAVIGATION_PARTS))
        ]

    def problems(self, role: str | None = None, since: float = -math.inf) -> str:
        """The losses and any fault of the navigation, in one line; empty if there are none."""
        lines = self.losses(role, since)
        skew = self.navigation.motion.problem() if self.navigation else ""
        if skew and role in (None, "navigation"):
            parts = ("navigation", "imu", "position", "fix", "speed")
            part = next(each for each in parts if each in self._chosen)
            lines.append(f"{self._chosen[part].topic}: {skew}")
        return " | ".join(lines)

    def findings(self) -> list[str]:
        """What the data has shown about its conventions, and what was done about it."""
        found = self.navigation.motion.findings() if self.navigation else []
        lines = [f"navigation: {text}" for text in found]
        for role, source in (("objects", self._objects), ("road", self._path)):
            lines += (
                [f"{role}: {_one_line(text)}" for text in source.findings() if text]
                if source
                else []
            )
        return lines

    def _source(self, role: str, choice: Choice) -> Handler:
        inputs = self._inputs
        if role == "navigation":
            self.navigation = OdometrySource(inputs.navigation, self._converted)
            return self.navigation.convert
        if role in PARTS:
            self.navigation = self.navigation or Joiner(inputs.navigation)
            return getattr(self.navigation, role)
        if role in POSE_COLUMNS:
            take, time_of = getattr(self.navigation, role), clock("navigation", inputs.navigation)
            return lambda value, receive_time: take(time_of(value, receive_time), value)
        if role == "objects":
            self._objects = ObjectsSource(choice.msgtype, inputs.objects, self._ego)
            return self._objects.convert
        if role == "road":
            return self._road()
        settings, can = getattr(inputs, role), None
        if settings.signals:
            can = CanSignals(role, settings.dbc or inputs.steering.dbc, settings.signals)
            self._can[role] = can.ids
        if role == "steering":
            steering = SteeringSource(choice.msgtype, settings, can)
            self.steering_unit = steering.unit
            return steering.convert
        if role in MOTION:
            take = getattr(self.navigation, role)
            return motion_handler(role, choice.msgtype, settings, inputs.navigation, can, take)
        return OPTIONAL_SIGNALS[role](choice.msgtype, settings, can)

    def _road(self) -> Handler:
        settings = self._inputs.road
        if not (settings.fields or settings.signals):
            self._path = PathSource(settings, self._ego)
            return self._path.convert
        camera = CameraSource(settings, settings.dbc or self._inputs.steering.dbc)
        if camera.can:
            self._can["road"] = camera.can.ids
        return camera.convert

    def _noting_poses(self, navigation: Handler) -> Handler:
        """Objects and paths are placed by the car's pose, and a path may be waiting for it."""
        ego, retry = self._ego, self._guard("road", self._path.retry) if self._path else None

        def noting(message: Any, receive_time: float) -> Sequence[Sample]:
            samples = navigation(message, receive_time)
            if not samples or not isinstance(pose := samples[-1], Navigation):
                return samples
            ego.pose = pose
            return (*samples, *retry(pose, receive_time)) if retry else samples

        return noting

    def _guard(self, role: str, convert: Handler) -> Handler:
        def guarded(message: Any, receive_time: float) -> Sequence[Sample]:
            try:
                return convert(message, receive_time)
            except Exception as error:  # whatever one message holds, the car drives on
                self._count(role, receive_time, error)
                return ()

        return guarded

    def _count(self, role: str, receive_time: float, error: Exception) -> None:
        if not isinstance(error, Rejected):
            error = Rejected("it is malformed", f"check {topic_setting(role)} ({error})")
        before = self._drops.get((role, error.cause))
        count = before.messages + 1 if before else 1
        self._drops[role, error.cause] = Drops(count, receive_time, _one_line(str(error)))


def _one_line(text: str) -> str:
    """The text may quote anything in a message."""
    return " ".join(text[:MAX_TEXT].split())


def _both(first: Handler, second: Handler) -> Handler:
    return lambda message, time: (*first(message, time), *second(message, time))
