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
        a.fix,
        a.reckoned,
        a.z + share * (b.z - a.z),
    )


def rotation(yaw: float) -> Array:
    """(2, 2): rows of ego-frame vectors times this are world-frame vectors."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin], [-sin, cos]])


def to_world(objects: Objects, ego: Navigation) -> Objects:
    """Velocities come out over the ground."""
    if objects.in_world:
        return objects
    turn, velocities = rotation(ego.yaw), objects.velocities
    if velocities is not None:
        if objects.relative:
            velocities = velocities + carried_velocities(objects.positions, ego)
        velocities = velocities @ turn
    return objects._replace(
        in_world=True,
        positions=objects.positions @ turn + (ego.x, ego.y),
        yaws=objects.yaws + ego.yaw,
        velocities=velocities,
        relative=False,
    )


def to_ego(objects: Objects, ego: Navigation) -> Objects:
    """Velocities stay over the ground, on the car's axes."""
    if not objects.in_world:
        return objects
    turn = rotation(-ego.yaw)
    return objects._replace(
        in_world=False,
        positions=(objects.positions - (ego.x, ego.y)) @ turn,
        yaws=objects.yaws - ego.yaw,
        velocities=None if objects.velocities is None else objects.velocities @ turn,
        heights=None,
    )


def carried_velocities(positions: Array, ego: Navigation) -> Array:
    """(n, 2): the velocity over the ground, on the car's axes, of points fixed in the ego frame."""
    yaw_rate = 0.0 if math.isnan(ego.yaw_rate) else ego.yaw_rate
    velocities: Array = positions[:, ::-1] * (-yaw_rate, yaw_rate) + (ego.speed, 0.0)
    return velocities
