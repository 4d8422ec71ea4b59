"""The few kinds of shape that the overlay is made of."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from driver_tl_ros.samples import Array

Colour = tuple[float, float, float, float]

WHITE = (0.94, 0.96, 0.98, 1.0)
GREY = (0.56, 0.61, 0.68, 1.0)
DARK = (0.09, 0.11, 0.15, 1.0)
BLUE = (0.2, 0.7, 1.0, 1.0)
AMBER = (1.0, 0.7, 0.25, 1.0)
GREEN = (0.35, 0.85, 0.55, 1.0)
RED = (1.0, 0.38, 0.35, 1.0)
VIOLET = (0.8, 0.55, 1.0, 1.0)

# The numbers are visualization_msgs/Marker's.
BOX, LINE, SEGMENTS, TEXT, TRIANGLES = 1, 4, 5, 9, 11


class Shape(NamedTuple):
    layer: str  # the marker's namespace, which RViz lets the user switch off
    number: int
    kind: int
    colour: Colour
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)
    position: tuple[float, float, float] = (0.0, 0.0, 0.0)
    yaw: float = 0.0
    points: Array = np.zeros((0, 2))
    text: str = ""


def faded(colour: Colour, alpha: float) -> Colour:
    return (*colour[:3], alpha)


def line(
    layer: str, number: int, points: Array, colour: Colour, width: float, z: float, kind: int = LINE
) -> Shape:
    return Shape(layer, number, kind, colour, (width, 0.0, 0.0), (0.0, 0.0, z), points=points)


def segments(paths: Array) -> Array:
    """(n, points, 2) paths as the end points of all their segments."""
    return np.stack([paths[:, :-1], paths[:, 1:]], axis=2).reshape(-1, 2)


def ribbon(layer: str, number: int, left: Array, right: Array, colour: Colour, z: float) -> Shape:
    """The surface between two paths of equal length, facing up."""
    corners = np.stack([right[:-1], right[1:], left[1:], right[:-1], left[1:], left[:-1]], axis=1)
    return Shape(
        layer, number, TRIANGLES, colour, position=(0.0, 0.0, z), points=corners.reshape(-1, 2)
    )


def directions(angles: Array) -> Array:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
