"""Where the ego car means to go: its trip through SUMO's traffic, with its lane changes."""

from __future__ import annotations

from dataclasses import dataclass

import libsumo
import numpy as np

from driver_tl_ros.samples import PERIOD, LaneChange
from simulation.course import Course
from simulation.driver import Style
from simulation.sumo_run import Recorder, running
from simulation.tracks import Track

EGO = "ego"
REACH = 130.0  # metres: beyond the sensors, so that what they see is well smoothed
WARM_UP = 150.0
MAX_DURATION = 1200.0
EXIT_NOTICE = 24.0  # seconds before a lane ends, per lane to cross, from which the driver leaves it
LAST_CHANCE = 7.0  # seconds before it ends from which SUMO negotiates a gap
SETTLE = 4.0  # least seconds between two lane changes
# SUMO's lane-change modes: only on request and when safe; or also to keep to the route.
ON_REQUEST, FOR_THE_ROUTE = 0b1100000000, 0b1000000001


@dataclass(frozen=True)
class Journey:
    ego: Track
    others: list[Track]
    lane_changes: list[LaneChange]
    scenarios: list[tuple[float, str]]  # when each begins


def travel(course: Course, style: Style, rng: np.random.Generator) -> Journey:
    recorder, chooser, vehicle = Recorder(REACH, rng), _LaneChooser(style, rng), libsumo.vehicle
    ahead, scenarios = dict(course.scenarios), []
    with running(course.network, rng, WARM_UP):
        libsumo.route.add(EGO, course.route)
        vehicle.add(EGO, EGO, EGO, departPos="70", departLane="free", departSpeed="avg")
        vehicle.setSpeedFactor(EGO, style.pace)
        while EGO not in vehicle.getIDList():
            libsumo.simulationStep()
        while EGO in vehicle.getIDList():
            time = recorder.frame * PERIOD
            if time > MAX_DURATION:
                raise RuntimeError(f"the ego car is stuck on {vehicle.getRoadID(EGO)}")
            if scenario := ahead.pop(vehicle.getRoadID(EGO), None):
                scenarios.append((time, scenario))
            chooser.step(time)
            recorder.step(vehicle.getPosition(EGO))
            libsumo.simulationStep()
    tracks = recorder.tracks()
    return Journey(tracks.pop((EGO, 0)), list(tracks.values()), chooser.done, scenarios)


class _LaneChooser:
    """Changes lane every so often where there is a gap, and in good time for an exit."""

    def __init__(self, style: Style, rng: np.random.Generator) -> None:
        self.done: list[LaneChange] = []
        self._style, self._rng = style, rng
        self._under_way: LaneChange | None = None
        self._ended, self._pause = 0.0, 7.0

    def step(self, time: float) -> None:
        vehicle = libsumo.vehicle
        if sideways := vehicle.getLateralSpeed(EGO):
            start = self._under_way.start if self._under_way else time
            self._under_way = LaneChange(start, time, 1 if sideways > 0 else -1)
            return
        if self._under_way:
            self.done.append(self._under_way)
            self._under_way, self._ended = None, time
            self._pause = SETTLE + self._rng.uniform(0.3, 1.7) * self._style.patience
        if vehicle.getRoadID(EGO).startswith(":"):  # inside a junction
            return
        lane, speed = vehicle.getLaneIndex(EGO), vehicle.getAllowedSpeed(EGO)
        position = vehicle.getLanePosition(EGO)
        lanes = [
            ((length - position) / speed, offset)
            for _, length, _, offset, *_ in vehicle.getBestLanes(EGO)
        ]
        fit = [left > EXIT_NOTICE * abs(offset) for left, offset in lanes]
        left, offset = lanes[lane]
        vehicle.setLaneChangeMode(
            EGO, FOR_THE_ROUTE if offset and left < LAST_CHANCE else ON_REQUEST
        )
        if time - self._ended < (self._pause if fit[lane] else SETTLE):
            return
        sides = self._rng.permutation([-1, 1]) if fit[lane] else [np.sign(offset)]
        for side in map(int, sides):
            wanted = 0 <= lane + side < len(lanes) and (fit[lane + side] or not fit[lane])
            if wanted and left > 3 and vehicle.couldChangeLane(EGO, side):
                vehicle.setMaxSpeedLat(EGO, self._style.sideways * self._rng.lognormal(0, 0.15))
                vehicle.changeLaneRelative(EGO, side, 2 * PERIOD)
                return
