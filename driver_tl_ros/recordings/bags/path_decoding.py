"""nav_msgs/Path straight from its bytes, without a message object for each of its many poses."""

from __future__ import annotations

import struct
from types import SimpleNamespace

import numpy as np

from driver_tl_ros.signals.road.paths import CAMERA_FRAME, PackedPath

LITTLE_ENDIAN_CDR = b"\0\1"
HEADER = struct.Struct("<iII")  # the stamp, and the length of the frame_id that follows
POSE_BYTES = 56


def packed_path(data: bytes) -> PackedPath | None:
    """None unless every pose has the same size, as when all name one frame."""
    body = bytes(data[4:])
    sec, nanosec, length = HEADER.unpack_from(body)
    frame = body[HEADER.size : HEADER.size + length - 1]
    start = _aligned(HEADER.size + length, 4) + 4
    if data[:2] != LITTLE_ENDIAN_CDR or len(body) < start + HEADER.size + POSE_BYTES:
        return None
    (count,), length = struct.unpack_from("<I", body, start - 4), HEADER.unpack_from(body, start)[2]
    first = _aligned(start + HEADER.size + length, 8)
    stride = _aligned(HEADER.size + length, 8) + POSE_BYTES
    if not 0 <= len(body) - (first + POSE_BYTES + (count - 1) * stride) < 4:
        return None
    if count > 1:
        lengths = np.ndarray((count - 1,), "<u4", body, first + POSE_BYTES + 8, (stride,))
        if (lengths != length).any():
            return None
    stamp = SimpleNamespace(sec=sec, nanosec=nanosec)
    return PackedPath(
        SimpleNamespace(stamp=stamp, frame_id=frame.decode()),
        np.ndarray((count, 3), "<f8", body, first, (stride, 8)).copy(),
        body.startswith(f"{CAMERA_FRAME}\0".encode(), start + HEADER.size),
    )


def _aligned(offset: int, size: int) -> int:
    return -(-offset // size) * size
