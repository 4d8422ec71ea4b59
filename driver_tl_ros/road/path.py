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
# A rough path, such as a recorded track, is smoothed twice as far until that removes no more of
# its turning than this. Tuned on tracks of UAH's secondary road.
ROUGH, ROUGH_SHARE = 0.004, 0.15  # rad/s, and this share of what is left
DOUBLINGS = 3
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
        self._corners = corners

    def turns(self, places: Array, half: float) -> Array:
        """From each place to the next, of the chord that reaches `half` to either side."""
        before, after = np.interp([places - half, places + half], self.along, self._corners)
        chords = after - before
        return np.angle(chords[1:] * chords[:-1].conj())

    def shape(self, places: Array, half: float, speed: float) -> tuple[Array, float, float]:
        """The headings, how far from 0 to 1 they are the road's and not the points' noise, and the
        metres to either side over which they were smoothed.
        """
        allowed = ROUGH * (places[-1] - places[0]) / max(speed, 1.0)
        turns = self.turns(places, half)
        for doubling in range(DOUBLINGS + 1):
            half *= 2
            smoother = self.turns(places, half)
            kept = np.abs(smoother).sum()
            roughness = (np.abs(turns).sum() - kept) / (allowed + ROUGH_SHARE * kept)
            if roughness < 1 or doubling == DOUBLINGS:
                break
            turns = smoother
        return np.append(0.0, turns.cumsum()), within(max(float(roughness), 0.0), 2.0), half / 2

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
        heading, smoothness, blur = path.shape(places, half, odometer.speed)
        # A turn that the car is too fast for, such as a fold in the path, ends what is believed.
        distances = places - along
        taken = odometer.can_take(np.gradient(heading, places), np.abs(distances))
        behind, ahead = np.split(taken, [distances.searchsorted(0.0)])
        taken = np.append(np.minimum.accumulate(behind[::-1])[::-1], np.minimum.accumulate(ahead))
        confidence = smoothness * within(off, BESIDE) * taken
        return RoadEstimate(places - self._ahead_by, heading, confidence, blur=blur)
