"""Two cases in which a rule is better than the network."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import PERIOD
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.tracking.motion import Kinematics
from driver_tl_ros.trajectory.tracking.windows import HORIZON, MOVING, Windows, coordinates

# Set on KITTI's development sequences.
SEEN = 0.45  # s without driving
CREEP = 0.9  # m/s, which noise and the drift of the car's pose stay below
LANE = 1.6  # m to each side
QUEUE = 20.0  # m ahead or behind, within which a vehicle that drives may set it going
ANYWHERE = np.log(0.3 + 6 * HORIZON)  # m, the spread of an object of which only the place is known


def with_rules(mixture: Mixture, windows: Windows, motion: Kinematics) -> Mixture:
    """Changes `mixture` in place, and returns it."""
    _keep_parked(mixture, windows, motion)
    # With one position, no velocity and no car to go by, the network's axes are arbitrary.
    blind = (windows.age == 1) & (windows.trust[:, 0] == 0) & (windows.ego[:, 0] == 0)
    if blind.any():
        mixture.means[blind], mixture.shears[blind], mixture.log_scales[blind] = 0, 0, ANYWHERE
    return mixture


def _keep_parked(mixture: Mixture, windows: Windows, motion: Kinematics) -> None:
    """The network would take a row of cars beside the own car's line for a queue about to go."""
    parked = (windows.unmoved > SEEN) & (np.abs(windows.road[:, 0]) > LANE)
    if not parked.any():
        return
    places = windows.neighbours[..., -1]
    driving = np.abs(places - windows.neighbours[..., 0]) > MOVING
    in_lane = (np.abs(places.imag) < LANE) & (np.abs(places.real) < QUEUE)
    speed = np.abs(motion.path[:, -1] - motion.path[:, -11]) / (10 * PERIOD)
    parked &= (speed < CREEP) & ~(driving & in_lane).any(1)
    mixture.means[parked, 0] = coordinates(motion.path[parked, -1:])
