"""Lays out a network piece by piece along one route, as a driver would meet it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from driver_tl_ros.samples import Array
from simulation.geometry import SPACING, Bend, line_from, moved, reverse
from simulation.network import LANE_WIDTH, TURN_ACCELERATION, Gate, RoadNetwork, element

ARM = 90.0  # length of a side road, metres
SLIP_TURN = 0.5  # radians between a slip road and the road that it serves
STRETCH = 20  # poses of a hill road that share one speed limit


class Course:
    """Each method continues from `pose`, which is on the left border of the route's lanes."""

    def __init__(self, scenario: str) -> None:
        self.network = RoadNetwork()
        self.pose: Array = np.zeros(3)
        self.middle = self.pose  # of the road just laid
        self.route: list[str] = []
        self.scenarios: dict[int, str] = {}  # where in `route` each begins -> its name
        self.landmarks: list[Array] = []  # where roads meet
        self._node = self.network.node(self.pose)
        self._district = 0
        self._beginning: str | None = scenario
        self._lanes, self._speed = 1, 0.0

    def begin(self, scenario: str) -> None:
        self._district += 1
        self._beginning = scenario

    def road(
        self,
        bends: Sequence[Bend],
        lanes: int,
        speed: float,
        oncoming: bool = False,
        own: float = 0,
    ) -> None:
        """`own` is traffic per hour, each way, that starts and ends with this road."""
        line = line_from(self.pose, bends, transition=2.5 * speed)
        start, end = self._node, self.network.node(line[-1])
        self._follow(self.network.edge(start, end, line, lanes, speed), end, line[-1])
        self.middle, self._lanes, self._speed = line[len(line) // 2], lanes, speed
        if oncoming:
            back = self.network.edge(end, start, reverse(line), lanes, speed)
        if oncoming and own:
            self.network.entries.append(Gate(back, end, own, self._district))
            self.network.exits.append(Gate(back, start, own, self._district))

    def hill_road(self, bends: Sequence[Bend], speed: float, cornering: float) -> None:
        """One lane, on which traffic slows so as to take each bend at `cornering` m/s²."""
        line = line_from(self.pose, bends, transition=1.5 * speed)
        for first in range(0, len(line) - STRETCH, STRETCH):
            part = line[first : first + STRETCH + 1]
            curvature = np.abs(np.diff(part[:, 2])).max() / SPACING
            limit = (speed**-4 + (curvature / cornering) ** 2) ** -0.25
            end = self.network.node(part[-1])
            self._follow(self.network.edge(self._node, end, part, 1, limit), end, part[-1])
        self._lanes, self._speed = 1, speed

    def come_round(self) -> None:
        """Drive the first road again, after a `join` that ends in line with it and short of it.

        The traffic of the road joined becomes the first road's.
        """
        first = self.route[0]
        line = np.array([self.pose, np.zeros(3)])
        self.route += [self.network.edge(self._node, "n0", line, self._lanes, self._speed), first]
        self.network.entries[-1] = replace(self.network.entries[-1], district=0)

    def feed(self, per_hour: float) -> None:
        """Traffic enters on the road just laid."""
        self.network.entries.append(Gate(self.route[-1], "", per_hour, self._district))

    def drain(self, per_hour: float) -> None:
        """Traffic may leave at the end of the road just laid."""
        self.network.exits.append(Gate(self.route[-1], self._node, per_hour, self._district))

    def junction(self, kind: str, exit_: int, per_hour: float, skew: float = 0.0) -> None:
        """Crossroads of a SUMO node type. `exit_` is -1 right, 0 straight on or 1 left."""
        self.network.nodes[int(self._node[1:])].set("type", kind)
        self.landmarks.append(self.pose)
        arms = {side: moved(self.pose, turn=side * math.pi / 2 + skew) for side in (-1, 0, 1)}
        self.pose = arms.pop(exit_)
        for pose in arms.values():
            self._arm(self._node, pose, per_hour)

    def roundabout(self, radius: float, exit_: int, per_hour: float, skew: float = 0.0) -> None:
        """A one-lane ring round an island, whose first node is the end of the road just laid."""
        network, outer = self.network, radius + LANE_WIDTH / 2
        centre = moved(self.pose, ahead=outer)
        self.landmarks.append(centre)
        angles = [-math.pi, -math.pi / 2 + skew, 0.0, math.pi / 2 + skew, math.pi]
        poses = [moved(moved(centre, turn=angle), ahead=outer) for angle in angles[1:4]]
        nodes = [self._node, *(network.node(pose) for pose in poses), self._node]
        speed = math.sqrt(TURN_ACCELERATION * outer)
        ring = []
        for i in range(4):
            turns = np.linspace(angles[i], angles[i + 1], 16)
            arc = np.array([moved(moved(centre, turn=turn), ahead=radius) for turn in turns])
            ring.append(network.edge(nodes[i], nodes[i + 1], arc, 1, speed, priority=3))
        element(network.edges, "roundabout", nodes=" ".join(nodes[:4]), edges=" ".join(ring))
        for i, pose in enumerate(poses):
            if i <= exit_ + 1:
                self._follow(ring[i], nodes[i + 1], pose)
            if i != exit_ + 1:
                self._arm(nodes[i + 1], pose, per_hour)

    def join(self, lanes: int, speed: float, per_hour: float, merge: float) -> None:
        """The route is a slip road, and runs `merge` metres beside a larger road on its left."""
        self.road([(12 * self._speed * SLIP_TURN, -SLIP_TURN), (20, 0)], 1, 0.7 * speed)
        slip = self.route[-1]
        self.pose = moved(self.pose, left=lanes * LANE_WIDTH)
        line = reverse(line_from(moved(self.pose, turn=math.pi), [(8 * speed, 0)]))
        start = self.network.node(line[0])
        main = self.network.edge(start, self._node, line, lanes, speed, priority=3)
        self.network.entries.append(Gate(main, start, per_hour, self._district))
        self._merge(main, slip, lanes, speed, merge)

    def on_ramp(self, per_hour: float, merge: float) -> None:
        """A slip road joins the route from the right."""
        end = moved(self.pose, left=-self._lanes * LANE_WIDTH, turn=math.pi)
        line = reverse(line_from(end, [(20, 0), (8 * self._speed * SLIP_TURN, SLIP_TURN)]))
        start = self.network.node(line[0])
        slip = self.network.edge(start, self._node, line, 1, 0.7 * self._speed, priority=1)
        self.network.entries.append(Gate(slip, start, per_hour, self._district))
        self._merge(self.route[-1], slip, self._lanes, self._speed, merge)

    def leave(self, per_hour: float) -> None:
        """The right lane forks, and the route takes the slip road."""
        main, lanes, speed = self.route[-1], self._lanes, self._speed
        line = line_from(self.pose, [(ARM, 0)])
        end = self.network.node(line[-1])
        onward = self.network.edge(self._node, end, line, lanes, speed)
        self.network.exits.append(Gate(onward, end, per_hour, self._district))
        self.pose = moved(self.pose, left=(1 - lanes) * LANE_WIDTH)
        self.road([(0.3 * speed**2 * SLIP_TURN + 30, -SLIP_TURN), (20, 0)], 1, 0.75 * speed)
        self.network.connect(main, onward, range(lanes))
        self.network.connect(main, self.route[-1], range(1))

    def _merge(self, main: str, slip: str, lanes: int, speed: float, length: float) -> None:
        self.landmarks.append(moved(self.pose, ahead=length / 3))
        self.road([(length, 0)], lanes + 1, speed)
        self.road([(40, 0)], lanes, speed)
        wide, narrow = self.route[-2:]
        self.network.connect(main, wide, range(lanes), shift=1)
        self.network.connect(slip, wide, range(1))
        self.network.connect(wide, narrow, range(1, lanes + 1), shift=-1)

    def _arm(self, node: str, pose: Array, per_hour: float) -> None:
        network, line = self.network, line_from(pose, [(ARM, 0)])
        end = network.node(line[-1])
        out = network.edge(node, end, line, self._lanes, self._speed, priority=1)
        back = network.edge(end, node, reverse(line), self._lanes, self._speed, priority=1)
        network.exits.append(Gate(out, end, per_hour, self._district))
        network.entries.append(Gate(back, end, per_hour, self._district))

    def _follow(self, edge: str, node: str, pose: Array) -> None:
        self.route.append(edge)
        self._node, self.pose = node, pose
        if self._beginning:
            self.scenarios[len(self.route) - 1], self._beginning = self._beginning, None
