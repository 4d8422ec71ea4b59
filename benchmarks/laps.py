"""Drives of any length, made of laps of the simulated demo drive."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from itertools import count, islice

import numpy as np

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation, Objects, Sample, Steering

PER_SECOND = 75  # steering and navigation samples


@cache
def demo_samples() -> list[Sample]:
    return [sample for _, sample in Recording("demo", Parameters()).samples()]


def endless(objects: bool = False) -> Iterator[Sample]:
    """Each lap has new stamps, so none is taken for a replay."""
    samples = [each for each in demo_samples() if objects or not isinstance(each, Objects)]
    length = round(samples[-1].time - samples[0].time) + 1
    for lap in count():
        yield from (each._replace(time=each.time + lap * length) for each in samples)


def at_100_hz(seconds: int) -> Iterator[tuple[Navigation, Steering]]:
    wheel, pose = (
        np.array([s[:6] for s in demo_samples() if isinstance(s, kind)])
        for kind in (Steering, Navigation)
    )
    pose[:, 3] = np.unwrap(pose[:, 3])
    start = math.ceil(pose[0, 0])
    times = np.arange(100 * start, 100 * math.floor(pose[-1, 0])) / 100
    lap = np.column_stack(
        [np.interp(times, table[:, 0], each) for table in (pose, wheel) for each in table.T[1:]]
    )
    rows = (row.tolist() for _ in count() for row in lap)
    for index, (*motion, angle) in enumerate(islice(rows, 100 * seconds)):
        yield Navigation(start + index / 100, *motion), Steering(start + index / 100, angle)
