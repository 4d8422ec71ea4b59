"""What a car's sensors report of a drive: noisy, quantised, jittered, and now and then nothing."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from driver_tl_ros.road.ahead import RoadSource
from driver_tl_ros.samples import PERIOD, Array, Navigation, Objects, Sample, Steering
from driver_tl_ros.signals.timeline import to_ego, wrapped
from simulation import road_sensors
from simulation.car import STEP
from simulation.closed_loop import TrueMotion
from simulation.journey import Journey
from simulation.noise import drift
from simulation.tracks import Track

EPOCH = 1_700_000_000.0  # the first stamp of every drive
JITTER = 0.0007  # seconds
LOSS = 0.002  # of single messages
OUTAGE_INTERVAL, OUTAGE = 100.0, 0.16  # seconds between, and of, bursts of loss
TREMOR = math.radians(0.06)  # of the column, while the car moves
RANGE = 75.0  # metres
MAX_OBJECTS = 12  # the nearest; the others are hidden behind them
OBJECT_NOISE = 0.04  # metres
BREAK_INTERVAL = 90.0  # seconds for which the tracker keeps a vehicle, on average


class SensorError(NamedTuple):
    size: float  # standard deviation
    seconds: float  # over which it changes


class NavigationUnit(NamedTuple):
    rate: int
    position: SensorError
    yaw: SensorError
    speed: SensorError
    yaw_rate: SensorError
    yaw_rate_bias: float  # standard deviation, from drive to drive


SURVEY = NavigationUnit(
    25,
    SensorError(0.03, 3),
    SensorError(3e-4, 0.3),
    SensorError(0.015, 0.04),
    SensorError(1.5e-3, 0.02),
    0,
)
CONSUMER = NavigationUnit(
    10,
    SensorError(2.5, 20),
    SensorError(0.01, 3),
    SensorError(0.08, 0.2),
    SensorError(6e-3, 0.05),
    3e-3,
)


@dataclass(frozen=True)
class Sensors:
    """What one car carries."""

    steering_rate: int = 50
    steering_step: float = math.radians(0.1)
    steering_zero: float = math.radians(0.4)  # the reading when the car goes straight
    navigation: NavigationUnit = SURVEY
    road: RoadSource | None = None  # CAMERA or PATH


def sense(
    motion: TrueMotion, journey: Journey, sensors: Sensors, rng: np.random.Generator
) -> list[Sample]:
    """All samples in stamp order, from EPOCH."""
    samples = [
        *_steering(motion, sensors, rng),
        *_navigation(motion, sensors.navigation, rng),
        *_objects(motion, journey.others, rng),
    ]
    if sensors.road is RoadSource.CAMERA:
        samples += road_sensors.camera(motion, road_sensors.Lane(journey.lane), rng)
    elif sensors.road is RoadSource.PATH:
        samples += road_sensors.path(motion, road_sensors.Lane(journey.lane))
    samples.sort(key=lambda sample: sample.time)
    return [sample._replace(time=EPOCH + sample.time) for sample in samples]


def _steering(motion: TrueMotion, sensors: Sensors, rng: np.random.Generator) -> list[Sample]:
    times, stamps = _moments(motion, sensors.steering_rate, rng)
    tremor = TREMOR * drift(len(motion.times), 0.03 / STEP, rng) * (motion.speeds > 1)
    angles = np.interp(times, motion.times, motion.angles + tremor) + sensors.steering_zero
    angles = (angles / sensors.steering_step).round() * sensors.steering_step
    return [Steering(*row) for row in np.column_stack([stamps, angles]).tolist()]


def _navigation(motion: TrueMotion, unit: NavigationUnit, rng: np.random.Generator) -> list[Sample]:
    times, stamps = _moments(motion, unit.rate, rng)

    def measured(truth: Array, error: SensorError, bits: int) -> Array:
        noise = error.size * drift(len(times), error.seconds * unit.rate, rng)
        return _rounded(np.interp(times, motion.times, truth) + noise, bits)

    x, y = (measured(motion.poses[:, axis], unit.position, 8) for axis in (0, 1))
    yaws = [wrapped(yaw) for yaw in measured(motion.poses[:, 2], unit.yaw, 14)]
    speeds = measured(motion.speeds, unit.speed, 7).clip(0)
    yaw_rates = measured(motion.yaw_rates + rng.normal(0, unit.yaw_rate_bias), unit.yaw_rate, 12)
    table = np.column_stack([stamps, x, y, yaws, speeds, yaw_rates])
    return [Navigation(*row) for row in table.tolist()]


def _objects(motion: TrueMotion, others: Sequence[Track], rng: np.random.Generator) -> list[Sample]:
    ego = motion.poses[:: round(PERIOD / STEP)]
    in_view = defaultdict(list)  # frame -> (distance, key, x, y, yaw, length, width)
    for number, track in enumerate(others):
        count = min(len(track.yaws), max(len(ego) - track.first, 0))
        positions = track.positions[:count]
        distances = np.linalg.norm(positions - ego[track.first :][:count, :2], axis=1)
        breaks = rng.random(count) < PERIOD / BREAK_INTERVAL
        lost = np.convolve(np.append(breaks, False), np.ones(4))[:count] > 0
        parts = breaks.cumsum()
        for i in np.flatnonzero((distances < RANGE) & ~lost).tolist():
            row = (*positions[i], track.yaws[i], *track.size)
            in_view[track.first + i].append((distances[i], (number, parts[i]), row))

    ids: dict[object, int] = defaultdict(itertools.count(1).__next__)
    frames: list[Sample] = []
    for frame, (x, y, yaw) in enumerate(ego.tolist()):
        if rng.random() < LOSS:
            continue
        nearest = sorted((ids[key], row) for _, key, row in sorted(in_view[frame])[:MAX_OBJECTS])
        table = np.array([row for _, row in nearest]).reshape(-1, 5)
        table[:, :3] += rng.normal(0, [OBJECT_NOISE, OBJECT_NOISE, 0.004], (len(table), 3))
        names = tuple(name for name, _ in nearest)
        seen = Objects(frame * PERIOD, True, names, table[:, :2], table[:, 2], table[:, 3:])
        seen = to_ego(seen, Navigation(seen.time, x, y, yaw, 0.0, 0.0))
        yaws = _rounded(np.array([wrapped(yaw) for yaw in seen.yaws]), 7)
        frames.append(seen._replace(positions=_rounded(seen.positions, 6), yaws=yaws))
    return frames


def _moments(motion: TrueMotion, rate: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """When the messages that arrive were measured, and how they are stamped."""
    times = np.arange(rng.uniform(0.2, 1) / rate, motion.times[-1], 1 / rate)
    outages = rng.random(len(times)) < 1 / (OUTAGE_INTERVAL * rate)
    out = np.convolve(outages, np.ones(round(OUTAGE * rate)), "same") > 0
    times = times[~out & (rng.random(len(times)) > LOSS)]
    return times, _rounded(times + rng.normal(0, JITTER, len(times)), 11)


def _rounded(values: Array, bits: int) -> Array:
    """To binary fractions, whose trailing zeros compress."""
    return np.round(values * 2**bits) / 2**bits
