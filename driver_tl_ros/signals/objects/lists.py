"""What each family of object messages says of its objects, in the message's own frame.

Velocities are not read: families disagree on their frame, and tracks give them anyway.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from driver_tl_ros.signals.messages.fields import Rejected

Row = tuple[Hashable | None, Any, float, float, float]  # id, position, yaw, length, width

MAX_OBJECTS = 2000
AUTOWARE_LAST_VEHICLE = 6  # the labels after BICYCLE are pedestrians, animals and debris
AUTOWARE_POLYGON = 2
DERIVED_NOT_VEHICLES = (4, 10, 11)  # pedestrian, barrier and sign


def limited(items: Sequence[Any], limit: int = MAX_OBJECTS) -> Sequence[Any]:
    if len(items) > limit:
        raise Rejected(f"it has more than {limit} entries", "set objects.topic to a filtered one")
    return items


def yaw_of(orientation: Any) -> float:
    """NaN for the zero quaternion, which stands for an unknown orientation."""
    x, y, z, w = orientation.x, orientation.y, orientation.z, orientation.w
    sin, cos = 2 * (w * z + x * y), w * w + x * x - y * y - z * z
    return math.atan2(sin, cos) if sin or cos else math.nan


def _uuid(identifier: Any) -> str:
    return bytes(identifier.uuid).hex()


def _autoware(message: Any) -> list[Row]:
    rows: list[Row] = []
    for item in limited(message.objects):
        label = max(item.classification, key=lambda entry: entry.probability, default=None)
        if label and label.label > AUTOWARE_LAST_VEHICLE:
            continue
        pose, size = item.kinematics.pose_with_covariance.pose, item.shape.dimensions
        identity = _uuid(item.object_id) if hasattr(item, "object_id") else None
        yaw = yaw_of(pose.orientation) if item.kinematics.orientation_availability else math.nan
        length, width = (0.0, 0.0) if item.shape.type == AUTOWARE_POLYGON else (size.x, size.y)
        rows.append((identity, pose.position, yaw, length, width))
    return rows


def _vision(message: Any) -> list[Row]:
    rows: list[Row] = []
    for item in limited(message.detections):
        name = getattr(item, "id", "") or getattr(item, "tracking_id", "")  # its name until Foxy
        pose, size = item.bbox.center, item.bbox.size
        rows.append((name or None, pose.position, yaw_of(pose.orientation), size.x, size.y))
    return rows


def _derived(message: Any) -> list[Row]:
    rows: list[Row] = []
    for item in limited(message.objects):
        if item.object_classified and item.classification in DERIVED_NOT_VEHICLES:
            continue
        size = item.shape.dimensions  # three numbers for a box, fewer for the round shapes
        length, width = (size[0], size[1]) if len(size) == 3 else (0.0, 0.0)
        rows.append((item.id, item.pose.position, yaw_of(item.pose.orientation), length, width))
    return rows


def _radar(message: Any) -> list[Row]:
    return [
        (_uuid(track.uuid), track.position, math.nan, track.size.x, track.size.y)
        for track in limited(message.tracks)
    ]


READERS: dict[str, Callable[[Any], list[Row]]] = {
    "autoware": _autoware,
    "vision": _vision,
    "derived": _derived,
    "radar": _radar,
}
