"""The road ahead as a lane camera sees it, or as a map gives it."""

from __future__ import annotations

import numpy as np
from numpy.polynomial import polynomial

from driver_tl_ros.samples import PERIOD, RATE, Array, RoadLine
from simulation.car import STEP
from simulation.closed_loop import TrueMotion
from simulation.geometry import SPACING
from simulation.network import LANE_WIDTH
from simulation.noise import drift

VIEW = 55.0  # metres that the camera sees, on average
MAX_TURN = 0.4  # radians from the car's heading, beyond which it loses the lane
MIN_VIEW = 16.0  # metres, below which it reports no lane
BLIND = 1.6  # it loses the lines while a unit noise is above this: 5 % of the time
CUBIC_NOISE = (0.04, 0.003, 8e-5, 1e-6)  # of each coefficient, in metres
PATH_LENGTH, PATH_INTERVAL = 250.0, 1.0  # metres, and seconds between two paths


class Lane:
    """The middle of the lane that the car is in at a frame, continued with no lane change."""

    def __init__(self, middles: Array) -> None:
        self._middles = middles @ [1, 1j]
        steps = np.diff(self._middles)
        for i in range(1, len(steps)):
            heading = np.exp(1j * np.angle(steps[i - 1]))
            own = steps[i] / heading
            if steps[i - 1] and abs(own.imag) > LANE_WIDTH / 2:
                steps[i] = own.real * heading
        self._line = np.append(0, steps.cumsum())
        self._along = np.append(0, np.abs(steps).cumsum())

    def ahead(self, frame: int, metres: float) -> Array:
        """Points as x + iy, from just behind the car."""
        first = max(self._along[frame] - 3 * SPACING, 0)
        along = np.arange(first, min(first + metres, self._along[-1]), SPACING)
        return np.interp(along, self._along, self._line) - self._line[frame] + self._middles[frame]


def camera(motion: TrueMotion, lane: Lane, rng: np.random.Generator) -> list[RoadLine]:
    """A noisy cubic through the lane's middle, as far as it stays in view."""
    poses = motion.poses[:: round(PERIOD / STEP)]
    count, lines = len(poses), []
    views = VIEW * np.exp(0.2 * drift(count, 2 * RATE, rng)) * (drift(count, 2 * RATE, rng) < BLIND)
    errors = np.column_stack([noise * drift(count, 0.3 * RATE, rng) for noise in CUBIC_NOISE])
    for frame, (x, y, yaw) in enumerate(poses):
        points = (lane.ahead(frame, views[frame]) - complex(x, y)) * np.exp(-1j * yaw)
        points = points[points.real > 0]
        hidden = np.abs(np.angle(np.diff(points, prepend=points[:1] - SPACING))) > MAX_TURN
        points, line = points[hidden.cumsum() == 0], np.empty((0, 2))
        if len(points) * SPACING >= MIN_VIEW:
            cubic = polynomial.polyfit(points.real, points.imag, 3) + errors[frame]
            ahead = np.arange(0, points.real.max(), SPACING)
            line = np.column_stack([ahead, polynomial.polyval(ahead, cubic)])
        lines.append(RoadLine(frame * PERIOD, False, line, camera=True))
    return lines


def path(motion: TrueMotion, lane: Lane) -> list[RoadLine]:
    """The route along the lane's middle, in the world frame."""
    lines = []
    for time in np.arange(0, motion.times[-1], PATH_INTERVAL).tolist():
        points = lane.ahead(round(time * RATE), PATH_LENGTH)
        lines.append(RoadLine(time, True, np.column_stack([points.real, points.imag])))
    return lines
