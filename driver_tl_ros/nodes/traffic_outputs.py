"""What the trajectory node publishes: the futures, and their conflicts with the car's path."""

from __future__ import annotations

from importlib.util import find_spec

import numpy as np
from sensor_msgs.msg import PointCloud2

from driver_tl_ros.adas import autoware, topics
from driver_tl_ros.adas.conflicts import ConflictMonitor
from driver_tl_ros.adas.messages import PATH_POINT, path_from
from driver_tl_ros.adas.traffic_messages import OF_CONFLICTS, OF_FUTURES
from driver_tl_ros.nodes.base import BaseNode
from driver_tl_ros.nodes.outputs import OutputPublishers
from driver_tl_ros.recordings.bags.encoding import BODY_FRAME
from driver_tl_ros.steering.path.car_path import STEPS, CarPath
from driver_tl_ros.trajectory.futures import Futures


class TrafficOutputs:
    def __init__(self, node: BaseNode) -> None:
        installed = [autoware.PREDICTED_OBJECTS] if find_spec(autoware.PACKAGE) else []
        self._futures = OutputPublishers(node, OF_FUTURES, 10)
        self._conflicts = OutputPublishers(node, OF_CONFLICTS, 10)
        self._autoware = OutputPublishers(node, installed, 10)
        self._monitor, self._frame = ConflictMonitor(), ""
        node.create_subscription(
            PointCloud2, topics.PATH_POINTS, node.inbox.callback(self._on_path), node.output_qos
        )

    def publish(self, futures: Futures, frame: str) -> None:
        self._frame = frame
        self._futures.publish(futures, frame)
        self._pair(futures)
        self._autoware.publish(futures, frame)

    def _on_path(self, cloud: PointCloud2) -> None:
        if len(cloud.data) == STEPS * PATH_POINT.itemsize and cloud.header.frame_id != BODY_FRAME:
            time = cloud.header.stamp.sec + cloud.header.stamp.nanosec / 1e9
            self._pair(path_from(np.frombuffer(cloud.data, PATH_POINT), time))

    def _pair(self, predicted: CarPath | Futures) -> None:
        for conflicts in self._monitor.update(predicted):
            self._conflicts.publish(conflicts, self._frame)
