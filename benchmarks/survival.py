"""Real nodes under abuse: `python -m benchmarks.survival kills|disks|hours [COUNT]`.

`disks` mounts a small file system, so run it under `unshare -rm`.
"""

from __future__ import annotations

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.laps import endless
from benchmarks.rig import Rig, alive, named, seconds
from driver_tl_ros.nodes import topics
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import Navigation, Objects, Sample, Steering
from driver_tl_ros.steering import profile

PER_SECOND = 75  # steering and navigation samples
LEARNING = "steering learning"
WORKER = "driver_tl_ros.process_worker"


def kills(count: int = 200) -> Table:
    """SIGKILL the steering node: every fourth time during a save, else at a random moment."""
    chance, samples, ann = random.Random(0), endless(), profile.Profile("ann")
    mid_save = lost = orphans = deaf = 0
    known: set[int] = set()
    with Rig() as rig:
        for number in range(1, count + 1):
            node = rig.start_node("steering", "driver:=ann")
            rig.wait(lambda: rig.statuses)
            rig.heard[topics.NEXT].clear()
            family, leftovers = node.children(recursive=True), _partial_files(ann)
            # Each save has a temporary file of its own name. Some finish before the fatal one.
            saves: set[Path] = set()
            fatal, started = chance.randint(1, 2), time.monotonic()
            life = chance.uniform(0, 0.5) if number % 4 else 6.0
            while len(saves) < fatal and time.monotonic() - started < (
                life if rig.predicted_until else 5
            ):
                rig.drive(islice(samples, PER_SECOND // 5), patience=0.02)
                saves |= _partial_files(ann) - leftovers
            node.kill()
            node.wait()
            rig.spin(0.2)
            deaf += not rig.predicted_until
            orphans += any(map(alive, family))
            mid_save += bool(_partial_files(ann) - leftovers)
            stored = set(ann.load().manoeuvres.tolist())
            lost += bool(known - stored)
            known = stored
            row = [number, mid_save, len(known), lost, len(ann.file.notes), orphans, deaf]
            print(row, file=sys.stderr)
    columns = ["Kills", "During a save", "Lane changes stored", "Profiles lost", "Unreadable"]
    columns += ["Workers left", "Restarts that heard nothing"]
    return Table("kills", "SIGKILL of the steering node", columns, [row])


def _partial_files(stored: profile.Profile) -> set[Path]:
    return set(stored.file.path.parent.glob("..*.partial"))


def disks() -> Table:
    """A full and then a read-only state folder, each mended while the node runs."""
    folder, samples = os.environ["XDG_STATE_HOME"], endless()
    rows: list[list[Any]] = []
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "state", folder], check=True)
    filler = Path(folder, "filler")

    def remount(option: str) -> Callable[[], Any]:
        return lambda: subprocess.run(["mount", "-o", f"remount,{option}", folder], check=True)

    def fill() -> None:
        subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=4k"], stderr=subprocess.DEVNULL)

    with Rig() as rig:
        node = rig.start_node("steering", "driver:=ann")
        rig.connect(Steering, Navigation)
        for name, harm, mend in (
            ("Full disk", fill, filler.unlink),
            ("Read-only folder", remount("ro"), remount("rw")),
            ("Hung worker", lambda: named(node, WORKER)[0].suspend(), lambda: None),
        ):
            rig.spin(0.5)
            rig.heard[topics.NEXT].clear()
            harm()
            driven = _drive_until(rig, samples, lambda: rig.statuses[LEARNING].level != b"\0")
            said = rig.statuses[LEARNING].message.replace(folder, "...")
            mend()
            recovery = _drive_until(rig, samples, lambda: rig.statuses[LEARNING].level == b"\0")
            rows.append(
                [name, len(rig.heard[topics.NEXT]) / (driven + recovery) / 10, recovery, said]
            )
    subprocess.run(["umount", folder], check=True)
    return Table(
        "disks",
        "Faults",
        ["Fault", "Ticks answered", "Recovered after, s of driving", "Diagnostics"],
        rows,
    )


def _drive_until(rig: Rig, samples: Iterator[Sample], condition: Callable[[], bool]) -> int:
    for elapsed in range(1, 3600):
        rig.drive(islice(samples, PER_SECOND))
        rig.spin(0.1)
        if condition():
            return elapsed
    raise TimeoutError(rig.output)


def hours(count: int = 8) -> Table:
    """All the nodes, driven as fast as the steering node answers."""
    rows, samples = [], endless(objects=True)
    with Rig() as rig:
        run = rig.command("run", "--driver", "ann", "--no-rviz")
        rig.wait(lambda: "trajectories" in rig.statuses)
        rig.connect(Steering, Navigation, Objects)
        (steering,), (trajectory,) = named(run, "steering"), named(run, "trajectory")
        (worker,) = named(steering, WORKER)
        before = np.zeros(4)
        for hour in range(1, count + 1):
            rig.heard[topics.NEXT].clear()
            rig.drive(islice(samples, 3600 * (PER_SECOND + 10)))
            rig.spin(1.0)
            refits = sum(
                int(rig.value(LEARNING, f"refits {kind}")) for kind in ("adopted", "rejected")
            )
            now = np.array([refits, _cpu(worker), _cpu(steering), _cpu(trajectory)])
            refits, refitting, predicting, forecasting = now - before
            before, ticks = (
                now,
                len({seconds(each.header.stamp) for each in rig.heard[topics.NEXT]}),
            )
            memory = [
                each.memory_info().rss / 1e6
                for each in (steering, worker, trajectory, *trajectory.children())
            ]
            rows.append(
                [
                    hour,
                    ticks,
                    *memory,
                    1e3 * refitting / refits,
                    1e3 * predicting / ticks,
                    1e3 * forecasting / ticks,
                ]
            )
            print(rows[-1], file=sys.stderr)
    columns = ["Hour", "Ticks", "Steering, MB", "Its worker", "Trajectory, MB", "Its worker"]
    columns += ["Refit and save, ms", "Steering, ms a tick", "Trajectory, ms a tick"]
    return Table("hours", "An accelerated drive (CPU times)", columns, rows)


def _cpu(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


if __name__ == "__main__":
    trials: dict[str, Callable[..., Table]] = {"kills": kills, "disks": disks, "hours": hours}
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        trials[sys.argv[1]](*map(int, sys.argv[2:])).show()
