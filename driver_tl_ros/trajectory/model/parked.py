"""Parked vehicles stay parked: the network would take a row of them for a queue about to go."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import PERIOD
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.tracking.motion import Kinematics
from driver_tl_ros.trajectory.tracking.windows import MOVING, Windows, coordinates

# Set on KITTI's development sequences.
SEEN = 0.45  # s without driving
CREEP = 0.9  # m/s, which noise and the drift of the car's pose stay below
LANE = 1.6  # m to each side
QUEUE = 20.0  # m ahead or behind, within which a vehicle that drives may set it going


def keep_parked(mixture: Mixture, windows: Windows, motion: Kinematics) -> Mixture:
    """With a standing main path for each vehicle beside the car's line that has never driven."""
    parked = (windows.unmoved > SEEN) & (np.abs(windows.road[:, 0]) > LANE)
    if not parked.any():
        return mixture
    places = windows.neighbours[..., -1]
    driving = np.abs(places - windows.neighbours[..., 0]) > MOVING
    in_lane = (np.abs(places.imag) < LANE) & (np.abs(places.real) < QUEUE)
    speed = np.abs(motion.path[:, -1] - motion.path[:, -11]) / (10 * PERIOD)
    parked &= (speed < CREEP) & ~(driving & in_lane).any(1)
    means = mixture.means.copy()
    means[parked, 0] = coordinates(motion.path[parked, -1:])
    return mixture._replace(means=means)
