"""Futures and conflicts as serialized point clouds, for the node and for bags."""

from __future__ import annotations

import re
from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from driver_tl_ros.adas import topics
from driver_tl_ros.adas.conflicts import Conflicts
from driver_tl_ros.adas.messages import Output
from driver_tl_ros.adas.templates import CLOUD, cloud
from driver_tl_ros.recordings.bags.standard import BODY_FRAME
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.timeline import rotation
from driver_tl_ros.trajectory.futures import Futures
from driver_tl_ros.trajectory.model.network import MODES
from driver_tl_ros.trajectory.tracking.windows import FUTURE

MINOR_STRIDE = 5  # the most likely mode has every step, and the others every half second
NO_ID = 2**32 - 1
# Positions are doubles, because a world frame may be UTM.
POINT = np.dtype(
    [("x", "<f8"), ("y", "<f8"), ("z", "<f4"), ("track", "<u4"), ("mode", "<u4")]
    + [(name, "<f4") for name in ("probability", "time", "cov_xx", "cov_xy", "cov_yy")]
    + [("id", "<u4"), ("class", "<u4"), ("uuid", "u1", 16)]
)
# RViz draws only floats, which are precise enough in the car's own frame.
VIEW_POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity", "time")])

_WANTED = np.zeros((MODES, FUTURE), bool)
_WANTED[0] = _WANTED[:, MINOR_STRIDE - 1 :: MINOR_STRIDE] = True
_MODE, _STEP = np.nonzero(_WANTED)


def cloud_points(futures: Futures) -> Array:
    """POINT records in the world frame. A mode of probability 0 is left out."""
    points = np.zeros((len(futures.ids), len(_MODE)), POINT)
    positions, spread = futures.positions[:, _MODE, _STEP], futures.covariances[:, _MODE, _STEP]
    points["x"], points["y"] = positions[..., 0], positions[..., 1]
    points["track"], points["mode"] = futures.tracks[:, None], _MODE
    points["probability"], points["time"] = futures.probabilities[:, _MODE], futures.times[_STEP]
    for name, row, column in (("cov_xx", 0, 0), ("cov_xy", 0, 1), ("cov_yy", 1, 1)):
        points[name] = spread[..., row, column]
    identities = [identity(key) for key in futures.ids]
    points["id"] = np.array([number for number, _ in identities], np.uint32)[:, None]
    uuids = np.frombuffer(b"".join(uuid for _, uuid in identities), np.uint8)
    points["uuid"], points["class"] = uuids.reshape(-1, 1, 16), futures.classes[:, None]
    possible = points["probability"] > 0
    return points.ravel() if possible.all() else points[possible]


def view_points(futures: Futures) -> Array:
    """VIEW_POINT records in the car's frame. The intensity is the mode's probability."""
    ego = futures.ego
    places = (futures.positions[:, _MODE, _STEP] - (ego.x, ego.y)) @ rotation(-ego.yaw)
    points = np.zeros(places.shape[:2], VIEW_POINT)
    points["x"], points["y"] = places[..., 0], places[..., 1]
    points["intensity"], points["time"] = futures.probabilities[:, _MODE], futures.times[_STEP]
    return points[points["intensity"] > 0]


@lru_cache(4096)
def identity(key: Hashable | None) -> tuple[int, bytes]:
    """The perception's id as a number, which a name like `cars/7` ends in, or as a UUID."""
    text = str(key)
    if re.fullmatch("[0-9a-f]{32}", digits := text.replace("-", "").lower()):
        return NO_ID, bytes.fromhex(digits)
    number = re.search(r"(?<![0-9])(?<!^-)[0-9]{1,10}$", text)
    return min(int(number[0]), NO_ID) if number else NO_ID, bytes(16)


CONFLICT_POINT = np.dtype(
    [(name, POINT[name]) for name in ("x", "y", "z", "track", "probability", "time", "id", "uuid")]
)


def _conflicts(conflicts: Conflicts, frame: str) -> bytes:
    points = np.zeros(len(conflicts.ids), CONFLICT_POINT)
    points["x"], points["y"] = conflicts.positions.T
    points["track"], points["time"] = conflicts.tracks, conflicts.times
    points["probability"] = conflicts.probabilities
    identities = [identity(key) for key in conflicts.ids]
    points["id"] = [number for number, _ in identities]
    points["uuid"] = np.frombuffer(b"".join(uuid for _, uuid in identities), "u1").reshape(-1, 16)
    return cloud(points, conflicts.time, frame, dense=False)


# The value of each is a Futures.
OF_FUTURES = (
    Output(topics.TRAJECTORIES, CLOUD, lambda f, frame: cloud(cloud_points(f), f.time, frame)),
    Output(topics.TRAJECTORIES_VIEW, CLOUD, lambda f, _: cloud(view_points(f), f.time, BODY_FRAME)),
)
OF_CONFLICTS = (Output(topics.CONFLICTS, CLOUD, _conflicts),)
