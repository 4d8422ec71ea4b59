"""Messages that are serialized once, and then only have their numbers filled in.

Building a path's message object takes a hundred times as long as filling in its bytes.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from rosbags.typesys.stores import ros2_humble as ros

from driver_tl_ros.recordings.bags.standard import STORE
from driver_tl_ros.samples import Array

# They mark the fields that are filled in. Neither occurs in text, which is UTF-8.
NUMBER, _INTEGER = struct.unpack("<d", b"\xfe" * 8)[0], 0x7DFDFDFD
CLOUD = "sensor_msgs/msg/PointCloud2"
_LEAD = 4  # bytes that put the fields after CDR's own 4-byte header on their boundaries
_FIELD_TYPES = {"u1": 2, "u4": 6, "f4": 7, "f8": 8}  # as in PointField


def header(frame: str) -> Any:
    """With a stamp that is filled in."""
    return ros.std_msgs__msg__Header(ros.builtin_interfaces__msg__Time(_INTEGER, _INTEGER), frame)


def stamp_fields(time: float) -> tuple[int, int]:
    """Seconds and nanoseconds, rounded to a microsecond, which is what a double holds of a date."""
    whole, micro = divmod(round(time * 1e6), 10**6)
    return whole, micro * 1000


class MessageTemplate:
    def __init__(self, message: Any) -> None:
        data = bytes(_LEAD) + bytes(STORE.serialize_cdr(message, message.__msgtype__))
        self._end = len(data)
        self._blank = np.frombuffer(data + bytes(-len(data) % 8), "<i4")
        self._integers = np.flatnonzero(self._blank == _INTEGER)
        self._numbers = np.flatnonzero(self._blank.view("<f8") == NUMBER)

    def fill(self, integers: Sequence[int] | Array, numbers: Sequence[float] | Array = ()) -> bytes:
        """Each in the order of the message's fields."""
        data = self._blank.copy()
        data[self._integers] = integers
        data.view("<f8")[self._numbers] = numbers
        return data.tobytes()[_LEAD : self._end]


def cloud(points: Array, time: float, frame: str, dense: bool = True) -> bytes:
    """A PointCloud2 of these records. It is `dense` if no position is NaN."""
    start = _cloud(points.dtype, frame).fill([*stamp_fields(time), len(points), points.nbytes])
    return b"".join(
        [start[:-5], struct.pack("<I", points.nbytes), points.tobytes(), bytes([dense])]
    )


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
            header(frame), 1, _INTEGER, fields, False, point.itemsize, _INTEGER, empty, True
        )
    )
