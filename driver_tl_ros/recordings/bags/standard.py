"""Samples as standard messages, which convert back to the same samples, and bags of them.

A message is serialized once, and then only has its numbers filled in. Building a path's message
object takes a hundred times as long as that.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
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
from driver_tl_ros.signals.navigation.odometry import origin_as_covariance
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
# They mark a template's fields that are filled in. Neither occurs in text, which is UTF-8.
NUMBER, INTEGER = struct.unpack("<d", b"\xfe" * 8)[0], 0x7DFDFDFD
_LEAD = 4  # bytes that put the fields after CDR's own 4-byte header on their boundaries
_TEXT_STEP = 64  # a marker's text is padded to a multiple of this, so that templates recur
_LONG_PATH = 1000  # poses, beyond which a template is too large to keep
_Vector = ros.geometry_msgs__msg__Vector3
_NONE, _NO_BYTES = np.empty(0), np.empty(0, np.uint8)
_POSE = ros.geometry_msgs__msg__Pose(
    ros.geometry_msgs__msg__Point(NUMBER, NUMBER, NUMBER),
    ros.geometry_msgs__msg__Quaternion(0.0, 0.0, NUMBER, NUMBER),
)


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
    # A table may begin at time zero, which as a stamp would mean that there is none.
    stamp = divmod(nanoseconds(sample.time) or 1, 10**9)
    if isinstance(sample, Steering):
        return joints_template(("steering_wheel",), BODY_FRAME).fill([stamp], sample.angle)[0]
    if isinstance(sample, Navigation):
        pose = _pose(sample.x, sample.y, sample.z, sample.yaw)
        numbers = np.append([*pose, sample.speed, sample.yaw_rate], origin_as_covariance(sample))
        return _odometry_template(world_frame).fill([stamp], numbers)[0]
    if isinstance(sample, Objects | RoadLine):
        frame = world_frame if sample.in_world else BODY_FRAME
        if isinstance(sample, RoadLine):
            return _path(sample, stamp, frame)
        return _marker_array(sample, stamp, frame)
    x_y = (0.0, sample[1]) if isinstance(sample, LaneOffset) else (sample[1], 0.0)
    return _vector_template().fill([stamp], x_y)[0]


def nanoseconds(time: float) -> int:
    seconds = math.floor(time)  # apart, because a double cannot hold today's date in nanoseconds
    return seconds * 10**9 + round((time - seconds) * 1e9)


def _pose(x: float, y: float, z: float, yaw: float) -> tuple[float, ...]:
    """The numbers of a template's pose. The zero quaternion stands for an unknown yaw."""
    return x, y, z, *((math.sin(yaw / 2), math.cos(yaw / 2)) if math.isfinite(yaw) else (0.0, 0.0))


def _path(line: RoadLine, stamp: tuple[int, int], frame: str) -> bytes:
    """A camera's empty line has one pose, which is no line either, to carry the camera's frame."""
    count = max(len(line.points), line.camera)
    poses = np.tile(_pose(0.0, 0.0, 0.0, 0.0), (count, 1))
    poses[: len(line.points), :2] = np.reshape(line.points, (-1, 2))
    template = path_template if count < _LONG_PATH else path_template.__wrapped__
    own = CAMERA_FRAME if line.camera else frame
    return template(frame, count, own).fill([stamp * (1 + count)], poses.ravel())[0]


def _marker_array(objects: Objects, stamp: tuple[int, int], frame: str) -> bytes:
    """A deletion of all, which also gives an empty scene its stamp, and a cube for each object."""
    count = len(objects.ids)
    details = markers.details_text(objects) if count else ""
    details += " " * (-len(details) % _TEXT_STEP)
    blank = "\1" * len(details)
    keys = [(markers.DETAILS if details else "", 0)]
    keys += [markers.marker_key(identity, index) for index, identity in enumerate(objects.ids)]
    heights = np.zeros(count) if objects.heights is None else objects.heights
    columns = objects.positions, heights, objects.yaws, np.fmax(objects.sizes, 0.0)
    numbers = [*_pose(0.0, 0.0, 0.0, 0.0), 0.0, 0.0]
    for (x, y), z, yaw, size in zip(*(each.tolist() for each in columns), strict=True):
        numbers += *_pose(x, y, z, yaw), *size
    namespaces = tuple(namespace for namespace, _ in keys)
    template = _markers_template(frame, namespaces, blank if count else markers.EMPTY_ROAD)
    data = template.fill([[each for _, key in keys for each in (*stamp, key)]], numbers)[0]
    return data.replace(blank.encode() + b"\0", details.encode() + b"\0", 1)


