"""Runs SUMO in this process, and records the vehicles near a point or near the ego car."""

from __future__ import annotations

import tempfile
import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import libsumo
import numpy as np

from driver_tl_ros.samples import PERIOD, RATE
from simulation.network import RoadNetwork, element
from simulation.tracks import Track, smooth_track

VEHICLE_TYPES = 60
MIN_FRAMES = 20
# Sideways speed is a share of forward speed, so that nobody slides across while standing.
STEERABLE = {"lcMaxSpeedLatStanding": 0.0, "lcMaxSpeedLatFactor": 0.2}


@contextmanager
def running(network: RoadNetwork, rng: np.random.Generator, warm_up: float) -> Iterator[None]:
    """SUMO with the network's traffic, `warm_up` seconds after the roads were empty."""
    with tempfile.TemporaryDirectory() as name:
        built, demand = network.build(Path(name)), Path(name) / "demand.xml"
        ET.ElementTree(_demand(network.flows(built), rng)).write(demand)
        options = {
            "net-file": built,
            "route-files": demand,
            "seed": rng.integers(1 << 30),
            "step-length": PERIOD,
            "lanechange.duration": 4,
            "lanechange.overtake-right": True,
            "time-to-teleport": -1,
            "max-depart-delay": 5,
            "collision.action": "none",
            "xml-validation": "never",
            "no-warnings": True,
            "no-step-log": True,
        }
        libsumo.start(["sumo", *(f"--{key}={value}" for key, value in options.items())])
        try:
            libsumo.simulationStep(warm_up)
            yield
        finally:
            libsumo.close()


def _demand(flows: list[tuple[list[str], float]], rng: np.random.Generator) -> ET.Element:
    root = ET.Element("routes")
    element(root, "vType", id="ego", carFollowModel="IDM", accel=1.8, decel=2.2, speedDev=0,
            length=4.6, width=1.85, tau=0.9, lcAssertive=2.5, **STEERABLE)  # fmt: skip
    fleet = element(root, "vTypeDistribution", id="fleet")
    for i in range(VEHICLE_TYPES):
        van = rng.random() < 0.12
        element(
            fleet,
            "vType",
            id=f"type{i}",
            carFollowModel="IDM",
            length=round(rng.uniform(5.2, 6.4) if van else rng.uniform(3.9, 4.9), 1),
            width=round(rng.uniform(1.95, 2.1) if van else rng.uniform(1.7, 1.9), 2),
            accel=rng.uniform(1.0, 2.4),
            decel=rng.uniform(1.5, 2.8),
            tau=rng.uniform(0.9, 1.6),
            minGap=rng.uniform(2.0, 3.2),
            speedDev=0.1,
            maxSpeedLat=rng.uniform(0.7, 1.2),
            lcKeepRight=0.4,
            lcAssertive=rng.uniform(1.2, 2.0),
            **STEERABLE,
        )
    for i, (route, per_hour) in enumerate(flows):
        flow = element(root, "flow", id=f"flow{i}", type="fleet", period=f"exp({per_hour / 3600})",
                       departLane="free", departSpeed="avg")  # fmt: skip
        element(flow, "route", edges=" ".join(route))
    return root


class TrackRecorder:
    """Call `step` once per simulation step, then `tracks`."""

    def __init__(self, reach: float, rng: np.random.Generator) -> None:
        self.frame = 0
        self._reach, self._rng = reach, rng
        self._rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        self._sizes: dict[str, tuple[float, float]] = {}
        self._pace: dict[str, float] = {}

    def step(self, centre: tuple[float, float]) -> None:
        vehicle = libsumo.vehicle
        for name in vehicle.getIDList():
            x, y = vehicle.getPosition(name)
            if (x - centre[0]) ** 2 + (y - centre[1]) ** 2 > self._reach**2:
                continue
            if name not in self._sizes:
                self._sizes[name] = vehicle.getLength(name), vehicle.getWidth(name)
                self._pace[name] = vehicle.getSpeedFactor(name)
            self._rows[name].append((self.frame, x, y))
            if self._rng.random() < 1 / (4 * RATE):  # nobody holds a speed exactly
                vehicle.setSpeedFactor(name, self._pace[name] * self._rng.normal(1, 0.04))
        self.frame += 1

    def tracks(self) -> dict[tuple[str, int], Track]:
        """By SUMO's name and first frame: a vehicle that returns starts a new track."""
        tracks = {}
        for name, recorded in self._rows.items():
            rows = np.array(recorded)
            for part in np.split(rows, np.flatnonzero(np.diff(rows[:, 0]) > 1) + 1):
                first = int(part[0, 0])
                if len(part) >= MIN_FRAMES and np.ptp(part[:, 1:], axis=0).max() > 2:
                    tracks[name, first] = smooth_track(
                        first, part[:, 1:], self._sizes[name], self._rng
                    )
        return tracks
