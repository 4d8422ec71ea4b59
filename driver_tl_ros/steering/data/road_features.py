"""The road ahead, as the steering that it asks for at each of the next seconds."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.road.ahead import RoadAhead, RoadSource
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.checks.response import SteeringResponse

# s from now. The road's curvature is averaged between each two: finely where the car soon will be.
EDGES = np.array([-3, -2, -1, -0.5, -0.2, 0.2, 0.5, 0.8, 1.2, 1.7, 2.25, 2.75, 3.3, 4.2])
TIMES = (EDGES[1:] + EDGES[:-1]) / 2
NOW = 4  # the stretch that the car is on
MIN_SPEED = 2.0  # m/s at which the road is read; a slower car meets that much less of it
TREND_TIME = 2.0  # s for which the present acceleration is taken to last

ROAD_UNITS = {
    **{f"road_{time:+.2f}s": "rad" for time in TIMES},
    "road_confidence_now": "0 to 1",
    "road_confidence_ahead": "0 to 1",
    "road_is_sensed": "0 or 1",
}
NO_ROAD = np.zeros(len(ROAD_UNITS))

_DURATIONS = np.diff(EDGES)
_TRENDS = TIMES.clip(-TREND_TIME, TREND_TIME)
# The distance to each edge, from the length of each stretch.
_TO_EDGES = np.triu(np.ones((len(TIMES), len(EDGES))), 1)
_TO_EDGES -= (_TO_EDGES[:, NOW, None] + _TO_EDGES[:, NOW + 1, None]) / 2
# The sum of the changes between the present stretch and each other one.
_FROM_NOW = np.triu(np.ones((len(TIMES) - 1, len(TIMES))), 1)
_FROM_NOW -= _FROM_NOW[:, NOW, None].copy()
_FAR_EDGES = np.delete(np.arange(len(EDGES)), [NOW, NOW + 1])  # of the stretch each change leads to
_SENSED = (RoadSource.CAMERA, RoadSource.TRAILS)


def road_features(
    road: RoadAhead, speed: float, acceleration: float, response: SteeringResponse
) -> Array:
    """In the order of ROAD_UNITS. Each change of the road counts as far as it is believed."""
    speeds = np.maximum(speed + acceleration * _TRENDS, max(speed / 2, MIN_SPEED))
    lengths = speeds * _DURATIONS
    distances = lengths @ _TO_EDGES
    turns = np.interp(distances, road.distance, road.turn)
    angles = response.angle((turns[1:] - turns[:-1]) / lengths, speeds)
    confidence = np.interp(distances, road.distance, road.confidence, 0.0, 0.0)
    changes = (angles[1:] - angles[:-1]) * confidence[_FAR_EDGES]
    if speed < MIN_SPEED:
        changes *= min(max(speed + acceleration * TREND_TIME / 2, speed / 2, 0.0) / MIN_SPEED, 1.0)
    features = np.empty(len(ROAD_UNITS))
    features[: len(TIMES)] = angles[NOW] + changes @ _FROM_NOW
    features[len(TIMES) :] = confidence[NOW + 1], confidence[-3], road.source in _SENSED
    return features
