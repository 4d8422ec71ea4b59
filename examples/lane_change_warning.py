#!/usr/bin/env python3
"""Warns when the driver is about to change lanes. Run it beside a launch of driver_tl_ros."""

from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String

# Probabilities of crossing a lane line within 3 s. With a lane camera, take 0.7 and 0.4.
WARN_ABOVE, CLEAR_BELOW = 0.15, 0.08
TIMEOUT = 0.3  # s without a word on /driver_tl/valid, after which the predictor counts as dead


class LaneChangeWarning(Node):
    """Publishes `left`, `right`, `clear` or `unavailable`, whenever that changes."""

    def __init__(self) -> None:
        super().__init__("lane_change_warning")
        self.state, self.valid = "", False
        self.publisher = self.create_publisher(String, "lane_change_warning", 10)
        self.create_subscription(Bool, "/driver_tl/valid", self.on_valid, 10)
        self.create_subscription(JointState, "/driver_tl/lane_change", self.on_intent, 10)
        self.watchdog = self.create_timer(TIMEOUT, lambda: self.on_valid(Bool(data=False)))

    def on_valid(self, message: Bool) -> None:
        self.watchdog.reset()
        self.valid = message.data
        if not self.valid:
            self.show("unavailable")

    def on_intent(self, message: JointState) -> None:
        intent = dict(zip(message.name, message.position, strict=True))
        side = "left" if intent["left"] > intent["right"] else "right"
        if self.valid and intent[side] > (CLEAR_BELOW if self.state == side else WARN_ABOVE):
            self.show(side)
        elif self.valid and intent[side] >= 0:  # a withdrawn intent is NaN
            self.show("clear")

    def show(self, state: str) -> None:
        if state != self.state:
            self.state = state
            self.publisher.publish(String(data=state))
            self.get_logger().info(state)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(LaneChangeWarning())
