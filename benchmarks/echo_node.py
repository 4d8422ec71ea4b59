"""The latency benchmark's peer: an rclpy node that only echoes each steering message."""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from driver_tl_ros.signals.messages.catalog import DEFAULTS
from driver_tl_ros.system import topics

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("echo")
    publisher = node.create_publisher(JointState, topics.NEXT, 10)
    node.create_subscription(
        JointState, DEFAULTS["steering"][0], publisher.publish, qos_profile_sensor_data
    )
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
