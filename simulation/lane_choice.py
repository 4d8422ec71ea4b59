"""When the ego car's driver changes lane."""

from __future__ import annotations

import libsumo
import numpy as np

from driver_tl_ros.samples import PERIOD, LaneChange
from simulation.driver import Style

EGO = "ego"
SIGHT = 65.0  # metres within which a slower vehicle matters: inside the object sensors' range
SLOWER = 0.7  # m/s by which a lane must be slower to be worth leaving
EXIT_NOTICE = 24.0  # seconds before a lane ends, per lane to cross, from which the driver leaves it
LAST_CHANCE = 7.0  # seconds before it ends from which SUMO negotiates a gap
SETTLE = 4.0  # least seconds between two lane changes
# SUMO's lane-change modes: only on request and when safe; or also to keep to the route.
ON_REQUEST, FOR_THE_ROUTE = 0b1100000000, 0b1000000001
LEADERS = {1: 0b10, -1: 0b11}  # SUMO's neighbour modes, by side


class LaneChooser:
    """Passes slower vehicles, returns to the right, and changes in good time for an exit."""

    def __init__(self, style: Style, rng: np.random.Generator) -> None:
        self.done: list[LaneChange] = []
        self._style, self._rng = style, rng
        self._under_way: LaneChange | None = None
        self._ended, self._pause, self._headway = 3.0, SETTLE, style.headway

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
            self._headway = self._style.headway * self._rng.lognormal(0, 0.15)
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
        if time - self._ended < SETTLE or left <= 3:
            return
        for side in self._wanted(time, speed) if fit[lane] else [int(np.sign(offset))]:
            allowed = 0 <= lane + side < len(lanes) and (fit[lane + side] or not fit[lane])
            if allowed and vehicle.couldChangeLane(EGO, side):
                vehicle.setMaxSpeedLat(EGO, self._style.sideways * self._rng.lognormal(0, 0.15))
                vehicle.changeLaneRelative(EGO, side, 2 * PERIOD)
                return

    def _wanted(self, time: float, speed: float) -> list[int]:
        """The sides that offer a better lane, the left first, to a driver who wants `speed`."""
        vehicle, reach = libsumo.vehicle, min(self._headway * speed, SIGHT)

        def offered(leaders: list[tuple[str, float]], within: float) -> float:
            near = (vehicle.getSpeed(name) for name, gap in leaders if name and gap < within)
            return min([speed, *near])

        own = offered([vehicle.getLeader(EGO, reach) or ("", 0.0)], reach)
        beside = {
            side: offered(vehicle.getNeighbors(EGO, mode), 1.2 * reach)
            for side, mode in LEADERS.items()
        }
        sides = [side for side in beside if beside[side] > own + SLOWER]
        if time - self._ended > self._pause and beside[-1] > speed - SLOWER:
            sides.append(-1)
        return sides
