"""Predicted futures as a PointCloud2: one point for each road user, mode and time."""

from __future__ import annotations

from array import array
from functools import cache

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from driver_tl_ros.nodes.base import stamp
from driver_tl_ros.recordings.bags.standard import BODY_FRAME
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.cloud_points import POINT, cloud_points, view_points
from driver_tl_ros.trajectory.futures import Futures

_TYPES = {
    "f8": PointField.FLOAT64,
    "f4": PointField.FLOAT32,
    "u4": PointField.UINT32,
    "u1": PointField.UINT8,
}


def to_cloud(futures: Futures, frame: str) -> PointCloud2:
    return _message(cloud_points(futures), futures.time, frame)


def to_view_cloud(futures: Futures) -> PointCloud2:
    return _message(view_points(futures), futures.time, BODY_FRAME)


def from_cloud(cloud: PointCloud2) -> Array:
    return np.frombuffer(cloud.data, POINT)


def _message(points: Array, time: float, frame: str) -> PointCloud2:
    cloud = PointCloud2(
        height=1,
        width=len(points),
        fields=_fields(points.dtype),
        point_step=points.itemsize,
        row_step=points.nbytes,
        data=array("B", points.tobytes()),
        is_dense=True,
    )
    cloud.header.stamp, cloud.header.frame_id = stamp(time), frame
    return cloud


@cache
def _fields(point: np.dtype) -> list[PointField]:
    return [
        PointField(
            name=name,
            offset=offset,
            datatype=_TYPES[kind.base.str[1:]],
            count=kind.itemsize // kind.base.itemsize,
        )
        for name, (kind, offset, *_) in (point.fields or {}).items()
    ]
