"""The car with its path, intent and conflicts, the road ahead, and the traffic with its futures."""

from __future__ import annotations

import math
from collections.abc import Hashable
from itertools import count

import numpy as np

from driver_tl_ros.overlay import shapes
from driver_tl_ros.overlay.panel import HEIGHT, TEXT_SIZE
from driver_tl_ros.overlay.shapes import (
    AMBER,
    BLUE,
    BOX,
    GREEN,
    GREY,
    RED,
    SEGMENTS,
    TEXT,
    VIOLET,
    WHITE,
    Colour,
    Shape,
    faded,
)
from driver_tl_ros.parameters.inputs import Vehicle
from driver_tl_ros.samples import PERIOD, Array, Navigation, Objects
from driver_tl_ros.signals.timeline import rotation
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.car_path import CarPath

CAR = (4.6, 1.9, 1.5)  # m, for an object of unknown size
LANE_WIDTH = 3.5  # m, only for drawing
BRIGHT_TIME = 1.0  # s of the predicted path; the rest is paler
ELLIPSE_TIMES = (2.0, 4.0)  # s
ELLIPSE_RADIUS = math.sqrt(-2 * math.log(0.05))  # standard deviations that hold 95 %
MIN_PROBABILITY = 0.15  # of a minor mode that is drawn
MIN_INTENT, MIN_CONFLICT = 0.2, 0.1  # probabilities that are drawn
MAX_CONFLICTS = 3
_ARROW = np.array([(-1.6, 1.6), (0.0, 3.2), (1.6, 1.6)])  # m, pointing left
_RING = 2.2 * shapes.directions(np.linspace(0, math.tau, 25))
_CIRCLE = shapes.directions(np.linspace(0, math.tau, 21))


def car(vehicle: Vehicle) -> list[Shape]:
    size = vehicle.front + vehicle.rear, vehicle.width, CAR[2]
    middle = (vehicle.front - vehicle.rear) / 2
    return [
        Shape("car", 0, BOX, WHITE, size, (middle, 0.0, 0.75)),
        Shape("car", 1, BOX, shapes.DARK, (0.8, 0.85 * size[1], 0.1), (middle + 0.9, 0.0, 1.55)),
    ]


def path(predicted: CarPath, ego: Navigation, width: float) -> list[Shape]:
    """The band is the car's width, widened by the 90 % interval across the path."""
    places, yaws = predicted.positions, predicted.yaws
    if predicted.in_world:
        places, yaws = in_car_frame(places, ego), yaws - ego.yaw
    middle = np.vstack([(0.0, 0.0), places])
    half = width / 2 + Z * np.append(0.0, predicted.std[:, 1])
    side = half[:, None] * shapes.directions(np.append(0.0, yaws) + math.pi / 2)
    left, right, end = middle + side, middle - side, round(BRIGHT_TIME / PERIOD)
    parts = (slice(end + 1), 0.5), (slice(end, None), 0.2)
    return [shapes.line("path", 0, middle, BLUE, 0.25, 0.05)] + [
        shapes.ribbon("path", number, left[part], right[part], faded(BLUE, alpha), 0.02)
        for number, (part, alpha) in enumerate(parts, 1)
    ]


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


def in_car_frame(places: Array, ego: Navigation) -> Array:
    return np.asarray((places - (ego.x, ego.y)) @ rotation(-ego.yaw))


def road_ahead(points: Array) -> list[Shape]:
    """The borders of a lane round the (n, 2) line that the steering predictor expects."""
    if len(points) < 2:
        return []
    x, y = np.gradient(points, axis=0).T
    side = LANE_WIDTH / 2 * shapes.directions(np.arctan2(y, x) + math.pi / 2)
    return [
        shapes.line("road ahead", number, border, GREEN, 0.2, 0.04)
        for number, border in enumerate((points + side, points - side))
    ]


class Traffic:
    """Gives each object a marker id that it keeps for as long as it is in sight."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._counter = count()

    def boxes(self, objects: Objects) -> list[Shape]:
        keys = [(index,) if key is None else key for index, key in enumerate(objects.ids)]
        known = self._numbers
        self._numbers = {
            key: known[key] if key in known else next(self._counter) % 2**31 for key in keys
        }
        sizes = np.where(objects.sizes > 0, objects.sizes, CAR[:2]).tolist()
        poses = np.column_stack([objects.positions, np.nan_to_num(objects.yaws)]).tolist()
        boxes = {
            key: Shape(
                "objects", self._numbers[key], BOX, GREY, (length, width, CAR[2]), (x, y, 0.75), yaw
            )
            for key, (x, y, yaw), (length, width) in zip(keys, poses, sizes, strict=True)
        }
        return list(boxes.values())


def futures(points: Array, ego: Navigation) -> list[Shape]:
    """`points` are the records of the trajectories topic, in the world frame."""
    if not len(points):
        return []
    turn = rotation(-ego.yaw)
    places = in_car_frame(np.column_stack([points["x"], points["y"]]), ego)
    joined = (np.diff(points["time"]) > 0)[:, None]  # consecutive points of one mode
    pairs = np.stack([places[:-1], places[1:]], axis=1)
    likely, minor = (
        points["mode"] == 0,
        (points["mode"] > 0) & (points["probability"] > MIN_PROBABILITY),
    )

    marked = likely & np.isin(points["time"].round(1), ELLIPSE_TIMES)
    xx, xy, yy = (points[name][marked] for name in ("cov_xx", "cov_xy", "cov_yy"))
    variances, axes = np.linalg.eigh(np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2))
    radii = ELLIPSE_RADIUS * np.sqrt(variances.clip(0))
    rings = (_CIRCLE * radii[:, None]) @ axes.swapaxes(1, 2) @ turn + places[marked, None]
    drawn = [
        (pairs[joined[:, 0] & likely[1:]].reshape(-1, 2), AMBER, 0.3),
        (pairs[joined[:, 0] & minor[1:]].reshape(-1, 2), faded(AMBER, 0.4), 0.18),
        (shapes.segments(rings), faded(AMBER, 0.55), 0.12),
    ]
    return [
        shapes.line("futures", number, ends, colour, width, 0.1, SEGMENTS)
        for number, (ends, colour, width) in enumerate(drawn)
        if len(ends)
    ]
