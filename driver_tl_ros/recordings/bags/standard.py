"""Samples as standard messages, which convert back to the same samples, and bags of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer, WriterError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.stores import ros2_humble as ros

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import (
    Automation,
    Indicator,
    LaneOffset,
    Navigation,
    Objects,
    RoadLine,
    Sample,
    Steering,
)
from driver_tl_ros.signals import object_messages as markers
from driver_tl_ros.signals.messages.catalog import DEFAULTS
from driver_tl_ros.signals.messages.pose_origin import origin_as_covariance
from driver_tl_ros.signals.paths import CAMERA_FRAME

AnyInputs = TypeVar("AnyInputs", bound=Inputs)

ROLE_OF: dict[type, str] = {
    Steering: "steering",
    Navigation: "navigation",
    Objects: "objects",
    Automation: "automation",
    LaneOffset: "lane_offset",
    Indicator: "indicator",
    RoadLine: "road",
}
TOPICS: dict[type, tuple[str, str]] = {kind: DEFAULTS[role] for kind, role in ROLE_OF.items()}
BODY_FRAME = "base_link"
OBJECT_HEIGHT = 1.5  # m, only for drawing

# These types are the same from Humble on.
STORE = get_typestore(Stores.ROS2_HUMBLE)
_Vector, _Point = ros.geometry_msgs__msg__Vector3, ros.geometry_msgs__msg__Point
_NONE, _NO_BYTES, _COVARIANCE = np.empty(0), np.empty(0, np.uint8), np.zeros(36)


def standard_inputs(inputs: AnyInputs) -> AnyInputs:
    """The settings under which what `encode` gives is read back unchanged."""
    neutral = Inputs()
    groups: dict[str, Any] = {
        role: replace(getattr(neutral, role), topic=topic) for role, (topic, _) in DEFAULTS.items()
    }
    groups["steering"] = replace(groups["steering"], ratio=inputs.steering.ratio)
    groups["navigation"] = replace(groups["navigation"], yaw_rate="rad")
    return replace(inputs, **groups, speed=neutral.speed, yaw_rate=neutral.yaw_rate)


def write_bag(
    path: Path,
    samples: Iterable[Sample | tuple[float, Sample]],
    storage: str = "mcap",
    custom_data: Mapping[str, str] | None = None,
) -> None:
    """Write a new rosbag2 folder, `mcap` (compressed) or `sqlite3`.

    A sample is received at its own time, unless it comes as (receive time, sample).
    """
    try:
        writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    except WriterError:
        raise UserError(f"{path} exists already; name a new folder for the bag") from None
    if storage == "mcap":
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    for key, value in (custom_data or {}).items():
        writer.set_custom_data(key, value)
    connections = {}
    with writer:
        entry: Any
        for entry in samples:
            received, sample = (entry.time, entry) if type(entry) in TOPICS else entry
            kind = type(sample)
            if kind not in connections:
                connections[kind] = writer.add_connection(*TOPICS[kind], typestore=STORE)
            writer.write(connections[kind], nanoseconds(received), encode(sample))


def encode(sample: Sample, world_frame: str = "map") -> bytes:
    """The serialized (CDR) message of its role's standard type."""
    header = _header(sample.time, BODY_FRAME)
    message: Any
    if isinstance(sample, Steering):
        angle = np.array([sample.angle], dtype=float)
        message = ros.sensor_msgs__msg__JointState(header, ["steering_wheel"], angle, _NONE, _NONE)
    elif isinstance(sample, Navigation):
        header.frame_id = world_frame
        message = _odometry(header, sample)
    elif isinstance(sample, Objects | RoadLine):
        header.frame_id = world_frame if sample.in_world else BODY_FRAME
        message = (
            _path(header, sample) if isinstance(sample, RoadLine) else _marker_array(header, sample)
        )
    else:
        value = float(sample[1])
        x, y = (0.0, value) if isinstance(sample, LaneOffset) else (value, 0.0)
        message = ros.geometry_msgs__msg__Vector3Stamped(header, _Vector(x, y, 0.0))
    return bytes(STORE.serialize_cdr(message, message.__msgtype__))


