"""Keeps a fast replay from outrunning the nodes: the player sends marks, and they sign for them."""

from __future__ import annotations

import time

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header, Int32

from driver_tl_ros.nodes.waiting import Inbox
from driver_tl_ros.system import topics

# What is under way must fit a socket's buffer, of which Linux grants some 400 kB.
MARK_BYTES = 48_000
MARKS_AHEAD = 4
PACKET_BYTES = 1500  # that the kernel books for a message besides its content
PATIENCE = 1.5  # s after which a node counts as dead, until it signs again
REPEAT = 0.05  # s before a mark is sent again
QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)


def sign_for_marks(node: Node) -> None:
    receipts = node.create_publisher(Header, topics.RECEIPTS, QOS)

    def sign(mark: Int32) -> None:
        receipts.publish(Header(stamp=Time(sec=mark.data), frame_id=node.get_name()))

    node.create_subscription(Int32, topics.MARKS, sign, QOS)


class Pacer:
    def __init__(self, player: Node) -> None:
        self._marks = player.create_publisher(Int32, topics.MARKS, QOS)
        player.create_subscription(Header, topics.RECEIPTS, self._note, QOS)
        self._inbox = Inbox(player)
        self._signed: dict[str, int] = {}  # the last mark, by node
        self._mark = self._unmarked_bytes = 0

    def sent(self, size: int) -> None:
        """After each message. Returns once there is room for the next."""
        self._unmarked_bytes += size + PACKET_BYTES
        if self._unmarked_bytes > MARK_BYTES:
            self.wait(MARKS_AHEAD)

    def wait(self, marks_ahead: int = 0) -> None:
        """Send a mark, and wait until no node is more than so many behind."""
        self._mark, self._unmarked_bytes = self._mark + 1, 0
        self._marks.publish(Int32(data=self._mark))
        self._inbox.deliver(0)
        started = repeated = time.monotonic()
        while late := [n for n, mark in self._signed.items() if mark < self._mark - marks_ahead]:
            self._inbox.deliver(REPEAT)
            now = time.monotonic()
            if now - started > PATIENCE:
                self._signed = {n: mark for n, mark in self._signed.items() if n not in late}
            elif now - repeated >= REPEAT:
                repeated = now
                self._marks.publish(Int32(data=self._mark))

    def _note(self, receipt: Header) -> None:
        self._signed[receipt.frame_id] = receipt.stamp.sec
