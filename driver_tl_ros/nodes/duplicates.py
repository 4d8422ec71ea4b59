"""Of two nodes of one name, the later stops. A launch's own check sees only its own machine."""

from __future__ import annotations

import time
import uuid

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Header

from driver_tl_ros.errors import UserError
from driver_tl_ros.system import topics

SAME_AGE = 2.0  # s within which delays could confuse two ages, so that the ids decide


class DuplicateWatch:
    """By heartbeats with each node's age, since the ROS graph lists a killed node for some 20 s."""

    def __init__(self, node: Node) -> None:
        self._node, self._id, self._born = node, uuid.uuid4().hex, time.monotonic()
        topic = f"{topics.HEARTBEATS}/{node.get_name()}"
        self._publisher = node.create_publisher(Header, topic, qos_profile_sensor_data)
        node.create_subscription(Header, topic, self._compare, qos_profile_sensor_data)

    def beat(self) -> None:
        whole, milli = divmod(round((time.monotonic() - self._born) * 1e3), 1000)
        self._publisher.publish(
            Header(stamp=Time(sec=whole, nanosec=milli * 10**6), frame_id=self._id)
        )

    def _compare(self, other: Header) -> None:
        lead = other.stamp.sec + other.stamp.nanosec / 1e9 - (time.monotonic() - self._born)
        if lead > SAME_AGE or (lead > -SAME_AGE and other.frame_id < self._id):
            raise UserError(
                f"{self._node.get_fully_qualified_name()} is running already, perhaps on another "
                "computer, so this one stops. End the other, or give this one a namespace"
            )
