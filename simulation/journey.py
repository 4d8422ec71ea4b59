"""Where the ego car means to go: its trip through SUMO's traffic, with its lane changes."""

from __future__ import annotations

from dataclasses import dataclass

import libsumo
import numpy as np

from driver_tl_ros.samples import PERIOD, Array, LaneChange
from simulation.course import Course
from simulation.driver import Style
from simulation.lane_choice import EGO, LaneChooser
from simulation.sumo_run import TrackRecorder, running
from simulation.tracks import Track, smooth_track

REACH = 130.0  # metres: beyond the sensors, so that what they see is well smoothed
WARM_UP = 150.0
MAX_DURATION = 1200.0


@dataclass(frozen=True)
class Journey:
    ego: Track
    others: list[Track]
    lane_changes: list[LaneChange]
    scenarios: list[tuple[float, str]]  # when each begins
    lane: Array  # (n, 2) the middle of the car's lane in each frame, so it jumps in a lane change


def travel(course: Course, style: Style, rng: np.random.Generator) -> Journey:
    recorder, chooser, vehicle = TrackRecorder(REACH, rng), LaneChooser(style, rng), libsumo.vehicle
    ahead, scenarios, bumper, lane = dict(course.scenarios), [], [], []
    with running(course.network, rng, WARM_UP):
        libsumo.route.add(EGO, course.route)
        while EGO not in vehicle.getIDList():
            if EGO not in vehicle.getLoadedIDList():  # SUMO drops a car that finds no gap in time
                vehicle.add(EGO, EGO, EGO, departPos="70", departLane="free", departSpeed="avg")
                vehicle.setSpeedFactor(EGO, style.pace)
            libsumo.simulationStep()
        while EGO in vehicle.getIDList():
            time, road = recorder.frame * PERIOD, vehicle.getRoadID(EGO)
            if time > MAX_DURATION:
                raise RuntimeError(f"the ego car is stuck on {road}")
            if scenario := ahead.pop(vehicle.getRouteIndex(EGO), None):
                scenarios.append((time, scenario))
            bumper.append(vehicle.getPosition(EGO))
            place = vehicle.getLanePosition(EGO), vehicle.getLaneIndex(EGO)
            lane.append(libsumo.simulation.convert2D(road, *place))
            chooser.step(time)
            recorder.step(bumper[-1])
            libsumo.simulationStep()
    tracks = recorder.tracks()
    size = tracks.pop((EGO, 0)).size
    ego = smooth_track(0, np.array(bumper), size, rng, style.rounding, 2 + 4 * style.rounding)
    return Journey(ego, list(tracks.values()), chooser.done, scenarios, np.array(lane))
