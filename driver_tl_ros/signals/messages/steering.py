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
from driver_tl_ros.signals.messages.dbc import has_one_sign, sign_signals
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
            one_sign = all(has_one_sign(signal) for _, signal in can.found)
            if one_sign and not (settings.sign_signal or settings.offset):
                raise UnsignedAngleError(settings.signals[0], sign_signals(can.found[0][0]))
            self._read = can.measurement(settings.sign_signal)
        elif msgtype == JOINT_STATE and not path:
            self._read = self._joint
        else:
            self._read = field_reader("steering", path, sign_path=settings.sign_signal)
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


def _dbc_unit(units: list[str]) -> str:
    """Degrees, as nearly every maker has it, unless the DBC says radians."""
    radians = {unit.lower().startswith("rad") for unit in units if unit}
    if len(radians) > 1:
        raise UserError(f"steering.signals are summed, but their units differ: {', '.join(units)}")
    return "wheel_rad" if True in radians else "wheel_deg"
