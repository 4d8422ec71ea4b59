"""Turns SUMO's polylines and sudden accelerations into motion that a car could make."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from driver_tl_ros.samples import PERIOD, Array
from simulation.noise import drift

PEDAL_TIME = 0.45  # seconds over which acceleration changes
WHEEL_TIME = 0.55  # seconds over which curvature changes
WHEEL_DISTANCE = 3.0  # and no fewer metres, however slow the car
WANDER = 0.15  # metres from the middle of the lane
KNOTS = 5  # per smoothing length


@dataclass(frozen=True)
class Track:
    first: int  # frame, at 10 Hz
    size: tuple[float, float]  # length and width
    positions: Array  # (n, 2) of the centre
    yaws: Array  # (n,) unwrapped
    speeds: Array  # (n,)
    distances: Array  # (n,) along `path`
    path: CubicSpline  # distance -> (x, y)


def smooth_track(
    first: int,
    bumper: Array,
    size: tuple[float, float],
    rng: np.random.Generator,
    seconds: float = WHEEL_TIME,
    metres: float = WHEEL_DISTANCE,
) -> Track:
    """The track of a vehicle whose front bumper was at `bumper` (n, 2).

    Path and progress are smoothed apart, so a car that stops in a corner still turns smoothly.
    The path is smoothed over `seconds` and no fewer `metres`: the more, the more it cuts corners.
    """
    steps = np.linalg.norm(np.diff(bumper, axis=0), axis=1) + 1e-9
    lengths = np.maximum(metres, seconds * steps / PERIOD)
    phase = np.concatenate([[0.0], (steps / lengths).cumsum()])
    knots = np.linspace(0, phase[-1], int(phase[-1] * KNOTS) + 2)
    points = _smooth(np.column_stack([np.interp(knots, phase, axis) for axis in bumper.T]), KNOTS)
    normals = np.gradient(points, axis=0) @ [[0, 1], [-1, 0]]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    points += WANDER * drift(len(knots), 5 * KNOTS, rng)[:, None] * normals
    along = np.concatenate([[0.0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
    path = CubicSpline(along, points, bc_type="natural")
    distances = _smooth(np.interp(phase, knots, along), PEDAL_TIME / PERIOD) - size[0] / 2
    on_path = np.maximum(distances, 0)
    tangents = path(on_path, 1)
    positions = path(on_path) + (distances - on_path)[:, None] * tangents
    yaws = np.unwrap(np.arctan2(tangents[:, 1], tangents[:, 0]))
    return Track(first, size, positions, yaws, np.gradient(distances, PERIOD), distances, path)


def _smooth(values: Array, width: float) -> Array:
    """A Gaussian filter along the first axis that keeps the slope at both ends."""
    margin = int(4 * width) + 1
    padding = [(margin, margin)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, padding, mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, width, axis=0)[margin:-margin]
