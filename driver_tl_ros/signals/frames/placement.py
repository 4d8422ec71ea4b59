"""A rigid move from a message's frame to the ego or the world frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array

UPSIDE_DOWN = np.diag([1.0, -1.0, -1.0, 1.0])  # forward-right-down, as an OxTS unit has it
NORTH_EAST_DOWN = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
# A camera's optical frame has z forward, x to the right and y down.
OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


class Placement(NamedTuple):
    in_world: bool
    matrix: Array | None = None  # (4, 4); None leaves every value exactly as it is
    tracked: bool = False  # a frame fixed to the ground, placed by TF, which may move it later

    def after(self, first: Array) -> Placement:
        return self._replace(matrix=first if self.matrix is None else self.matrix @ first)

    @property
    def level(self) -> bool:
        """Whether the frame's x and y span the ground, so that its yaws and sizes mean anything."""
        return self.matrix is None or abs(self.matrix[2, 2]) > 0.7

    def vectors(self, values: Array) -> Array:
        """(n, 2) from (n, 3) or (n, 2). A height that plays no part may be NaN."""
        if self.matrix is None:
            return values[:, :2]
        used = values.shape[1] if self.matrix[:2, 2].any() else 2
        turned: Array = values[:, :used] @ self.matrix[:2, :used].T
        return turned

    def points(self, values: Array) -> Array:
        return self.vectors(values) + (0.0 if self.matrix is None else self.matrix[:2, 3])

    def yaws(self, values: Array) -> Array:
        if self.matrix is None:
            return values
        x, y = self.vectors(np.column_stack([np.cos(values), np.sin(values)])).T
        turned: Array = np.arctan2(y, x)
        return turned


def mounting(x: float, y: float, yaw: float, axes: Array | None = None) -> Placement:
    """A sensor on the car. `axes` turns its own into forward-left-up."""
    if not (x or y or yaw):
        return Placement(False, axes)
    cos, sin = math.cos(yaw), math.sin(yaw)
    matrix = np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])
    return Placement(False, matrix) if axes is None else Placement(False, matrix).after(axes)
