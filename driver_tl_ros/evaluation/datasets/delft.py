"""The Delft obstacle study (Kolekar, de Winter and Abbink 2020): measured steering in a simulator.

It has no pose: heading and position are integrated from past steering with a bicycle model.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from scipy.integrate import cumulative_trapezoid

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets.drives import Drive, Entry, dead_reckoned, yaw_rate_for
from driver_tl_ros.samples import Array, LaneChange, Objects, Sample

DEVELOPMENT = ("P1", "P2", "P3", "P4")
SPEED = 25.0  # m/s, with one row a metre
MIN_PEAK = 10.0  # degrees
NO_OBSTACLE = 350.0  # m
RUN_OUT = 50.0  # m kept beyond the obstacle
SPACING = 20.0  # s between the starts of trials, so that a gap parts them


def find(folder: Path, seed: int = 0, obstacles: bool = True) -> list[Entry]:
    """One drive a driver. The order of the trials is not published, so `seed` shuffles it."""
    files = {path.stem.removeprefix("angle_"): path for path in folder.glob("**/angle_P*.csv")}
    return [
        Entry(name, name, partial(_driver, name, files[name], (seed, index), obstacles))
        for index, name in enumerate(sorted(files))
    ]


def load(folder: Path, seed: int, obstacles: bool = True) -> list[Drive]:
    drivers = find(folder, seed, obstacles)
    if not drivers:
        raise UserError(f"{folder} holds no angle_P*.csv of the Delft study")
    return [driver.read() for driver in drivers]


def _table(path: Path) -> Array:
    try:
        return np.loadtxt(path, delimiter=",", ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error


def _driver(name: str, path: Path, seed: tuple[int, int], obstacles: bool) -> Drive:
    places = np.column_stack(
        [_table(path.with_name(f"Obsoff{axis}.csv")).ravel(order="F") for axis in "xy"]
    )
    trials = _table(path).T
    samples: list[Sample] = []
    labels: list[LaneChange] = []
    for index in np.random.default_rng(seed).permutation(len(trials)):
        distance = places[index, 0]
        degrees = trials[index, : int(distance + RUN_OUT)]
        if distance == NO_OBSTACLE or np.abs(degrees).max() <= MIN_PEAK:
            continue
        time = SPACING * (len(labels) + 1) + np.arange(len(degrees)) / SPEED
        angle = np.radians(degrees)
        yaw_rate = yaw_rate_for(angle, SPEED)
        yaw = cumulative_trapezoid(yaw_rate, time, initial=0)
        samples += dead_reckoned(time, angle, yaw, np.full_like(time, SPEED), yaw_rate)
        if obstacles:
            place, unknown = places[index, None], np.full((1, 2), np.nan)
            samples += [Objects(t, True, (0,), place, np.zeros(1), unknown) for t in time[::2]]
        first_swerve = degrees[np.argmax(np.abs(degrees) > MIN_PEAK)]
        labels.append(LaneChange(time[0], time[-1], int(np.sign(first_swerve))))
    samples.sort(key=lambda sample: sample.time)
    return Drive(name, name, samples, labels)
