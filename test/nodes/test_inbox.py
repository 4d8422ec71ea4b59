"""A backlog of several topics."""

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is absent")
import rclpy
from rclpy.duration import Duration
from std_msgs.msg import Int32

from benchmarks.rig import PATIENCE
from driver_tl_ros.nodes.inbox import Inbox, spread_evenly


def test_other_callbacks_do_not_let_a_slow_topic_run_ahead_of_a_fast_one(rig):
    node = rclpy.create_node("behind", context=rig.node.context)
    rig.callback(node.destroy_node)
    inbox, taken = Inbox(node), []
    node.create_subscription(Int32, "clock_like", lambda _: None, 100)
    for topic in ("slow", "fast"):
        node.create_subscription(Int32, topic, inbox.callback(taken.append), 100)
    clock, slow, fast = publishers = [
        rig.node.create_publisher(Int32, topic, 100) for topic in ("clock_like", "slow", "fast")
    ]
    rig.wait(lambda: all(each.get_subscription_count() for each in publishers))
    for number in range(100):
        clock.publish(Int32())
        (fast if number % 5 else slow).publish(Int32(data=number))
    assert all(each.wait_for_all_acked(Duration(seconds=PATIENCE)) for each in publishers)
    while len(taken) < 100:
        inbox.deliver(wait=True)
    assert [each.data for each in taken] == list(range(100))


def test_without_send_times_a_backlog_is_still_levelled():
    """As on Humble: the executor takes one message of each topic in turn."""
    fast, slow = [(0.0, min, n) for n in range(1, 9)], [(0.0, max, n) for n in (4, 8)]
    in_turn = [fast[0], slow[0], fast[1], slow[1], *fast[2:]]
    levelled = sorted(spread_evenly(in_turn), key=lambda entry: entry[0])
    assert [number for *_, number in levelled] == [1, 2, 3, 4, 4, 5, 6, 7, 8, 8]
