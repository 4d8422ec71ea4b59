"""Memory, refit time and latency over an accelerated drive: `python -m benchmarks.long_drive`.

All the nodes are driven as fast as the steering node answers. Each hour ends with half a minute in
real time, for the latency and the median memory. An argument gives the hours, by default 8.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import psutil
from sensor_msgs.msg import JointState

from benchmarks.laps import PER_SECOND, endless
from benchmarks.latency import answers
from benchmarks.rig import LEARNING, TRAJECTORY, WORKER, Rig, as_live, named
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import Navigation, Objects, Sample, Steering
from driver_tl_ros.system import topics

REAL_TIME = 30  # s of each hour
COLUMNS = ["Hour", "Ticks", "Steering, MB", "Its worker", "Trajectory, MB", "Its worker"]
COLUMNS += ["Refit and save, CPU ms", "Trajectories, CPU ms a tick", "Latency, ms", "p99"]


def in_real_time(
    rig: Rig, samples: Iterable[Sample], processes: list[psutil.Process]
) -> tuple[list[float], list[float]]:
    """Each process's median memory in MB, and the steering node's latencies in ms."""
    collect = answers(rig, topics.NEXT, JointState, 0.1)
    time.sleep(1)
    sent: dict[int, int] = {}
    newest, memory, offset = {Steering: 0.0, Navigation: 0.0}, [], None
    for index, sample in enumerate(samples):
        offset = offset or time.monotonic() - sample.time
        time.sleep(max(sample.time + offset - time.monotonic(), 0))
        newest |= {kind: sample.time for kind in newest if isinstance(sample, kind)}
        sent.setdefault(10 * int(10 * min(newest.values()) + 1e-5), time.time_ns())
        rig.send(sample)
        if index % 100 == 0:
            memory.append([each.memory_info().rss / 1e6 for each in processes])
    return np.median(memory, axis=0).tolist(), collect(sent)[1:]


def main(hours: int = 8) -> None:
    rows: list[list[Any]] = []
    samples, per_second = as_live(endless(objects=True)), PER_SECOND + 10
    with Rig() as rig, tempfile.TemporaryDirectory() as state:
        rig.environment["XDG_STATE_HOME"] = state
        run = rig.command("run", "--driver", "ann", "--no-rviz")
        rig.connect(Navigation, Objects, node=TRAJECTORY)
        rig.connect(Steering, Navigation, Objects)
        (steering,), (trajectory,) = named(run, "steering"), named(run, "trajectory")
        (worker,), (trainer,) = named(steering, WORKER), named(trajectory, WORKER)
        before = np.zeros(3)
        for hour in range(1, hours + 1):
            rig.heard[topics.NEXT].clear()
            rig.drive(islice(samples, (3600 - REAL_TIME) * per_second))
            memory, delays = in_real_time(
                rig,
                islice(samples, REAL_TIME * per_second),
                [steering, worker, trajectory, trainer],
            )
            rig.spin(1.0)
            count = sum(int(rig.value(LEARNING, f"refits {n}")) for n in ("adopted", "rejected"))
            now = np.array([count, *(1e3 * sum(p.cpu_times()[:2]) for p in (worker, trajectory))])
            (refits, refitting, forecasting), before = now - before, now
            ticks = len(rig.heard[topics.NEXT])
            times = [refitting / refits, forecasting / ticks, *np.percentile(delays, [50, 99])]
            rows.append([hour, ticks, *memory, *times])
            print(np.round(rows[-1], 2).tolist(), file=sys.stderr)
    Table("long_drive", "An accelerated drive", COLUMNS, rows).show()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
