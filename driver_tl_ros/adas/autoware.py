"""Futures as Autoware's PredictedObjects, serialized without ROS."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from rosbags.typesys.stores import ros2_humble as ros

from driver_tl_ros.adas import topics
from driver_tl_ros.adas.conflicts import MOVING
from driver_tl_ros.adas.templates import Output, stamp_fields
from driver_tl_ros.adas.traffic_messages import heights, identity
from driver_tl_ros.recordings.bags.standard import OBJECT_HEIGHT
from driver_tl_ros.samples import PERIOD, Array, ObjectClass
from driver_tl_ros.trajectory.futures import Futures

PACKAGE = "autoware_perception_msgs"
STRIDE = 5  # ticks between a path's poses
MIN_PROBABILITY = 0.05  # of a mode that is given
LABELS = {
    ObjectClass.UNSTATED: 1,
    ObjectClass.CAR: 1,
    ObjectClass.TRUCK: 2,
    ObjectClass.MOTORCYCLE: 5,
    ObjectClass.CYCLIST: 6,
    ObjectClass.PEDESTRIAN: 7,
    ObjectClass.CLUTTER: 0,
}
_LAYOUTS = {
    "ObjectClassification": "uint8 label; float32 probability",
    "Shape": "uint8 type; geometry_msgs/Polygon footprint; geometry_msgs/Vector3 dimensions",
    "PredictedPath": "geometry_msgs/Pose[] path; builtin_interfaces/Duration step; float32 chance",
    "PredictedObjectKinematics": "geometry_msgs/PoseWithCovariance pose; "
    "geometry_msgs/TwistWithCovariance twist; geometry_msgs/AccelWithCovariance acceleration; "
    "PredictedPath[] paths",
    "PredictedObject": "unique_identifier_msgs/UUID id; float32 existence; "
    "ObjectClassification[] classes; PredictedObjectKinematics kinematics; Shape shape",
    "PredictedObjects": "std_msgs/Header header; PredictedObject[] objects",
}
_Vector, _UNKNOWN = ros.geometry_msgs__msg__Vector3, np.zeros(36)
_ZERO = _Vector(0.0, 0.0, 0.0)


@cache
def _store() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in _LAYOUTS.items():
        store.register(get_types_from_msg(fields.replace("; ", "\n"), f"{PACKAGE}/msg/{name}"))
    return store


def _new(name: str, *fields: Any) -> Any:
    return _store().types[f"{PACKAGE}/msg/{name}"](*fields)


def _encode(futures: Futures, frame: str) -> bytes:
    header = ros.std_msgs__msg__Header(
        ros.builtin_interfaces__msg__Time(*stamp_fields(futures.time)), frame
    )
    message = _new(
        "PredictedObjects", header, [_object(futures, n) for n in range(len(futures.ids))]
    )
    return bytes(_store().serialize_cdr(message, message.__msgtype__))


def _object(futures: Futures, index: int) -> Any:
    kind, chances = ObjectClass(futures.classes[index]), futures.probabilities[index]
    modes = futures.positions[index, chances >= MIN_PROBABILITY] @ (1, 1j)
    places = np.insert(modes, 0, futures.origins[index] @ (1, 1j), axis=1)
    velocities = np.gradient(places, PERIOD, axis=1)[:, ::STRIDE]
    facing = np.nan if futures.yaws is None else futures.yaws[index]
    standing = futures.ego.yaw if np.isnan(facing) else facing
    yaws = np.where(abs(velocities) > MOVING, np.angle(velocities), standing)
    height = float(heights(futures)[index])
    step = ros.builtin_interfaces__msg__Duration(*stamp_fields(STRIDE * PERIOD))
    paths = [
        _new("PredictedPath", _poses(each, yaw, height), step, chance)
        for each, yaw, chance in zip(places[:, ::STRIDE], yaws, chances.tolist(), strict=False)
    ]
    velocity = complex(velocities[0, 0] * np.exp(-1j * yaws[0, 0]))  # in the object's own frame
    twist = ros.geometry_msgs__msg__Twist(_Vector(velocity.real, velocity.imag, 0.0), _ZERO)
    kinematics = _new(
        "PredictedObjectKinematics",
        ros.geometry_msgs__msg__PoseWithCovariance(paths[0].path[0], _UNKNOWN),
        ros.geometry_msgs__msg__TwistWithCovariance(twist, _UNKNOWN),
        ros.geometry_msgs__msg__AccelWithCovariance(
            ros.geometry_msgs__msg__Accel(_ZERO, _ZERO), _UNKNOWN
        ),
        paths,
    )
    uuid = identity(futures.ids[index])[1]
    uuid = uuid if any(uuid) else int(futures.tracks[index]).to_bytes(16, "big")
    length, width = futures.outlines()[index].tolist()
    size = _Vector(length, width, OBJECT_HEIGHT)
    return _new(
        "PredictedObject",
        ros.unique_identifier_msgs__msg__UUID(np.frombuffer(uuid, np.uint8)),
        1.0,
        [_new("ObjectClassification", LABELS[kind], 1.0)],
        kinematics,
        _new("Shape", 0, ros.geometry_msgs__msg__Polygon([]), size),
    )


def _poses(places: Array, yaws: Array, height: float) -> list[Any]:
    return [
        ros.geometry_msgs__msg__Pose(
            ros.geometry_msgs__msg__Point(place.real, place.imag, height),
            ros.geometry_msgs__msg__Quaternion(0.0, 0.0, half.imag, half.real),
        )
        for place, half in zip(places.tolist(), np.exp(0.5j * yaws).tolist(), strict=True)
    ]


# Its value is a Futures.
PREDICTED_OBJECTS = Output(
    topics.PREDICTED_OBJECTS,
    f"{PACKAGE}/msg/PredictedObjects",
    lambda block, frame, _: [_encode(each, frame) for each in block],
)
