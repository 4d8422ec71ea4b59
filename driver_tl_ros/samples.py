"""The values that flow through the core.

Times are seconds and lengths metres. Angles are radians, left positive; steering is measured at
the steering wheel. The ego frame is x forward, y left. The world frame is the navigation's own.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from enum import IntEnum
from itertools import compress
from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]

RATE = 10  # states per second
PERIOD = 1 / RATE
SUBSTEPS = 5  # steering readings kept per state, because its rate shows between the ticks


class Steering(NamedTuple):
    time: float
    angle: float


class EarthFix(NamedTuple):
    """One point, in degrees and in a world frame whose x is east and whose y is north."""

    latitude: float
    longitude: float
    x: float
    y: float


class Navigation(NamedTuple):
    time: float
    x: float
    y: float
    yaw: float
    speed: float  # along the heading, negative when reversing
    yaw_rate: float
    fix: EarthFix | None = None  # the latest, where positions come from latitude and longitude
    reckoned: bool = False  # x and y are only dead-reckoned, from an arbitrary start
    z: float = 0.0  # in the world frame; only passed on to what is published
    yaw_rate_delay: float = 0.0  # s by which a rate that is estimated from positions lags the car's


class ObjectClass(IntEnum):
    UNSTATED = 0  # the sensor does not classify
    CAR = 1
    TRUCK = 2  # also a bus or a trailer
    MOTORCYCLE = 3
    CYCLIST = 4
    PEDESTRIAN = 5
    CLUTTER = 6  # the sensor classifies, and found no road user: a post, debris, Autoware's UNKNOWN


class Objects(NamedTuple):
    """Everything that perception saw at one moment. No objects means an empty road."""

    time: float
    in_world: bool  # False: in the ego frame, the sensor's mounting already applied
    ids: tuple[Hashable | None, ...]  # None where the sensor gives no identity
    positions: Array  # (n, 2)
    yaws: Array  # (n,), NaN where unknown
    sizes: Array  # (n, 2) length and width, NaN where unknown
    velocities: Array | None = None  # (n, 2) on the axes of `positions`, NaN where unknown
    classes: Array | None = None  # (n,) of ObjectClass; None where the sensor gives none
    # Velocities are over the ground, unless they are `relative`: the rate at which `positions`
    # change in the moving, turning ego frame, as a radar has it. Never so in the world frame.
    relative: bool = False
    heights: Array | None = None  # (n,) z in the world frame; None stands for the car's own

    def vehicles(self) -> Objects:
        """Without those that the sensor calls cyclists, pedestrians or clutter."""
        if self.classes is None or (kept := self.classes < ObjectClass.CYCLIST).all():
            return self
        return self._replace(
            ids=tuple(compress(self.ids, kept)),
            positions=self.positions[kept],
            yaws=self.yaws[kept],
            sizes=self.sizes[kept],
            velocities=None if self.velocities is None else self.velocities[kept],
            classes=self.classes[kept],
            heights=None if self.heights is None else self.heights[kept],
        )


class Automation(NamedTuple):
    time: float
    active: bool  # a machine is steering


class LaneOffset(NamedTuple):
    time: float
    offset: float  # of the car from the centre of its lane, left positive; NaN when not seen


class Indicator(NamedTuple):
    time: float
    direction: int  # +1 left, -1 right, 0 off


class RoadLine(NamedTuple):
    """The line to follow, from a map, a planner or a lane camera. No points means none is known."""

    time: float
    in_world: bool  # False: in the ego frame
    points: Array  # (n, 2), in driving order
    camera: bool = False  # seen by a lane camera, and so noisier and shorter than a map's


Sample = Steering | Navigation | Objects | Automation | LaneOffset | Indicator | RoadLine


class State(NamedTuple):
    """The car at one tick of the 10 Hz grid."""

    time: float
    angle: float
    x: float
    y: float
    yaw: float  # unwrapped
    speed: float
    yaw_rate: float
    recent_angles: tuple[float, ...] = ()  # SUBSTEPS readings, evenly spaced, the last at `time`
    continuous: bool = True  # False on the first state after a start, a gap or a jump
    objects: Objects | None = None  # in the ego frame; None when unknown
    automated: bool = False
    lane_offset: float = math.nan
    indicator: int | None = None  # None when the car reports none
    road: RoadLine | None = None  # the latest, in the frame in which it came
    fix: EarthFix | None = None
    reckoned: bool = False
    readings: tuple[Steering, ...] = ()  # the raw steering samples that this tick is first to use
    z: float = 0.0
    yaw_rate_delay: float = 0.0


class Scene(NamedTuple):
    """Objects in the world frame, with the car's own pose at their stamp."""

    objects: Objects
    ego: Navigation
    continuous: bool = True  # False on the first scene after a jump in time or of the origin


class LaneChange(NamedTuple):
    start: float
    end: float
    direction: int  # +1 left, -1 right
