"""Plane curves. A pose is (x, y, heading), and a line is an (n, 3) array of poses."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from driver_tl_ros.samples import Array

SPACING = 2.0  # metres between the poses of a line

Bend = tuple[float, float]  # length in metres, and the turn over it in radians, left positive


def moved(pose: Array, ahead: float = 0.0, left: float = 0.0, turn: float = 0.0) -> Array:
    """A pose, or each pose of a line, displaced in its own frame and then turned."""
    x, y, heading = pose.T
    cos, sin = np.cos(heading), np.sin(heading)
    return np.stack(
        [x + ahead * cos - left * sin, y + ahead * sin + left * cos, heading + turn], -1
    )


def reverse(line: Array) -> Array:
    return moved(line[::-1], turn=np.pi)


def line_from(pose: Array, bends: Sequence[Bend], transition: float = 30.0) -> Array:
    """Arcs and straights, joined by clothoids `transition` metres long as real roads are."""
    steps = [max(round(length / SPACING), 1) for length, _ in bends]
    turns = np.repeat([turn / n for (_, turn), n in zip(bends, steps, strict=True)], steps)
    turns = uniform_filter1d(turns, max(round(transition / SPACING), 1))
    heading = pose[2] + np.concatenate([[0.0], turns.cumsum()])
    chords = SPACING * np.exp(1j * (heading[:-1] + turns / 2))
    points = complex(*pose[:2]) + np.concatenate([[0.0], chords.cumsum()])
    return np.column_stack([points.real, points.imag, heading])


def winding(rng: np.random.Generator, length: float, radius: float, swing: float) -> list[Bend]:
    """Bends no tighter than `radius`, whose heading stays within `swing` of the first.

    The road is straight at both ends, where it meets others.
    """
    bends, heading = [(80.0, 0.0)], 0.0
    while True:
        turn = rng.uniform(0.3, 1.0) * swing * (-np.sign(heading) or rng.choice([-1, 1])) - heading
        pair = [(abs(turn) * radius * rng.uniform(1, 2), turn), (rng.uniform(0, 0.4) * radius, 0.0)]
        left = length - sum(metres for metres, _ in bends)
        if pair[0][0] + pair[1][0] > left - 80:
            return [*bends, (left, 0.0)]
        bends += pair
        heading += turn


def hill_bends(rng: np.random.Generator, length: float, radius: float) -> list[Bend]:
    """Bends of very different length and tightness, about `radius`, often with no straight between.

    The heading stays within 1.5 radians of the first, so that the road never crosses itself.
    """
    bends, heading = [(150.0, 0.0)], 0.0
    while sum(metres for metres, _ in bends) < length:
        own = max(radius * rng.lognormal(0, 0.85), 22.0)
        turn = min(rng.lognormal(math.log(85), 0.65) / own, 1.5) * rng.choice([-1, 1])
        turn = -turn if abs(heading + turn) > 1.5 else turn
        bends.append((abs(turn) * own, turn))
        if rng.random() < 0.5:
            bends.append((rng.exponential(90), 0.0))
        heading += turn
    return [*bends, (150.0, 0.0)]
