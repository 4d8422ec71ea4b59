"""Predicted futures as a PointCloud2: one point for each vehicle, mode and time."""

from __future__ import annotations

from array import array
from functools import cache

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from driver_tl_ros.nodes.base import stamp
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.futures import Futures

MINOR_STRIDE = 5  # the most likely mode has every step, and the others every half second
# Positions are doubles, because a world frame may be UTM.
POINT = np.dtype(
    [("x", "<f8"), ("y", "<f8"), ("z", "<f4"), ("track", "<u4"), ("mode", "<u4")]
    + [(name, "<f4") for name in ("probability", "time", "cov_xx", "cov_xy", "cov_yy")]
)
_TYPES = {"<f8": PointField.FLOAT64, "<f4": PointField.FLOAT32, "<u4": PointField.UINT32}
_FIELDS = [
    PointField(name=name, offset=field[1], datatype=_TYPES[field[0].str], count=1)
    for name, field in (POINT.fields or {}).items()
]


def to_cloud(futures: Futures, frame: str) -> PointCloud2:
    count, modes, steps, _ = futures.positions.shape
    mode, step = _layout(modes, steps)
    points = np.zeros((count, len(mode)), POINT)
    positions, covariances = futures.positions[:, mode, step], futures.covariances[:, mode, step]
    points["x"], points["y"] = positions[..., 0], positions[..., 1]
    points["track"], points["mode"] = futures.tracks[:, None], mode
    points["probability"], points["time"] = futures.probabilities[:, mode], futures.times[step]
    for name, row, column in (("cov_xx", 0, 0), ("cov_xy", 0, 1), ("cov_yy", 1, 1)):
        points[name] = covariances[..., row, column]
    cloud = PointCloud2(
        height=1,
        width=points.size,
        fields=_FIELDS,
        point_step=POINT.itemsize,
        row_step=points.nbytes,
        data=array("B", points.tobytes()),
        is_dense=True,
    )
    cloud.header.stamp, cloud.header.frame_id = stamp(futures.time), frame
    return cloud


def from_cloud(cloud: PointCloud2) -> Array:
    return np.frombuffer(cloud.data, POINT)


@cache
def _layout(modes: int, steps: int) -> tuple[Array, ...]:
    wanted = np.zeros((modes, steps), bool)
    wanted[0] = wanted[:, MINOR_STRIDE - 1 :: MINOR_STRIDE] = True
    return np.nonzero(wanted)
