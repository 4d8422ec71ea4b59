"""Simulated weaving as a car's sensors give it: camera, road ahead, indicator and traffic.

The ranges were chosen on UAH-DriveSet's drivers D1-D3, except the indicator's and the next lane's,
which it does not record: those are set by hand.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import lfilter

from driver_tl_ros.samples import PERIOD, RATE, Array
from driver_tl_ros.steering.lane_changes.readings import LaneReading
from simulation import weaving
from simulation.noise import drift
from simulation.weaving import FINE, LateralMotion, log_uniform

TIME = np.arange(0, weaving.TIME[-1] - 1, PERIOD)
COUNT = len(TIME)
Crossings = list[tuple[float, int]]  # time and direction


class ReadDrive(NamedTuple):
    readings: LaneReading  # each field an array
    crossings: Crossings


def drives(rng: np.random.Generator, road_share: float) -> Iterator[ReadDrive]:
    """Without end. `road_share` of them know the road ahead."""
    passes: deque[Array] = deque(maxlen=24)  # how earlier drives moved across their roads
    while True:
        motion = _with_aborts(weaving.lateral_motion(rng, rng.uniform(0.5, 0.95)), rng)
        sideways = weaving.by_gyro(motion.sideways, motion.speeds, rng)
        if passes:
            road = _road(motion, np.array(passes), rng)
            yield _read(motion, sideways, road * (rng.random() < road_share), rng)
        passes.append(np.gradient(sideways, FINE) - motion.bends)


def _with_aborts(motion: LateralMotion, rng: np.random.Generator) -> LateralMotion:
    """Moves that begin as a lane change does, and then stop within the lane or come back."""
    moves = np.zeros(len(weaving.TIME))
    for at in rng.uniform(0, TIME[-1], rng.poisson(TIME[-1] / log_uniform((12, 60), rng))):
        if all(abs(at - crossing[0]) > 4 for crossing in motion.crossings):
            out, back = rng.uniform(0.7, 1.4), rng.uniform(0.8, 2.5)
            later = at + out + back + rng.exponential(1.5)
            move = weaving.shift(at, out, 1, rng) - weaving.shift(later, back, 1, rng)
            moves += rng.choice([-1, 1]) * out * rng.uniform(0.25, 0.9) * move
    return replace(motion, across=motion.across + 1.5 * np.tanh(moves / 1.5))


def _read(
    motion: LateralMotion, sideways: Array, road: Array, rng: np.random.Generator
) -> ReadDrive:
    across, speed = make_interp_spline(weaving.TIME, np.c_[motion.across, motion.speeds])(TIME).T
    offset, crossings = _in_lane(across, motion)
    acceleration = make_interp_spline(weaving.TIME, sideways).derivative()
    lag, lead = rng.uniform(0, 0.25), rng.uniform(0, 0.25) * (rng.random() < 0.7)
    turning = acceleration(TIME - lag) + log_uniform((0.005, 0.08), rng) * drift(COUNT, 1, rng)
    turning += log_uniform((0.01, 0.1), rng) * drift(COUNT, rng.uniform(2, 6), rng)
    if rng.random() < 0.15:  # a phone's gyro, which takes a slow turn for its own bias
        gain = PERIOD / rng.uniform(3, 20)
        turning -= rng.uniform(0.3, 1) * lfilter([gain], [1, gain - 1], turning)
    wheel = turning * rng.normal(1, 0.1) + rng.normal(0, 0.05)
    if lead:
        wheel = np.interp(TIME + lead, TIME, wheel) + rng.uniform(0, 0.1) * drift(COUNT, 20, rng)
    camera = rng.random() < 0.7
    overtaking = 1 if rng.random() < 0.9 else -1
    gains = sum(
        (overtaking * side * rng.normal(1.6, 2.0) * np.tanh((TIME - at - 2.5) / 4) * 0.8)
        * np.exp(-(((TIME - at) / 30) ** 2))
        for at, side in crossings
    )
    readings = [
        _by_camera(offset, turning, crossings, rng) if camera else np.full(COUNT, np.nan),
        turning,
        wheel,
        *road,
        np.maximum(speed + gains * np.minimum(speed / 25, 1) ** 2, 0.0),
        _indicator(crossings, rng),
        *_traffic(crossings, overtaking, rng),
        _detected(crossings, camera, rng),
    ]
    return ReadDrive(LaneReading(*readings), crossings)


def _in_lane(across: Array, motion: LateralMotion) -> tuple[Array, Crossings]:
    """The offset from the present lane's middle, and when the car's middle was on each line."""
    offset, crossings = across.copy(), []
    for (planned, side, _), shift in zip(motion.crossings, motion.shifts, strict=True):
        over = np.flatnonzero((side * offset > abs(shift) / 2) & (planned - 2 < TIME))
        if len(over):
            offset[over[0] :] -= shift
            crossings.append((float(TIME[over[0]]), side))
    return offset, crossings


def _spells(every: float, lasting: float, rng: np.random.Generator) -> Array:
    """Whether each tick lies in a spell. Both times are means, in seconds."""
    inside = np.zeros(COUNT, bool)
    for start in rng.integers(COUNT, size=rng.poisson(TIME[-1] / every)):
        inside[start : start + 1 + int(rng.exponential(lasting * RATE))] = True
    return inside


def _by_camera(
    offset: Array, turning: Array, crossings: Crossings, rng: np.random.Generator
) -> Array:
    """Many cameras are poor ones, which err in bends and lose the lane at each crossing."""
    poor = rng.random() < 0.65
    size = rng.uniform(0.01, 0.03) if poor else log_uniform((0.002, 0.03), rng)
    noise = size * np.exp(0.5 * drift(COUNT, 40, rng))
    seen = offset * rng.uniform(0.68 if poor else 0.9, 1.02) + rng.normal(0, 0.1)
    seen += noise * (rng.standard_t(4, COUNT) * 0.7 + 1.5 * drift(COUNT, 2, rng))
    blind = _spells(30 if poor else 200, 1.8, rng)
    if poor:
        seen += _spells(20, 0.6, rng) * 0.4 * drift(COUNT, 4, rng)  # it took the wrong line
        seen += rng.uniform(0, 0.1) * drift(COUNT, 8, rng)
        seen += np.tanh(turning) * (rng.uniform(0, 0.3) + 0.12 * drift(COUNT, 8, rng))
        for at, _ in crossings:
            blind |= (at <= TIME) & (at + rng.lognormal(0.4, 0.4) > TIME)
    return np.where(blind, np.nan, seen)


def _road(motion: LateralMotion, passes: Array, rng: np.random.Generator) -> Array:
    """(4, COUNT) as in RoadReading: from a map, a sensor, or the mean of earlier passes."""
    count = min(int(log_uniform((1, 20), rng)), len(passes))
    kind = rng.choice(["map", "sensor", "memory"], p=[0.15, 0.15, 0.7])
    error = log_uniform((0.01, 0.15 if kind == "sensor" else 0.06), rng) * drift(
        len(motion.bends), 5, rng
    )
    if kind == "memory":
        error += rng.choice([-1, 1], count) @ rng.permutation(passes)[:count] / count
        for (at, _, duration), metres in zip(motion.crossings, motion.shifts, strict=True):
            if rng.random() < 0.22:  # others change lanes here too, as before an exit
                spread = duration / 4 * rng.uniform(1, 1.5)
                shared = weaving.shift(at + rng.normal(0, 0.8), spread, 1, rng) * metres
                error += rng.uniform(0.3, 1) * np.gradient(np.gradient(shared, FINE), FINE)
    road = gaussian_filter1d(motion.bends * rng.normal(1, 0.05) + error, 0.3 / FINE)
    late = rng.uniform(0.05, 0.4) * drift(COUNT, 150, rng)  # s, by an error of position
    here = np.interp(TIME - late, weaving.TIME, road)
    ahead = np.roll(uniform_filter1d(here, 2 * RATE), -12)
    known = ~_spells(200, 15, rng)
    confidence = known * (1 - rng.uniform(0, 0.5) ** 2 * abs(drift(COUNT, 30, rng))).clip(0.2)
    confidence *= rng.uniform(0.4, 0.9) if kind == "sensor" else 1.0
    noise = {"map": 0.0, "sensor": 1.0, "memory": count**-0.5}[kind]
    return np.array([here * known, ahead * known, confidence, noise * known])


def _indicator(crossings: Crossings, rng: np.random.Generator) -> Array:
    if rng.random() < 0.6:
        return np.full(COUNT, np.nan)
    shown = _spells(150, 6, rng) * np.sign(drift(COUNT, 200, rng))  # for a turn, or in vain
    habit, lead = rng.uniform(0.3, 1.0), rng.uniform(1.8, 4.0)
    for at, side in crossings:
        if rng.random() < habit:
            first, last = at - lead * rng.lognormal(0, 0.35), at + rng.uniform(-0.5, 2.5)
            shown[(first < TIME) & (last > TIME)] = side
    return np.asarray(shown)


def _traffic(
    crossings: Crossings, overtaking: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The closeness of the vehicle ahead, and which next lane is blocked."""
    if rng.random() < 0.2:
        return np.zeros(COUNT), np.zeros(COUNT)
    lead = rng.uniform(0.2, 0.6) + 0.13 * drift(COUNT, 60, rng)
    there = ~_spells(rng.uniform(8, 60), 9, rng)
    blocked = {side: _spells(log_uniform((12, 200), rng), 5, rng) for side in (1, -1)}
    for at, side in crossings:
        before = np.exp((TIME - at).clip(max=0) / 5) * (at + 0.5 > TIME)
        if side == overtaking and rng.random() < 0.6:
            lead += rng.uniform(0.05, 0.3) * before
            there |= before > 0.3
        elif side != overtaking and rng.random() < 0.25:
            there &= before < 0.4
        if rng.random() < 0.9:
            blocked[side] &= abs(TIME - at) > rng.uniform(1.5, 4)
    there &= ~_spells(rng.uniform(3, 60), 0.4, rng)
    beside = (1.0 * blocked[1] - blocked[-1]) * (rng.random() < 0.5)
    return lead.clip(0, 0.95) * there, beside


def _detected(crossings: Crossings, camera: bool, rng: np.random.Generator) -> Array:
    """As the detector reports them: late, and without a camera often wrongly."""
    delay, recall = (4.0, 0.92) if camera else (rng.choice([5.0, 9.5]), 0.7)
    false = [
        (rng.uniform(0, TIME[-1]), rng.choice([-1, 1])) for _ in range(rng.poisson(4 - 4 * recall))
    ]
    detected = np.zeros(COUNT)
    for at, side in [each for each in crossings if rng.random() < recall] + false:
        detected[round((at + delay) * RATE) :][:1] = side
    return detected
