import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is absent")
from nav_msgs.msg import Path
from visualization_msgs.msg import MarkerArray

from driver_tl_ros.recordings.bags.standard import TOPICS, encode
from driver_tl_ros.samples import Navigation, RoadLine
from driver_tl_ros.system import topics


def test_the_road_ahead_is_asked_for_and_drawn_only_while_somebody_looks(rig):
    road = rig.node.create_publisher(Path, topics.ROAD_AHEAD, 10)
    rig.start_node("overlay")
    rig.publisher(*TOPICS[Navigation])
    rig.introduce(f"{topics.NAMESPACE}/overlay")
    rig.introduce(f"{topics.NAMESPACE}/overlay")  # it has done its housekeeping in between
    assert not road.get_subscription_count()
    assert not rig.node.count_subscribers(TOPICS[Navigation][0])

    arrays = []
    viewer = rig.node.create_subscription(MarkerArray, topics.MARKERS, arrays.append, 10)

    def borders():
        road.publish(encode(RoadLine(1.0, False, np.array([[0.0, 0.0], [40.0, 0.0]]))))
        return [each for array in arrays[-1:] for each in array.markers if each.ns == "road ahead"]

    rig.wait(borders)
    assert [(each.points[-1].x, each.points[-1].y) for each in borders()] == [
        (40, 1.75),
        (40, -1.75),
    ]
    rig.node.destroy_subscription(viewer)
    rig.wait(lambda: not road.get_subscription_count())
