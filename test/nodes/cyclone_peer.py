"""A Cyclone DDS program without ROS: `listen DOMAIN`, or `drive DOMAIN`, which also plays the car.

It prints a line for each next angle that it hears.
"""

import sys
import time
from dataclasses import dataclass
from itertools import count

from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import array, float64, int32, sequence, uint32
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic


@dataclass
class Stamped(IdlStruct):
    sec: int32
    nanosec: uint32
    frame_id: str


@dataclass
class WheelMessage(IdlStruct, typename="sensor_msgs::msg::dds_::JointState_"):
    header: Stamped
    name: sequence[str]
    position: sequence[float64]
    velocity: sequence[float64]
    effort: sequence[float64]


@dataclass
class OdometryMessage(IdlStruct, typename="nav_msgs::msg::dds_::Odometry_"):
    header: Stamped
    child_frame_id: str
    pose: array[float64, 7 + 36]
    twist: array[float64, 6 + 36]


def main(role, domain):
    peer = DomainParticipant(int(domain))
    reader = DataReader(peer, Topic(peer, "rt/driver_tl/steering/next", WheelMessage))
    if role == "drive":
        wheel = DataWriter(peer, Topic(peer, "rt/vehicle/steering", WheelMessage))
        odometry = DataWriter(peer, Topic(peer, "rt/ins/odometry", OdometryMessage))
    print("up", flush=True)
    start = int(time.time())
    for tick in count():
        if role == "drive":
            header = Stamped(start + tick // 20, tick % 20 * 50_000_000, "map")
            wheel.write(WheelMessage(header, ["steering_wheel"], [0.0], [], []))
            pose, twist = [tick, 0, 0, 0, 0, 0, 1] + [0] * 36, [20] + [0] * 41
            odometry.write(OdometryMessage(header, "base_link", pose, twist))
        for message in reader.take(100):
            if isinstance(message, WheelMessage):
                print("heard", flush=True)
        time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
