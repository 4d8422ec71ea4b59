"""Real nodes under abuse: `python -m benchmarks.survival kills [COUNT]|disks`.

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

from benchmarks.laps import PER_SECOND, endless
from benchmarks.rig import LEARNING, WORKER, Rig, alive, as_live, named
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import Navigation, Sample, Steering
from driver_tl_ros.steering import profile
from driver_tl_ros.system import topics


def kills(count: int = 200) -> Table:
    """SIGKILL the steering node: every fourth time during a save, else at a random moment."""
    chance, samples, ann = random.Random(0), as_live(endless()), profile.Profile("ann")
    mid_save = lost = orphans = deaf = 0
    known: set[int] = set()
    with Rig() as rig:
        for number in range(1, count + 1):
            node = rig.start_node("steering", "driver:=ann")
            rig.await_report()
            rig.heard[topics.NEXT].clear()
            family, leftovers = node.children(recursive=True), _partial_files(ann)
            # Each save has a temporary file of its own name. Some finish before the fatal one.
            saves: set[Path] = set()
            fatal, started = chance.randint(1, 2), time.monotonic()
            life = chance.uniform(0, 0.5) if number % 4 else 6.0
            while len(saves) < fatal and time.monotonic() - started < (
                life if rig.predicted_until else 5
            ):
                rig.drive(islice(samples, PER_SECOND // 5))
                saves |= _partial_files(ann) - leftovers
            rig.kill(node)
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
    folder, samples = os.environ["XDG_STATE_HOME"], as_live(endless())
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
            message = rig.statuses[LEARNING].message.replace(folder, "...")
            mend()
            recovery = _drive_until(rig, samples, lambda: rig.statuses[LEARNING].level == b"\0")
            rows.append(
                [name, len(rig.heard[topics.NEXT]) / (driven + recovery) / 10, recovery, message]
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


if __name__ == "__main__":
    trials: dict[str, Callable[..., Table]] = {"kills": kills, "disks": disks}
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        trials[sys.argv[1]](*map(int, sys.argv[2:])).show()
