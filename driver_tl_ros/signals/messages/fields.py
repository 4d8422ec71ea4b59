"""What every conversion needs of a message: its time, a field by path, and a way to refuse it.

Messages are duck-typed, so those of rclpy and of rosbags (ROS 1 too) take the same code.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.streams import Stream
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.messages.catalog import COLUMN, PLAIN

Handler = Callable[[Any, float], Sequence[Sample]]  # of a message and the time it was received


class Rejected(Exception):
    """A message that cannot be used. Drops are counted by `cause`, so details go in `remedy`."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}; {remedy}" if remedy else cause)
        self.cause = cause


def clock(role: str, stream: Stream) -> Callable[[Any, float], float]:
    """A function that gives a message's time in seconds."""
    offset = stream.time_offset

    def received(message: Any, receive_time: float) -> float:
        return receive_time + offset

    def stamped(message: Any, receive_time: float) -> float:
        stamp = getattr(getattr(message, "header", message), "stamp", None)
        if stamp is None:
            return receive_time + offset
        time = stamp.sec + stamp.nanosec * 1e-9
        if not time:
            raise Rejected(
                "stamped zero",
                f"that is an offset of {-receive_time:.0f} s from the time of arrival: "
                f"set {role}.stamp:=receive",
            )
        return time + offset

    return received if stream.stamp == "receive" else stamped


def field_reader(
    role: str, path: str, setting: str = "field", sign_path: str = ""
) -> Callable[[Any], float]:
    """A function that gives the number at a path such as `axes[0].angle`.

    It is negated while the number at `sign_path` is not zero.
    """
    if sign_path:
        size, negative = field_reader(role, path), field_reader(role, sign_path, "sign_signal")
        return lambda message: -size(message) if negative(message) else size(message)
    if path == PLAIN[COLUMN]:
        return attrgetter(path)
    name = r"[A-Za-z]\w*(\[\d{1,9}\])?"
    if not re.fullmatch(rf"{name}(\.{name})*", path):
        raise UserError(f"{role}.{setting} must be a path such as axes[0].angle, not {path!r}")
    steps: list[Callable[[Any], Any]] = [
        itemgetter(int(index)) if index else attrgetter(attribute)
        for index, attribute in re.findall(r"\[(\d+)\]|(\w+)", path)
    ]

    def read(value: Any) -> float:
        try:
            for step in steps:
                value = step(value)
            # rclpy gives a `byte` field as bytes.
            return float(value[0] if type(value) is bytes else value)
        except IndexError:
            raise Rejected(f"the array in {path} is too short", f"check {role}.{setting}") from None
        except (AttributeError, TypeError, ValueError):
            there = ", ".join(_field_names(value))
            remedy = f"set {role}.{setting}" + (f" (the fields there are {there})" if there else "")
            raise Rejected(f"there is no number at {path}", remedy) from None

    return read


def _field_names(message: Any) -> list[str]:
    listings = ("_fields_and_field_types", "__dataclass_fields__", "_fields")
    names = next(filter(None, (getattr(message, each, None) for each in listings)), ())
    return [name for name in names if name[0].islower()]
