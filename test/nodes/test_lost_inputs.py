"""Publishers that die, and signals that are sent only on change, across a respawn."""

import pytest
from drives import START, demo

pytest.importorskip("rclpy", reason="ROS 2 is absent")
from geometry_msgs.msg import Vector3Stamped
from live import drive_until
from rclpy.qos import DurabilityPolicy, QoSProfile

from benchmarks.rig import LEARNING, TOMORROW, as_live, named
from driver_tl_ros.recordings.bags.standard import TOPICS, encode
from driver_tl_ros.samples import Automation, Navigation, Steering
from driver_tl_ros.steering import profile
from driver_tl_ros.system import topics


def launched(rig):
    run = rig.command("run", "--no-rviz", "--no-trajectory")
    rig.connect(Steering, Navigation)
    return run


def respawn(rig, run):
    (node,) = named(run, "steering")
    rig.kill(node)
    rig.wait(lambda: "steering" in rig.statuses)


@pytest.mark.parametrize(("kind", "role"), [(Steering, "steering"), (Navigation, "navigation")])
def test_no_other_topic_takes_the_place_of_one_whose_publisher_died(rig, kind, role):
    topic, msgtype = TOPICS[kind]
    run = launched(rig)
    simulator = rig.publisher("/sim/state", msgtype)
    rig.drive(demo(0, 2))
    rig.pass_time(3)
    rig.wait(lambda: rig.reports(f"{role} input", "no message"))
    rig.withdraw(topic)
    respawn(rig, run)
    rig.connect(Navigation if kind is Steering else Steering)
    rig.pass_time(3)
    rig.wait(lambda: rig.reports("steering", "not predicting") and rig.reports("steering", topic))
    before = len(rig.heard[topics.NEXT])
    for sample in demo(2, 4):
        simulator.publish(encode(sample)) if isinstance(sample, kind) else rig.send(sample)
    rig.settle()
    assert before > 15
    assert len(rig.heard[topics.NEXT]) == before
    # The overlay may have started too late to hear the first topic, so it is not asked.
    readers = rig.node.get_subscriptions_info_by_topic(simulator.topic)
    assert "steering" not in [each.node_name for each in readers]


@pytest.mark.parametrize(
    "durability", [DurabilityPolicy.TRANSIENT_LOCAL, DurabilityPolicy.VOLATILE]
)
def test_automation_that_was_announced_before_a_respawn_is_not_learnt(rig, durability):
    qos = QoSProfile(depth=1, durability=durability)
    mode = rig.node.create_publisher(Vector3Stamped, TOPICS[Automation][0], qos)
    run = launched(rig)
    rig.connect(mode)
    mode.publish(encode(Automation(START + TOMORROW - 5, True)))
    rig.await_report()
    respawn(rig, run)
    rig.connect(Steering, Navigation, mode)
    rig.drive(as_live(demo(0, 30)))
    rig.await_report()
    latched = durability == DurabilityPolicy.TRANSIENT_LOCAL
    name, text = (LEARNING, "automated") if latched else ("automation input", "who steers")
    rig.wait(lambda: rig.reports(name, text))
    assert len(rig.heard[topics.NEXT]) > 280
    assert rig.value(LEARNING, "samples") == "0" and not profile.stored()

    mode.publish(encode(Automation(START + TOMORROW + 30, False)))
    drive_until(rig, profile.stored, 30)
