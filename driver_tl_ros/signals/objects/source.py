"""Object messages to objects in the ego or the world frame."""

from __future__ import annotations

import math
from collections import Counter
from itertools import compress
from typing import Any

import numpy as np

from driver_tl_ros.parameters.perception import ObjectsInput
from driver_tl_ros.samples import Array, Objects
from driver_tl_ros.signals.frames.ego import EgoContext
from driver_tl_ros.signals.frames.placement import Placement
from driver_tl_ros.signals.frames.resolver import FrameResolver
from driver_tl_ros.signals.messages.catalog import OBJECTS
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.navigation.motion import MAX_SPEED
from driver_tl_ros.signals.navigation.odometry import MAX_COORDINATE
from driver_tl_ros.signals.objects import lists
from driver_tl_ros.signals.objects.markers import MarkerReader
from driver_tl_ros.signals.objects.velocities import VelocityConvention

MAX_RANGE = 5000.0  # m from the car
MAX_SIZE = 100.0  # m


class ObjectsSource:
    def __init__(self, msgtype: str, settings: ObjectsInput, ego: EgoContext) -> None:
        self._family, self._setting, self._ego = OBJECTS[msgtype], settings.velocity, ego
        self._clock = clock("objects", settings)
        self._markers = MarkerReader(self._clock)
        self._frames = FrameResolver("objects", settings, ego, radar=self._family == "radar")
        self._convention = VelocityConvention(self._family)
        self._invalid = 0  # objects left out of messages that were otherwise used

    def findings(self) -> list[str]:
        invalid = f"{self._invalid} with an absurd position were left out" if self._invalid else ""
        return [self._frames.finding, self._convention.finding, invalid]

    def convert(self, message: Any, receive_time: float) -> tuple[Objects, ...]:
        if self._family in lists.READERS:
            field, read = lists.READERS[self._family]
            time, frame = self._clock(message, receive_time), message.header.frame_id
            rows = [read(item) for item in lists.limited(getattr(message, field))]
        elif scene := self._markers.read(message, receive_time):
            time, frame, rows = scene
        else:
            return ()
        table = np.array([values for _, values in rows], dtype=float).reshape(-1, lists.COLUMNS)
        with np.errstate(all="ignore"):  # what overflows is left out below
            placement = self._frames.place(frame, time, receive_time, table[:, lists.POSITION])
            if placement is None:
                return ()
            objects = self._objects(time, [identity for identity, _ in rows], table, placement)
        if objects.velocities is not None:
            objects = self._with_convention(objects, placement)
        return (objects,)

    def _objects(self, time: float, ids: list[Any], table: Array, placement: Placement) -> Objects:
        positions = placement.points(table[:, lists.POSITION])
        kept = np.abs(positions).sum(axis=1) < (MAX_COORDINATE if placement.in_world else MAX_RANGE)
        if not kept.all():
            if not kept.any():
                raise Rejected("every position is NaN or out of range", "check objects.frame")
            self._invalid += len(ids) - int(kept.sum())
            ids, table, positions = list(compress(ids, kept)), table[kept], positions[kept]
        if len(set(ids)) < len(ids):  # an id that several share, such as 0, identifies none
            counts = Counter(ids)
            ids = [identity if counts[identity] == 1 else None for identity in ids]
        yaws, sizes = placement.yaws(table[:, lists.YAW]), table[:, lists.SIZE]
        sizes = np.where((sizes > 0) & (sizes < MAX_SIZE), sizes, math.nan)
        if not placement.level:
            yaws[:], sizes[:] = math.nan, math.nan
        velocities = placement.vectors(table[:, lists.VELOCITY])
        known = (np.abs(velocities) < MAX_SPEED).all(axis=1, keepdims=True)
        classes = table[:, lists.CLASS]
        return Objects(
            time,
            placement.in_world,
            tuple(ids),
            np.ascontiguousarray(positions),
            yaws.copy(),
            sizes,
            np.where(known, velocities, math.nan) if known.any() else None,
            classes.astype(int) if classes.any() else None,
        )

    def _with_convention(self, objects: Objects, placement: Placement) -> Objects:
        """Velocities whose meaning is in doubt are withheld."""
        relative: bool | None
        if self._setting != "auto":
            relative = {"ground": False, "relative": True}.get(self._setting)
        elif self._family == "markers":
            relative = self._markers.relative
        elif placement.in_world or placement.tracked:
            relative = self._family == "radar"
        else:
            self._convention.add(objects, self._ego.pose)
            relative = self._convention.relative
        if relative is None or (relative and objects.in_world):
            return objects._replace(velocities=None)
        return objects._replace(relative=relative)