class MessageTemplate:
    def __init__(self, message: Any) -> None:
        data = bytes(_LEAD) + bytes(STORE.serialize_cdr(message, message.__msgtype__))
        self._end = len(data)
        self._blank = np.frombuffer(data + bytes(-len(data) % 8), "<i4")[None]
        self._integers = np.flatnonzero(self._blank == INTEGER)
        self._numbers = np.flatnonzero(self._blank.view("<f8") == NUMBER)

    def fill(self, integers: ArrayLike, numbers: ArrayLike = ()) -> list[bytes]:
        """Both have a row for each message, in the order of its fields."""
        integers = np.asarray(integers)
        block = self._blank.repeat(len(integers), axis=0)
        block[:, self._integers] = integers
        block.view("<f8")[:, self._numbers] = numbers
        data, size = block.tobytes(), self._blank.nbytes
        return [data[at + _LEAD : at + self._end] for at in range(0, len(data), size)]


def header(frame: str) -> Any:
    """With a stamp that is filled in."""
    return ros.std_msgs__msg__Header(ros.builtin_interfaces__msg__Time(INTEGER, INTEGER), frame)


@lru_cache
def joints_template(names: tuple[str, ...], frame: str = "") -> MessageTemplate:
    values = np.full(len(names), NUMBER)
    return MessageTemplate(
        ros.sensor_msgs__msg__JointState(header(frame), list(names), values, _NONE, _NONE)
    )


@lru_cache
def path_template(frame: str, count: int, poses_frame: str = "") -> MessageTemplate:
    stamped = ros.geometry_msgs__msg__PoseStamped(header(poses_frame or frame), _POSE)
    return MessageTemplate(ros.nav_msgs__msg__Path(header(frame), [stamped] * count))


@lru_cache
def _vector_template() -> MessageTemplate:
    vector = _Vector(NUMBER, NUMBER, 0.0)
    return MessageTemplate(ros.geometry_msgs__msg__Vector3Stamped(header(BODY_FRAME), vector))


@lru_cache
def _odometry_template(frame: str) -> MessageTemplate:
    pose = ros.geometry_msgs__msg__PoseWithCovariance(_POSE, np.zeros(36))
    twist = ros.geometry_msgs__msg__TwistWithCovariance(
        ros.geometry_msgs__msg__Twist(_Vector(NUMBER, 0.0, 0.0), _Vector(0.0, 0.0, NUMBER)),
        np.full(36, NUMBER),
    )
    return MessageTemplate(ros.nav_msgs__msg__Odometry(header(frame), BODY_FRAME, pose, twist))


@lru_cache(32)
def _markers_template(frame: str, namespaces: tuple[str, ...], text: str) -> MessageTemplate:
    unstamped = ros.std_msgs__msg__Header(ros.builtin_interfaces__msg__Time(0, 1), "")
    items: list[Any] = [
        ros.visualization_msgs__msg__Marker(
            header=header(frame),
            ns=namespace,
            id=INTEGER,
            type=markers.CUBE,
            action=markers.ADD if index else markers.DELETEALL,
            pose=_POSE,
            scale=_Vector(NUMBER, NUMBER, OBJECT_HEIGHT),
            text="" if index else text,
            color=ros.std_msgs__msg__ColorRGBA(0.6, 0.6, 0.6, 1.0),
            lifetime=ros.builtin_interfaces__msg__Duration(0, 500_000_000),
            frame_locked=False,
            points=[],
            colors=[],
            texture_resource="",
            texture=ros.sensor_msgs__msg__CompressedImage(unstamped, "", _NO_BYTES),
            uv_coordinates=[],
            mesh_resource="",
            mesh_file=ros.visualization_msgs__msg__MeshFile("", _NO_BYTES),
            mesh_use_embedded_materials=False,
        )
        for index, namespace in enumerate(namespaces)
    ]
    return MessageTemplate(ros.visualization_msgs__msg__MarkerArray(items))
