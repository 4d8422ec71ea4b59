"""What each family of object messages says of its objects, in the message's own frame."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any

from driver_tl_ros.samples import ObjectClass, Objects
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.placement import words

# The id, then x y z, yaw, length and width, the velocity's x y z, and the ObjectClass.
Row = tuple[Hashable | None, tuple[float, ...]]
COLUMNS = 10
POSITION, YAW, SIZE, VELOCITY, CLASS = slice(0, 3), 3, slice(4, 6), slice(6, 9), 9
NO_SIZE, NO_VELOCITY = (math.nan,) * 2, (math.nan,) * 3

MAX_OBJECTS = 2000
AUTOWARE_POLYGON = 2

ADD, DELETEALL = 0, 3
ARROW, CUBE, SPHERE, CYLINDER, TEXT, MESH = 0, 1, 2, 3, 9, 10
SOLIDS = (CUBE, SPHERE, CYLINDER)

# Namespaces that carry any identity through a marker's 32-bit id.
NUMBERED, UNIDENTIFIED, NAMED, LARGE = "objects", "unidentified", "named:", "number:"
EMPTY_ROAD = "no objects"  # the text of a deletion that is known to be a whole scene
DETAILS = "details"  # the namespace of a first marker whose text holds what markers cannot
SAME_SCENE = 0.01  # s within which a deletion and the markers after it belong together

UNSTATED, CAR, TRUCK, MOTORCYCLE, CYCLIST, PEDESTRIAN, CLUTTER = ObjectClass

# By label. Any other is CLUTTER: UNKNOWN, animals, hazards, and what can be driven over or under.
AUTOWARE_CLASSES = {1: CAR, 2: TRUCK, 3: TRUCK, 4: TRUCK, 5: MOTORCYCLE, 6: CYCLIST, 7: PEDESTRIAN}
# Any other is UNSTATED: a medium or big unknown object may be a vehicle, and so is OTHER_VEHICLE.
DERIVED_CLASSES = {
    **dict.fromkeys((0, 1, 10, 11), CLUTTER),  # unknown, unknown and small, barrier, sign
    **{4: PEDESTRIAN, 5: CYCLIST, 6: CAR, 7: TRUCK, 8: MOTORCYCLE},
}
# radar_msgs leaves the codes from 32000 on to makers; these are as Autoware reads them. STATIC is
# UNSTATED, since a car that waits is static too.
RADAR_CLASSES = {32000 + label: kind for label, kind in AUTOWARE_CLASSES.items()}

# The first match counts, so that a `construction_vehicle` is no `car`, nor a `bicycle_rack` ridden.
_NAMES = {
    CLUTTER: "barrier cone sign pole post rack debris animal unknown",
    TRUCK: "truck lorry bus trailer tram construction",
    MOTORCYCLE: "motorcycle motorcyclist motorbike moped",
    CYCLIST: "cyclist bicycle bicyclist bike",
    PEDESTRIAN: "pedestrian person people walker human",
    CAR: "car van",
}


@lru_cache(maxsize=256)
def named_class(name: str) -> ObjectClass:
    """For labels in words, such as `Pedestrian`, `vehicle.bus.rigid` or `cars`."""
    found = {form for word in words(name) for form in (word, word.removesuffix("s"))}
    return next((kind for kind, names in _NAMES.items() if found & set(names.split())), UNSTATED)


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
    kind = AUTOWARE_CLASSES.get(best.label, CLUTTER) if best else UNSTATED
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
    kind = named_class(str(getattr(best, "class_id", "") or getattr(best, "id", "")))
    pose, size = item.bbox.center, item.bbox.size
    yaw = yaw_of(pose.orientation)
    return name or None, (*xyz(pose.position), yaw, size.x, size.y, *NO_VELOCITY, kind)


def _derived(item: Any) -> Row:
    label = item.classification if item.object_classified else -1
    kind = DERIVED_CLASSES.get(label, UNSTATED)
    sides = item.shape.dimensions  # three numbers for a box, fewer for the round shapes
    size = (sides[0], sides[1]) if len(sides) == 3 else NO_SIZE
    # Only a tracked object promises a twist, but some publishers fill one in without saying so.
    velocity = xyz(item.twist.linear)
    if not (item.detection_level or any(velocity)):
        velocity = NO_VELOCITY
    pose = item.pose
    return item.id, (*xyz(pose.position), yaw_of(pose.orientation), *size, *velocity, kind)


def _radar(track: Any) -> Row:
    kind, size = RADAR_CLASSES.get(track.classification, UNSTATED), track.size
    values = (*xyz(track.position), math.nan, size.x, size.y, *xyz(track.velocity), kind)
    return _uuid(track.uuid), values


# The field that lists the objects, and the reader of one.
READERS: dict[str, tuple[str, Callable[[Any], Row]]] = {
    "autoware": ("objects", _autoware),
    "vision": ("detections", _vision),
    "derived": ("objects", _derived),
    "radar": ("tracks", _radar),
}


def marker_key(identity: Hashable | None, index: int) -> tuple[str, int]:
    """The namespace and the id that stand for an identity."""
    if identity is None:
        return UNIDENTIFIED, index
    if not hasattr(identity, "__index__"):
        return f"{NAMED}{identity}", 0
    number = identity.__index__()
    return (NUMBERED, number) if -(2**31) <= number < 2**31 else (f"{LARGE}{number}", 0)


def details_text(objects: Objects) -> str:
    """The velocities and classes, as JSON; empty if there are none."""
    details: dict[str, Any] = {}
    if objects.velocities is not None:
        details |= {"velocities": objects.velocities.tolist(), "relative": bool(objects.relative)}
    if objects.classes is not None:
        details["classes"] = objects.classes.tolist()
    return json.dumps(details, separators=(",", ":")) if details else ""


def _namespace_class(namespace: str) -> ObjectClass:
    """A namespace such as `pedestrians` names a class. One such as `unknown` may mean anything."""
    own = namespace in (NUMBERED, UNIDENTIFIED) or namespace.startswith((NAMED, LARGE))
    return UNSTATED if own or (kind := named_class(namespace)) == CLUTTER else kind


def _identity(namespace: str, number: int) -> Hashable | None:
    if namespace == UNIDENTIFIED:
        return None
    if not number and namespace.startswith(NAMED):
        return namespace[len(NAMED) :]
    if not number and namespace.startswith(LARGE):
        return int(namespace[len(LARGE) :])
    return f"{namespace}/{number}"


class MarkerReader:
    """The objects in a MarkerArray, which was made for drawing: it has no header, and holds labels,
    arrows and deletions beside the bodies. Each array is taken as the whole scene."""

    def __init__(self, clock: Callable[[Any, float], float]) -> None:
        self._clock = clock
        self._lead: float | None = None  # of the stamps over the time of arrival
        self._frame = ""
        self._cleared = math.nan  # when the previous array came, if it only deleted
        self._clears_first = False
        self.relative = False  # whether the last velocities were

    def read(self, message: Any, receive_time: float) -> tuple[float, str, list[Row]] | None:
        """The time, the frame and the objects; None for an array that is no scene."""
        markers = limited(message.markers, 5 * MAX_OBJECTS)
        bodies = [m for m in markers if m.action == ADD and (m.type in SOLIDS or m.type == MESH)]
        if not bodies:
            return self._empty(markers, receive_time)
        time = self._clock(bodies[0], receive_time)
        self._lead, self._frame = time - receive_time, bodies[0].header.frame_id
        if abs(time - self._cleared) < SAME_SCENE:
            self._clears_first = True
        self._cleared = math.nan
        first = markers[0]
        details = json.loads(first.text) if (first.ns, first.action) == (DETAILS, DELETEALL) else {}
        self.relative = bool(details.get("relative"))
        velocities = [(x, y, 0.0) for x, y in details.get("velocities", ())]
        velocities = velocities or [NO_VELOCITY] * len(bodies)
        kinds = [ObjectClass(kind) for kind in details.get("classes", ())]
        kinds = kinds or [_namespace_class(body.ns) for body in bodies]
        rows: list[Row] = []
        for body, velocity, kind in zip(limited(bodies), velocities, kinds, strict=True):
            if body.header.frame_id != self._frame:
                raise Rejected("its markers are in several frames", "check objects.topic")
            identity = body.id if body.ns == NUMBERED else _identity(body.ns, body.id)
            # A mesh's scale multiplies a model of unknown size.
            size = NO_SIZE if body.type == MESH else (body.scale.x, body.scale.y)
            position, yaw = xyz(body.pose.position), yaw_of(body.pose.orientation)
            rows.append((identity, (*position, yaw, *size, *velocity, kind)))
        return time, self._frame, rows

    def _empty(self, markers: Any, receive_time: float) -> tuple[float, str, list[Row]] | None:
        if any(m.action == ADD and m.type not in (ARROW, TEXT) for m in markers):
            raise Rejected(
                "it draws lines or points, but no cube, sphere, cylinder or mesh",
                "set objects.topic to the objects themselves, or to none",
            )
        stamped = next((m for m in markers if m.header.stamp.sec or m.header.stamp.nanosec), None)
        if stamped is not None:
            time = self._clock(stamped, receive_time)
            self._frame = stamped.header.frame_id or self._frame
        elif self._lead is None:
            return None  # nothing has yet shown how this topic's clock runs
        else:
            time = receive_time + self._lead
        if stamped is None or stamped.text != EMPTY_ROAD:
            # Some publishers delete in one array and draw in the next. For them, only a second
            # deletion in a row means an empty road.
            first, self._cleared = math.isnan(self._cleared), time
            if first and self._clears_first:
                return None
        return time, self._frame, []
