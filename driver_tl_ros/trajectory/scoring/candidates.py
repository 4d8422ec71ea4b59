"""The predictions for one tick that are scored 4 s later, and the groups that are scored apart."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.tracking.relevance import is_vehicle
from driver_tl_ros.trajectory.tracking.view import View
from driver_tl_ros.trajectory.tracking.windows import HORIZON, PAST, is_moving

# The least-squares line through five positions, at every future step.
_FIVE = np.arange(-4, 1)
_LINE = np.linalg.pinv(np.vander(_FIVE, 2)).T @ np.vander(HORIZON / PERIOD, 2).T


class Group(IntEnum):
    """Standing objects are many and easy, so a mean over all would hide the moving ones."""

    MOVING = 0  # vehicles that went 2.85 m in the last 1.9 s
    STANDING = 1  # the other vehicles with 2 s of past
    NEW = 2  # vehicles seen for less than that
    VULNERABLE = 3  # pedestrians and cyclists


class Candidates(NamedTuple):
    """Each in its object's own frame. Paths are (n, FUTURE)."""

    groups: Array  # (n,) of Group
    published: Mixture
    learnt: Array  # the main path of the latest weights, published or not, without the drift
    starting: Array  # likewise, of the starting weights
    smoothed: Array  # constant velocity, from the smoother
    kinematic: Array  # what is published where the network is not
    drift: Array  # of the car's pose, which is added to the network's paths

    def select(self, rows: Array) -> Candidates:
        return Candidates(
            self.groups[rows], self.published.select(rows), *(p[rows] for p in self[2:])
        )


def groups_of(view: View) -> Array:
    groups = np.where(is_moving(view.windows.past), Group.MOVING.value, Group.STANDING.value)
    groups[view.windows.age < PAST] = Group.NEW
    groups[~is_vehicle(view.classes)] = Group.VULNERABLE
    return groups


def line_through_five(past: Array) -> Array:
    """Constant velocity (n, FUTURE) as the literature has it, from the last five positions."""
    return past[:, -len(_FIVE) :] @ _LINE
