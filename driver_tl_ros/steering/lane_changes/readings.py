"""What one tick says about lane changes, as one row of numbers."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.road.ahead import RoadAhead, RoadSource
from driver_tl_ros.samples import Objects, State
from driver_tl_ros.signals.checks.response import SteeringResponse

ROAD_TIMES = np.array([-0.25, 0.25, 2.25])  # s: the edges of the road here, and of the road ahead
MIN_SPEED = 2.0  # m/s; slower sideways moves are parking
MAX_OFFSET = 4.0  # m
OWN_LANE, NEXT_LANE = 1.8, 5.5  # m to either side
HEADWAY = 2.0  # s at which a vehicle ahead has a closeness of 1/e
BESIDE = 12.0  # m ahead or behind, within which a vehicle blocks the next lane


class RoadReading(NamedTuple):
    """The sideways acceleration that following the road takes, in m/s². All 0 with no road."""

    here: float = 0.0
    ahead: float = 0.0
    confidence: float = 0.0
    noise: float = 0.0  # 0 for a map, 1 for one earlier pass, and less for more


NO_ROAD_READING = RoadReading()


class LaneReading(NamedTuple):
    """For one tick; the simulation has an array in each field. Left is positive."""

    offset: Any  # m from the lane's middle; NaN when not seen
    turning: Any  # m/s² sideways, by the yaw rate
    wheel: Any  # m/s² sideways that the steering asks for
    road_here: Any
    road_ahead: Any
    road_confidence: Any
    road_noise: Any
    speed: Any
    indicator: Any  # NaN when the car reports none
    lead: Any  # closeness of the vehicle ahead, from 0 to 1
    beside: Any  # +1 if only the left lane is blocked, -1 if only the right
    detected: Any  # the direction of a lane change that has just been reported, or 0


def sees(offset: float) -> bool:
    """Cameras say that they have no lane with NaN, or with an offset that no lane has."""
    return abs(offset) < MAX_OFFSET


def read_road(road: RoadAhead | None, speed: float) -> RoadReading:
    if road is None or speed < MIN_SPEED:
        return NO_ROAD_READING
    distances = speed * ROAD_TIMES
    before, after, later = np.interp(distances, road.distance, road.turn).tolist()
    confidence = float(road.confidence[road.distance[:-1].searchsorted(0.0)])
    noise = 0.0 if road.source is RoadSource.PATH else max(road.passes, 1) ** -0.5
    return RoadReading(speed * (after - before) * 2, speed * (later - after) / 2, confidence, noise)


def read_lane(
    state: State, road: RoadReading, response: SteeringResponse, detected: int
) -> LaneReading:
    speed = max(state.speed, 0.0)
    wheel = speed * speed * response.curvature(state.angle, speed)
    return LaneReading(
        state.lane_offset if sees(state.lane_offset) else math.nan,
        wheel if math.isnan(state.yaw_rate) else speed * state.yaw_rate,
        wheel,
        *road,
        speed,
        math.nan if state.indicator is None else state.indicator,
        *_gaps(state.objects, speed),
        detected,
    )


def _gaps(objects: Objects | None, speed: float) -> tuple[float, float]:
    gap, left, right = math.inf, False, False
    for x, y in objects.vehicles().positions.tolist() if objects else ():
        if -OWN_LANE < y < OWN_LANE:
            gap = x if 0 < x < gap else gap
        elif -BESIDE < x < BESIDE and -NEXT_LANE < y < NEXT_LANE:
            left, right = left or y > 0, right or y < 0
    return math.exp(-gap / (HEADWAY * max(speed, MIN_SPEED))), left - right
