"""The optional signals of one number: automated steering, lane offset and the indicator."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import AutomationInput, IndicatorInput
from driver_tl_ros.parameters.perception import LaneOffsetInput
from driver_tl_ros.parameters.streams import Signal
from driver_tl_ros.samples import Automation, Indicator, LaneOffset, Sample
from driver_tl_ros.signals.messages.can import CanSignals
from driver_tl_ros.signals.messages.catalog import AUTOMATION, INDICATOR, PLAIN
from driver_tl_ros.signals.messages.fields import Handler, Rejected, clock, field_reader

MODES = ("AUTONOMOUS", "AUTONOMOUS_STEER_ONLY")  # in which Autoware steers
MAX_LANE_OFFSET = 10.0  # m: cameras send a large code for a lane that they do not see


def automation(msgtype: str, settings: AutomationInput, can: CanSignals | None) -> Handler:
    path, native = AUTOMATION.get(msgtype, (PLAIN.get(msgtype, "vector.x"), ()))
    try:
        values = {float({"true": 1, "false": 0}.get(v.lower(), v)) for v in settings.values}
    except ValueError:
        raise UserError(f"automation.values must be numbers, not {settings.values}") from None
    by_type = not values and settings.field in ("", path)
    if by_type:
        values = set(native)

    def sample(time: float, numbers: list[float]) -> Automation:
        value = sum(numbers)
        if math.isnan(value):
            raise Rejected("the value is NaN")
        return Automation(time, value in values if values else value != 0)

    handler = _handler("automation", settings, path, can, sample)

    def by_constants(message: Any, receive_time: float) -> Sequence[Sample]:
        # Autoware has renumbered its modes: 2 was once MANUAL.
        nonlocal values
        values = {getattr(message, mode) for mode in MODES if hasattr(message, mode)} or values
        return handler(message, receive_time)

    return by_constants if by_type and native else handler


def lane_offset(msgtype: str, settings: LaneOffsetInput, can: CanSignals | None) -> Handler:
    def sample(time: float, numbers: list[float]) -> LaneOffset:
        offset = sum(numbers) * settings.scale
        return LaneOffset(time, offset if abs(offset) <= MAX_LANE_OFFSET else math.nan)

    return _handler("lane_offset", settings, PLAIN.get(msgtype, "vector.y"), can, sample)


def indicator(msgtype: str, settings: IndicatorInput, can: CanSignals | None) -> Handler:
    if len(settings.signals) > 2:
        raise UserError("indicator.signals takes one signal, or the left one and the right one")
    chosen, default = (settings.left, settings.right), IndicatorInput()
    path, left, right = INDICATOR.get(msgtype, (PLAIN.get(msgtype, "vector.x"), *chosen))
    if chosen != (default.left, default.right):
        left, right = chosen

    def sample(time: float, numbers: list[float]) -> Indicator:
        if len(numbers) == 2:  # both on are the hazard lights, which announce nothing
            return Indicator(time, bool(numbers[0]) - bool(numbers[1]))
        return Indicator(time, (numbers[0] == left) - (numbers[0] == right))

    return _handler("indicator", settings, path, can, sample)


def _handler(
    role: str,
    settings: Signal,
    path: str,
    can: CanSignals | None,
    sample: Callable[[float, list[float]], Sample],
) -> Handler:
    time_of = clock(role, settings)
    field = field_reader(role, settings.field or path)

    def convert(message: Any, receive_time: float) -> tuple[Sample, ...]:
        numbers = can.read(message) if can else [field(message)]
        return () if numbers is None else (sample(time_of(message, receive_time), numbers),)

    return convert
