"""Every offline command on a short and a long drive, and how soon each node is up.

Run `python -m benchmarks.commands [MINUTES...]`. The drives are laps of the simulated demo drive.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.laps import demo_samples, endless
from benchmarks.rig import Rig
from benchmarks.timing import cost
from driver_tl_ros.offline.tracks.sites import bag_frames
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.report.tables import Table
from driver_tl_ros.system import topics

MINUTES = (1, 30)
COMMANDS = (
    "--help",
    "inspect bag --out car.yaml",
    "convert bag --out converted",
    "replay bag --out ann --driver ann -p trajectory.enabled:=false",
    "replay bag --out out",
    "compare out ann",
    "drivers list",
    "drivers show ann",
    "learn-roads bag --out roads.npz",
    "forget-roads roads.npz",
    "train-source bag --out source.npz",
    "export bag --out features.csv",
    "evaluate bag converted --out study --jobs 1",
    "learn-tracks tracks.csv --out model.npz",
    "predict-tracks model.npz tracks.csv --out futures.csv",
)
NODES = ("steering", "trajectory", "overlay", "navigation")


def write_inputs(minutes: int) -> None:
    """`bag` and `tracks.csv`, in the working folder."""
    end = demo_samples()[0].time + 60 * minutes
    samples = takewhile(lambda sample: sample.time < end, endless(objects=True))
    write_bag(Path("bag"), samples)
    rows = [
        (key, number, point.real, point.imag)
        for number, frame in enumerate(bag_frames(Path("bag"), Parameters()))
        for key, point in zip(frame.ids, frame.points.round(3), strict=True)
    ]
    pd.DataFrame(rows, columns=["track_id", "frame_id", "x", "y"]).to_csv("tracks.csv", index=False)


def start_up(name: str) -> float:
    """Wall seconds until the node has subscribed to its inputs."""
    with Rig() as rig:
        started = time.monotonic()
        rig.start_node(name, "use_sim_time:=true")
        rig.wait(lambda: rig.node.count_publishers(topics.DIAGNOSTICS))
        return time.monotonic() - started


def time_commands(minutes: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_STATE_HOME"] = f"{folder}/state"
        write_inputs(minutes)
        return [cost("-m", "driver_tl_ros", *command.split())[0] for command in COMMANDS]


def main() -> None:
    nodes: list[list[Any]] = [[name, min(start_up(name) for _ in range(5))] for name in NODES]
    Table("nodes", "Start-up, best of five", ["Node", "s"], nodes).show()
    lengths = [int(each) for each in sys.argv[1:]] or MINUTES
    rows = list(zip(COMMANDS, *map(time_commands, lengths), strict=True))
    columns = [f"{minutes} min, CPU s" for minutes in lengths]
    Table("commands", "Commands, start-up included", ["Command", *columns], rows).show()


if __name__ == "__main__":
    main()
