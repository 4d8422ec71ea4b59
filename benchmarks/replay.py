"""Offline steering replay, beside rosbags only decoding the same topics.

Run `python -m benchmarks.replay [MINUTES...]`. Each is a process of its own, start-up included. The
drive is the simulated demo's at 100 Hz, lap after lap, with 140 lane changes an hour.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.laps import at_100_hz
from benchmarks.timing import cost
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import Sample

DECODE = """
import pathlib, sys
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""
READ = """
import sys
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
for _ in Recording(sys.argv[1], Parameters()).samples():
    pass
"""


def samples(minutes: int) -> Iterator[Sample]:
    return (sample for pair in at_100_hz(60 * minutes) for sample in pair)


def main() -> None:
    rows = []
    for minutes in [int(each) for each in sys.argv[1:]] or (1, 30):
        with tempfile.TemporaryDirectory() as folder:
            bag = Path(folder, "bag")
            write_bag(bag, samples(minutes))
            peer, _ = cost("-c", DECODE, bag)
            reading, _ = cost("-c", READ, bag)
            ours, memory = cost("-m", "driver_tl_ros", "replay", bag, "--out", Path(folder, "out"))
            size = Path(folder, "out", "outputs.mcap").stat().st_size / 1e6 * 60 / minutes
            rows.append([minutes, peer, reading, ours, ours / peer, memory, size])
    columns = [
        "Minutes",
        "rosbags decodes, s",
        "Bag to samples, s",
        "Replay with every output, s",
        "Ratio",
        "Peak memory, MB",
        "outputs.mcap, MB an hour",
    ]
    Table("replay", "Offline replay (CPU time)", columns, rows).show()


if __name__ == "__main__":
    main()
