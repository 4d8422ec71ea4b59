"""Steering messages to the angle at the steering wheel."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import SteeringInput
from driver_tl_ros.samples import Steering
from driver_tl_ros.signals.messages.can import CanSignals
from driver_tl_ros.signals.messages.catalog import JOINT_STATE, PLAIN, STEERING
from driver_tl_ros.signals.messages.dbc import has_one_sign, named_codes, sign_signals
from driver_tl_ros.signals.messages.fields import Rejected, clock, field_reader
from driver_tl_ros.signals.messages.units import resolved_unit, unit_factor

REACH = 20.0  # rad: over three turns from the centre, where even a lorry's wheel has stopped
ABSURD = 1e6  # rad: beyond any mistake of unit


class UnsignedAngleError(UserError):
    """By its DBC, the angle can only be a size. `candidates` may hold its sign."""

    def __init__(self, name: str, candidates: list[str]) -> None:
        listed = f" (perhaps {' or '.join(candidates[:3])})" if candidates else ""
        super().__init__(
            f"{name} is never negative, so it is only the angle's size: set steering.sign_signal "
            f"to the signal that holds its sign{listed}, which `driver-tl inspect` can find"
        )
        self.name, self.candidates = name, candidates

    def __reduce__(self) -> tuple[Any, ...]:  # it may be raised in a worker process
        return type(self), (self.name, self.candidates)


class SteeringSource:
    def __init__(self, msgtype: str, settings: SteeringInput, can: CanSignals | None) -> None:
        path, native = STEERING.get(msgtype, (PLAIN.get(msgtype, ""), "wheel_rad"))
        path = settings.field or path
        self._read: Callable[[Any], float | None]
        if can is not None:
            units = [signal.unit or "" for _, signal in can.found]
            native = _dbc_unit(units) if settings.unit == "auto" else native
            self._read = _can_reader(can, settings)
        elif msgtype == JOINT_STATE and not path:
            self._read = self._joint
        else:
            self._read = field_reader("steering", path)
        self._negative = None
        if settings.sign_signal and can is None:
            self._negative = field_reader("steering", settings.sign_signal, "sign_signal")
        self._offset = settings.offset
        self.unit = resolved_unit(settings.unit, native)
        self._factor = settings.sign * settings.scale * unit_factor(self.unit, settings.ratio)
        self._joint_name = settings.joint
        self._clock = clock("steering", settings)
        self._previous = 0.0
        self._passed = True

    def convert(self, message: Any, receive_time: float) -> tuple[Steering, ...]:
        value = self._read(message)
        if value is None:
            return ()
        if self._negative and self._negative(message):
            value = -value
        angle = value * self._factor - self._offset
        if -REACH <= angle <= REACH:
            self._previous, self._passed = angle, True
        else:
            self._screen(angle)
        return (Steering(self._clock(message, receive_time), angle),)

    def _screen(self, angle: float) -> None:
        """Drop a spike or a sensor's constant code for "invalid".

        An angle that moves smoothly out of reach is in the wrong unit. It goes on to the
        signal check, which needs it as evidence.
        """
        if not math.isfinite(angle):
            raise Rejected("the angle is NaN or infinite")
        step, self._previous = abs(angle - self._previous), angle
        if step:
            self._passed = step < REACH / 2 and abs(angle) < ABSURD
        if not self._passed:
            raise Rejected(
                "no steering wheel turns that far",
                f"the last was {math.degrees(angle):.4g} degrees: check steering.unit",
            )

    def _joint(self, message: Any) -> float:
        names = message.name
        try:
            return float(message.position[names.index(self._joint_name)])
        except IndexError:
            raise Rejected(f"the joint {self._joint_name} has no position") from None
        except ValueError:
            there = ", ".join(names[:12]) or "none, so set steering.field:=position[0] instead"
            raise Rejected(
                f"there is no joint {self._joint_name}",
                f"set steering.joint (the joints are: {there})",
            ) from None


def _can_reader(can: CanSignals, settings: SteeringInput) -> Callable[[Any], float | None]:
    message, count = can.found[0][0], len(can.found)
    codes = [(slot, each) for slot, (_, s) in enumerate(can.found) if (each := named_codes(s))]
    if settings.sign_signal:
        can.add(settings.sign_signal, "steering.sign_signal")
        if can.found[-1][0] is not message:
            raise UserError(f"steering.sign_signal must be in {message.name}, with the angle")
    elif not settings.offset and all(has_one_sign(signal) for _, signal in can.found):
        raise UnsignedAngleError(settings.signals[0], sign_signals(message))

    def read(frame: Any) -> float | None:
        values = can.read(frame)
        if values is None:
            return None
        for slot, names in codes:
            if values[slot] in names:
                raise Rejected(f"the sensor sends its code for {names[values[slot]]!r}")
        angle: float = sum(values[:count])
        return -angle if any(values[count:]) else angle

    return read


def _dbc_unit(units: list[str]) -> str:
    """Degrees, as nearly every maker has it, unless the DBC says radians."""
    radians = {unit.lower().startswith("rad") for unit in units if unit}
    if len(radians) > 1:
        raise UserError(f"steering.signals are summed, but their units differ: {', '.join(units)}")
    return "wheel_rad" if True in radians else "wheel_deg"
