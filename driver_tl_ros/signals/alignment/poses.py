"""The car's pose at any moment, and objects moved between its frame and the world's."""

from __future__ import annotations

import math

import numpy as np

from driver_tl_ros.samples import Array, Navigation, Objects
from driver_tl_ros.signals.alignment.timeline import Timeline

MAX_NAVIGATION_GAP = 0.55  # s


def wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)


def pose_at(navigation: Timeline[Navigation], time: float) -> Navigation | None:
    found = navigation.around(time)
    if found is None:
        return None
    a, b, share = found
    return Navigation(
        time,
        a.x + share * (b.x - a.x),
        a.y + share * (b.y - a.y),
        a.yaw + share * wrapped(b.yaw - a.yaw),
        a.speed + share * (b.speed - a.speed),
        a.yaw_rate + share * (b.yaw_rate - a.yaw_rate),
    )


def rotation(yaw: float) -> Array:
    """(2, 2): rows of ego-frame vectors times this are world-frame vectors."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin], [-sin, cos]])


def to_world(objects: Objects, ego: Navigation) -> Objects:
    if objects.in_world:
        return objects
    positions = objects.positions @ rotation(ego.yaw) + (ego.x, ego.y)
    return objects._replace(in_world=True, positions=positions, yaws=objects.yaws + ego.yaw)


def to_ego(objects: Objects, ego: Navigation) -> Objects:
    if not objects.in_world:
        return objects
    positions = (objects.positions - (ego.x, ego.y)) @ rotation(-ego.yaw)
    return objects._replace(in_world=False, positions=positions, yaws=objects.yaws - ego.yaw)