def nanoseconds(time: float) -> int:
    seconds = math.floor(time)  # apart, because a double cannot hold today's date in nanoseconds
    return seconds * 10**9 + round((time - seconds) * 1e9)


def _header(time: float, frame: str) -> Any:
    """A table may begin at time zero, which as a stamp would mean that there is none."""
    stamp = ros.builtin_interfaces__msg__Time(*divmod(nanoseconds(time) or 1, 10**9))
    return ros.std_msgs__msg__Header(stamp, frame)


def _pose(x: float, y: float, yaw: float, height: float = 0.0) -> Any:
    z, w = (math.sin(yaw / 2), math.cos(yaw / 2)) if math.isfinite(yaw) else (0.0, 0.0)
    orientation = ros.geometry_msgs__msg__Quaternion(0.0, 0.0, z, w)
    return ros.geometry_msgs__msg__Pose(_Point(x, y, height), orientation)


def _odometry(header: Any, sample: Navigation) -> Any:
    pose = _pose(sample.x, sample.y, sample.yaw, sample.z)
    twist = ros.geometry_msgs__msg__Twist(
        _Vector(sample.speed, 0.0, 0.0), _Vector(0.0, 0.0, sample.yaw_rate)
    )
    return ros.nav_msgs__msg__Odometry(
        header,
        BODY_FRAME,
        ros.geometry_msgs__msg__PoseWithCovariance(pose, _COVARIANCE),
        ros.geometry_msgs__msg__TwistWithCovariance(twist, origin_as_covariance(sample)),
    )


def _path(header: Any, line: RoadLine) -> Any:
    """A camera's empty line has one pose, which is no line either, to carry the camera's frame."""
    own = ros.std_msgs__msg__Header(header.stamp, CAMERA_FRAME if line.camera else header.frame_id)
    points = line.points.tolist() or [(0.0, 0.0)] * line.camera
    poses = [ros.geometry_msgs__msg__PoseStamped(own, _pose(x, y, 0.0)) for x, y in points]
    return ros.nav_msgs__msg__Path(header, poses)


def _marker_array(header: Any, objects: Objects) -> Any:
    """A deletion of all, which also gives an empty scene its stamp, and a cube for each object."""
    details = markers.details_text(objects) if objects.ids else ""
    key, text = (
        (markers.DETAILS if details else "", 0),
        details if objects.ids else markers.EMPTY_ROAD,
    )
    items = [_marker(header, key, markers.DELETEALL, _pose(0.0, 0.0, 0.0), (0.0, 0.0), text)]
    rows = zip(objects.ids, objects.positions.tolist(), objects.yaws.tolist(), strict=True)
    for index, (identity, (x, y), yaw) in enumerate(rows):
        size = [side if side > 0 else 0.0 for side in objects.sizes[index].tolist()]
        key = markers.marker_key(identity, index)
        pose = _pose(x, y, yaw, 0.0 if objects.heights is None else objects.heights[index])
        items.append(_marker(header, key, markers.ADD, pose, size, ""))
    return ros.visualization_msgs__msg__MarkerArray(items)


def _marker(header: Any, key: tuple[str, int], action: int, pose: Any, size: Any, text: str) -> Any:
    return ros.visualization_msgs__msg__Marker(
        header=header,
        ns=key[0],
        id=key[1],
        type=markers.CUBE,
        action=action,
        pose=pose,
        scale=_Vector(size[0], size[1], OBJECT_HEIGHT),
        text=text,
        **_marker_constants(),
    )


@cache
def _marker_constants() -> dict[str, Any]:
    return {
        "color": ros.std_msgs__msg__ColorRGBA(0.6, 0.6, 0.6, 1.0),
        "lifetime": ros.builtin_interfaces__msg__Duration(0, 500_000_000),
        "frame_locked": False,
        "points": [],
        "colors": [],
        "texture_resource": "",
        "texture": ros.sensor_msgs__msg__CompressedImage(_header(0.0, ""), "", _NO_BYTES),
        "uv_coordinates": [],
        "mesh_resource": "",
        "mesh_file": ros.visualization_msgs__msg__MeshFile("", _NO_BYTES),
        "mesh_use_embedded_materials": False,
    }
