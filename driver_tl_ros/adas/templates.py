"""Outputs as serialized messages, one at a time in a node and a block at a time in a bag."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from rosbags.typesys.stores import ros2_humble as ros

from driver_tl_ros.recordings.bags.standard import INTEGER, MessageTemplate, header
from driver_tl_ros.samples import Array

CLOUD = "sensor_msgs/msg/PointCloud2"
_FIELD_TYPES = {"u1": 2, "u4": 6, "f4": 7, "f8": 8}  # as in PointField


class Resolution(NamedTuple):
    """The steps to which predictions are rounded. Zero keeps every digit."""

    steering: float = 0.0  # rad at the wheel
    position: float = 0.0  # m, of the car
    other_position: float = 0.0  # m, of other road users
    yaw: float = 0.0  # rad
    speed: float = 0.0  # m/s
    spread: float = 0.0  # share of a standard deviation or a variance


EXACT = Resolution()


class Output(NamedTuple):
    topic: str
    type: str
    # Of some values, the name of the navigation's frame, and the resolution.
    encode_block: Callable[[Sequence[Any], str, Resolution], list[bytes]]

    def encode(self, value: Any, frame: str) -> bytes:
        return self.encode_block([value], frame, EXACT)[0]


def rounded(values: Array, step: float, of: Array | None = None) -> Array:
    """To multiples of `step`; or, given `of`, of the power of two just below that share of it."""
    if not step:
        return values
    steps = step if of is None else np.ldexp(step / 2, np.frexp(of)[1])
    return np.asarray(np.rint(values / steps) * steps + 0.0)  # the sum turns -0.0 into 0.0


def stamp_fields(time: float) -> tuple[int, int]:
    """Seconds and nanoseconds, rounded to a microsecond, which is what a double holds of a date."""
    whole, micro = divmod(round(time * 1e6), 10**6)
    return whole, micro * 1000


def clouds(
    points: Sequence[Array], times: Sequence[float], frame: str, dense: bool = True
) -> list[bytes]:
    """A PointCloud2 for each array of records. They are `dense` if no position is NaN."""
    pairs = zip(times, points, strict=True)
    starts = _cloud(points[0].dtype, frame).fill(
        [(*stamp_fields(time), len(each), each.nbytes) for time, each in pairs]
    )
    return [
        b"".join([start[:-5], struct.pack("<I", each.nbytes), each.tobytes(), bytes([dense])])
        for start, each in zip(starts, points, strict=True)
    ]


@lru_cache(16)
def _cloud(point: np.dtype, frame: str) -> MessageTemplate:
    """Its last five bytes are the length of its empty data, and `is_dense`."""
    fields = [
        ros.sensor_msgs__msg__PointField(
            name, offset, _FIELD_TYPES[kind.base.str[1:]], kind.itemsize // kind.base.itemsize
        )
        for name, (kind, offset, *_) in (point.fields or {}).items()
    ]
    empty = np.empty(0, np.uint8)
    return MessageTemplate(
        ros.sensor_msgs__msg__PointCloud2(
            header(frame), 1, INTEGER, fields, False, point.itemsize, INTEGER, empty, True
        )
    )
