"""The steering predictor's outputs as serialized standard messages, for the node and for bags."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from rosbags.typesys.stores import ros2_humble as ros

from driver_tl_ros.adas import topics
from driver_tl_ros.adas.templates import CLOUD, NUMBER, MessageTemplate, cloud, header, stamp_fields
from driver_tl_ros.recordings.bags.standard import BODY_FRAME
from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.samples import Array, LaneChange
from driver_tl_ros.steering.data.horizons import HORIZONS
from driver_tl_ros.steering.path.car_path import CarPath
from driver_tl_ros.steering.results import LaneIntent, SteeringPrediction

SHOWN_CONFIDENCE, SHOWN_POINTS = 0.3, 40  # of the road ahead
LANE_CHANGE_NAMES = ("left", "right", "detected", "direction", "start", "end")
# Positions are doubles, because a world frame may be UTM.
PATH_POINT = np.dtype(
    [("x", "<f8"), ("y", "<f8")]
    + [(name, "<f4") for name in ("z", "time", "yaw", "speed", "std_along", "std_across")]
)
_JOINTS, _PATH = "sensor_msgs/msg/JointState", "nav_msgs/msg/Path"
_NONE, _NO_CHANGE = np.empty(0), LaneChange(math.nan, math.nan, 0)


class Output(NamedTuple):
    topic: str
    type: str
    encode: Callable[[Any, str], bytes]  # of a value, and the name of the navigation's frame


def next_angle(time: float, angle: float) -> bytes:
    """The angle that was predicted at `time` for the first horizon."""
    return _joints((topics.JOINT,)).fill(stamp_fields(time + HORIZONS[0]), [angle])


def withdrawals(time: float, frame: str, intent: LaneIntent) -> dict[str, bytes]:
    """By topic, what replaces the last path and intent when they stop being valid."""
    return {
        topics.PATH: _poses(frame, 0).fill(stamp_fields(time)),
        topics.PATH_POINTS: cloud(np.zeros(0, PATH_POINT), time, frame),
        topics.LANE_CHANGE: _lane_change(time, intent._replace(left=math.nan, right=math.nan)),
    }


def path_from(points: Array, time: float) -> CarPath:
    """From the PATH_POINT records of a message."""
    x, y, times, yaws, speeds, *std = (
        points[name].astype(float) for name in PATH_POINT.names or () if name != "z"
    )
    return CarPath(time, times, np.column_stack([x, y]), yaws, speeds, np.column_stack(std))


def shown_road(road: RoadAhead, points: int = SHOWN_POINTS) -> Array:
    """(n, 2) from the car onwards, as far as it is believed, thinned to at most `points`."""
    shown: Array = road.points()[(road.distance >= 0) & (road.confidence >= SHOWN_CONFIDENCE)]
    return shown[:: 1 + len(shown) // points]


def _measured(prediction: SteeringPrediction, _: str) -> bytes:
    return _joints((topics.JOINT,)).fill(stamp_fields(prediction.time), [prediction.state.angle])


def _horizon(prediction: SteeringPrediction, _: str) -> bytes:
    angles = np.array([prediction.mean, *prediction.band]).ravel("F")
    return _trajectory().fill(stamp_fields(prediction.time), angles)


def _lane_change(time: float, intent: LaneIntent) -> bytes:
    start, end, direction = intent.last or _NO_CHANGE
    values = [intent.left, intent.right, intent.detected, direction, start, end]
    return _joints(LANE_CHANGE_NAMES).fill(stamp_fields(time), values)


def _path(prediction: SteeringPrediction, frame: str) -> bytes:
    path = prediction.path
    stamps = np.empty((1 + len(path.times), 2), np.int64)
    stamps[0] = round(path.time * 1e6)
    stamps[1:, 0] = stamps[0, 0] + np.rint(path.times * 1e6)
    np.divmod(stamps[:, 0] * 1000, 10**9, stamps[:, 0], stamps[:, 1])
    poses = np.empty((len(path.times), 4))
    poses[:, :2], poses[:, 2], poses[:, 3] = (
        path.positions,
        np.sin(path.yaws / 2),
        np.cos(path.yaws / 2),
    )
    return _poses(frame if path.in_world else BODY_FRAME, len(poses)).fill(
        stamps.ravel(), poses.ravel()
    )


def _path_points(prediction: SteeringPrediction, frame: str) -> bytes:
    path = prediction.path
    points = np.zeros(len(path.times), PATH_POINT)
    points["x"], points["y"] = path.positions.T
    points["time"], points["speed"] = path.times, path.speeds
    points["yaw"] = (path.yaws + math.pi) % math.tau - math.pi
    points["std_along"], points["std_across"] = path.std.T
    return cloud(points, path.time, frame if path.in_world else BODY_FRAME)


def _road_ahead(prediction: SteeringPrediction, _: str) -> bytes:
    """No poses means that no road is known."""
    shown = shown_road(prediction.road) if prediction.road else np.empty((0, 2))
    poses = np.zeros((len(shown), 4))
    poses[:, :2], poses[:, 3] = shown, 1.0
    stamps = stamp_fields(prediction.time) * (1 + len(poses))
    return _poses(BODY_FRAME, len(poses)).fill(stamps, poses.ravel())


@lru_cache
def _joints(names: tuple[str, ...]) -> MessageTemplate:
    values = np.full(len(names), NUMBER)
    return MessageTemplate(
        ros.sensor_msgs__msg__JointState(header(""), list(names), values, _NONE, _NONE)
    )


@lru_cache
def _trajectory() -> MessageTemplate:
    points = [
        ros.trajectory_msgs__msg__JointTrajectoryPoint(
            np.full(3, NUMBER),
            _NONE,
            _NONE,
            _NONE,
            ros.builtin_interfaces__msg__Duration(*stamp_fields(horizon)),
        )
        for horizon in HORIZONS
    ]
    names = [topics.JOINT + ending for ending in ("", "_lower", "_upper")]
    return MessageTemplate(ros.trajectory_msgs__msg__JointTrajectory(header(""), names, points))


@lru_cache
def _poses(frame: str, count: int) -> MessageTemplate:
    pose = ros.geometry_msgs__msg__Pose(
        ros.geometry_msgs__msg__Point(NUMBER, NUMBER, 0.0),
        ros.geometry_msgs__msg__Quaternion(0.0, 0.0, NUMBER, NUMBER),
    )
    stamped = ros.geometry_msgs__msg__PoseStamped(header(frame), pose)
    return MessageTemplate(ros.nav_msgs__msg__Path(header(frame), [stamped] * count))


# Its value is True with each prediction, and False with each withheld tick.
VALID = Output(topics.VALID, "std_msgs/msg/Bool", lambda valid, _: bytes([0, 1, 0, 0, valid]))
# The value of each is a SteeringPrediction.
NEXT = Output(topics.NEXT, _JOINTS, lambda each, _: next_angle(each.time, each.mean[0]))
OF_PREDICTION = (
    NEXT,
    Output(topics.HORIZON, "trajectory_msgs/msg/JointTrajectory", _horizon),
    Output(topics.MEASURED, _JOINTS, _measured),
    Output(topics.LANE_CHANGE, _JOINTS, lambda each, _: _lane_change(each.time, each.intent)),
    Output(topics.PATH_POINTS, CLOUD, _path_points),
    Output(topics.PATH, _PATH, _path),
    Output(topics.ROAD_AHEAD, _PATH, _road_ahead),
)
