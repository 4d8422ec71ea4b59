"""An object tracker with a real one's faults, from a car whose pose has a real one's errors.

The kinds of fault, and roughly their sizes, are those of KITTI's and R3's development drives.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from driver_tl_ros.samples import PERIOD, RATE, Array, ObjectClass, Objects
from driver_tl_ros.trajectory.tracking.windows import as_pairs

REFERENCE_RANGE = 25.0  # m at which position errors have their stated size
MAX_OBJECTS = 16  # the nearest; the others are hidden behind them


@dataclass(frozen=True)
class Actor:
    """What is really there. Points are complex, at 10 Hz."""

    first: int  # frame
    points: Array  # (n,) of its centre
    yaws: Array  # (n,)
    size: tuple[float, float]
    kind: ObjectClass = ObjectClass.CAR


@dataclass(frozen=True)
class Tracker:
    """The defaults are a middling lidar tracker. An infinite error means "not reported"."""

    reach: float = 75.0  # m
    field: float = math.pi  # rad to each side
    white: float = 0.06  # m along the line of sight
    across: float = 0.7  # the errors across it, over those along it
    lasting: float = 0.08  # m, of errors that last for `memory` seconds
    memory: float = 1.0
    near_side: float = 0.1  # of the way from the centre to the visible side
    glitches: float = 0.002  # a frame
    misses: float = 0.01  # a frame
    life: float = 90.0  # s for which an object keeps its id, on average
    heading: float = 0.02  # rad
    heading_lag: float = 0.1  # s
    flips: float = 0.01  # a frame
    velocity: float = 0.25  # m/s
    velocity_lag: float = 0.3  # s
    velocity_scale: float = 1.0  # of the velocity relative to the car
    from_rest: bool = False  # a new track's velocity starts at zero

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Tracker:
        def between(low: float, high: float) -> float:
            return math.exp(rng.uniform(math.log(low), math.log(high)))

        return cls(
            reach=rng.uniform(50, 110),
            field=rng.choice([0.8, math.pi]),
            white=between(0.02, 0.16),
            across=between(0.35, 1.5),
            lasting=between(0.02, 0.35),
            memory=between(0.4, 2.5),
            near_side=rng.choice([0, 0.1, 0.2, 0.6]) * rng.random(),
            glitches=between(0.0005, 0.01),
            misses=between(0.002, 0.05),
            life=between(20, 200),
            heading=between(0.008, 0.07) if rng.random() < 0.8 else math.inf,
            heading_lag=between(0.02, 0.4),
            flips=between(0.001, 0.05),
            velocity=between(0.08, 0.8) if rng.random() < 0.55 else math.inf,
            velocity_lag=between(0.05, 0.9),
            velocity_scale=rng.normal(1, 0.04),
            from_rest=rng.random() < 0.25,
        )


def perceive(
    ego: Array, actors: Sequence[Actor], tracker: Tracker, rng: np.random.Generator
) -> list[Objects]:
    """The objects in the car's frame at each of its poses `ego` (frames, 3), stamped from 0."""
    points, turns = ego[:, 0] + 1j * ego[:, 1], np.exp(-1j * ego[:, 2])
    velocities = np.gradient(points) * RATE
    in_view = defaultdict(list)
    for number, actor in enumerate(actors):
        frames = np.arange(actor.first, actor.first + len(actor.points))
        inside = np.flatnonzero((frames >= 0) & (frames < len(ego)))
        places = (actor.points[inside] - points[frames[inside]]) * turns[frames[inside]]
        seen = inside[(np.abs(places) < tracker.reach) & (np.abs(np.angle(places)) < tracker.field)]
        if len(seen) < 2:
            continue
        at = frames[seen]
        place, heading, velocity = _measure(actor, seen, points[at], velocities[at], tracker, rng)
        breaks = (rng.random(len(seen)) < PERIOD / tracker.life).cumsum()
        missed = _spells(len(seen), tracker.misses, rng)
        table = np.column_stack([place, heading, velocity]) * turns[at, None]
        for i in np.flatnonzero(~missed).tolist():
            in_view[at[i]].append((abs(place[i]), (number, breaks[i]), table[i], actor))

    ids: dict[object, int] = defaultdict(itertools.count(1).__next__)
    objects = []
    for frame in range(len(ego)):
        nearest = sorted(in_view[frame], key=lambda each: each[0])[:MAX_OBJECTS]
        table = np.array([each[2] for each in nearest], complex).reshape(-1, 3)
        objects.append(
            Objects(
                frame * PERIOD,
                False,
                tuple(ids[each[1]] for each in nearest),
                as_pairs(table[:, 0]),
                np.angle(table[:, 1]),
                np.array([each[3].size for each in nearest]).reshape(-1, 2),
                as_pairs(table[:, 2]) if math.isfinite(tracker.velocity) else None,
                np.array([each[3].kind for each in nearest], int),
            )
        )
    return objects


