"""Samples in stamp order, the car's pose between them, and clocks that disagree."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import Generic, TypeVar

import numpy as np

from driver_tl_ros.samples import Array, Navigation, Objects, Sample

S = TypeVar("S", bound=Sample)

MAX_DISORDER = 1.0  # s; anything older is a jump in time, not a late message
TOLERANCE = 1e-6  # s; float stamps resolve a quarter of a microsecond
MAX_NAVIGATION_GAP = 0.55  # s
PATIENCE = 2.0  # s that both streams run on, apart, before their clocks are blamed


class Timeline(Generic[S]):
    """One stream's recent samples in stamp order, whatever order they arrive in.

    A stamp far from the others is believed only once the next sample confirms it.
    """

    def __init__(self, max_gap: float, capacity: int = 4096) -> None:
        self.max_gap = max_gap
        self._capacity = capacity
        self.times: list[float] = []
        self.samples: list[S] = []
        self.newest = -math.inf
        self._doubted: S | None = None

    def add(self, sample: S) -> bool:
        """Returns True if time jumped back, in which case all earlier samples are gone."""
        time = sample.time
        step = time - self.newest
        if TOLERANCE < step <= self.max_gap or not self.times:
            self.newest, self._doubted = time, None
            self.times.append(time)
            self.samples.append(sample)
        elif -MAX_DISORDER <= step <= TOLERANCE:
            index = bisect_left(self.times, time - TOLERANCE)
            if self.times[index] - time > TOLERANCE:
                self.times.insert(index, time)
                self.samples.insert(index, sample)
        else:
            return self._leap(sample)
        if len(self.times) > self._capacity:
            del self.times[: self._capacity // 4]
            del self.samples[: self._capacity // 4]
        return False

    def around(self, time: float) -> tuple[S, S, float] | None:
        """The samples either side of `time` and the share of the later one; None in a gap."""
        times = self.times
        index = bisect_left(times, time - TOLERANCE)
        if index == len(times):
            return None
        after = self.samples[index]
        if after.time - time <= TOLERANCE:
            return after, after, 0.0
        if index == 0 or after.time - times[index - 1] > self.max_gap:
            return None
        before = self.samples[index - 1]
        return before, after, (time - before.time) / (after.time - before.time)

    def latest(self, time: float, max_age: float = math.inf) -> S | None:
        """The last sample stamped at or before `time`."""
        index = bisect_right(self.times, time + TOLERANCE) - 1
        return self.samples[index] if index >= 0 and time - self.times[index] <= max_age else None

    def between(self, after: float, time: float) -> list[S]:
        """The samples later than `after`, up to the first at or past `time`."""
        times = self.times
        return self.samples[bisect_right(times, after) : bisect_left(times, time - TOLERANCE) + 1]

    def following(self, time: float) -> float:
        """The first stamp at or after `time`, which must not be past the newest."""
        return self.times[bisect_left(self.times, time - TOLERANCE)]

    def _leap(self, sample: S) -> bool:
        doubted, self._doubted = self._doubted, sample
        if doubted is None or not 0 < sample.time - doubted.time <= self.max_gap:
            return False
        backwards = doubted.time < self.newest
        if backwards:
            self.times.clear()
            self.samples.clear()
        self.newest = doubted.time
        self.times.append(doubted.time)
        self.samples.append(doubted)
        self.add(sample)
        return backwards


def wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)


def pose_at(navigation: Timeline[Navigation], time: float) -> Navigation | None:
    found = navigation.around(time)
    if found is None:
        return None
    a, b, share = found
    return Navigation(
        time,
        a.x + share * (b.x - a.x),
        a.y + share * (b.y - a.y),
        a.yaw + share * wrapped(b.yaw - a.yaw),
        a.speed + share * (b.speed - a.speed),
        a.yaw_rate + share * (b.yaw_rate - a.yaw_rate),
        a.fix,
        a.reckoned,
        a.z + share * (b.z - a.z),
        a.yaw_rate_delay,
    )


def rotation(yaw: float) -> Array:
    """(2, 2): rows of ego-frame vectors times this are world-frame vectors."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin], [-sin, cos]])


def to_world(objects: Objects, ego: Navigation) -> Objects:
    """Velocities come out over the ground."""
    if objects.in_world:
        return objects
    turn, velocities = rotation(ego.yaw), objects.velocities
    if velocities is not None:
        if objects.relative:
            velocities = velocities + carried_velocities(objects.positions, ego)
        velocities = velocities @ turn
    return objects._replace(
        in_world=True,
        positions=objects.positions @ turn + (ego.x, ego.y),
        yaws=objects.yaws + ego.yaw,
        velocities=velocities,
        relative=False,
    )


def to_ego(objects: Objects, ego: Navigation) -> Objects:
    """Velocities stay over the ground, on the car's axes."""
    if not objects.in_world:
        return objects
    turn = rotation(-ego.yaw)
    return objects._replace(
        in_world=False,
        positions=(objects.positions - (ego.x, ego.y)) @ turn,
        yaws=objects.yaws - ego.yaw,
        velocities=None if objects.velocities is None else objects.velocities @ turn,
        heights=None,
    )


def carried_velocities(positions: Array, ego: Navigation) -> Array:
    """(n, 2): the velocity over the ground, on the car's axes, of points fixed in the ego frame."""
    yaw_rate = 0.0 if math.isnan(ego.yaw_rate) else ego.yaw_rate
    velocities: Array = positions[:, ::-1] * (-yaw_rate, yaw_rate) + (ego.speed, 0.0)
    return velocities


class SkewWatch:
    """Whether the stamps of `role` stay more than `max_skew` seconds from those of `reference`."""

    def __init__(
        self, role: str, reference: str, max_skew: float, patience: float = PATIENCE
    ) -> None:
        self.offset = 0.0  # the role's stamps less the reference's, once that is a fault
        self._role, self._reference = role, reference
        self._max_skew, self._patience = max_skew, patience
        self._parted = math.inf

    def update(self, stamp: float, reference: float) -> None:
        """Call as each sample of the role arrives, with the reference's newest stamp.

        So a stream that has merely fallen silent is never blamed.
        """
        if not self._max_skew < abs(stamp - reference) < math.inf:
            self.offset, self._parted = 0.0, math.inf
            return
        self._parted = min(self._parted, reference)
        if reference - self._parted >= self._patience:
            self.offset = stamp - reference

    def advice(self, topics: Mapping[str, str]) -> str:
        """Empty unless there is a fault. `topics` names each role's topic."""
        role, reference, offset = self._role, self._reference, self.offset
        if not offset:
            return ""
        side = "ahead of" if offset > 0 else "behind"
        return (
            f"{topics.get(role, role)} is stamped {abs(offset):.1f} s {side} "
            f"{topics.get(reference, reference)}: add {-offset:.2f} to {role}.time_offset"
        )
