"""A lane camera's polynomials, from message fields or CAN signals, to the lane's centre line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.perception import RoadInput
from driver_tl_ros.samples import Array, RoadLine
from driver_tl_ros.signals.messages.can import CanSignals
from driver_tl_ros.signals.messages.fields import Rejected, clock, field_reader
from driver_tl_ros.signals.placement import mounting

SPACING = 2.0  # m between the points
MIN_RANGE = 5.0  # m: a line seen no farther shows nothing of the road's shape
# Of y = c0 + c1 x + c2 x² + c3 x³. A line beyond any of them is a camera's code for "not seen":
# 10 m aside, at 45°, in a bend of 10 m radius, or in one that tightens to that within 17 m.
LIMITS = np.array([10.0, 1.0, 0.05, 0.001])
FROM_CURVATURE = (1.0, 1.0, 1 / 2, 1 / 6)
LANE_WIDTHS = (1.5, 7.0)  # m; two lines that are nearer or farther apart bound no single lane
MAX_VOTES = 50  # on which line is the left one: a real camera swaps them in 3 frames of 1,000
USUAL_WIDTH = 3.5  # m, until both lines have been seen


class LaneLine(NamedTuple):
    coefficients: Array  # (4,), left positive
    view_range: float


class CameraSource:
    def __init__(self, settings: RoadInput, dbc: str) -> None:
        self._settings, self._clock = settings, clock("road", settings)
        self._lines = _line_names(settings)
        order = len(self._lines[0])
        factors = _numbers("factors", settings.factors) or [1.0] * order
        if len(factors) != order:
            raise UserError(f"road.factors takes {order} numbers, one for each coefficient")
        self._factors = settings.sign * np.array(factors)
        if settings.coefficients == "curvature":
            self._factors *= FROM_CURVATURE[:order]
        self._unseen = _numbers("unseen", settings.unseen)
        self._mounting = mounting(settings.mount_x, settings.mount_y, settings.mount_yaw)
        self._width, self._votes = USUAL_WIDTH, 0
        # Each is read once, though two lines often share their curvature.
        names = settings.signals or settings.fields
        self._names = list(dict.fromkeys([*names, *settings.view_range, *settings.quality]))
        self.can = None
        if settings.signals:
            # A camera sends its frames by ascending id, so the highest completes a measurement.
            self._names.sort(key=lambda name: -max(CanSignals("road", dbc, [name]).ids))
            self.can = CanSignals("road", dbc, self._names)
        else:
            self._fields = [field_reader("road", name) for name in self._names]

    def convert(self, message: Any, receive_time: float) -> tuple[RoadLine, ...]:
        numbers = self.can.read(message) if self.can else [read(message) for read in self._fields]
        if numbers is None:
            return ()
        time, values = (
            self._clock(message, receive_time),
            dict(zip(self._names, numbers, strict=True)),
        )
        lines = [self._line(side, values) for side in range(len(self._lines))]
        centre = self._centre(*lines) if len(lines) == 2 else lines[0]
        if centre is None:
            return (RoadLine(time, False, np.empty((0, 2)), True),)
        x = np.arange(0.0, centre.view_range + 1e-6, SPACING)
        points = np.column_stack([x, np.polyval(centre.coefficients[::-1], x)])
        return (RoadLine(time, False, self._mounting.points(points), True),)

    def _line(self, side: int, values: dict[str, float]) -> LaneLine | None:
        settings = self._settings
        if settings.quality:
            quality = values[settings.quality[side % len(settings.quality)]]
            if not quality >= settings.min_quality or quality in self._unseen:
                return None
        reach = settings.max_range
        if settings.view_range:
            reach = min(values[settings.view_range[side % len(settings.view_range)]], reach)
        coefficients = np.zeros(4)
        with np.errstate(all="ignore"):
            given = self._factors * [values[name] for name in self._lines[side]]
        coefficients[: len(given)] = given
        seen = reach >= MIN_RANGE and given.any() and (np.abs(coefficients) < LIMITS).all()
        return LaneLine(coefficients, reach) if seen else None

    def _centre(self, left: LaneLine | None, right: LaneLine | None) -> LaneLine | None:
        width = left.coefficients[0] - right.coefficients[0] if left and right else 0.0
        if abs(width) > LANE_WIDTHS[0]:
            self._votes = min(max(self._votes + (1 if width > 0 else -1), -MAX_VOTES), MAX_VOTES)
        if self._votes < 0:
            raise Rejected(
                "its left line lies to the right of its right one",
                f"set road.sign:={-self._settings.sign:.0f}, or name the left line first",
            )
        if left and right:
            if not LANE_WIDTHS[0] < width < LANE_WIDTHS[1]:
                return None
            self._width = width
            mean = (left.coefficients + right.coefficients) / 2
            return LaneLine(mean, min(left.view_range, right.view_range))
        if (line := left or right) is not None:
            line.coefficients[0] += self._width / 2 * (-1 if left else 1)
        return line


def _line_names(settings: RoadInput) -> list[Sequence[str]]:
    names = settings.signals or settings.fields
    if len(names) not in (3, 4, 6, 8):
        raise UserError(
            f"road.{'signals' if settings.signals else 'fields'} takes 3 or 4 coefficients for one "
            f"line, or 6 or 8 for the left line and the right one, not {len(names)}"
        )
    half = len(names) // 2
    lines: list[Sequence[str]] = [names] if half < 3 else [names[:half], names[half:]]
    for setting in ("view_range", "quality"):
        if len(getattr(settings, setting)) > len(lines):
            raise UserError(f"road.{setting} takes one name, or one for each line")
    return lines


def _numbers(setting: str, texts: Sequence[str]) -> list[float]:
    try:
        return [float(text) for text in texts]
    except ValueError:
        raise UserError(f"road.{setting} must be numbers, not {', '.join(texts)}") from None
