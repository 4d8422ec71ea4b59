"""Odometry and JointState, the two types that come at 100 Hz, without rosbags' general decoder.

They decode to tuples with the same fields, in a third of the time. Each function gives None for
what is not plain little-endian CDR, and raises for bytes that end too soon.
"""

from __future__ import annotations

import struct
from collections import namedtuple
from typing import Any

_Stamp = namedtuple("_Stamp", "sec nanosec")
_Header = namedtuple("_Header", "stamp frame_id")
_Xyz = namedtuple("_Xyz", "x y z")
_Xyzw = namedtuple("_Xyzw", "x y z w")
_Pose = namedtuple("_Pose", "position orientation")
_Twist = namedtuple("_Twist", "linear angular")
_UncertainPose = namedtuple("_UncertainPose", "pose covariance")
_UncertainTwist = namedtuple("_UncertainTwist", "twist covariance")
_Odometry = namedtuple("_Odometry", "header child_frame_id pose twist")
_JointState = namedtuple("_JointState", "header name position velocity effort")

_LITTLE_ENDIAN = b"\x00\x01"
_new = tuple.__new__  # three times as fast as a named tuple's own constructor
_start, _word = struct.Struct("<iII").unpack_from, struct.Struct("<I").unpack_from
_three, _four = struct.Struct("<3d").unpack_from, struct.Struct("<4d").unpack_from


def quick_odometry(data: bytes) -> Any:
    if data[:2] != _LITTLE_ENDIAN:
        return None
    header, at = _header(data)
    end = at + 4 + _word(data, at)[0]
    child, at = str(data[at + 4 : end - 1], "utf-8"), _at_double(end)
    doubles = memoryview(data)[at : at + 680].cast("d", [85])
    pose = _new(_Xyz, _three(data, at)), _new(_Xyzw, _four(data, at + 24))
    twist = _new(_Xyz, _three(data, at + 344)), _new(_Xyz, _three(data, at + 368))
    return _new(
        _Odometry,
        (
            header,
            child,
            _new(_UncertainPose, (_new(_Pose, pose), doubles[7:43])),
            _new(_UncertainTwist, (_new(_Twist, twist), doubles[49:])),
        ),
    )


def quick_joint_state(data: bytes) -> Any:
    if data[:2] != _LITTLE_ENDIAN:
        return None
    header, at = _header(data)
    names: list[str] = []
    fields: list[Any] = [header, names]
    at += 4
    for _ in range(_word(data, at - 4)[0]):
        end = at + 4 + _word(data, at)[0]
        names.append(str(data[at + 4 : end - 1], "utf-8"))
        at = (end + 3) & -4
    for _ in range(3):
        (count,), at = _word(data, at), at + 4
        if count:
            at = _at_double(at)
            fields.append(struct.unpack_from(f"<{count}d", data, at))
            at += 8 * count
        else:
            fields.append(())
    return _new(_JointState, fields)


def _header(data: bytes) -> tuple[Any, int]:
    """The header, and where the word after it begins."""
    seconds, nanoseconds, length = _start(data, 4)
    frame = str(data[16 : 15 + length], "utf-8")
    return _new(_Header, (_new(_Stamp, (seconds, nanoseconds)), frame)), (19 + length) & -4


def _at_double(at: int) -> int:
    """Doubles lie at multiples of eight, counted from the end of the first four bytes."""
    return ((at + 3) & -8) + 4
