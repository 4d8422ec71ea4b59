"""Thousands of hours of sideways motion, with known lane changes, to train their detector on.

Only what a gyro feels is drawn: the road's bends, plus the car's movement across the road.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from scipy.special import expit

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.lane_changes.networks import STEP
from simulation.noise import drift

FINE = STEP / 2  # seconds between the points that are drawn
TIME = np.arange(0, 240, FINE)


@dataclass(frozen=True)
class Road:
    share: float  # of the drives
    speeds: tuple[float, float]  # m/s
    bends: tuple[float, float]  # typical sideways acceleration in one, m/s²
    transitions: tuple[float, float]  # typical seconds into one
    holds: tuple[float, float]  # typical seconds of constant curvature
    pauses: tuple[float, float]  # typical seconds between lane changes


ROADS = {
    "motorway": Road(0.56, (18, 38), (0.1, 0.5), (2.5, 6.0), (4, 13), (12, 50)),
    "avenue": Road(0.25, (5, 20), (0.1, 0.9), (1.8, 4.5), (4, 14), (8, 50)),
    "country": Road(0.13, (7, 26), (0.7, 2.5), (1.2, 4.0), (1.5, 10), (300, 900)),
    "town": Road(0.06, (3, 12), (0.3, 2.0), (1.0, 2.5), (1.5, 6), (100, 600)),
}


@dataclass(frozen=True)
class Weave:
    accelerations: Array  # sideways, as measured, one per STEP
    speeds: Array
    crossings: list[tuple[float, int, float]]  # time, direction and the manoeuvre's duration


@dataclass(frozen=True)
class LateralMotion:
    """The truth, at each of TIME."""

    speeds: Array
    bends: Array  # the road's sideways acceleration
    across: Array  # metres to the left of the first lane's middle
    crossings: list[tuple[float, int, float]]  # as in Weave
    shifts: list[float]  # metres to the left that each lane change moved the car

    @property
    def sideways(self) -> Array:
        """The integral of sideways acceleration."""
        return np.asarray(np.cumsum(self.bends) * FINE + np.gradient(self.across, FINE))


def weave(rng: np.random.Generator) -> Weave:
    motion = lateral_motion(rng)
    sideways = by_gyro(motion.sideways, motion.speeds, rng)
    accelerations = np.diff(sideways[::2], prepend=sideways[0]) / STEP
    return Weave(accelerations, motion.speeds[::2], motion.crossings)


def lateral_motion(rng: np.random.Generator, wander: float = 1.0) -> LateralMotion:
    speeds, bends, rates = _road(rng)
    if rng.random() < 0.5:  # one kind of road leads into another
        later = expit((TIME - rng.uniform(20, TIME[-1] - 40)) / 2)
        speeds, bends, rates = np.array([speeds, bends, rates]) * (1 - later) + _road(rng) * later
    drowsy = rng.random() < 0.22
    # Few change lane in a hard bend.
    across, crossings, shifts = _lane_changes(rates * np.exp(-(bends**2) / 3), speeds, drowsy, rng)
    across += wander * _wander(drowsy, rng) * np.minimum(speeds / 20, 1) ** 0.5
    across += rng.uniform(0, 0.35) * gaussian_filter1d(np.tanh(bends), 1.5 / FINE)  # cut corners
    return LateralMotion(speeds, bends, across, crossings, shifts)


def _road(rng: np.random.Generator) -> Array:
    """(3, n): speed, the bends' sideways acceleration, and lane changes per second."""
    roads = list(ROADS.values())
    road = roads[rng.choice(len(roads), p=[road.share for road in roads])]
    swing = rng.uniform(0.02, 0.15) + 1.2 / road.speeds[1] * rng.random()
    speeds = rng.uniform(*road.speeds) * np.exp(swing * drift(len(TIME), 7 / FINE, rng))
    bends, tight = _bends(road, rng)
    speeds *= 1 - rng.uniform(0.2, 0.6) * gaussian_filter1d(tight, 4 / FINE)
    return np.array([speeds, bends, np.full(len(TIME), 1 / log_uniform(road.pauses, rng))])


def log_uniform(limits: tuple[float, float], rng: np.random.Generator) -> float:
    return math.exp(rng.uniform(math.log(limits[0]), math.log(limits[1])))


def _bends(road: Road, rng: np.random.Generator) -> tuple[Array, Array]:
    """Arcs and straights joined by clothoids, as acceleration; and where they are slip roads."""
    size, transition, hold = (
        log_uniform(x, rng) for x in (road.bends, road.transitions, road.holds)
    )
    count = 140
    levels = size * rng.normal(size=count) * (rng.random(count) > rng.uniform(0.1, 0.6))
    tight = np.convolve(rng.random(count) < 0.012, np.ones(4), "same") > 0
    levels = np.where(tight, rng.normal(0, 2, count), levels).clip(-4.5, 4.5)
    lengths = np.column_stack(
        [hold * rng.lognormal(-0.3, 0.8, count), transition * rng.lognormal(0, 0.45, count)]
    )
    lengths[tight] = rng.uniform(1, 6, (tight.sum(), 2))
    knots = lengths.ravel().cumsum() - rng.uniform(0, 30)
    bends = np.interp(TIME, knots, np.roll(levels.repeat(2), -1))
    # No road is laid exactly to plan.
    uneven = log_uniform((0.012, 0.08), rng) * drift(len(TIME), rng.uniform(1, 3) / FINE, rng)
    bends = gaussian_filter1d(bends, rng.uniform(0.3, 0.8) / FINE) + uneven
    return bends, np.interp(TIME, knots, np.roll(tight.repeat(2), -1))


def _lane_changes(
    rates: Array, speeds: Array, drowsy: bool, rng: np.random.Generator
) -> tuple[Array, list[tuple[float, int, float]], list[float]]:
    """Metres to the left that lane changes have brought the car, their crossings and sizes."""
    chances = TIME[rng.random(len(TIME)) < rates * FINE * (0.7 if drowsy else 1)]
    usual_spread = rng.lognormal(0, 0.16) * (1.7 if drowsy else 1.36)
    lanes, width = int(rng.integers(2, 5)), rng.uniform(3.0, 3.7)
    lane, across = int(rng.integers(lanes)), np.zeros(len(TIME))
    crossings: list[tuple[float, int, float]] = []
    shifts: list[float] = []
    for time in chances:
        if crossings and time < crossings[-1][0] + 5.5:
            continue
        direction = int(rng.choice([side for side in (-1, 1) if 0 <= lane + side < lanes]))
        while 0 <= lane + direction < lanes and time < TIME[-1]:
            lane += direction
            spread, skew = usual_spread * rng.lognormal(0, 0.2), rng.lognormal(0.14, 0.2)
            if speeds[int(time / FINE)] < 18:  # gaps in town are short
                spread, skew = spread * rng.uniform(0.65, 1), skew * 0.92
            shifts.append(direction * width * rng.normal(0.97, 0.1))
            across += shifts[-1] * shift(time, spread, skew, rng)
            crossings.append((time + 0.6 * spread * (skew - 1 / skew), direction, 4 * spread))
            if rng.random() > 0.35:
                break
            time += 3.2 + rng.exponential(2.5)  # straight on into the next lane
    return across, crossings, shifts


def shift(time: float, spread: float, skew: float, rng: np.random.Generator) -> Array:
    """From 0 to 1, fastest at `time`; `skew` above 1 settles more slowly than it starts."""
    widths = np.where(time > TIME, spread / skew, spread * skew)
    power = rng.uniform(1.4, 2.4)
    velocity = np.exp(-(np.abs((TIME - time) / (1.4 * widths)) ** power))
    return velocity.cumsum() * FINE / (1.4 * spread * (skew + 1 / skew) * math.gamma(1 + 1 / power))


def _wander(drowsy: bool, rng: np.random.Generator) -> Array:
    """Metres from the lane's middle: slow drift, the weave of lane keeping, and corrections."""
    count = len(TIME)
    slow = rng.uniform(0.12, 0.35) * drift(count, rng.uniform(1.3, 3.5) / FINE, rng)
    pole = np.exp((1j - rng.uniform(0.25, 0.8)) * math.tau * FINE / rng.uniform(5, 11))
    ringing = lfilter(
        [1], np.poly([pole, pole.conjugate()]).real, drift(count, rng.uniform(1, 2), rng)
    )
    size = log_uniform((0.13, 0.3) if drowsy else (0.05, 0.16), rng)
    quick = log_uniform((0.002, 0.012), rng) * drift(count, 0.35 / FINE, rng)
    attention = np.exp(0.35 * drift(count, 5 / FINE, rng))
    wander = slow + attention * (size * ringing / ringing.std() + quick)
    if rng.random() < 0.1:  # a lane keeper, or a very steady hand
        wander *= rng.uniform(0, 0.5)
    # Lapses: the car runs towards a line, and the driver pulls it back.
    for time in rng.uniform(0, TIME[-1], rng.poisson(TIME[-1] / (16 if drowsy else 110))):
        out, back = rng.uniform(1.0, 2.5), rng.uniform(0.7, 1.5)
        lapse = shift(time, out, 1, rng) - shift(
            time + out + back + rng.exponential(rng.choice([1.5, 10])), back, 1, rng
        )
        wander += rng.choice([-1, 1]) * rng.uniform(0.6, 1.8) * lapse
    return 2 * np.tanh(wander / 2)


def by_gyro(sideways: Array, speeds: Array, rng: np.random.Generator) -> Array:
    """Sideways velocity, as an imperfect gyro and speed give it."""
    count = len(TIME)
    heading = log_uniform((1e-4, 5e-4), rng) * rng.normal(size=count)
    heading += log_uniform((5e-5, 1.2e-3), rng) * rng.standard_t(4, count).cumsum()
    heading += rng.normal(0, 0.001) * TIME
    heading += (rng.random(count) < 4e-4) * rng.normal(0, 0.02, count)  # glitches
    sideways = sideways * rng.normal(0.98, 0.04) + heading * speeds.mean()
    if rng.random() < 0.08:  # a heading that comes once a second
        sideways = np.interp(TIME, TIME[::4], sideways[::4] + rng.normal(0, 0.04, count // 4))
    return sideways
