"""Scenarios as a moving car meets them: the type of road, from its own motion and the traffic's."""

from __future__ import annotations

import math
from enum import Enum

import numpy as np

from driver_tl_ros.samples import PERIOD, Array, Navigation
from driver_tl_ros.trajectory.tracking.windows import PAST, Windows


class RoadType(Enum):
    TOWN = "town"
    ROUNDABOUTS = "roundabouts"
    COUNTRY = "country road"
    MOTORWAY = "motorway"


TYPES = list(RoadType)
# Evidence for each RoadType, in nats a second. Set by hand on simulated drives, the development
# drives of KITTI and R3, and the speeds of UAH-DriveSet's drivers D1-D3.
SPEEDS = (9.0, 14.0, 16.0, 19.0, 22.0, 27.0, 31.0)  # m/s
BY_SPEED = (
    (0.0, 0.0, 0.0, -0.2, -0.9, -1.2, -1.2),
    (-0.2, -0.6, -1.0, -1.2, -1.5, -1.5, -1.5),
    (-0.45, -0.3, 0.0, 0.0, 0.0, 0.0, -0.6),
    (-0.4, -0.4, -0.3, 0.0, 0.0, 0.0, 0.0),
)
ONCOMING = np.array([0.0, 0.0, 0.0, -1.5])  # in the next lane
ABREAST = np.array([0.0, -0.3, -0.5, 0.0])  # traffic in the next lane goes the same way
FAST_BEND = np.array([-0.3, -0.3, 0.0, -0.3])  # tighter than a motorway's, and taken at speed
REVERSAL = np.array([0.0, 7.0, 0.0, 0.0])  # nats for one tight turn straight after its opposite
# Where nothing else tells types apart, prefer the one on which the speed is usual.
USUAL_SPEEDS = np.array([10.0, 10.0, 19.0, 28.0])  # m/s
SPEED_PENALTY = 0.005  # nats a second for each m/s off those

CHANGED = 16.0  # nats by which another type must have led
RECENT = 6.0  # s over which the evidence for naming a type is averaged
FIRST_NAMING = 8.0  # s of driving before the first type is named
TENTATIVE = 120.0  # s of driving for which a first type that has never led is only a guess
ACCELERATING = 2.0  # m/s above the recent speed: the car is still on its way to a faster road
CRAWLING = 2.5  # m/s; a queue looks the same on every road
TIGHT, BEND = 1 / 30, 1 / 300  # 1/m
BETWEEN_TURNS = 3.0  # s
NEXT_LANE = 2.2, 5.5  # m from the car's own line


class RoadTypeDetector:
    """A cumulative-sum test (Page 1954) of each other type against the present one."""

    def __init__(self) -> None:
        self.road_type: RoadType | None = None
        self.guessed = True  # so that another type is a correction, and not a change
        self._leads, self._recent, self._total = np.zeros((3, len(RoadType)))
        self._best = np.zeros(len(RoadType))  # the first type's greatest lead over each
        self._seconds = self._speed = 0.0
        self._turn = 0.0, -math.inf  # the latest tight turn's sign, and its time

    @property
    def in_doubt(self) -> bool:
        return self.road_type is None or bool(self._leads.max() > CHANGED / 2)

    def update(self, seconds: float, ego: Navigation, vehicles: Windows) -> None:
        """Take the car's state and the vehicles around it, as they were for `seconds`."""
        if ego.speed < CRAWLING:
            return
        self._seconds += seconds
        evidence = self._evidence(seconds, ego, vehicles)
        gain = seconds / min(self._seconds, RECENT)
        penalty = SPEED_PENALTY * np.abs(ego.speed - USUAL_SPEEDS)
        self._recent += gain * (evidence / seconds - penalty - self._recent)
        self._speed += gain * (ego.speed - self._speed)
        steady = ego.speed < self._speed + ACCELERATING
        if self.road_type is None:
            if self._seconds > FIRST_NAMING * (1 if steady else 3):
                # One S-bend does not make a district of roundabouts.
                self.road_type = TYPES[np.where(REVERSAL, -np.inf, self._recent).argmax()]
            return
        evidence -= evidence[TYPES.index(self.road_type)]
        self._leads = (self._leads + evidence).clip(0)
        self._total += evidence
        self._best = np.maximum(self._best, -self._total)
        likeliest = int(self._recent.argmax())
        if self._leads[likeliest] > CHANGED * (1 if steady else 2):
            self.guessed &= bool(self._seconds < TENTATIVE and self._best[likeliest] < CHANGED / 4)
            self.road_type, self._leads = TYPES[likeliest], np.zeros(len(RoadType))
            self._best += np.inf

    def _evidence(self, seconds: float, ego: Navigation, vehicles: Windows) -> Array:
        rates = np.array([np.interp(ego.speed, SPEEDS, row) for row in BY_SPEED])
        aside = np.abs(vehicles.road[:, 0])
        speeds = np.abs(vehicles.past[:, 0]) / ((PAST - 1) * PERIOD)
        on_known_road = np.abs(vehicles.road[:, 1]) > 0.2
        beside = (aside > NEXT_LANE[0]) & (aside < NEXT_LANE[1]) & on_known_road
        along = vehicles.ego[beside & (speeds > 6) & (vehicles.age > 4), 1].real
        rates += ONCOMING * (along < 0).any() + ABREAST * (along > 0).any()
        curvature = ego.yaw_rate / ego.speed
        rates += FAST_BEND * (abs(curvature) > BEND and ego.speed > SPEEDS[1])
        evidence: Array = rates * seconds
        if abs(curvature) > TIGHT and ego.speed < SPEEDS[0]:
            (sign, time), self._turn = self._turn, (math.copysign(1, curvature), self._seconds)
            evidence += REVERSAL * (sign != self._turn[0] and self._seconds - time < BETWEEN_TURNS)
        return evidence
