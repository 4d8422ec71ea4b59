"""Draws the other nodes' outputs for RViz, in a process of its own so that it delays neither."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, Vector3
from nav_msgs.msg import Path
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import ColorRGBA, Header
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from driver_tl_ros.adas.messages import PATH_POINT, path_from
from driver_tl_ros.adas.traffic_messages import CONFLICT_POINT, POINT
from driver_tl_ros.nodes.base import OK, BaseNode, send
from driver_tl_ros.nodes.feed import Feed
from driver_tl_ros.nodes.freshness import uptime
from driver_tl_ros.overlay import panel, road
from driver_tl_ros.overlay.panel import Horizon
from driver_tl_ros.overlay.shapes import Shape
from driver_tl_ros.recordings.bags.standard import BODY_FRAME
from driver_tl_ros.samples import Navigation, Sample
from driver_tl_ros.signals.aligner import SceneBuilder
from driver_tl_ros.signals.timeline import to_ego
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
LIFETIME = Duration(sec=1)  # so that a dead node leaves nothing on the screen


class Canvas:
    """Deletes what has gone one marker at a time, since clearing all would flicker."""

    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def draw(self, shapes: Sequence[Shape], now: Time) -> MarkerArray:
        header = Header(stamp=now, frame_id=BODY_FRAME)
        keys = {(shape.layer, shape.number) for shape in shapes}
        gone, self._shown = sorted(self._shown - keys), keys
        markers = [_marker(shape) for shape in shapes]
        markers += [Marker(ns=layer, id=number, action=Marker.DELETE) for layer, number in gone]
        for marker in markers:
            marker.header, marker.lifetime = header, LIFETIME
        return MarkerArray(markers=markers)


def _marker(shape: Shape) -> Marker:
    marker = Marker(ns=shape.layer, id=shape.number, type=shape.kind, text=shape.text)
    marker.color = ColorRGBA(**dict(zip("rgba", shape.colour, strict=True)))
    marker.scale = Vector3(**dict(zip("xyz", shape.scale, strict=True)))
    marker.pose.position = Point(**dict(zip("xyz", shape.position, strict=True)))
    marker.pose.orientation.z = math.sin(shape.yaw / 2)
    marker.pose.orientation.w = math.cos(shape.yaw / 2)
    marker.points = [Point(x=x, y=y) for x, y in shape.points.tolist()]
    return marker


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
        self._feed = Feed(
            self, ("navigation", "objects"), self._add, lossless=False, listening=False
        )
        self.ready()

    def housekeeping(self) -> None:
        self._feed.listening = self._publisher.get_subscription_count() > 0
        self._feed.search()
        self._listen(self._feed.listening)
        if self._feed.listening:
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

    def _shapes(self) -> list[Shape]:
        now = uptime()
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
        shapes = road.car(self.settings.vehicle) + panel.status(statuses)
        if topics.MEASURED in messages and topics.HORIZON in messages:
            horizon = _horizon(messages[topics.MEASURED], messages[topics.HORIZON])
            shapes += panel.wheel(horizon)
        if topics.LANE_CHANGE in messages:
            shapes += road.intent(*messages[topics.LANE_CHANGE].position[:2])
        ego, cloud = fresh.get("ego"), messages.get(topics.PATH_POINTS)
        if ego and cloud and cloud.width:
            path = path_from(np.frombuffer(cloud.data, PATH_POINT), ego.time)
            shapes += road.path(
                path._replace(in_world=cloud.header.frame_id != BODY_FRAME),
                ego,
                self.settings.vehicle.width,
            )
            if topics.CONFLICTS in messages:
                points = np.frombuffer(messages[topics.CONFLICTS].data, CONFLICT_POINT)
                shapes += road.conflicts(points, ego)
        if topics.ROAD_AHEAD in messages:
            places = [each.pose.position for each in messages[topics.ROAD_AHEAD].poses]
            shapes += road.road_ahead(np.array([(place.x, place.y) for place in places]))
        if scene := fresh.get("scene"):
            shapes += self._traffic.boxes(to_ego(scene.objects, scene.ego))
            if topics.TRAJECTORIES in messages:
                points = np.frombuffer(messages[topics.TRAJECTORIES].data, POINT)
                shapes += road.futures(points, scene.ego)
        return shapes

    def _keep(self, key: str, value: Any) -> None:
        self._latest[key] = uptime(), value

    def _add(self, sample: Sample) -> None:
        if isinstance(sample, Navigation):
            self._keep("ego", sample)
        for scene in self._scenes.add(sample):
            self._keep("scene", scene)

    def _note(self, data: bytes) -> None:
        prefix = self.diagnostics_prefix
        if not (self._feed.listening and prefix.encode() in data):
            return
        for status in deserialize_message(data, DiagnosticArray).status:
            if status.name.startswith(prefix):
                values = {pair.key: pair.value for pair in status.values}
                entry = panel.Status(status.level == OK, status.message, values)
                self._statuses[status.name.removeprefix(prefix)] = uptime(), entry


def _horizon(measured: JointState, predicted: JointTrajectory) -> Horizon:
    ahead = [point.time_from_start for point in predicted.points]
    times = np.array([each.sec + each.nanosec / 1e9 for each in ahead])
    return Horizon(
        measured.position[0], times, np.array([each.positions for each in predicted.points])
    )


NODE = OverlayNode
