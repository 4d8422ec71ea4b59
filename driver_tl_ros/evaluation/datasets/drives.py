"""What every steering data set is turned into: drives, as a car would have sent them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from driver_tl_ros.samples import Array, LaneChange, Navigation, Sample, State, Steering
from driver_tl_ros.signals.aligner import Aligner

WHEELBASE = 2.7  # m, assumed where a data set names no car
RATIO = 15.0
MIN_SPEED = 5.0  # m/s; below it, yaw rate says little about steering


@dataclass(frozen=True)
class Drive:
    driver: str
    name: str
    samples: list[Sample]  # in stamp order
    manoeuvres: list[LaneChange]  # the data set's own labels

    def states(self) -> list[State]:
        return aligned(self.samples)


@dataclass(frozen=True)
class AlignedDrive(Drive):
    """A drive kept as its states, which are a tenth of the size of its samples."""

    aligned: list[State] = field(default_factory=list)

    def states(self) -> list[State]:
        return self.aligned


class Entry(NamedTuple):
    """A drive that has been found and not yet read. It can be sent to another process."""

    driver: str
    name: str
    read: Callable[[], Drive]


def shuffled(drives: list[Drive], seed: int) -> list[Drive]:
    """Each driver's drives in a random order. Seed 0 keeps the order in which they were driven."""
    order = np.random.default_rng(seed).permutation(len(drives)) if seed else range(len(drives))
    return sorted((drives[index] for index in order), key=lambda drive: drive.driver)


def aligned(samples: Iterable[Sample]) -> list[State]:
    aligner = Aligner()
    return [state for sample in samples for state in aligner.add(sample)]


def steering_for(yaw_rate: Array, speed: Array) -> Array:
    """The wheel angle that a bicycle model needs, for data sets that measured none."""
    return RATIO * np.arctan(WHEELBASE * yaw_rate / np.maximum(speed, MIN_SPEED))


def yaw_rate_for(angle: Array, speed: Array | float) -> Array:
    """The same model the other way, for data sets that measured only the steering."""
    return speed * np.tan(angle / RATIO) / WHEELBASE


def reckoned_positions(time: Array, yaw: Array, speed: Array) -> Array:
    """(n, 2), integrated from speed and heading."""
    velocity = speed[:, None] * np.column_stack([np.cos(yaw), np.sin(yaw)])
    return cumulative_trapezoid(velocity, time, axis=0, initial=0)


def driven(
    time: Array, angle: Array, positions: Array, yaw: Array, speed: Array, yaw_rate: Array
) -> list[Sample]:
    """A steering and a navigation sample for each time."""
    samples: list[Sample] = []
    table = np.column_stack([time, angle, positions, yaw, speed, yaw_rate]).tolist()
    for stamp, wheel, *pose in table:
        samples += [Steering(stamp, wheel), Navigation(stamp, *pose)]
    return samples


def dead_reckoned(
    time: Array, angle: Array, yaw: Array, speed: Array, yaw_rate: Array
) -> list[Sample]:
    """Steering and navigation samples, with the position integrated from speed and heading."""
    return driven(time, angle, reckoned_positions(time, yaw, speed), yaw, speed, yaw_rate)
