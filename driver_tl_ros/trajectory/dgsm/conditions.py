"""The condition x and the outcome y whose density characterises a scenario."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.tracking.motion import estimate_motion
from driver_tl_ros.trajectory.tracking.windows import HORIZON, NEIGHBOUR_TICKS, Windows, as_pairs

COMPONENTS = 20
HIDDEN = 32
VEHICLES = 5  # the nearest, in the interaction graph
EIGENVECTORS = 3
TIME_DECAY = 0.9  # per tick
PATH_TICKS = [0, 5, 10, 15]
SHAPES = 3  # smooth curves per axis that describe a future
OUTCOMES = 2 * SHAPES

# The future at 5 Hz is nearly a cubic. Diagonal components would count its 20 points as
# independent evidence, so y holds its coordinates on orthonormal curves.
_AT_5_HZ = slice(1, None, 2)
_CURVES, _ = np.linalg.qr(HORIZON[_AT_5_HZ, None] ** (2 + np.arange(SHAPES)))
_UNITS = np.array([8.0, 1.0, 0.3])  # m, the typical size of each coordinate


def density_shapes() -> dict[str, tuple[int, int]]:
    inputs = 2 * len(PATH_TICKS) + (1 + VEHICLES) * EIGENVECTORS
    return {"hidden": (HIDDEN, inputs), "mixture": (COMPONENTS * (1 + 2 * OUTCOMES), HIDDEN)}


def conditions(windows: Windows) -> tuple[Array, Array]:
    """x (n, inputs): the recent path and the interaction. y (n, OUTCOMES): the future."""
    motion = estimate_motion(windows)
    path = as_pairs(motion.path[:, PATH_TICKS] / 8).reshape(len(windows), -1)
    x = np.concatenate([path, _interaction(windows).reshape(len(windows), -1)], 1)
    surprise = (windows.future - motion.constant_velocity())[:, _AT_5_HZ]
    y = as_pairs(surprise @ _CURVES / _UNITS).reshape(len(windows), -1)
    return x.astype(np.float32), y.astype(np.float32)


def _interaction(windows: Windows) -> Array:
    """The leading eigenvectors (n, 1 + VEHICLES, EIGENVECTORS) of the graph's Laplacian."""
    rows = np.arange(len(windows))[:, None]
    distances = np.where(windows.courses != 0, np.abs(windows.neighbours[..., -1]), np.inf)
    nearest = distances.argsort(1)[:, :VEHICLES]
    own = windows.past[:, None, NEIGHBOUR_TICKS - 1]
    paths = np.concatenate([own, windows.neighbours[rows, nearest]], 1)
    present = np.pad(np.isfinite(distances[rows, nearest]), ((0, 0), (1, 0)), constant_values=True)
    recency = TIME_DECAY**-NEIGHBOUR_TICKS
    apart = np.abs(paths[:, :, None] - paths[:, None]) @ (recency / recency.sum())
    affinity = (
        np.exp(-apart) * (present[:, :, None] & present[:, None]) * (1 - np.eye(1 + VEHICLES))
    )
    laplacian = np.eye(1 + VEHICLES) * affinity.sum(2, keepdims=True) - affinity
    # An eigenvector's sign is arbitrary, so only its magnitudes are kept.
    return np.abs(np.linalg.eigh(laplacian)[1][..., -EIGENVECTORS:])
