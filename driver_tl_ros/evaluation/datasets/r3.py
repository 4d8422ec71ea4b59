"""The expert scenarios of the R3 Driving Dataset (Oh et al.), in its official layout.

It has no steering sensor: the angle is what a bicycle model needs for the measured yaw rate.
"""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pymap3d import geodetic2enu

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets.drives import Drive, Entry, driven, steering_for
from driver_tl_ros.samples import PERIOD, LaneOffset, Objects, RoadLine, Sample

DEVELOPMENT = ("scenario_002", "scenario_003")
CAMERA_RANGE = np.arange(0.0, 81.0, 4.0)  # m at which the cubics are read; the data set states none


def find(folder: Path) -> list[Entry]:
    scenarios = sorted(path.parent for path in folder.glob("**/scenario_*/data"))
    return [
        Entry(each.name, each.name, partial(_scenario, each))
        for each in scenarios
        if each.parent.name != "abnormal"
    ]


def load(folder: Path) -> list[Drive]:
    """One drive a scenario, in east-north metres from its first fix. Drivers are not stated."""
    scenarios = find(folder)
    if not scenarios:
        raise UserError(f"{folder} holds no R3 scenario (expert/scenario_NNN/data/)")
    try:
        return [scenario.read() for scenario in scenarios]
    except (ValueError, LookupError) as error:
        raise UserError(f"{folder} holds a frame that is not R3's: {error!r}") from error


def _scenario(folder: Path) -> Drive:
    frames = [json.loads(path.read_bytes()) for path in sorted(folder.glob("data/*.json"))]
    latitude, longitude, bearing, speed, yaw_rate = (
        np.array([frame[name] for frame in frames]) for name in ("x", "y", "theta", "v", "omega")
    )
    time = np.arange(len(frames)) * PERIOD
    positions = geodetic2enu(latitude, longitude, 0, latitude[0], longitude[0], 0)[:2]
    angle = steering_for(yaw_rate, speed)
    motion = driven(time, angle, np.column_stack(positions), np.pi / 2 - bearing, speed, yaw_rate)
    samples: list[Sample] = []
    for index, (stamp, frame) in enumerate(zip(time.tolist(), frames, strict=True)):
        samples += _lane(stamp, frame["lanes"])
        samples.append(_objects(stamp, frame["objects"]))
        samples += motion[2 * index : 2 * index + 2]
    return Drive(folder.name, folder.name, samples, [])


def _lane(time: float, lines: list[dict[str, float]]) -> list[Sample]:
    """The middle of the first two lines, which are the car's own and right positive."""
    cubic = [-(lines[0][name] + lines[1][name]) / 2 for name in ("c3", "c2", "c1", "c0")]
    points = np.column_stack([CAMERA_RANGE, np.polyval(cubic, CAMERA_RANGE)])
    return [RoadLine(time, False, points, camera=True), LaneOffset(time, -cubic[-1])]


def _objects(time: float, seen: list[dict[str, Any]]) -> Objects:
    table = np.array([[each[name] for name in ("x", "y", "l", "w", "theta", "v")] for each in seen])
    table = table.reshape(-1, 6)
    yaws = table[:, 4]
    velocities = table[:, 5:] * np.column_stack([np.cos(yaws), np.sin(yaws)])
    ids = tuple(each["id"] for each in seen)
    return Objects(time, False, ids, table[:, :2], yaws, table[:, 2:4], velocities)
