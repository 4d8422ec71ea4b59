"""What the signal check withholds of sound drives, and what it costs.

python -m benchmarks.signal_check [RECORDING or a public data set's folder]...
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable
from pathlib import Path

from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.evaluation.drivers import find_data_sets
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import State
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.signals.checks.verdict import Tally
from driver_tl_ros.signals.roles import REQUIRED


def measure(name: str, drives: Iterable[list[State]]) -> None:
    total, worst, seconds = Tally(), 0.0, 0.0
    for states in filter(None, drives):
        check, start = SignalCheck(Parameters()), time.process_time()
        verdicts = [check.update(state) for state in states]
        seconds += time.process_time() - start
        worst = max(worst, sum(each.rejected for each in verdicts) / len(states))
        for verdict in verdicts:
            total.add(verdict)
    print(
        f"{name}: {total.rejected} of {total.ticks} ticks withheld, {worst:.1%} of the worst "
        f"drive, {seconds / total.ticks * 1e6:.0f} us a tick"
    )
    for note in total.notes():
        print(f"    {note}")


def main() -> None:
    for path in map(Path, sys.argv[1:] or ["demo"]):
        found = find_data_sets(path) if path.is_dir() else []
        for data in found:
            measure(data.name, (entry.read().states() for entry in data.entries))
        if not found:
            samples = Recording(path, Parameters(), REQUIRED).samples()
            measure(path.name, [aligned(sample for _, sample in samples)])


if __name__ == "__main__":
    main()
