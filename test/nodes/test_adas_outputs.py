"""What an ADAS hears, with the example node as that ADAS."""

import json
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from drives import START, demo, scaled

pytest.importorskip("rclpy", reason="ROS 2 is absent")
from live import connected, send_tick, started
from nav_msgs.msg import Path as PathMessage
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Bool, String

import driver_tl_ros
from benchmarks.rig import TRAJECTORY, seconds
from driver_tl_ros.adas import topics
from driver_tl_ros.adas.traffic_messages import CONFLICT_POINT
from driver_tl_ros.nodes.base import stamp
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.samples import Navigation, Objects, Steering

EXAMPLE = Path(__file__).parents[2] / "examples" / "lane_change_warning.py"
TRUTH = json.loads((Path(driver_tl_ros.__file__).parent / "data/demo_truth.json").read_text())


def test_the_example_warns_on_the_demo_and_notices_a_dead_predictor(rig):
    assert len(EXAMPLE.read_text().splitlines()) < 60
    warnings, intents = (
        rig.listen("/lane_change_warning", String),
        rig.listen(topics.LANE_CHANGE, JointState),
    )
    clock = rig.publisher("/clock", "rosgraph_msgs/msg/Clock")  # the example's watchdog runs on it
    rig.start(sys.executable, str(EXAMPLE), "--ros-args", "-p", "use_sim_time:=true")
    node = started(rig)
    rig.wait(lambda: "unavailable" in rig.output)

    def heard_through_the_example():
        rig.drive(demo(0, 1))
        rig.drive(demo(3, 4))  # so that the next round is a jump back, and starts afresh
        rig.pass_time(0.4)
        rig.await_report()
        return any(each.data != "unavailable" for each in warnings)

    rig.wait(heard_through_the_example)
    changes = [each for each in TRUTH["lane_changes"] if each["end"] < START + 45]
    now, warned = 0.0, 0
    for change in changes:
        middle = (change["start"] + change["end"]) / 2 - START
        rig.drive(demo(now, change["start"] - START - 2))
        rig.settle()
        before = len(warnings)
        rig.drive(demo(change["start"] - START - 2, now := middle))
        rig.settle()
        warned += ("left" if change["direction"] > 0 else "right") in [
            w.data for w in warnings[before:]
        ]
    assert warned >= 2
    rig.drive(demo(now, now + 11))
    rig.wait(lambda: "lane change to the" in rig.output and intents[-1].position[2] >= 1)

    rig.kill(node)
    assert warnings[-1].data != "unavailable"
    tenths = count()

    def noticed():
        clock.publish(Clock(clock=stamp(next(tenths) / 10)))
        return warnings[-1].data == "unavailable"

    rig.wait(noticed)


def test_validity_ends_with_silence_a_rejection_and_the_node(rig):
    valid, paths = rig.listen(topics.VALID, Bool), rig.listen(topics.PATH, PathMessage)
    intents = rig.listen(topics.LANE_CHANGE, JointState)
    node = started(rig)
    rig.wait(lambda: len(valid) > 2)
    assert not any(each.data for each in valid)

    def withdrawn():
        return not valid[-1].data and not paths[-1].poses and np.isnan(intents[-1].position[0])

    rig.drive(demo(0, 30))
    rig.pass_time(0.29)
    rig.await_report()
    assert valid[-1].data
    rig.pass_time(0.02)
    rig.wait(withdrawn)
    assert sum(each.data for each in valid) >= sum(bool(each.poses) for each in paths) > 280

    rig.drive(scaled(demo(30, 60), -3))
    rig.wait(lambda: rig.reports("signals", "withholding") and withdrawn())
    # The withdrawal bears the time of the first tick that was withheld.
    assert seconds(paths[-1].header.stamp) == pytest.approx(rig.predicted_until, abs=0.01)

    (publisher,) = rig.node.get_publishers_info_by_topic(topics.VALID)
    assert publisher.qos_profile.deadline.nanoseconds == pytest.approx(0.25e9, rel=1e-3)
    node.terminate()
    assert node.wait() == 0


def test_the_nodes_find_conflicts_with_the_perceptions_ids(rig):
    pytest.importorskip("torch", reason="the trajectory node needs torch")
    heard = rig.listen(topics.CONFLICTS, PointCloud2)
    rig.start_node("steering")
    rig.start_node("trajectory")
    rig.connect(Steering, Navigation)
    rig.connect(Navigation, Objects, node=TRAJECTORY)
    first = connected(rig, heard, START)
    for tick in range(60):
        send_tick(rig, START, first + tick, 7, 100.0 - 1.5 * tick)
    begun = START + first / 10
    rig.wait(lambda: seconds(heard[-1].header.stamp) > begun + 5.5)
    (point,) = np.frombuffer(heard[-1].data, CONFLICT_POINT)
    bumpers = Parameters().vehicle.front + 4.5 / 2
    expected = (100 - bumpers) / 15 - (seconds(heard[-1].header.stamp) - begun)
    assert point["id"] == 7 and point["probability"] > 0.8
    assert point["time"] == pytest.approx(expected, abs=0.2)
