"""The road ahead from a map's or a planner's path."""

from __future__ import annotations

import cmath
import math

import numpy as np

from driver_tl_ros.road.ahead import RoadEstimate, grid, within
from driver_tl_ros.road.odometer import Odometer
from driver_tl_ros.samples import Array, RoadLine, State

REFRESH = 0.25  # s
MAX_EGO_AGE = 5.0  # s for which the odometer carries a path in the ego frame
BESIDE = 8.0  # m from the path at which the confidence is halved: two lanes
MAX_ANGLE = 1.0  # rad between the car and the part of the path that it may be on
SMOOTHING = 0.2  # s either way, so that points rounded to centimetres make no curvature
CLOSED = 10.0  # m between the ends of a path that is a lap, if it is 20 times as long
NEAR = 50.0  # m either side of the last match that are searched first


class Polyline:
    """A path's segments. A lap goes round twice, so that it also leads across its ends."""

    def __init__(self, points: Array) -> None:
        corners = points[:, 0] + 1j * points[:, 1]
        corners = corners[np.abs(np.diff(corners, prepend=math.inf)) > 0.01]
        length = np.abs(np.diff(corners)).sum()
        self.lap = math.inf
        if length > 20 * CLOSED and abs(corners[-1] - corners[0]) < CLOSED:
            # Leave out the points that overlap the start.
            last = np.flatnonzero(np.abs(corners - corners[0]) >= CLOSED / 2)[-1:].sum()
            corners = np.tile(corners[: last + 1], 2)
            self.lap = np.abs(np.diff(corners[: last + 2])).sum()
        steps = np.diff(corners)
        self.starts, self.lengths = corners[:-1], np.abs(steps)
        self.directions = steps / np.maximum(self.lengths, 1e-9)
        self.along = np.append(0.0, self.lengths.cumsum())
        turns = np.angle(steps[1:] * steps[:-1].conj())
        # The heading's integral: its differences give the mean heading over any stretch.
        self.integral = np.append([0.0, 0.0], (turns.cumsum() * self.lengths[1:]).cumsum())

    def locate(self, position: complex, yaw: float, low: float, high: float) -> tuple[float, float]:
        """How far along and how far off the car is, on a part that runs its way in these bounds."""
        start, end = self.along.searchsorted((low, high))
        part = slice(max(start - 1, 0), end)
        directions = self.directions[part].conj()
        gaps = (position - self.starts[part]) * directions
        along = gaps.real.clip(0, self.lengths[part])
        off = np.abs(gaps - along)
        off[(directions * cmath.rect(1, yaw)).real < math.cos(MAX_ANGLE)] = math.inf
        if not len(off):
            return 0.0, math.inf
        best = int(off.argmin())
        return float(self.along[part][best] + along[best]), float(off[best])


class PathRoad:
    """A path in the world frame may be sent once for a whole route."""

    def __init__(self, odometer: Odometer) -> None:
        self._odometer = odometer
        self._points = np.zeros((0, 2))
        self._path = Polyline(self._points)
        self.restart()

    def restart(self) -> None:
        self._estimate: RoadEstimate | None = None
        self._due = -math.inf
        self._ahead_by = -math.inf  # the distance along the path, less the odometer's

    def estimate(self, state: State) -> RoadEstimate | None:
        line = state.road
        if line is None or len(line.points) < 2 or (line.camera and not line.in_world):
            return None
        if state.time >= self._due:
            self._due = state.time + REFRESH
            if line.points is not self._points:
                self._points, self._path = line.points, Polyline(line.points)
                self._ahead_by = -math.inf
            self._estimate = self._along(line, state)
            self._due += 0.0 if self._estimate else 3 * REFRESH  # a search of it all is slow
        return self._estimate

    def _along(self, line: RoadLine, state: State) -> RoadEstimate | None:
        path, odometer = self._path, self._odometer
        if line.in_world:
            position, yaw, moved = complex(state.x, state.y), state.yaw, 0.0
        elif state.time - line.time < MAX_EGO_AGE:
            position, yaw, moved = 0j, 0.0, odometer.distance - odometer.at_time(line.time)[0]
        else:
            return None
        expected = odometer.distance - moved + self._ahead_by
        along, off = path.locate(position, yaw, expected - NEAR, expected + NEAR)
        if not off < BESIDE:
            along, off = path.locate(position, yaw, 0.0, path.lap)
        if not off < 2 * BESIDE:
            return None
        along = along % path.lap + moved
        self._ahead_by = along - odometer.distance
        segment = min(int(path.along.searchsorted(along)), len(path.lengths) - 1)
        spacing = float(path.lengths[segment : segment + 8].mean())
        half = min(max(SMOOTHING * odometer.speed, spacing, 1.0), path.along[-1] / 4)
        places = along + grid(odometer.speed)
        places = places[(places >= half) & (places <= path.along[-1] - half)]
        if len(places) < 2:
            return None
        before, after = (
            np.interp(places + way, path.along, path.integral) for way in (-half, half)
        )
        confidence = np.full(len(places), within(off, BESIDE))
        return RoadEstimate(places - self._ahead_by, (after - before) / (2 * half), confidence)
