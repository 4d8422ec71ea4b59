"""Speed and yaw rate, from a field of any message or from CAN frames."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import SpeedInput, YawRateInput
from driver_tl_ros.parameters.streams import Stream
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.messages.can import CanSignals
from driver_tl_ros.signals.messages.catalog import MOTION_FIELDS, PLAIN
from driver_tl_ros.signals.messages.fields import Handler, clock, field_reader
from driver_tl_ros.signals.messages.units import SPEED, TURN_RATE, factor_of

# The quantity, and the unit of a CAN signal whose DBC gives none, which is nearly every maker's.
UNITS = {"speed": (SPEED, "km/h"), "yaw_rate": (TURN_RATE, "deg/s")}


def motion_handler(
    role: str,
    msgtype: str,
    settings: SpeedInput | YawRateInput,
    navigation: Stream,
    can: CanSignals | None,
    take: Callable[[float, float], Sequence[Sample]],
) -> Handler:
    """`take` gets each time and value, in metres or radians a second.

    The clock settings of `navigation` apply too, since all advice on clocks names those.
    """
    factor = _factor(role, settings.unit, can) * settings.scale
    sign_signal = getattr(settings, "sign_signal", "")
    read: Callable[[Any], float | None]
    if can:
        if role == "speed":  # of several wheels, the mean
            factor /= len(settings.signals)
        read = can.measurement(sign_signal)
    else:
        path = settings.field or MOTION_FIELDS[role].get(msgtype) or PLAIN.get(msgtype, "")
        read = field_reader(role, path, sign_path=sign_signal)
    stamp = "receive" if "receive" in (settings.stamp, navigation.stamp) else "header"
    time_of = clock("navigation", Stream("", stamp, settings.time_offset + navigation.time_offset))

    def convert(message: Any, receive_time: float) -> Sequence[Sample]:
        value = read(message)
        return () if value is None else take(time_of(message, receive_time), value * factor)

    return convert


def _factor(role: str, unit: str, can: CanSignals | None) -> float:
    quantity, usual = UNITS[role]
    if unit == "auto":
        if not can:
            return 1.0
        stated = {signal.unit or usual for _, signal in can.found}
        factors = {factor_of(each, quantity) for each in stated}
        if len(factors) > 1 or not (factor := factors.pop()):
            raise UserError(f"the DBC gives {role}.signals in {', '.join(stated)}: set {role}.unit")
        return factor
    if not (factor := factor_of(unit, quantity)):
        raise UserError(f"{role}.unit must be auto or one of {', '.join(quantity)}, not {unit!r}")
    return factor
