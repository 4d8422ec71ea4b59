"""The built-in simulated drivers, as states, with the simulator's own lane changes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.evaluation.datasets.drives import AlignedDrive, Drive
from driver_tl_ros.learning.storage import Format
from driver_tl_ros.samples import Array, LaneChange, Objects, State
from driver_tl_ros.steering.features import reference

FORMAT = Format("simulated drivers", 1)
BUILT_IN = Path(__file__).parents[2] / "data" / "simulated_drivers.npz"
# Whole multiples of these compress well: time, continuous, yaw, speed, yaw rate, the reference
# vehicle, and the steering readings.
_STEPS = np.array([0.1, 1, 1e-4, 0.01, 1e-4, 0.1, 0.1, *[5e-5] * 5])


def save(drives: Sequence[Drive], path: Path) -> None:
    arrays = {}
    for drive in drives:
        table = np.array([_row(state) for state in drive.states()])
        arrays[drive.driver] = np.diff(np.rint(table / _STEPS).astype(np.int64).T, prepend=0)
    FORMAT.write(
        path, {"lane_changes": {drive.driver: drive.manoeuvres for drive in drives}}, arrays
    )


def load(seed: int) -> list[Drive]:
    """Each drive is cut at a lane change that `seed` chooses, and its later part goes first."""
    return FORMAT.read(BUILT_IN, lambda header, arrays: _drives(header, arrays, seed))


def _drives(header: dict[str, Any], arrays: dict[str, Array], seed: int) -> list[Drive]:
    drives: list[Drive] = []
    for driver, changes in arrays.items():
        states = [_state(row) for row in (changes.cumsum(axis=1).T * _STEPS).tolist()]
        labels = [LaneChange(*each) for each in header["lane_changes"][driver]]
        first = 11 * seed % len(labels)
        cut = labels[first].start - 3 if first else 0.0
        later = [state for state in states if state.time >= cut]
        for own, manoeuvres in ((later, labels[first:]), (states[: -len(later)], labels[:first])):
            if own:
                own[0] = own[0]._replace(continuous=False)
                drives.append(AlignedDrive(driver, driver, [], manoeuvres, own))
    return drives


def _row(state: State) -> list[float]:
    motion, ahead = (state.yaw, state.speed, state.yaw_rate), reference(state.objects)[:2]
    return [state.time, state.continuous, *motion, *ahead, *state.recent_angles]


def _state(row: list[float]) -> State:
    time, continuous, yaw, speed, rate, x, y = row[:7]
    angles = tuple(row[7:])
    objects = Objects(time, False, (0,), np.array([[x, y]]), np.zeros(1), np.full((1, 2), np.nan))
    return State(time, angles[-1], 0.0, 0.0, yaw, speed, rate, angles, bool(continuous), objects)
