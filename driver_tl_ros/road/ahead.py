"""The road ahead: what every source reduces to, and all that a predictor knows of it."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple, TypeVar, cast

import numpy as np

from driver_tl_ros.samples import Array

Number = TypeVar("Number", float, Array)

BEHIND, AHEAD = 3.5, 6.5  # s that a line covers at the present speed, where it is known
MIN_BEHIND, MIN_AHEAD = 15.0, 45.0  # m


class RoadSource(Enum):
    MEMORY = "remembered road"
    PATH = "path"
    CAMERA = "lane camera"


class RoadAhead(NamedTuple):
    """A line that runs through the car's position, from behind it to as far as is known."""

    distance: Array  # (n,) metres along the road from the car, ascending; negative behind it
    turn: Array  # (n,) radians by which the road has turned left there, from 0 at the car
    confidence: Array  # (n,) from 0 to 1: that the car will follow this line there
    source: RoadSource
    passes: int = 0  # that were averaged, of a remembered road
    leaving: float = 0.0  # the probability that the car does not follow it over the next 3 s

    def points(self) -> Array:
        """(n, 2) in the ego frame, taking the car to be on the line and heading along it."""
        distance, turn, line = self.distance, self.turn, np.zeros(len(self.distance), complex)
        steps = (distance[1:] - distance[:-1]) * np.exp(0.5j * (turn[1:] + turn[:-1]))
        steps.cumsum(out=line[1:])
        line -= np.interp(0.0, distance, line)
        return line[:, None].view(float)


class RoadEstimate(NamedTuple):
    """What one source knows, fixed to the ground, so that it holds while the car moves on."""

    distance: Array  # (n,) ascending, as the odometer will read there
    heading: Array  # (n,) radians, from any zero
    confidence: Array  # (n,)
    passes: int = 0
    blur: float = 1.0  # m by which a turn may show too early


def reach(speed: float) -> tuple[float, float]:
    """The metres that a line should cover behind and ahead of the car."""
    return max(BEHIND * speed, MIN_BEHIND), max(AHEAD * speed, MIN_AHEAD)


def within(error: Number, tolerance: Array | float) -> Number:
    """A soft threshold: near 1 well within the tolerance, 1/2 at it, and near 0 well beyond."""
    ratio = error / tolerance
    ratio = ratio * ratio
    return cast(Number, 1 / (1 + ratio * ratio))


def grid(speed: float) -> Array:
    """Distances from the car that cover `reach`, 0 among them: every metre, or 15 a second."""
    behind, ahead = reach(speed)
    step = max(speed / 15, 1.0)
    return step * np.arange(-int(behind / step) - 1, int(ahead / step) + 1)
