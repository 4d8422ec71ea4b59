"""Flow control for a fast replay: nodes acknowledge the player's sequence numbers."""

from __future__ import annotations

import threading
import time

from builtin_interfaces.msg import Time
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header, Int32

from driver_tl_ros.nodes.base import BaseNode
from driver_tl_ros.system import topics

# What is under way must fit a socket's buffer, of which Linux grants some 400 kB.
BLOCK_BYTES = 48_000  # between two sequence numbers
BLOCKS_AHEAD = 4
PACKET_BYTES = 1500  # that the kernel books for a message besides its content
TIMEOUT = 15.0  # s until a silent node counts as dead; a respawned one acknowledges sooner
REPEAT = 0.05  # s before a sequence number is sent again
QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)


def acknowledge_player(node: BaseNode) -> None:
    """Each number is acknowledged after the inputs that were sent before it."""
    publisher = node.create_publisher(Header, topics.ACKNOWLEDGED, QOS)

    def acknowledge(number: Int32) -> None:
        publisher.publish(Header(stamp=Time(sec=number.data), frame_id=node.get_name()))

    node.create_subscription(Int32, topics.SEQUENCE, node.inbox.callback(acknowledge), QOS)


class FlowControl:
    """The player's side. `stop` ends any wait."""

    def __init__(self, player: BaseNode, stop: threading.Event) -> None:
        self._inbox, self._stop = player.inbox, stop
        self._publisher = player.create_publisher(Int32, topics.SEQUENCE, QOS)
        player.create_subscription(
            Header, topics.ACKNOWLEDGED, self._inbox.callback(self._note), QOS
        )
        self._acknowledged: dict[str, int] = {}  # the last number, by node
        self._number = self._block_bytes = 0

    def sent(self, size: int) -> None:
        """After each message. Returns once there is room for the next."""
        self._block_bytes += size + PACKET_BYTES
        if self._block_bytes > BLOCK_BYTES:
            self.wait(BLOCKS_AHEAD)

    def wait(self, blocks_ahead: int = 0) -> None:
        """Send the next number, and wait until no node is more than so many behind."""
        self._number, self._block_bytes = self._number + 1, 0
        self._publisher.publish(Int32(data=self._number))
        self._inbox.deliver(wait=False)
        started = repeated = time.monotonic()
        due = self._number - blocks_ahead
        while min(self._acknowledged.values(), default=due) < due and not self._stop.is_set():
            self._inbox.deliver(wait=True)
            now = time.monotonic()
            if now - started > TIMEOUT:
                self._acknowledged = {n: at for n, at in self._acknowledged.items() if at >= due}
            elif now - repeated >= REPEAT:
                repeated = now
                self._publisher.publish(Int32(data=self._number))

    def _note(self, acknowledgement: Header) -> None:
        self._acknowledged[acknowledgement.frame_id] = acknowledgement.stamp.sec
