"""Joins NavSatFix, Imu and TwistStamped into Odometry. It idles where the car has Odometry."""

from __future__ import annotations

from argparse import Namespace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from nav_msgs.msg import Odometry

from driver_tl_ros.nodes.base import BaseNode, Health, send
from driver_tl_ros.nodes.feed import Feed
from driver_tl_ros.recordings.bags.standard import encode
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.messages import catalog
from driver_tl_ros.signals.navigation.joiner import WORLD_FRAME
from driver_tl_ros.system import topics

SLOP = 0.02  # s between the stamps of one measurement
PAIRED = ("twist", "imu")


class NavigationNode(BaseNode):
    """An Imu and a twist of one measurement go on together.

    One that has found no partner when the next of its kind arrives goes on alone, so a slower or
    silent topic holds nothing up. Without message_filters, all go on alone.
    """

    def __init__(self, options: Namespace) -> None:
        super().__init__("navigation", options)
        self._publisher = self.create_publisher(Odometry, topics.JOINED_ODOMETRY, 100)
        self._feed = Feed(self, ("navigation",), self._publish, joined=False)
        self._unpaired: dict[str, Any] = {}
        if find_spec("message_filters"):
            filters = import_module("message_filters")
            self._filters = {role: filters.SimpleFilter() for role in PAIRED}
            self._pairing = filters.ApproximateTimeSynchronizer([*self._filters.values()], 1, SLOP)
            self._pairing.registerCallback(self._pass_on_both)
            self._feed.on_message = self._receive
        self.ready()

    def chores(self) -> None:
        self._feed.search()

    def health(self) -> list[Health]:
        parts = [part for part in catalog.PARTS if part in self._feed.assignment.chosen]
        return [health for part in parts if (health := self._feed.health(part))]

    def _receive(self, topic: str, message: Any) -> None:
        role = next(role for role, name in self._feed.assignment.names.items() if name == topic)
        if role not in PAIRED:
            self._feed.convert(topic, message)
            return
        self._pass_on(role)
        # The synchronizer evicts its oldest stamp, which after a jump back is the new message.
        self._pairing.queues[PAIRED.index(role)].clear()
        self._unpaired[role] = message
        self._filters[role].signalMessage(message)

    def _pass_on_both(self, twist: Any, imu: Any) -> None:
        for role in PAIRED:
            self._pass_on(role)

    def _pass_on(self, role: str) -> None:
        if role in self._unpaired:
            self._feed.convert(self._feed.assignment.names[role], self._unpaired.pop(role))

    def _publish(self, sample: Sample) -> None:
        send(self._publisher, encode(sample, WORLD_FRAME))


NODE = NavigationNode
