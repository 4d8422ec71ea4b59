"""The overlay's shapes as RViz markers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from driver_tl_ros.overlay.shapes import Shape
from driver_tl_ros.recordings.bags.standard import BODY_FRAME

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
