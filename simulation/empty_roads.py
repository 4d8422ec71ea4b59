"""Drives without traffic, for the steering that SUMO's careful roads lack.

They are turns taken without stopping, swerves, and laps at the limit of grip.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from driver_tl_ros.samples import PERIOD
from simulation.driver import Style
from simulation.geometry import SPACING, Bend, line_from
from simulation.noise import drift
from simulation.tracks import Track, smooth_track

CAR_SIZE = (4.5, 1.8)


def streets(style: Style, rng: np.random.Generator) -> tuple[Track, Style]:
    """Five minutes of junctions, bends and swerves, by a driver with smooth hands."""
    speed, radius = rng.uniform(9, 20), rng.uniform(9, 24)
    bends: list[Bend] = [(80, 0)]
    for _ in range(24):
        side, kind = rng.choice([-1, 1]), rng.random()
        if kind < 0.55:
            turn = rng.normal(1.5, 0.25)
            bends.append((turn * max(radius * rng.lognormal(0, 0.35), 8), side * turn))
        elif kind < 0.7:
            turn = rng.uniform(0.3, 1.2)
            bends.append((turn * rng.uniform(25, 90), side * turn))
        else:
            length = speed * rng.uniform(0.8, 2)
            turn = side * rng.uniform(2, 4) / length
            bends += [(length, turn), (length, -turn)]
        bends.append((rng.uniform(30, 140), 0))
    style = replace(
        style,
        fluency=rng.uniform(0.3, 1),
        rounding=rng.uniform(0.45, 1.1),
        strain=rng.uniform(0.5, 5),
        kick=style.kick * rng.uniform(0.2, 1),
        arm=rng.uniform(8, 30),
    )
    limits = rng.uniform(1.8, 5), rng.uniform(0.8, 2), rng.uniform(1, 2.5)
    return _track(bends, 6, speed, limits, style, rng), style


def circuit(style: Style, rng: np.random.Generator) -> tuple[Track, Style]:
    """Two minutes of a race track, where the wheel is busy in every corner."""
    bends: list[Bend] = [(150, 0)]
    for _ in range(16):
        radius = max(70 * rng.lognormal(0, 0.7), 22)
        turn = min(rng.lognormal(math.log(95), 0.5) / radius, 3)
        bends.append((turn * radius, rng.choice([-1, 1]) * turn))
        if rng.random() < 0.6:
            bends.append((rng.exponential(150) + SPACING, 0))
    style = replace(
        style, strain=rng.uniform(10, 25), kick=rng.uniform(0.5, 1.2), tolerance=0.1, noise=0.3
    )
    return _track([*bends, (200, 0)], 20, 36, (rng.uniform(5, 9), 2.5, 2.5), style, rng), style


EMPTY_ROADS: dict[str, Callable[[Style, np.random.Generator], tuple[Track, Style]]] = {
    "streets": streets,
    "circuit": circuit,
}


def _track(
    bends: list[Bend],
    transition: float,
    speed: float,
    limits: tuple[float, float, float],
    style: Style,
    rng: np.random.Generator,
) -> Track:
    """At about `speed`, within `limits` on the sideways, forward and braking acceleration."""
    sideways, forward, braking = limits
    line = line_from(np.zeros(3), bends, transition)
    count, curvature = len(line), np.abs(np.gradient(line[:, 2], SPACING)) + 1e-6
    cruising = speed * np.exp(0.15 * drift(count, 60, rng))
    squared = np.minimum(cruising**2, sideways * np.exp(0.25 * drift(count, 30, rng)) / curvature)
    # v² changes by at most 2 a s over a distance s.
    reach = 2 * SPACING * np.arange(count)
    squared = np.minimum.accumulate(squared - forward * reach) + forward * reach
    squared = np.minimum.accumulate((squared + braking * reach)[::-1])[::-1] - braking * reach
    times = np.cumsum(SPACING / np.sqrt(squared))
    frames = np.arange(times[0], times[-1], PERIOD)
    bumper = np.column_stack([np.interp(frames, times, line[:, axis]) for axis in (0, 1)])
    return smooth_track(0, bumper, CAR_SIZE, rng, style.rounding, 2 + 4 * style.rounding)
