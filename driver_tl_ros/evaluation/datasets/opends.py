"""The OpenDS driving-style study: measured steering and position in a simulator, at 20 Hz."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from driver_tl_ros.evaluation.datasets.drives import RATIO, Drive, Entry, driven

DEVELOPMENT = tuple(f"p{number}" for number in range(1, 18))
HEADER_LINES = 4


def find(folder: Path) -> list[Entry]:
    """The drives in light traffic. In the others, the simulator ran in slow motion."""
    files = sorted(folder.glob("**/carData_track1.txt"))  # in PERSON/DATE/
    return [
        Entry(path.parts[-3], path.parts[-2], partial(_drive, path))
        for path in map(Path.absolute, files)
        if b"lowDensity" in _task(path)
    ]


def _task(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.readline()


def _drive(path: Path) -> Drive:
    table = np.loadtxt(path, delimiter=":", skiprows=HEADER_LINES, usecols=range(10), ndmin=2)
    table = table[np.diff(np.maximum.accumulate(table[:, 0]), prepend=-np.inf) > 0]
    milliseconds, x, _, z, _, sine, _, cosine, kmh, tyre_angle = table.T
    time = milliseconds / 1000
    # The simulator's y is up, and its car faces along -z.
    positions = np.column_stack([z, x])
    yaw = np.unwrap(2 * np.arctan2(sine, cosine) - np.pi)
    before = (np.arange(len(time)) - 2).clip(0)  # about 0.1 s earlier
    yaw_rate = (yaw - yaw[before]) / np.maximum(time - time[before], 1e-3)
    moved = positions - positions[before]
    reversing = moved[:, 0] * np.cos(yaw) + moved[:, 1] * np.sin(yaw) < 0
    speed = np.where(reversing, -kmh, kmh) / 3.6
    samples = driven(time, RATIO * tyre_angle, positions, yaw, speed, yaw_rate)
    return Drive(path.parts[-3], path.parts[-2], samples, [])
