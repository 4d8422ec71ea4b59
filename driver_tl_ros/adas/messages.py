"""The steering predictor's outputs as serialized standard messages, for the node and for bags."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from rosbags.typesys.stores import ros2_humble as ros

from driver_tl_ros.adas import topics
from driver_tl_ros.adas.templates import (
    CLOUD,
    Output as Output,
    Resolution,
    clouds,
    rounded,
    stamp_fields,
)
from driver_tl_ros.recordings.bags.standard import (
    BODY_FRAME,
    NUMBER,
    MessageTemplate,
    header,
    joints_template,
    path_template,
)
from driver_tl_ros.road.ahead import RoadAhead
from driver_tl_ros.samples import Array, LaneChange
from driver_tl_ros.steering.car_path import CarPath
from driver_tl_ros.steering.horizons import HORIZONS
from driver_tl_ros.steering.results import LaneIntent, SteeringPrediction

SHOWN_CONFIDENCE, SHOWN_POINTS = 0.3, 40  # of the road ahead
LANE_CHANGE_NAMES = ("left", "right", "detected", "direction", "start", "end")
# Positions are doubles, because a world frame may be UTM.
PATH_POINT = np.dtype(
    [("x", "<f8"), ("y", "<f8")]
    + [(name, "<f4") for name in ("z", "time", "yaw", "speed", "std_along", "std_across")]
    + [(name, "<f4") for name in ("leaving", "off_road_x", "off_road_y")]
)
_JOINTS, _PATH = "sensor_msgs/msg/JointState", "nav_msgs/msg/Path"
_NONE, _NO_ROAD, _NO_CHANGE = np.empty(0), np.empty((0, 2)), LaneChange(math.nan, math.nan, 0)


Block = Sequence[SteeringPrediction]


def next_angle(time: float, angle: float) -> bytes:
    """The angle that was predicted at `time` for the first horizon."""
    return _wheel([time + HORIZONS[0]], [angle])[0]


def withdrawals(time: float, frame: str, intent: LaneIntent) -> dict[str, bytes]:
    """By topic, what replaces the last path and intent when they stop being valid."""
    unknown = intent._replace(left=math.nan, right=math.nan)
    return {
        topics.PATH: path_template(frame, 0).fill([stamp_fields(time)])[0],
        topics.PATH_POINTS: clouds([np.zeros(0, PATH_POINT)], [time], frame)[0],
        topics.LANE_CHANGE: _intents([time], [unknown])[0],
    }


def path_from(points: Array, time: float) -> CarPath:
    """From the PATH_POINT records of a message."""

    def pairs(first: str, second: str) -> Array:
        return np.column_stack([points[first], points[second]]).astype(float)

    times, yaws, speeds = (points[name].astype(float) for name in ("time", "yaw", "speed"))
    return CarPath(
        time,
        times,
        pairs("x", "y"),
        yaws,
        speeds,
        pairs("std_along", "std_across"),
        leaving=float(points["leaving"].max(initial=0.0)),
        off_road=pairs("off_road_x", "off_road_y"),
    )


def shown_road(road: RoadAhead, points: int = SHOWN_POINTS) -> Array:
    """(n, 2) from the car onwards, as far as it is believed, thinned to at most `points`."""
    shown: Array = road.points()[(road.distance >= 0) & (road.confidence >= SHOWN_CONFIDENCE)]
    return shown[:: 1 + len(shown) // points]


def _wheel(times: Sequence[float], angles: Sequence[float]) -> list[bytes]:
    return joints_template((topics.JOINT,)).fill(
        [*map(stamp_fields, times)], [[each] for each in angles]
    )


def _intents(times: Sequence[float], intents: Sequence[LaneIntent]) -> list[bytes]:
    rows = []
    for intent in intents:
        start, end, direction = intent.last or _NO_CHANGE
        rows.append((intent.left, intent.right, intent.detected, direction, start, end))
    return joints_template(LANE_CHANGE_NAMES).fill([*map(stamp_fields, times)], rows)


def _next(block: Block, *_: Any) -> list[bytes]:
    return _wheel([each.time + HORIZONS[0] for each in block], [each.mean[0] for each in block])


def _measured(block: Block, *_: Any) -> list[bytes]:
    return _wheel([each.time for each in block], [each.state.angle for each in block])


def _lane_change(block: Block, *_: Any) -> list[bytes]:
    return _intents([each.time for each in block], [each.intent for each in block])


def _horizon(block: Block, _: str, steps: Resolution) -> list[bytes]:
    angles = np.array([(each.mean, *each.band) for each in block]).transpose(0, 2, 1)
    stamps = [stamp_fields(each.time) for each in block]
    return _trajectory().fill(stamps, rounded(angles, steps.steering).reshape(len(block), -1))


def _by_frame(block: Block, world: str) -> Iterator[tuple[str, Block]]:
    """A car with no pose has its path in its own frame."""
    for in_world, run in groupby(block, lambda each: each.path.in_world):
        yield world if in_world else BODY_FRAME, list(run)


def _path(block: Block, world: str, steps: Resolution) -> list[bytes]:
    messages = []
    for frame, run in _by_frame(block, world):
        paths = [each.path for each in run]
        starts = np.array([[round(path.time * 1e6)] for path in paths])
        microseconds = starts + np.rint(np.append(0.0, paths[0].times) * 1e6).astype(int)
        stamps = np.empty((*microseconds.shape, 2), int)
        np.divmod(microseconds * 1000, 10**9, stamps[..., 0], stamps[..., 1])
        halves = rounded(np.array([path.yaws for path in paths]), steps.yaw) / 2
        poses = np.empty((*halves.shape, 5))
        poses[..., :2] = rounded(np.array([path.positions for path in paths]), steps.position)
        poses[..., 2] = [[each.state.z] for each in run]
        poses[..., 3], poses[..., 4] = np.sin(halves), np.cos(halves)
        template = path_template(frame, halves.shape[1])
        messages += template.fill(stamps.reshape(len(run), -1), poses.reshape(len(run), -1))
    return messages


def _path_points(block: Block, world: str, steps: Resolution) -> list[bytes]:
    messages = []
    for frame, run in _by_frame(block, world):
        paths = [each.path for each in run]
        pairs = np.array([(path.positions, path.off_road, path.std) for path in paths])
        yaws, speeds = np.array([(path.yaws, path.speeds) for path in paths]).swapaxes(0, 1)
        positions, off_road, std = pairs.transpose(1, 3, 0, 2)
        points = np.empty(yaws.shape, PATH_POINT)
        points["x"], points["y"] = rounded(positions, steps.position)
        points["z"], points["time"] = [[each.state.z] for each in run], paths[0].times
        points["yaw"] = (rounded(yaws, steps.yaw) + math.pi) % math.tau - math.pi
        points["speed"] = rounded(speeds, steps.speed)
        points["std_along"], points["std_across"] = rounded(std, steps.spread, of=std)
        points["leaving"] = [[path.leaving] for path in paths]
        points["off_road_x"], points["off_road_y"] = rounded(off_road, steps.position)
        messages += clouds(list(points), [path.time for path in paths], frame)
    return messages


def _road_ahead(block: Block, _: str, steps: Resolution) -> list[bytes]:
    """No poses means that no road is known."""
    messages = []
    lines = [(each.time, shown_road(each.road) if each.road else _NO_ROAD) for each in block]
    for count, run in groupby(lines, lambda line: len(line[1])):
        times, shown = zip(*run, strict=True)
        poses = np.zeros((len(times), count, 5))
        poses[..., :2] = rounded(np.array(shown), steps.position)
        poses[..., 4] = 1.0
        stamps = [stamp_fields(time) * (1 + count) for time in times]
        messages += path_template(BODY_FRAME, count).fill(
            stamps, poses.reshape(len(times), 5 * count)
        )
    return messages


def _valid(block: Sequence[bool], *_: Any) -> list[bytes]:
    return [bytes([0, 1, 0, 0, valid]) for valid in block]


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


# Its value is True with each prediction, and False with each withheld tick.
VALID = Output(topics.VALID, "std_msgs/msg/Bool", _valid)
# The value of each is a SteeringPrediction.
NEXT = Output(topics.NEXT, _JOINTS, _next)
OF_PREDICTION = (
    NEXT,
    Output(topics.HORIZON, "trajectory_msgs/msg/JointTrajectory", _horizon),
    Output(topics.MEASURED, _JOINTS, _measured),
    Output(topics.LANE_CHANGE, _JOINTS, _lane_change),
    Output(topics.PATH_POINTS, CLOUD, _path_points),
    Output(topics.PATH, _PATH, _path),
    Output(topics.ROAD_AHEAD, _PATH, _road_ahead),
)