def lasting_noise(count: int, seconds: float, rng: np.random.Generator) -> Array:
    """(count,) complex, of unit variance on each axis, that decorrelates in `seconds`."""
    keep, white = math.exp(-PERIOD / seconds), rng.standard_normal((count, 2)) @ [1, 1j]
    white[1:] *= math.sqrt(1 - keep**2)
    return np.asarray(lfilter([1], [1, -keep], white))


def _measure(
    actor: Actor,
    seen: Array,
    ego: Array,
    carried: Array,
    tracker: Tracker,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """The offset from the car, the heading and the velocity over the ground, on world axes."""
    count, offsets, axis = len(seen), actor.points[seen] - ego, np.exp(1j * actor.yaws[seen])
    sight = offsets / (np.abs(offsets) + 1e-9)
    settling = 1 + 1.2 * np.exp(-np.arange(count) / 4)  # a new track rests on few points
    size = (0.5 + 0.5 * np.abs(offsets) / REFERENCE_RANGE) * settling * rng.lognormal(0, 0.25)
    error = tracker.white * 0.8 * (rng.standard_t(5, (count, 2)) @ [1, 1j])
    error += tracker.lasting * _lagged(lasting_noise(count, tracker.memory, rng), 0.15)
    error = size * sight * (error.real + 1j * tracker.across * error.imag)
    error += _spells(count, tracker.glitches, rng) * (rng.normal(0, 1.0, 2) @ [1, 1j])
    aspect = sight / axis
    visible = actor.size[0] * aspect.real + 1j * actor.size[1] * aspect.imag
    error -= tracker.near_side / 2 * axis * visible

    heading = np.full(count, np.nan, complex)
    if math.isfinite(tracker.heading):
        wrong = settling * lasting_noise(count, 0.6, rng).real + 0.6 * rng.normal()
        heading = _lagged(axis, tracker.heading_lag) * np.exp(1j * tracker.heading * wrong)
        heading *= np.where(_spells(count, tracker.flips, rng), -1, 1)
        heading *= np.exp(1j * rng.normal(0, 0.6) * _spells(count, 2 * tracker.glitches, rng))
    velocity = np.full(count, np.nan, complex)
    if math.isfinite(tracker.velocity):
        true = np.gradient(actor.points)[seen] * RATE
        velocity = carried + tracker.velocity_scale * (true - carried)
        velocity = _lagged(velocity, tracker.velocity_lag)
        velocity += tracker.velocity * settling**2 * _lagged(lasting_noise(count, 0.7, rng), 0.1)
        velocity *= 1 - tracker.from_rest * np.exp(-np.arange(count) / 2.5)
    return offsets + error, heading, velocity


def _lagged(values: Array, seconds: float) -> Array:
    keep = math.exp(-PERIOD / seconds)
    return np.asarray(values[0] + lfilter([1 - keep], [1, -keep], values - values[0]))


def _spells(count: int, chance: float, rng: np.random.Generator) -> Array:
    """(count,) true in short runs, each frame starting one with this chance."""
    starts = rng.random(count) < chance
    return np.convolve(starts, np.ones(rng.integers(1, 4)))[:count] > 0
