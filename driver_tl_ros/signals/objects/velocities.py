"""Whether a sensor's velocities are over the ground or relative to the car."""

from __future__ import annotations

import math
import statistics
from collections.abc import Hashable

from driver_tl_ros.samples import Navigation, Objects

# One vote for what each family's definition says: positive for relative. derived_object_msgs
# does not say.
FIRST_VOTE = {"radar": 1, "autoware": -1}
MAX_VOTES = 6
BASELINE = 0.5  # s over which positions are differenced
MIN_SPEED = 3.0  # m/s: below it, the two readings differ by little more than a tracker's noise
TOLERANCE = 0.3  # of the car's speed


class VelocityConvention:
    """A relative velocity is the rate of the position. One over the ground has the car's added."""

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
