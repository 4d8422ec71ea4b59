"""A scenario's fingerprint: how vehicles there move and meet, wherever it lies."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.tracking.windows import PAST, Windows

# The bins and weights were set on INTERACTION's training recordings and simulated sites.
SPEEDS = (4, 7, 11, 16, 22)  # m/s
CURVATURES = (-0.1, -0.06, -0.035, -0.015, -0.005, 0.005, 0.015, 0.035, 0.06, 0.1)  # 1/m
ACCELERATIONS = (-1.2, -0.4, 0.4, 1.2)  # m/s²
OFFSETS = (-20, -10, -5, -2, 2, 5, 10, 20)  # m to the left
TURNS = (-0.035, -0.01, 0.01, 0.035)  # 1/m
BEARINGS = 12
COMPASS = 16
RANGE = 40.0  # m
HALF = 9  # ticks in each of the two chords that give speed, acceleration and curvature
MIN_CHORD = 1.2  # m; a queue looks the same everywhere
PASSAGE = 40.0  # m that a vehicle drives to give one unit of evidence
BRISK = 8.0  # m/s; driving faster gives no more evidence a second

# Four histograms side by side: curvature with acceleration, curvature with speed, the neighbours'
# offsets with their courses, and curvature with compass course.
_SIZES = np.array(
    [
        (len(CURVATURES) + 1) * (len(ACCELERATIONS) + 1),
        (len(CURVATURES) + 1) * (len(SPEEDS) + 1),
        (len(OFFSETS) + 1) * BEARINGS,
        (len(TURNS) + 1) * COMPASS,
    ]
)
_STARTS = np.cumsum(_SIZES) - _SIZES
BINS = int(_SIZES.sum())
# Speed counts least, as it also changes with the hour at any one place.
WEIGHTS = np.repeat([1.0, 0.3, 1.0, 1.5], _SIZES)
SHRINKAGE = 3.0  # units of evidence


def evidence(windows: Windows, seconds: float, courses: Array | None = None) -> Array:
    """Each window's counts (n, BINS), if it stands for `seconds` of driving.

    Give the world `courses` (n,) only at a fixed site, where they tell one roundabout from
    another. From a car they would make every corner a new scenario.
    """
    past = windows.past
    late, early = past[:, -1] - past[:, -1 - HALF], past[:, -1 - HALF] - past[:, -1 - 2 * HALF]
    half = HALF * PERIOD
    speed = (np.abs(late) + np.abs(early)) / (2 * half)
    moving = (windows.age == PAST) & (np.minimum(np.abs(late), np.abs(early)) > MIN_CHORD)
    weight = moving * np.minimum(speed, BRISK) * seconds / PASSAGE
    curvature = np.angle(late * early.conj()) / np.maximum(speed * half, 0.1)
    bend = np.digitize(curvature, CURVATURES)
    push = np.digitize((np.abs(late) - np.abs(early)) / half**2, ACCELERATIONS)

    places = windows.neighbours[..., -1]
    near = (windows.courses != 0) & (np.abs(places) < RANGE)
    bearing = _sector(windows.courses, BEARINGS)
    meeting = _STARTS[2] + np.digitize(places.imag, OFFSETS) * BEARINGS + bearing

    counts = np.zeros((len(past), BINS))
    rows = np.arange(len(past))
    counts[rows, bend * (len(ACCELERATIONS) + 1) + push] = weight
    counts[rows, _STARTS[1] + bend * (len(SPEEDS) + 1) + np.digitize(speed, SPEEDS)] = weight
    share = near * (weight / np.maximum(near.sum(1), 1))[:, None]
    np.add.at(counts, (rows[:, None], meeting), share)
    if courses is not None:
        heading = np.digitize(curvature, TURNS) * COMPASS + _sector(courses, COMPASS)
        counts[rows, _STARTS[3] + heading] = weight
    return counts


def _sector(directions: Array, sectors: int) -> Array:
    return np.rint(np.angle(directions) * sectors / (2 * np.pi)).astype(int) % sectors


def mass(counts: Array) -> float:
    """The units of evidence in `counts` (..., BINS)."""
    return float(counts[..., : _SIZES[0]].sum())


def contrast(vehicles: Array, signature: Array) -> float:
    """How unlike `signature` (BINS,) the counts `vehicles` (n, BINS) are, in nats.

    Each vehicle is predicted from the other recent ones, once by themselves and once pooled with
    the signature. No vehicle votes for itself, so one odd driver is not a new scenario, and a
    signature that rests on little evidence is contradicted only by a lot.
    """
    others = np.maximum(vehicles.sum(0) - vehicles, 0)
    pooled = _normalised(others + signature + np.repeat(1 / _SIZES, _SIZES))
    apart = _normalised(others + SHRINKAGE * pooled)
    return float((vehicles * np.log(apart / pooled)).sum(0) @ WEIGHTS) / (
        mass(vehicles) + SHRINKAGE
    )


def _normalised(counts: Array) -> Array:
    return counts / np.repeat(np.add.reduceat(counts, _STARTS, axis=1), _SIZES, axis=1)
