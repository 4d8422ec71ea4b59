"""Object messages to objects in the ego or the world frame."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

import numpy as np

from driver_tl_ros.parameters.perception import ObjectsInput
from driver_tl_ros.samples import Objects
from driver_tl_ros.signals.alignment.poses import rotation
from driver_tl_ros.signals.messages.catalog import OBJECTS
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.navigation.joiner import Joiner
from driver_tl_ros.signals.navigation.odometry import MAX_COORDINATE, OdometrySource
from driver_tl_ros.signals.objects.lists import READERS, Row
from driver_tl_ros.signals.objects.markers import MarkerReader

WORLD_FRAMES = ("map", "odom", "world", "earth", "utm", "enu")
MAX_RANGE = 5000.0  # m from the car
MAX_SIZE = 100.0  # m


class ObjectsSource:
    def __init__(
        self, msgtype: str, settings: ObjectsInput, navigation: OdometrySource | Joiner | None
    ) -> None:
        self._settings = settings
        self._navigation = navigation
        self._clock = clock("objects", settings)
        self._list = READERS.get(OBJECTS[msgtype])
        self._markers = MarkerReader(self._clock)
        self.invalid = 0  # objects left out of messages that were otherwise used

    def convert(self, message: Any, receive_time: float) -> tuple[Objects, ...]:
        if self._list:
            time, frame = self._clock(message, receive_time), message.header.frame_id
            rows = self._list(message)
        elif scene := self._markers.read(message, receive_time):
            time, frame, rows = scene
        else:
            return ()
        frame = frame.strip("/")
        in_world = self._in_world(frame)
        ids, table = self._table(rows, frame, MAX_COORDINATE if in_world else MAX_RANGE)
        settings = self._settings
        if not in_world and (settings.mount_x or settings.mount_y or settings.mount_yaw):
            table[:, :2] = table[:, :2] @ rotation(settings.mount_yaw)
            table[:, :3] += settings.mount_x, settings.mount_y, settings.mount_yaw
        return (Objects(time, in_world, ids, table[:, :2], table[:, 2], table[:, 3:]),)

    def _in_world(self, frame: str) -> bool:
        if self._settings.frame != "auto":
            return self._settings.frame == "world"
        navigation = self._navigation
        world = (navigation.world_frame or "").strip("/") if navigation else ""
        if world and frame == world:
            return True
        if frame.rpartition("/")[2].lower() not in WORLD_FRAMES:
            return False
        if world:
            raise Rejected(
                "its world frame is not the navigation's",
                f"objects are in {frame} and the car in {world}: set navigation.topic to Odometry "
                f"in {frame}, or objects.frame:=world if the two coincide",
            )
        return True

    def _table(self, rows: list[Row], frame: str, reach: float) -> tuple[tuple[Any, ...], Any]:
        """The ids, and (n, 5): x forward or east, y to its left, yaw, length and width."""
        nan, optical = math.nan, "optical" in frame
        navigation = self._navigation
        # REP 105 has base_link upright; any other body frame is as the Odometry shows it.
        mirrored = (
            navigation is not None
            and navigation.motion.upside_down
            and frame == navigation.body_frame != "base_link"
        )
        ids, values = [], []
        for identity, position, yaw, length, width in rows:
            x, y = position.x, position.y
            if optical:  # a camera's frame has z forward and x to the right
                x, y, yaw, length, width = position.z, -x, nan, nan, nan
            elif mirrored:
                y, yaw = -y, -yaw
            if abs(x) + abs(y) < reach:
                ids.append(identity)
                length = length if 0 < length < MAX_SIZE else nan
                values += [x, y, yaw, length, width if 0 < width < MAX_SIZE else nan]
        if rows and not ids:
            raise Rejected("every position is NaN or out of range", "check objects.frame")
        self.invalid += len(rows) - len(ids)
        if len(set(ids)) < len(ids):  # an id that several share, such as 0, identifies none
            counts = Counter(ids)
            ids = [identity if counts[identity] == 1 else None for identity in ids]
        return tuple(ids), np.array(values, dtype=float).reshape(-1, 5)
