"""The road ahead: what every source reduces to, and all that a predictor knows of it."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from driver_tl_ros.samples import Array


class RoadSource(Enum):
    MEMORY = "remembered road"
    PATH = "path"
    CAMERA = "lane camera"
    TRAILS = "trails"


class RoadAhead(NamedTuple):
    """A line that runs through the car's position, from behind it to as far as is known."""

    distance: Array  # (n,) metres along the road from the car, ascending; negative behind it
    turn: Array  # (n,) radians by which the road has turned left there, from 0 at the car
    confidence: Array  # (n,) from 0 to 1: that the car will follow this line there
    source: RoadSource
