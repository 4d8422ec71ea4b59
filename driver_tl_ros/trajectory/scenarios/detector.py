"""Numbers the scenarios: by type of road from a moving car, and by their traffic at fixed sites."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from driver_tl_ros.samples import Array, Navigation
from driver_tl_ros.trajectory.scenarios.road_types import RoadType, RoadTypeDetector
from driver_tl_ros.trajectory.scenarios.sites import BINS, Finding, SiteDetector, evidence
from driver_tl_ros.trajectory.tracking.view import View


class ScenarioDetector:
    """`signatures` and `roads` are those of the stored scenarios, at sites and on roads."""

    def __init__(
        self, signatures: Mapping[int, Array], roads: Mapping[RoadType, int], limit: int
    ) -> None:
        self._numbers = dict(roads)
        self._sites = SiteDetector(signatures, limit, max(roads.values(), default=0))
        self._roads: RoadTypeDetector | None = None  # once the sensor has moved

    @property
    def road_type(self) -> RoadType | None:
        return self._roads.road_type if self._roads else None

    @property
    def scenario(self) -> int:
        """From 1; 0 while the present one has no number yet."""
        if self._roads is None:
            return self._sites.scenario
        return self._numbers[self.road_type] if self.road_type else 0

    @property
    def known(self) -> int:
        return len(self._numbers) + len(self._sites.signatures)

    @property
    def in_doubt(self) -> bool:
        return (self._roads or self._sites).in_doubt

    def signature(self) -> Array:
        return np.zeros(BINS) if self._roads else self._sites.signature()

    def update(self, seconds: float, vehicles: View, car: Navigation | None) -> list[Finding]:
        """Take a view that stands for `seconds`, and the pose of a sensor that has ever moved."""
        if car is None:
            counts = evidence(vehicles.windows, seconds, vehicles.courses)
            finding = self._sites.update(seconds, vehicles.numbers, counts)
            return [finding] if finding else []
        roads = self._roads = self._roads or RoadTypeDetector()
        before, doubted = roads.road_type, roads.in_doubt
        roads.update(seconds, car, vehicles.windows)
        if roads.road_type is None or roads.road_type is before:
            return ["doubt"] if roads.in_doubt and not doubted else []
        known = roads.road_type in self._numbers
        if not known:
            self._sites.last_number += 1
            self._numbers[roads.road_type] = self._sites.last_number
        named: Finding = "known" if known else "new"
        return ["change", named] if before and not roads.guessed else [named]
