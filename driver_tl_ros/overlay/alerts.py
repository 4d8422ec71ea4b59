"""The lane-change intent, and the conflicts on the car's path."""

from __future__ import annotations

import math

import numpy as np

from driver_tl_ros.overlay import shapes
from driver_tl_ros.overlay.panel import HEIGHT, TEXT_SIZE
from driver_tl_ros.overlay.road import in_car_frame
from driver_tl_ros.overlay.shapes import RED, TEXT, VIOLET, Colour, Shape, faded
from driver_tl_ros.samples import Array, Navigation

MIN_INTENT, MIN_CONFLICT = 0.2, 0.1  # probabilities that are drawn
MAX_CONFLICTS = 3
_ARROW = np.array([(-1.6, 1.6), (0.0, 3.2), (1.6, 1.6)])  # m, pointing left
_RING = 2.2 * shapes.directions(np.linspace(0, math.tau, 25))


def intent(left: float, right: float) -> list[Shape]:
    drawn = []
    for number, (name, side, chance) in enumerate((("left", 1, left), ("right", -1, right))):
        if chance > MIN_INTENT:
            colour = faded(VIOLET, 0.4 + 0.6 * chance)
            drawn += [
                shapes.line("intent", number, _ARROW * (1, side), colour, 0.7, HEIGHT - 2),
                _label(
                    "intent",
                    2 + number,
                    0.0,
                    18.0 * side,
                    f"intent: {name} {100 * chance:.0f} %",
                    VIOLET,
                ),
            ]
    return drawn


def conflicts(points: Array, ego: Navigation) -> list[Shape]:
    """`points` are the records of the conflicts topic, in the world frame."""
    likely = np.sort(points[points["probability"] > MIN_CONFLICT], order="probability")
    drawn = []
    for number, point in enumerate(likely[::-1][:MAX_CONFLICTS]):
        x, y = place = in_car_frame(np.array([point["x"], point["y"]]), ego)
        text = f"conflict {100 * point['probability']:.0f} % in {point['time']:.1f} s"
        drawn += [
            shapes.line("conflicts", 2 * number, place + _RING, RED, 0.45, HEIGHT - 2),
            _label("conflicts", 2 * number + 1, x, y - 18.0, text, RED),
        ]
    return drawn


def _label(layer: str, number: int, x: float, y: float, text: str, colour: Colour) -> Shape:
    position = float(x), float(y), HEIGHT - 2
    return Shape(layer, number, TEXT, colour, (0.0, 0.0, TEXT_SIZE), position, text=text)
