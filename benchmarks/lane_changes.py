"""The lane-change detector's cost, beside the aligner that feeds it.

python -m benchmarks.lane_changes
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.laps import demo_samples
from driver_tl_ros.experiments.steering.drives import aligned
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.signals.alignment.aligner import Aligner
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector

REPEATS = 5


def microseconds(make: Callable[[], Callable[[Any], object]], items: Sequence[Any]) -> np.ndarray:
    """Each call's least time over the repeats, which leaves out other programs' interruptions."""
    times = np.empty((REPEATS, len(items)))
    for row in times:
        call = make()
        for i, item in enumerate(items):
            start = time.perf_counter()
            call(item)
            row[i] = time.perf_counter() - start
    return times.min(axis=0) * 1e6


def main() -> None:
    samples = demo_samples()
    states = aligned(samples)
    costs = {
        "aligner": microseconds(lambda: Aligner().add, samples),
        "detector": microseconds(lambda: LaneChangeDetector().update, states),
    }
    rows: list[list[Cell]] = [[name, c.sum() / len(states), c.max()] for name, c in costs.items()]
    Table(
        "lane_changes", "The demo drive", ["part", "µs per state", "slowest call, µs"], rows
    ).show()


if __name__ == "__main__":
    main()
