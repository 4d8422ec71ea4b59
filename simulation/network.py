"""A road network and its traffic demand, written as the files that SUMO reads."""

from __future__ import annotations

import subprocess
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sumo
import sumolib

from driver_tl_ros.samples import Array

LANE_WIDTH = 3.5
TURN_ACCELERATION = 2.2  # m/s² sideways, which sets the speed through junctions
THROUGH_SHARE = 0.1  # how much less an exit in the next district attracts


@dataclass(frozen=True)
class Gate:
    """An edge where traffic enters or leaves."""

    edge: str
    node: str  # its outer end; nobody leaves where they came in
    per_hour: float
    district: int


@dataclass
class RoadNetwork:
    nodes: ET.Element = field(default_factory=lambda: ET.Element("nodes"))
    edges: ET.Element = field(default_factory=lambda: ET.Element("edges"))
    connections: ET.Element = field(default_factory=lambda: ET.Element("connections"))
    entries: list[Gate] = field(default_factory=list)
    exits: list[Gate] = field(default_factory=list)

    def node(self, pose: Array, kind: str = "priority") -> str:
        name = f"n{len(self.nodes)}"
        element(self.nodes, "node", id=name, x=pose[0], y=pose[1], type=kind)
        return name

    def edge(
        self, start: str, end: str, line: Array, lanes: int, speed: float, priority: int = 2
    ) -> str:
        """A one-way road whose lanes lie to the right of `line`. Lane 0 is the rightmost."""
        name = f"e{len(self.edges)}"
        shape = " ".join(f"{x:.3f},{y:.3f}" for x, y, _ in line)
        attributes = {"from": start, "to": end, "numLanes": lanes, "priority": priority}
        element(self.edges, "edge", id=name, shape=shape, speed=speed, **attributes)
        return name

    def connect(self, start: str, end: str, lanes: range, shift: int = 0) -> None:
        for lane in lanes:
            attributes = {"from": start, "to": end, "fromLane": lane, "toLane": lane + shift}
            element(self.connections, "connection", **attributes)

    def build(self, folder: Path) -> Path:
        """Run netconvert, and return the network file."""
        path = folder / "roads.net.xml"
        command = [f"{sumo.SUMO_HOME}/bin/netconvert", f"--output-file={path}"]
        for kind, root in (
            ("node", self.nodes),
            ("edge", self.edges),
            ("connection", self.connections),
        ):
            ET.ElementTree(root).write(folder / f"{kind}.xml")
            command.append(f"--{kind}-files={folder / kind}.xml")
        command += [
            f"--default.lanewidth={LANE_WIDTH}",
            f"--junctions.limit-turn-speed={TURN_ACCELERATION}",
            "--default.junctions.radius=7",
            "--junctions.internal-link-detail=12",
            "--tls.cycle.time=50",
            "--precision=3",
            "--no-turnarounds",
            "--offset.disable-normalization",
            "--xml-validation=never",
            "--no-warnings",
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return path

    def flows(self, built: Path) -> list[tuple[list[str], float]]:
        """Routes with their vehicles per hour: each entry's, shared among the exits it reaches."""
        net = sumolib.net.readNet(str(built))
        flows = []
        for entry in self.entries:
            routes = []
            for gate in self.exits:
                share = {0: 1.0, 1: THROUGH_SHARE}.get(gate.district - entry.district)
                path, _ = net.getShortestPath(net.getEdge(entry.edge), net.getEdge(gate.edge))
                if share and path and gate.node != entry.node:
                    routes.append(([edge.getID() for edge in path], share * gate.per_hour))
            total = sum(weight for _, weight in routes)
            flows += [(route, entry.per_hour * weight / total) for route, weight in routes]
        return flows


def element(parent: ET.Element, tag: str, **attributes: Any) -> ET.Element:
    return ET.SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})
