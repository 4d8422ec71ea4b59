"""Futures and conflicts as serialized point clouds, for the node and for bags."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.adas import topics
from driver_tl_ros.adas.conflicts import Conflicts
from driver_tl_ros.adas.messages import Output
from driver_tl_ros.adas.templates import CLOUD, cloud
from driver_tl_ros.recordings.bags.encoding import BODY_FRAME
from driver_tl_ros.trajectory.cloud_points import POINT, cloud_points, identity, view_points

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
