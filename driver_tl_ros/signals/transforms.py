"""The transforms (TF) that /tf and /tf_static have given so far, without the tf2 library."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import deque
from operator import itemgetter
from typing import Any

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.signals.messages.fields import Rejected

Transform = tuple[float, ...]  # the stamp, then x y z, then the quaternion's x y z w

MAX_FRAMES = 1000
HISTORY = 500  # transforms kept for each moving frame: 5 s at 100 Hz
MAX_DISORDER = 1.0  # s; a transform that is older still means that the clock jumped back
MAX_EXTRAPOLATION = 0.1  # s
MAX_HOLD_ERROR = 0.2  # m by which a frame may have moved since its nearest transform
LEVER = 50.0  # m at which a frame's turning is counted as such movement


class TransformTree:
    """A subclass that has transforms to fetch overrides `request`."""

    def __init__(self) -> None:
        self.static: set[str] = set()  # the frames that /tf_static fixes to their parents
        self._parents: dict[str, str] = {}
        self._histories: dict[str, deque[Transform]] = {}

    def request(self, moving: bool, receive_time: float) -> None:
        """Called before each look-up: /tf_static is needed, and with `moving` /tf from now on."""

    def add(self, message: Any, static: bool) -> None:
        """Take a TFMessage. A transform that tf2 would refuse is skipped."""
        for item in message.transforms:
            child, parent = item.child_frame_id.strip("/"), item.header.frame_id.strip("/")
            stamp, at, q = item.header.stamp, item.transform.translation, item.transform.rotation
            entry = (stamp.sec + stamp.nanosec * 1e-9, at.x, at.y, at.z, q.x, q.y, q.z, q.w)
            valid = math.isfinite(sum(entry)) and abs(math.hypot(*entry[4:]) - 1) < 0.01
            room = child in self._parents or len(self._parents) < MAX_FRAMES
            if valid and room and child and parent and child != parent:
                self._store(child, parent, entry, static)

    def chain(self, frame: str) -> list[str]:
        """A frame and its ancestors."""
        chain = [frame]
        while (parent := self._parents.get(chain[-1])) and parent not in chain:
            chain.append(parent)
        return chain

    def lookup(self, source: str, target: str, time: float) -> Array | None:
        """(4, 4): takes points from `source` to `target`. None if the two are not connected."""
        up, down = self.chain(source), self.chain(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            return None
        matrix = np.eye(4)
        for frame in up[: up.index(common)]:
            matrix = self._matrix(frame, time) @ matrix
        for frame in reversed(down[: down.index(common)]):
            matrix = np.linalg.inv(self._matrix(frame, time)) @ matrix
        return matrix

    def _store(self, child: str, parent: str, entry: Transform, static: bool) -> None:
        history = self._histories.get(child)
        if (
            history is None
            or static
            or child in self.static
            or parent != self._parents[child]
            or entry[0] < history[-1][0] - MAX_DISORDER
        ):
            self._histories[child], self._parents[child] = deque([entry], HISTORY), parent
            (self.static.add if static else self.static.discard)(child)
        elif entry[0] > history[-1][0]:
            history.append(entry)

    def _matrix(self, frame: str, time: float) -> Array:
        """From a frame to its parent, interpolated."""
        history = self._histories[frame]
        if len(history) == 1:
            return _as_matrix(np.array(history[0][1:]))
        index = min(max(bisect_left(history, time, key=itemgetter(0)), 1), len(history) - 1)
        start, end = history[index - 1][0], history[index][0]
        before, after = np.array(history[index - 1][1:]), np.array(history[index][1:])
        if before[3:] @ after[3:] < 0:  # the same rotation has two quaternions
            after[3:] *= -1
        share, step = (time - start) / (end - start), after - before
        if (age := max(start - time, time - end)) > 0:
            movement = math.hypot(*step[:3]) + 2 * LEVER * math.hypot(*step[3:])
            if movement * age / (end - start) < MAX_HOLD_ERROR:
                share = min(max(share, 0.0), 1.0)
            elif age > MAX_EXTRAPOLATION:
                raise Rejected(
                    "/tf has no transform near its stamp",
                    f"the nearest for {frame} is {age:.1f} s away: check that they share a clock",
                )
        return _as_matrix(before + share * step)


def _as_matrix(values: Array) -> Array:
    x, y, z, w = (values[3:] * math.sqrt(2) / math.hypot(*values[3:])).tolist()
    return np.array(
        [
            [1 - y * y - z * z, x * y - z * w, x * z + y * w, values[0]],
            [x * y + z * w, 1 - x * x - z * z, y * z - x * w, values[1]],
            [x * z - y * w, y * z + x * w, 1 - x * x - y * y, values[2]],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )
