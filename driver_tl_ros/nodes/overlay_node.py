"""Draws the other nodes' outputs for RViz, in a process of its own so that it delays neither."""

from __future__ import annotations

import time
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Path
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState, PointCloud2
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from driver_tl_ros.adas.messages import PATH_POINT, path_from
from driver_tl_ros.adas.traffic_messages import CONFLICT_POINT
from driver_tl_ros.nodes.base import OK, BaseNode, send
from driver_tl_ros.nodes.cloud import from_cloud
from driver_tl_ros.nodes.feed import Feed
from driver_tl_ros.nodes.markers import Canvas
from driver_tl_ros.overlay import alerts, panel, road
from driver_tl_ros.overlay.horizon import Horizon
from driver_tl_ros.recordings.bags.encoding import BODY_FRAME
from driver_tl_ros.samples import Navigation, Sample
from driver_tl_ros.signals.alignment.poses import to_ego
from driver_tl_ros.signals.alignment.scenes import SceneBuilder
from driver_tl_ros.system import topics

MAX_AGE = 1.0  # s of wall time for which a prediction or an object stays drawn
MAX_STATUS_AGE = 3.0
OUTPUTS = {
    topics.MEASURED: JointState,
    topics.HORIZON: JointTrajectory,
    topics.TRAJECTORIES: PointCloud2,
    topics.ROAD_AHEAD: Path,
    topics.PATH_POINTS: PointCloud2,
    topics.LANE_CHANGE: JointState,
    topics.CONFLICTS: PointCloud2,
}
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class OverlayNode(BaseNode):
    def __init__(self, options: Namespace) -> None:
        super().__init__("overlay", options)
        self._latest: dict[str, tuple[float, Any]] = {}
        self._statuses: dict[str, tuple[float, panel.Status]] = {}
        self._scenes = SceneBuilder(self.settings.navigation)
        self._traffic, self._canvas = road.Traffic(), Canvas()
        self._publisher = self.create_publisher(MarkerArray, topics.MARKERS, 10)
        self._outputs: list[Any] = []
        self.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._note, 50, raw=True)
        self._feed = Feed(self, ("navigation", "objects"), self._add, lossless=False)
        self.ready()

    def chores(self) -> None:
        self._feed.search()
        self._feed.decoding = self._publisher.get_subscription_count() > 0
        self._listen(self._feed.decoding)
        if self._feed.decoding:
            now = self.get_clock().now().to_msg()
            send(self._publisher, self._canvas.draw(self._shapes(), now))

    def _listen(self, wanted: bool) -> None:
        """Subscribe only while RViz does, since the nodes skip outputs that nobody listens to."""
        if wanted and not self._outputs:
            self._outputs = [
                self.create_subscription(kind, topic, partial(self._keep, topic), LATEST, raw=True)
                for topic, kind in OUTPUTS.items()
            ]
        while self._outputs and not wanted:
            self.destroy_subscription(self._outputs.pop())

    def _shapes(self) -> list[Any]:
        now = time.monotonic()
        fresh = {key: value for key, (when, value) in self._latest.items() if now - when < MAX_AGE}
        messages = {
            topic: deserialize_message(fresh[topic], OUTPUTS[topic])
            for topic in OUTPUTS.keys() & fresh
        }
        statuses = {
            name: each
            for name, (when, each) in self._statuses.items()
            if now - when < MAX_STATUS_AGE
        }
        shapes = road.car() + panel.status(statuses)
        if topics.MEASURED in messages and topics.HORIZON in messages:
            horizon = _horizon(messages[topics.MEASURED], messages[topics.HORIZON])
            shapes += panel.wheel(horizon)
        if topics.LANE_CHANGE in messages:
            shapes += alerts.intent(*messages[topics.LANE_CHANGE].position[:2])
        ego, cloud = fresh.get("ego"), messages.get(topics.PATH_POINTS)
        if ego and cloud and cloud.width:
            path = path_from(np.frombuffer(cloud.data, PATH_POINT), ego.time)
            shapes += road.path(path._replace(in_world=cloud.header.frame_id != BODY_FRAME), ego)
            if topics.CONFLICTS in messages:
                points = np.frombuffer(messages[topics.CONFLICTS].data, CONFLICT_POINT)
                shapes += alerts.conflicts(points, ego)
        if topics.ROAD_AHEAD in messages:
            places = [each.pose.position for each in messages[topics.ROAD_AHEAD].poses]
            shapes += road.road_ahead(np.array([(place.x, place.y) for place in places]))
        if scene := fresh.get("scene"):
            shapes += self._traffic.boxes(to_ego(scene.objects, scene.ego))
            if topics.TRAJECTORIES in messages:
                shapes += road.futures(from_cloud(messages[topics.TRAJECTORIES]), scene.ego)
        return shapes

    def _keep(self, key: str, value: Any) -> None:
        self._latest[key] = time.monotonic(), value

    def _add(self, sample: Sample) -> None:
        if isinstance(sample, Navigation):
            self._keep("ego", sample)
        for scene in self._scenes.add(sample):
            self._keep("scene", scene)

    def _note(self, data: bytes) -> None:
        prefix = self.diagnostics_prefix
        if not (self._feed.decoding and prefix.encode() in data):
            return
        for status in deserialize_message(data, DiagnosticArray).status:
            if status.name.startswith(prefix):
                values = {pair.key: pair.value for pair in status.values}
                entry = panel.Status(status.level == OK, status.message, values)
                self._statuses[status.name.removeprefix(prefix)] = time.monotonic(), entry


def _horizon(measured: JointState, predicted: JointTrajectory) -> Horizon:
    ahead = [point.time_from_start for point in predicted.points]
    times = np.array([each.sec + each.nanosec / 1e9 for each in ahead])
    return Horizon(
        measured.position[0], times, np.array([each.positions for each in predicted.points])
    )


NODE = OverlayNode
