"""A latched path and TF, through real subscriptions."""

from argparse import Namespace

import pytest
from vehicle_messages import STORE, marker, markers, odometry, path, tf

rclpy = pytest.importorskip("rclpy", reason="ROS 2 is absent")
from nav_msgs.msg import Path  # noqa: E402
from rclpy.qos import DurabilityPolicy, QoSProfile  # noqa: E402
from rclpy.signals import SignalHandlerOptions  # noqa: E402

from driver_tl_ros.nodes import inbox  # noqa: E402
from driver_tl_ros.nodes.base import BaseNode  # noqa: E402
from driver_tl_ros.nodes.feed import Feed  # noqa: E402
from driver_tl_ros.samples import Objects, RoadLine  # noqa: E402
from driver_tl_ros.signals.messages.catalog import TF_TYPES  # noqa: E402

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CLASS_OF = inbox.message_class


@pytest.fixture
def listen(rig, monkeypatch):
    """Starts a feed. ROS's wheels lack tf2_msgs, so TF's own bytes travel under another type."""
    listed = BaseNode.get_topic_names_and_types

    def graph(node):
        return [(name, TF_TYPES if name[:3] == "/tf" else kinds) for name, kinds in listed(node)]

    monkeypatch.setattr(BaseNode, "get_topic_names_and_types", graph)
    monkeypatch.setattr(
        inbox,
        "message_class",
        lambda kind, name: Path if kind in TF_TYPES else CLASS_OF(kind, name),
    )

    def until(kind, done, *items):
        rclpy.init(args=[], domain_id=rig.domain, signal_handler_options=SignalHandlerOptions.NO)
        rig.callback(rclpy.shutdown)
        node, samples = BaseNode("listener", Namespace(played=False, session=None)), []
        rig.callback(node.destroy_node)
        feed = Feed(node, ("navigation", "objects", "road"), samples.append)

        def step():
            for topic, item in items:
                msgtype = "nav_msgs/msg/Path" if topic == "/tf" else item.__msgtype__
                rig.publisher(topic, msgtype).publish(serialized(item))
            feed.search()
            node.inbox.deliver(wait=True)
            return any(isinstance(each, kind) and done(each) for each in samples)

        rig.wait(step)
        return feed, {each.topic_name for each in node.subscriptions}

    return until


def serialized(item):
    return bytes(STORE.serialize_cdr(item, item.__msgtype__))


def latch(rig, topic, item):
    rig.node.create_publisher(Path, topic, LATCHED).publish(serialized(item))


def test_a_route_that_was_sent_once_before_the_node_began_arrives(rig, listen):
    latch(rig, "/route", path([(0, 0), (50, 5)], time=0.0))
    listen(RoadLine, lambda line: line.points.tolist() == [[0, 0], [50, 5]], ("/odom", odometry()))


def test_static_tf_places_a_sensor_and_the_rest_is_left_unread(rig, listen):
    latch(rig, "/tf_static", tf("base_link", "radar_rear", (-2, 0, 0), (0, 0, 1, 0)))
    items = ("/odom", odometry()), ("/seen", markers(marker(frame="radar_rear")))
    _, topics = listen(Objects, lambda seen: seen.positions[0, 0] == pytest.approx(-12), *items)
    assert "/tf" not in topics


def test_tf_places_another_world(listen):
    items = ("/odom", odometry(frame="odom")), ("/seen", markers(marker(frame="map")))
    link = "/tf", tf("map", "odom", (3, 0, 0))
    listen(Objects, lambda seen: seen.in_world and seen.positions[0, 0] == 7, *items, link)
