"""Makes Odometry of NavSatFix, Imu and TwistStamped, or of speed and yaw rate; or else idles."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from nav_msgs.msg import Odometry

from driver_tl_ros.nodes.base import BaseNode, Health, send
from driver_tl_ros.nodes.feed import Feed
from driver_tl_ros.recordings.bags.standard import encode
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.navigation.geodesy import WORLD_FRAME
from driver_tl_ros.system import topics

SLOP = 0.02  # s between the stamps of one measurement


class ImuPairing:
    """Holds each Imu until message_filters has paired it with the twist of the same measurement.

    The next Imu releases it too, so a slower or silent twist holds nothing up.
    """

    def __init__(self, release: Callable[[Any], None]) -> None:
        self._on_release = release
        self._held: Any = None
        self._restart()

    def add(self, role: str, message: Any) -> None:
        stamp = message.header.stamp.sec, message.header.stamp.nanosec
        if stamp < self._newest[role]:  # after a jump back, the synchronizer never pairs again
            self._restart()
        self._newest[role] = stamp
        if role == "imu":
            self._release()
            self._held = message
        self._filters[role].signalMessage(message)

    def _release(self, *pair: Any) -> None:
        held, self._held = self._held, None
        if held:
            self._on_release(held)

    def _restart(self) -> None:
        filters = import_module("message_filters")
        self._filters = {role: filters.SimpleFilter() for role in ("twist", "imu")}
        self._newest = dict.fromkeys(self._filters, (0, 0))
        synchronizer = filters.ApproximateTimeSynchronizer([*self._filters.values()], 1, SLOP)
        synchronizer.registerCallback(self._release)


class NavigationNode(BaseNode):
    """The standalone wheels lack message_filters. There, as in a bag, nothing is held."""

    def __init__(self, options: Namespace) -> None:
        super().__init__("navigation", options)
        self._publisher = self.create_publisher(Odometry, topics.JOINED_ODOMETRY, 100)
        self._feed = Feed(self, ("navigation",), self._publish, joined=False)
        if find_spec("message_filters"):
            self._pairing = ImuPairing(self._convert_imu)
            self._feed.on_message = self._receive
        self.ready()

    def housekeeping(self) -> None:
        self._feed.search()

    def health(self) -> list[Health]:
        parts = [part for part in catalog.NAVIGATION_PARTS if part in self._feed.assignment.chosen]
        return [health for part in parts if (health := self._feed.health(part))]

    def _receive(self, topic: str, message: Any) -> None:
        role = next(role for role, name in self._feed.assignment.names.items() if name == topic)
        if role != "imu":
            self._feed.convert(topic, message)
        if role in ("imu", "twist"):
            self._pairing.add(role, message)

    def _convert_imu(self, message: Any) -> None:
        self._feed.convert(self._feed.assignment.names["imu"], message)

    def _publish(self, sample: Sample) -> None:
        send(self._publisher, encode(sample, WORLD_FRAME))


NODE = NavigationNode
