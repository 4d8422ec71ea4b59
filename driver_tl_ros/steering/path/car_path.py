"""The car's predicted path."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import RATE, Array

STEPS = 3 * RATE
TIMES = np.arange(1, STEPS + 1) / RATE  # s
NEGLIGIBLE = 0.02  # m
_NO_SHIFT = np.zeros((STEPS, 2))
TIMES.flags.writeable = _NO_SHIFT.flags.writeable = False  # every path shares them


class CarPath(NamedTuple):
    """Where the car will be at `time + times`, in the navigation's frame."""

    time: float
    times: Array  # (30,) s
    positions: Array  # (30, 2)
    yaws: Array  # (30,)
    speeds: Array  # (30,)
    std: Array  # (30, 2) metres along and across the heading there
    in_world: bool = True  # False for a car with no pose: the path is then in its own frame
    # The chance that the car leaves the road that this path follows, and the path it then takes.
    leaving: float = 0.0
    off_road: Array = _NO_SHIFT  # (30, 2) from `positions` to that path; `std` allows for it

    def branches(self) -> list[tuple[float, CarPath]]:
        """The path as a mixture: each branch's probability, and its path with its own `std`."""
        shift = self.off_road @ (1, 1j)
        if self.leaving * abs(shift[-1]) ** 2 < NEGLIGIBLE**2:
            return [(1.0, self)]
        local = shift * np.exp(-1j * self.yaws)
        variance = self.std**2 - self.leaving * np.column_stack([local.real, local.imag]) ** 2
        on_road = self._replace(
            std=np.sqrt(variance.clip(NEGLIGIBLE**2)), leaving=0.0, off_road=_NO_SHIFT
        )
        # Both branches have the same speeds, so the shift's rate gives the other's heading.
        sideways = np.gradient(shift, self.times) * np.exp(-1j * self.yaws)
        yaws = self.yaws + np.angle(1 + sideways / np.maximum(self.speeds, 1.0))
        other = on_road._replace(positions=self.positions + self.off_road, yaws=yaws)
        return [(1 - self.leaving, on_road), (self.leaving, other)]

    @property
    def covariances(self) -> Array:
        """(30, 2, 2) of `positions`."""
        cos, sin = np.cos(self.yaws), np.sin(self.yaws)
        factor = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1) * self.std[:, None]
        return np.asarray(factor @ factor.transpose(0, 2, 1))
