"""Futures and conflicts as serialized point clouds, for the node and for bags."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from driver_tl_ros.adas import topics
from driver_tl_ros.adas.conflicts import Conflicts
from driver_tl_ros.adas.templates import CLOUD, EXACT, Output, Resolution, clouds, rounded
from driver_tl_ros.recordings.bags.standard import BODY_FRAME
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.timeline import rotation
from driver_tl_ros.trajectory.model.network import MODES
from driver_tl_ros.trajectory.tracking.windows import FUTURE

if TYPE_CHECKING:
    from driver_tl_ros.trajectory.futures import Futures

MINOR_STRIDE = 5  # the most likely mode has every step, and the others every half second
NO_ID = 2**32 - 1
# Positions are doubles, because a world frame may be UTM.
POINT = np.dtype(
    [("x", "<f8"), ("y", "<f8"), ("z", "<f4"), ("track", "<u4"), ("mode", "<u4")]
    + [(name, "<f4") for name in ("probability", "time", "cov_xx", "cov_xy", "cov_yy")]
    + [("id", "<u4"), ("class", "<u4"), ("uuid", "u1", 16)]
)
CONFLICT_POINT = np.dtype(
    [(name, POINT[name]) for name in ("x", "y", "z", "track", "probability", "time", "id", "uuid")]
)
# RViz draws only floats, which are precise enough in the car's own frame.
VIEW_POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity", "time")])

_WANTED = np.zeros((MODES, FUTURE), bool)
_WANTED[0] = _WANTED[:, MINOR_STRIDE - 1 :: MINOR_STRIDE] = True
_MODE, _STEP = np.nonzero(_WANTED)


def cloud_points(futures: Futures, steps: Resolution = EXACT) -> Array:
    """POINT records in the world frame. A mode of probability 0 is left out."""
    points = np.zeros((len(futures.ids), len(_MODE)), POINT)
    positions = rounded(futures.positions[:, _MODE, _STEP], steps.other_position)
    points["x"], points["y"] = positions[..., 0], positions[..., 1]
    points["z"] = heights(futures)[:, None]
    points["track"], points["mode"] = futures.tracks[:, None], _MODE
    points["probability"], points["time"] = futures.probabilities[:, _MODE], futures.times[_STEP]
    spread = futures.covariances[:, _MODE, _STEP]
    xx, xy, yy = entries = np.array([spread[..., 0, 0], spread[..., 0, 1], spread[..., 1, 1]])
    # Just below the variance on the narrow axis, so that a rounded matrix stays positive definite.
    narrow = (xx * yy - xy * xy) / (xx + yy + 1e-12)
    points["cov_xx"], points["cov_xy"], points["cov_yy"] = rounded(entries, steps.spread, narrow)
    numbers, uuids = _identities(futures.ids)
    points["id"], points["uuid"] = numbers[:, None], uuids[:, None]
    points["class"] = futures.classes[:, None]
    possible = points["probability"] > 0
    return points.ravel() if possible.all() else points[possible]


def view_points(futures: Futures, steps: Resolution = EXACT) -> Array:
    """VIEW_POINT records in the car's frame. The intensity is the mode's probability."""
    ego = futures.ego
    places = (futures.positions[:, _MODE, _STEP] - (ego.x, ego.y)) @ rotation(-ego.yaw)
    points = np.zeros(places.shape[:2], VIEW_POINT)
    points["x"], points["y"] = rounded(places, steps.other_position).transpose(2, 0, 1)
    points["intensity"], points["time"] = futures.probabilities[:, _MODE], futures.times[_STEP]
    return points[points["intensity"] > 0]


def conflict_points(conflicts: Conflicts) -> Array:
    points = np.zeros(len(conflicts.ids), CONFLICT_POINT)
    points["x"], points["y"] = conflicts.positions.T
    points["z"], points["probability"] = conflicts.height, conflicts.probabilities
    points["track"], points["time"] = conflicts.tracks, conflicts.times
    points["id"], points["uuid"] = _identities(conflicts.ids)
    return points


def heights(futures: Futures) -> Array:
    """(n,): each road user's z, for which the car's own stands where it is unknown."""
    return np.full(len(futures.ids), futures.ego.z) if futures.heights is None else futures.heights


@lru_cache(4096)
def identity(key: Hashable | None) -> tuple[int, bytes]:
    """The perception's id as a number, which a name like `cars/7` ends in, or as a UUID."""
    text = str(key)
    if re.fullmatch("[0-9a-f]{32}", digits := text.replace("-", "").lower()):
        return NO_ID, bytes.fromhex(digits)
    number = re.search(r"(?<![0-9])(?<!^-)[0-9]{1,10}$", text)
    return min(int(number[0]), NO_ID) if number else NO_ID, bytes(16)


def _identities(keys: Sequence[Hashable | None]) -> tuple[Array, Array]:
    """(n,) numbers and (n, 16) bytes."""
    found = [identity(key) for key in keys]
    uuids = np.frombuffer(b"".join(uuid for _, uuid in found), np.uint8)
    return np.array([number for number, _ in found], np.uint32), uuids.reshape(-1, 16)


def _futures(block: Sequence[Futures], frame: str, steps: Resolution) -> list[bytes]:
    points = [cloud_points(each, steps) for each in block]
    return clouds(points, [each.time for each in block], frame)


def _view(block: Sequence[Futures], _: str, steps: Resolution) -> list[bytes]:
    points = [view_points(each, steps) for each in block]
    return clouds(points, [each.time for each in block], BODY_FRAME)


def _conflicts(block: Sequence[Conflicts], frame: str, _: Resolution) -> list[bytes]:
    points = [conflict_points(each) for each in block]
    return clouds(points, [each.time for each in block], frame, dense=False)


OF_FUTURES = (
    Output(topics.TRAJECTORIES, CLOUD, _futures),
    Output(topics.TRAJECTORIES_VIEW, CLOUD, _view),
)
OF_CONFLICTS = (Output(topics.CONFLICTS, CLOUD, _conflicts),)
