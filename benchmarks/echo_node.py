"""The latency benchmark's peer: an rclpy node that only echoes each tick's steering message."""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import JointState

from driver_tl_ros.signals.messages.catalog import DEFAULTS
from driver_tl_ros.system import topics

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("echo")
    publisher = node.create_publisher(JointState, topics.NEXT, 10)

    def echo(message: JointState) -> None:
        if round(message.header.stamp.nanosec / 1e7) % 10 == 0:
            publisher.publish(message)

    node.create_subscription(JointState, DEFAULTS["steering"][0], echo, 4000)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
