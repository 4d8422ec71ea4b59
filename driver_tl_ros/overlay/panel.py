"""The instrument panel beside the road: the steering wheel, and the learning status."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from driver_tl_ros.overlay import shapes
from driver_tl_ros.overlay.shapes import (
    AMBER,
    BLUE,
    BOX,
    GREEN,
    GREY,
    RED,
    SEGMENTS,
    TEXT,
    WHITE,
    Colour,
    Shape,
    faded,
)
from driver_tl_ros.samples import Array

# Metres in the ego frame, placed for the view of config/overlay.rviz: forward is up.
LEFT, TOP, WIDTH = 52.0, 54.0, 42.0
WHEEL = np.array([42.0, LEFT])
RADIUS = 7.5
HEIGHT = 6.0  # above the traffic
TEXT_TOP, TEXT_SIZE, LINE_STEP, COLUMNS = 23.5, 2.1, 2.9, 40
MAX_LINES = 20
SHOWN = 0.5  # s ahead, of the angle on the wheel and of the errors

Lines = Mapping[str, tuple[str, ...]]  # a text, and the diagnostics' keys whose values fill it
STEERING_LINES: Lines = {
    "road ahead: {}": ("road ahead",),
    "model: {}": (f"model at {SHOWN} s",),
    "lane changes: {}, refits: {}": ("lane changes seen", "refits adopted"),
    "error {} deg, holding {} deg": (
        f"RMS error at {SHOWN} s (deg)",
        f"hold-last-value at {SHOWN} s (deg)",
    ),
}
TRAFFIC_LINES: Lines = {
    "scenario: {}, known: {}": ("scenario", "scenarios known"),
    "changes: {}, updates: {}": ("scenario changes", "updates adopted"),
    "ADE {} m, constant velocity {} m": ("recent ADE (m)", "constant velocity ADE (m)"),
}


class Horizon(NamedTuple):
    """One steering prediction."""

    measured: float  # the angle now
    times: Array  # (n,) seconds ahead, ascending and not evenly spaced
    angles: Array  # (n, 3) mean, lower and upper

    def at(self, times: Array | float) -> Array:
        """Mean, lower and upper angle at `times`, along the first axis."""
        return np.array([np.interp(times, self.times, each) for each in self.angles.T])


class Status(NamedTuple):
    fine: bool
    message: str
    values: Mapping[str, str]


def wheel(horizon: Horizon) -> list[Shape]:
    measured, (mean, lower, upper) = horizon.measured, horizon.at(SHOWN)
    band = shapes.directions(np.linspace(lower, upper, 13))
    rim = WHEEL + RADIUS * shapes.directions(np.linspace(0, math.tau, 49))
    spokes = _rays(measured + np.array([0.5, 1.0, 1.5]) * math.pi, 0.0, 1.0)
    return [
        shapes.line("wheel", 0, rim, GREY, 1.0, HEIGHT),
        shapes.line("wheel", 1, spokes, GREY, 1.0, HEIGHT, SEGMENTS),
        shapes.ribbon(
            "wheel",
            2,
            WHEEL + 1.1 * RADIUS * band,
            WHEEL + 1.4 * RADIUS * band,
            faded(BLUE, 0.45),
            HEIGHT,
        ),
        shapes.line(
            "wheel", 3, _rays(np.array([measured]), 0.0, 1.06), WHITE, 0.5, HEIGHT + 0.6, SEGMENTS
        ),
        shapes.line(
            "wheel", 4, _rays(np.array([mean]), 0.0, 1.45), BLUE, 0.4, HEIGHT + 0.9, SEGMENTS
        ),
        _text("wheel", 5, 29.3, f"measured {math.degrees(measured):+.1f} deg", WHITE),
        _text(
            "wheel",
            6,
            29.3 - LINE_STEP,
            f"in {SHOWN} s {math.degrees(mean):+.1f} +/- {math.degrees(upper - mean):.1f} deg",
            BLUE,
        ),
    ]


def status(statuses: Mapping[str, Status]) -> list[Shape]:
    """`statuses` are the diagnostics by name. A node that has gone quiet is absent."""
    lines = [("", GREY), *_steering(statuses), ("", GREY), *_traffic(statuses.get("trajectories"))]
    rows = [
        (part, colour) for text, colour in lines for part in textwrap.wrap(text, COLUMNS) or [""]
    ]
    rows = rows[:MAX_LINES]
    bottom = TEXT_TOP - (len(rows) + 0.3) * LINE_STEP
    size, middle = (TOP - bottom, WIDTH, 0.1), ((TOP + bottom) / 2, LEFT, HEIGHT - 1)
    back = Shape("status", 0, BOX, shapes.DARK, size, middle)
    return [back] + [
        _text("status", number, TEXT_TOP - (number - 1) * LINE_STEP, text, colour)
        for number, (text, colour) in enumerate(rows, 1)
        if text
    ]


def _steering(statuses: Mapping[str, Status]) -> list[tuple[str, Colour]]:
    now, learning = statuses.get("steering"), statuses.get("steering learning")
    if not (now and learning):
        return [("STEERING", BLUE), ("the node is not running", RED)]
    if not now.fine:
        return [("STEERING", BLUE), (now.message, RED)]
    values = {**now.values, **learning.values}
    return [
        (f"STEERING {values.get('driver', '')}", BLUE),
        (learning.message, GREEN if learning.fine else RED),
        *_filled(STEERING_LINES, values),
    ]


def _traffic(traffic: Status | None) -> list[tuple[str, Colour]]:
    if traffic is None:
        return []
    values = dict(traffic.values)
    if values.get("scenario") == "0":
        values["scenario"] = "new or returning"
    return [
        ("TRAFFIC", AMBER),
        (traffic.message, GREEN if traffic.fine else RED),
        *_filled(TRAFFIC_LINES, values),
    ]


def _filled(lines: Lines, values: Mapping[str, str]) -> list[tuple[str, Colour]]:
    """A line is left out until the node reports all its values."""
    return [
        (text.format(*(values[key] for key in keys)), WHITE)
        for text, keys in lines.items()
        if all(values.get(key, "nan") != "nan" for key in keys)
    ]


def _rays(angles: Array, inner: float, outer: float) -> Array:
    ends = RADIUS * shapes.directions(angles)[:, None] * np.array([[inner], [outer]])
    return np.asarray(WHEEL + ends.reshape(-1, 2))


def _text(layer: str, number: int, x: float, text: str, colour: Colour) -> Shape:
    return Shape(
        layer, number, TEXT, colour, (0.0, 0.0, TEXT_SIZE), (x, LEFT, HEIGHT + 1), text=text
    )
