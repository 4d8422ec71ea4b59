"""Reads the futures back from their PointCloud2."""

from __future__ import annotations

import numpy as np
from sensor_msgs.msg import PointCloud2

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.cloud_points import POINT


def from_cloud(cloud: PointCloud2) -> Array:
    return np.frombuffer(cloud.data, POINT)
