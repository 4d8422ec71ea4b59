"""The inputs that are one number, read from a field of any message or from CAN frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import (
    AutomationInput,
    IndicatorInput,
    SpeedInput,
    SteeringInput,
    YawRateInput,
)
from driver_tl_ros.parameters.perception import LaneOffsetInput
from driver_tl_ros.parameters.streams import Signal, Stream
from driver_tl_ros.samples import Automation, Indicator, LaneOffset, Sample, Steering
from driver_tl_ros.signals.messages.can import CanSignals, has_one_sign, sign_signals
from driver_tl_ros.signals.messages.catalog import (
    AUTOMATION,
    INDICATOR,
    JOINT_STATE,
    MOTION_FIELDS,
    PLAIN,
    STEERING,
)
from driver_tl_ros.signals.messages.fields import Handler, Rejected, clock, field_reader
from driver_tl_ros.signals.messages.units import (
    SPEED,
    TURN_RATE,
    factor_of,
    resolved_unit,
    unit_factor,
)

REACH = 20.0  # rad: over three turns from the centre, where even a lorry's wheel has stopped
ABSURD = 1e6  # rad: beyond any mistake of unit
# The quantity, and the unit of a CAN signal whose DBC gives none, which is nearly every maker's.
UNITS = {"speed": (SPEED, "km/h"), "yaw_rate": (TURN_RATE, "deg/s")}
MODES = ("AUTONOMOUS", "AUTONOMOUS_STEER_ONLY")  # in which Autoware steers
MAX_LANE_OFFSET = 10.0  # m: cameras send a large code for a lane that they do not see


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
    """Gives the angle at the steering wheel."""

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


def motion_handler(
    role: str,
    msgtype: str,
    settings: SpeedInput | YawRateInput,
    navigation: Stream,
    can: CanSignals | None,
    take: Callable[[float, float], Sequence[Sample]],
) -> Handler:
    """For speed or yaw rate. `take` gets each time and value, in metres or radians a second.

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
