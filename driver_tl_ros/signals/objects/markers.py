"""The objects in a MarkerArray, which was made for drawing: it has no header, and holds labels,
arrows and deletions beside the bodies. Each array is taken as the whole scene."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Hashable
from typing import Any

from driver_tl_ros.samples import ObjectClass, Objects
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.objects.classes import CLUTTER, UNSTATED, named_class
from driver_tl_ros.signals.objects.lists import (
    MAX_OBJECTS,
    NO_SIZE,
    NO_VELOCITY,
    Row,
    limited,
    xyz,
    yaw_of,
)

ADD, DELETEALL = 0, 3
ARROW, CUBE, SPHERE, CYLINDER, TEXT, MESH = 0, 1, 2, 3, 9, 10
SOLIDS = (CUBE, SPHERE, CYLINDER)

# Namespaces that carry any identity through a marker's 32-bit id.
NUMBERED, UNIDENTIFIED, NAMED, LARGE = "objects", "unidentified", "named:", "number:"
EMPTY_ROAD = "no objects"  # the text of a deletion that is known to be a whole scene
DETAILS = "details"  # the namespace of a first marker whose text holds what markers cannot
SAME_SCENE = 0.01  # s within which a deletion and the markers after it belong together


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


def _named_class(namespace: str) -> ObjectClass:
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
        kinds = kinds or [_named_class(body.ns) for body in bodies]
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
