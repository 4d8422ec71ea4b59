"""KITTI's tracking sequences (Geiger, Lenz and Urtasun 2012) as a car's samples."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.samples import PERIOD, Array, Navigation, ObjectClass, Objects, Sample

CLASSES = {
    "Car": ObjectClass.CAR,
    "Van": ObjectClass.CAR,
    "Truck": ObjectClass.TRUCK,
    "Tram": ObjectClass.TRUCK,
    "Pedestrian": ObjectClass.PEDESTRIAN,
    "Person": ObjectClass.PEDESTRIAN,
    "Cyclist": ObjectClass.CYCLIST,
    "Misc": ObjectClass.CLUTTER,
}
# Folders of NNNN.txt in the labels' format, by what they hold.
OBJECTS = {"tracker": "**/results/*/data", "labels": "**/label_02"}
POSES = "**/[0-9][0-9][0-9][0-9]/CameraTrajectory.txt"


def load(folder: Path, source: str) -> dict[str, list[Sample]]:
    """By sequence number. `source` is a key of OBJECTS; empty if the folder has none of it."""
    drives = {}
    for poses in sorted(folder.glob(POSES)):
        name = poses.parent.name
        for objects in sorted(folder.glob(f"{OBJECTS[source]}/{name}.txt"))[:1]:
            try:
                drives[name] = _sequence(poses, objects)
            except (ValueError, IndexError) as error:
                raise UserError(
                    f"{poses} or {objects} is not in KITTI's format: {error}"
                ) from error
    return drives


def _sequence(poses: Path, objects: Path) -> list[Sample]:
    """The camera has x to the right, y down and z forward."""
    matrices = np.loadtxt(poses).reshape(-1, 3, 4)
    x, y = matrices[:, 2, 3], -matrices[:, 0, 3]
    yaw = np.unwrap(np.arctan2(-matrices[:, 0, 2], matrices[:, 2, 2]))
    table = np.column_stack([x, y, yaw, np.hypot(_rate(x), _rate(y)), _rate(yaw)])
    seen: list[list[list[str]]] = [[] for _ in table]
    for cells in map(str.split, objects.read_text().splitlines()):
        if cells and cells[2] in CLASSES:
            seen[int(cells[0])].append(cells)
    samples: list[Sample] = []
    for frame, (pose, rows) in enumerate(zip(table.tolist(), seen, strict=True)):
        samples += [Navigation(frame * PERIOD, *pose), _objects(frame * PERIOD, rows)]
    return samples


def _rate(values: Array) -> Array:
    """Backwards, so that it uses no later frame than the second."""
    return np.diff(values, prepend=2 * values[0] - values[1]) / PERIOD


def _objects(time: float, rows: list[list[str]]) -> Objects:
    width, length, right, _, ahead, turn = (
        np.array([r[11:17] for r in rows], float).reshape(-1, 6).T
    )
    return Objects(
        time,
        False,
        tuple(int(row[1]) for row in rows),
        np.column_stack([ahead, -right]),
        -turn - np.pi / 2,
        np.column_stack([length, width]),
        classes=np.array([CLASSES[row[2]] for row in rows], int),
    )
