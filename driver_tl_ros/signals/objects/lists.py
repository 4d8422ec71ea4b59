"""What each family of object messages says of its objects, in the message's own frame."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.objects import classes

# The id, then x y z, yaw, length and width, the velocity's x y z, and the ObjectClass.
Row = tuple[Hashable | None, tuple[float, ...]]
COLUMNS = 10
POSITION, YAW, SIZE, VELOCITY, CLASS = slice(0, 3), 3, slice(4, 6), slice(6, 9), 9
NO_SIZE, NO_VELOCITY = (math.nan,) * 2, (math.nan,) * 3

MAX_OBJECTS = 2000
AUTOWARE_POLYGON = 2


def limited(items: Sequence[Any], limit: int = MAX_OBJECTS) -> Sequence[Any]:
    if len(items) > limit:
        raise Rejected(f"it has more than {limit} entries", "set objects.topic to a filtered one")
    return items


def yaw_of(orientation: Any) -> float:
    """NaN for the zero quaternion, which stands for an unknown orientation."""
    x, y, z, w = orientation.x, orientation.y, orientation.z, orientation.w
    sin, cos = 2 * (w * z + x * y), w * w + x * x - y * y - z * z
    return math.atan2(sin, cos) if sin or cos else math.nan


def xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _uuid(identifier: Any) -> str:
    return bytes(identifier.uuid).hex()


def _autoware(item: Any) -> Row:
    best = max(item.classification, key=lambda entry: entry.probability, default=None)
    kind = classes.AUTOWARE.get(best.label, classes.CLUTTER) if best else classes.UNSTATED
    kinematics, shape = item.kinematics, item.shape
    pose = kinematics.pose_with_covariance.pose
    yaw, velocity = yaw_of(pose.orientation), NO_VELOCITY
    if getattr(kinematics, "has_twist", True):  # only detections have this flag
        # The twist is on the axes of the object's pose, even where that is not its heading.
        along, across, up = xyz(kinematics.twist_with_covariance.twist.linear)
        cos, sin = math.cos(yaw), math.sin(yaw)
        velocity = (cos * along - sin * across, sin * along + cos * across, up)
    if not kinematics.orientation_availability:
        yaw = math.nan
    size = NO_SIZE if shape.type == AUTOWARE_POLYGON else (shape.dimensions.x, shape.dimensions.y)
    identity = _uuid(item.object_id) if hasattr(item, "object_id") else None
    return identity, (*xyz(pose.position), yaw, *size, *velocity, kind)


def _vision(item: Any) -> Row:
    # Until Foxy the id was `tracking_id`, and a result held its class itself, as `id`.
    name = getattr(item, "id", "") or getattr(item, "tracking_id", "")
    results = [getattr(result, "hypothesis", result) for result in item.results]
    best = max(results, key=lambda result: result.score, default=None)
    kind = classes.named_class(str(getattr(best, "class_id", "") or getattr(best, "id", "")))
    pose, size = item.bbox.center, item.bbox.size
    yaw = yaw_of(pose.orientation)
    return name or None, (*xyz(pose.position), yaw, size.x, size.y, *NO_VELOCITY, kind)


def _derived(item: Any) -> Row:
    label = item.classification if item.object_classified else -1
    kind = classes.DERIVED.get(label, classes.UNSTATED)
    sides = item.shape.dimensions  # three numbers for a box, fewer for the round shapes
    size = (sides[0], sides[1]) if len(sides) == 3 else NO_SIZE
    # Only a tracked object promises a twist, but some publishers fill one in without saying so.
    velocity = xyz(item.twist.linear)
    if not (item.detection_level or any(velocity)):
        velocity = NO_VELOCITY
    pose = item.pose
    return item.id, (*xyz(pose.position), yaw_of(pose.orientation), *size, *velocity, kind)


def _radar(track: Any) -> Row:
    kind, size = classes.RADAR.get(track.classification, classes.UNSTATED), track.size
    values = (*xyz(track.position), math.nan, size.x, size.y, *xyz(track.velocity), kind)
    return _uuid(track.uuid), values


# The field that lists the objects, and the reader of one.
READERS: dict[str, tuple[str, Callable[[Any], Row]]] = {
    "autoware": ("objects", _autoware),
    "vision": ("detections", _vision),
    "derived": ("objects", _derived),
    "radar": ("tracks", _radar),
}
