"""Columns of numbers as compact text, which `unpack` in drive.js reads back."""

from __future__ import annotations

import base64
import zlib
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import Array

LIMIT = 2**29  # steps, so that twice a difference fits 32 bits


class Rounded(NamedTuple):
    values: Array  # (n,) finite
    step: float = 1.0  # to which they are rounded


def pack(columns: dict[str, Rounded]) -> dict[str, Any]:
    """Each column's differences, with the sign as the lowest bit, byte by byte, deflated."""
    deflater, parts = zlib.compressobj(3), []
    for values, step in columns.values():
        steps = np.rint(values / step).clip(1 - LIMIT, LIMIT - 1).astype("<i4")
        changes = np.diff(steps, prepend=np.int32(0))
        unsigned = ((changes << 1) ^ (changes >> 31)).astype("<i4")
        parts.append(deflater.compress(unsigned.view(np.uint8).reshape(-1, 4).T.tobytes()))
    return {
        "columns": [(name, len(values), step) for name, (values, step) in columns.items()],
        "bytes": base64.b64encode(b"".join([*parts, deflater.flush()])).decode(),
    }
