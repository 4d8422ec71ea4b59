"""Object messages to objects in the ego or the world frame."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Hashable
from itertools import compress
from typing import Any

import numpy as np

from driver_tl_ros.parameters.perception import ObjectsInput
from driver_tl_ros.samples import Array, Navigation, Objects
from driver_tl_ros.signals.messages.catalog import OBJECTS
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.navigation.geodesy import MAX_COORDINATE
from driver_tl_ros.signals.navigation.motion import MAX_SPEED
from driver_tl_ros.signals.object_messages import (
    CLASS,
    COLUMNS,
    POSITION,
    READERS,
    SIZE,
    VELOCITY,
    YAW,
    MarkerReader,
    limited,
)
from driver_tl_ros.signals.placement import EgoContext, FrameResolver, Placement

MAX_RANGE = 5000.0  # m from the car
MAX_SIZE = 100.0  # m

# One vote for what each family's definition says: positive for relative. derived_object_msgs
# does not say.
FIRST_VOTE = {"radar": 1, "autoware": -1}
MAX_VOTES = 6
BASELINE = 0.5  # s over which positions are differenced
MIN_SPEED = 3.0  # m/s: below it, the two readings differ by little more than a tracker's noise
TOLERANCE = 0.3  # of the car's speed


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
        if self._family in READERS:
            field, read = READERS[self._family]
            time, frame = self._clock(message, receive_time), message.header.frame_id
            rows = [read(item) for item in limited(getattr(message, field))]
        elif scene := self._markers.read(message, receive_time):
            time, frame, rows = scene
        else:
            return ()
        table = np.array([values for _, values in rows], dtype=float).reshape(-1, COLUMNS)
        with np.errstate(all="ignore"):  # what overflows is left out below
            placement = self._frames.place(frame, time, receive_time, table[:, POSITION])
            if placement is None:
                return ()
            objects = self._objects(time, [identity for identity, _ in rows], table, placement)
        if objects.velocities is not None:
            objects = self._with_convention(objects, placement)
        return (objects,)

    def _objects(self, time: float, ids: list[Any], table: Array, placement: Placement) -> Objects:
        positions = placement.points(table[:, POSITION])
        kept = np.abs(positions).sum(axis=1) < (MAX_COORDINATE if placement.in_world else MAX_RANGE)
        if not kept.all():
            if not kept.any():
                raise Rejected("every position is NaN or out of range", "check objects.frame")
            self._invalid += len(ids) - int(kept.sum())
            ids, table, positions = list(compress(ids, kept)), table[kept], positions[kept]
        if len(set(ids)) < len(ids):  # an id that several share, such as 0, identifies none
            counts = Counter(ids)
            ids = [identity if counts[identity] == 1 else None for identity in ids]
        yaws, sizes = placement.yaws(table[:, YAW]), table[:, SIZE]
        sizes = np.where((sizes > 0) & (sizes < MAX_SIZE), sizes, math.nan)
        if not placement.level:
            yaws[:], sizes[:] = math.nan, math.nan
        velocities = placement.vectors(table[:, VELOCITY])
        known = (np.abs(velocities) < MAX_SPEED).all(axis=1, keepdims=True)
        classes = table[:, CLASS]
        return Objects(
            time,
            placement.in_world,
            tuple(ids),
            np.ascontiguousarray(positions),
            yaws.copy(),
            sizes,
            np.where(known, velocities, math.nan) if known.any() else None,
            classes.astype(int) if classes.any() else None,
            heights=_heights(placement.heights(table[:, POSITION])) if placement.in_world else None,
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


def _heights(values: Array) -> Array | None:
    """None if they are unknown, or all zero, as from a tracker that works in the plane."""
    return values if 0 < np.abs(values).sum() < MAX_COORDINATE else None


class VelocityConvention:
    """Whether a sensor's velocities are over the ground or relative to the car.

    A relative velocity is the rate of the position. One over the ground has the car's added.
    """

    def __init__(self, family: str) -> None:
        self._votes = self._first_vote = FIRST_VOTE.get(family, 0)
        self._time = 0.0
        self._before: dict[Hashable, tuple[float, float]] = {}  # x and its velocity, by id

    @property
    def relative(self) -> bool | None:
        """None while it is in doubt."""
        return self._votes > 0 if self._votes else None

    @property
    def finding(self) -> str:
        if not self._votes or self._votes * self._first_vote > 0:
            return ""
        meaning = "relative to the car" if self.relative else "over the ground"
        return f"the positions show that velocities are {meaning}"

    def add(self, objects: Objects, car: Navigation | None) -> None:
        """`objects` are in the ego frame."""
        elapsed = objects.time - self._time
        if car is None or objects.velocities is None or 0 <= elapsed < BASELINE:
            return
        along = zip(
            objects.positions[:, 0].tolist(), objects.velocities[:, 0].tolist(), strict=True
        )
        now = {
            identity: pair
            for identity, pair in zip(objects.ids, along, strict=True)
            if identity is not None and not math.isnan(pair[1])
        }
        before, self._before, self._time = self._before, now, objects.time
        common = now.keys() & before.keys()
        if not common or not 0 < elapsed < 4 * BASELINE or not abs(car.speed) > MIN_SPEED:
            return
        excess = statistics.median(
            (now[key][1] + before[key][1]) / 2 - (now[key][0] - before[key][0]) / elapsed
            for key in common
        )
        share = excess / car.speed
        vote = (abs(share) < TOLERANCE) - (abs(share - 1) < TOLERANCE)
        self._votes = min(max(self._votes + vote, -MAX_VOTES), MAX_VOTES)
