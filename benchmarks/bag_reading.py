"""Bag to samples, beside rosbags merely decoding the same topics: python -m benchmarks.bag_reading

The drive is synthetic: steering and odometry at 100 Hz, and ten objects at 10 Hz.
"""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader

from benchmarks.timing import fastest
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import Navigation, Objects, Sample, Steering

SECONDS = 600
REPEATS = 3


def drive() -> Iterator[Sample]:
    table = np.random.default_rng(0).uniform(1, 20, (10, 5))
    for tick in range(SECONDS * 100):
        t = 1.7e9 + tick / 100
        yield Steering(t, 0.1 * math.cos(t))
        yield Navigation(t, tick / 5, 0.0, 0.05 * math.sin(t), 20.0, 0.05 * math.cos(t))
        if tick % 10 == 0:
            yield Objects(t, False, tuple(range(10)), table[:, :2], table[:, 2], table[:, 3:])


def decode(path: Path) -> None:
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)


def convert(path: Path) -> None:
    for _ in Recording(path, Parameters()).samples():
        pass


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for storage in ("mcap", "sqlite3"):
            path = Path(folder, storage)
            write_bag(path, drive(), storage)
            jobs = partial(decode, path), partial(convert, path)
            runs = [[fastest(job, 1)[0] for job in jobs] for _ in range(REPEATS)]  # taking turns
            peer, ours = np.min(runs, axis=0).tolist()
            rows.append((storage, peer, ours, ours / peer))
    columns = ("storage", "rosbags decodes, CPU s", "bag to samples, CPU s", "ratio")
    Table("bag_reading", f"{SECONDS} s of driving", columns, rows).show()


if __name__ == "__main__":
    main()
