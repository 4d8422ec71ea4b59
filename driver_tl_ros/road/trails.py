"""The road ahead from the directions in which the vehicles ahead have driven."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Hashable

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, within
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import Objects, State

REFRESH = 0.45  # s between the positions that give a direction
MIN_SPEED = 3.0  # m/s, of the car and of a vehicle
MAX_RANGE = 120.0  # m
MAX_GAIN = 20.0  # m/s faster than the car; more is a change of identity
MAX_ANGLE = 1.0  # rad from the car's heading
POSITION_NOISE = 0.2  # m
WANDER = 0.01  # rad by which a vehicle's direction differs from the road's
CONFIDENCE = 0.5
KNOT = 0.5  # s between the points of the line
# Tuned on R3's scenarios 002 and 003, where they hardly mattered.
BESIDE = 5.0  # m off the car's line at which a vehicle counts half
JERK = 0.5  # m/s^3 sideways, that a road's changes of curvature ask for

_KNOTS = np.arange(-6.0, 13.0)
_BEHIND = _KNOTS <= 0
_SECOND_DIFFERENCES = np.diff(np.eye(len(_KNOTS)), 2, axis=0)
_ROUGHNESS = _SECOND_DIFFERENCES.T @ _SECOND_DIFFERENCES


class TrailRoad:
    """Directions, unlike positions, are the same in every lane, and need no lane to be known."""

    def __init__(self, odometer: Odometer) -> None:
        self._odometer = odometer
        self.restart()

    def restart(self) -> None:
        self._estimate: RoadEstimate | None = None
        self._seen: dict[Hashable, complex] = {}  # in the ego frame, at this time and odometry:
        self._time, self._distance, self._heading = -math.inf, 0.0, 0.0
        # The odometer's distance there, the direction on the odometer's scale, and a weight.
        self._directions: deque[tuple[float, float, float]] = deque(maxlen=64)

    def estimate(self, state: State) -> RoadEstimate | None:
        objects = state.objects
        if objects is None or self._odometer.speed < MIN_SPEED or math.isnan(state.yaw_rate):
            return None
        if objects.time - self._time >= REFRESH:
            self._measure(objects.vehicles())
            self._estimate = self._fitted()
        return self._estimate

    def _measure(self, objects: Objects) -> None:
        odometer = self._odometer
        distance, heading = odometer.at_time(objects.time)
        seen = {
            name: complex(x, y)
            for name, (x, y) in zip(objects.ids, objects.positions.tolist(), strict=True)
            if abs(y) < x < MAX_RANGE and name is not None
        }
        elapsed = objects.time - self._time
        half_turn = cmath.rect(1, (heading - self._heading) / 2)
        for name, position in seen.items() if elapsed < 3 * REFRESH else ():
            if (before := self._seen.get(name)) is None:
                continue
            step = (position * half_turn + distance - self._distance) * half_turn - before
            direction, length = cmath.phase(step), abs(step)
            if (
                MIN_SPEED < length / elapsed < odometer.speed + MAX_GAIN
                and abs(direction) < MAX_ANGLE
            ):
                # On an arc, the chord to the vehicle has turned half as far as the vehicle.
                chord = (before + step / 2) * cmath.rect(1, -direction / 2)
                variance = WANDER**2 + 2 * (POSITION_NOISE / length) ** 2
                weight = within(chord.imag, BESIDE) / variance
                if abs(chord.imag) < 2 * BESIDE:
                    place = self._distance + chord.real * (1 + direction**2 / 24)
                    self._directions.append((place, self._heading + direction, weight))
        self._seen, self._time, self._distance, self._heading = (
            seen,
            objects.time,
            distance,
            heading,
        )

    def _fitted(self) -> RoadEstimate | None:
        """A smoothing spline of heading, through the car's own behind it and theirs ahead."""
        odometer, directions = self._odometer, self._directions
        while directions and directions[0][0] < odometer.distance:
            directions.popleft()
        if not directions:
            return None
        spacing = KNOT * odometer.speed
        knots = odometer.distance + spacing * _KNOTS
        places, headings, weights = np.array(directions).T
        hats = np.maximum(1 - np.abs(places - knots[:, None]) / spacing, 0.0)
        own = _BEHIND / WANDER**2
        system = (hats * weights) @ hats.T + np.diag(own)
        system += _ROUGHNESS / (JERK * KNOT**2 / odometer.speed) ** 2
        evidence = hats @ (weights * (headings - odometer.heading))
        evidence += own * (odometer.headings(knots) - odometer.heading)
        count = int(knots.searchsorted(places.max())) + 1
        heading = np.linalg.solve(system, evidence)[:count]
        return RoadEstimate(knots[:count], heading, np.full(len(heading), CONFIDENCE))
