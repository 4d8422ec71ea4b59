"""The cost of lane-change detection, path and intent, beside the aligner that feeds them.

python -m benchmarks.lane_changes
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from benchmarks.laps import demo_samples
from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import RATE
from driver_tl_ros.signals.aligner import Aligner
from driver_tl_ros.steering.features import REFERENCE_CAR
from driver_tl_ros.steering.horizons import HORIZONS
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector
from driver_tl_ros.steering.path_and_intent import PathAndIntent
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.steering.results import SteeringPrediction

REPEATS = 5
BATCH = 2 * RATE  # ticks, as in the predictor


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


def path_and_intent(batch: int) -> Callable[[], Callable[[SteeringPrediction], None]]:
    """Detection, path and intent with their learning, predicted `batch` ticks at a time."""

    def make() -> Callable[[SteeringPrediction], None]:
        core, ticks, angles = PathAndIntent(None), count(1), np.zeros((batch, len(HORIZONS)))

        def call(each: SteeringPrediction) -> None:
            core.observe(each.state, each.road, REFERENCE_CAR, own=True)
            if (tick := next(ticks)) % batch == 0:
                core.predict(angles, angles, angles)
            if tick % BATCH == 0:
                core.learn(each.time)

        return call

    return make


def main() -> None:
    samples = demo_samples()
    states = aligned(samples)
    predictor = SteeringPredictor(batched=True)
    made = [each for state in states for each in predictor.advance(state)]
    roadless = [each._replace(road=None) for each in made]
    costs = {
        "aligner": microseconds(lambda: Aligner().add, samples),
        "detector": microseconds(lambda: LaneChangeDetector().update, states),
        "detector, path and intent, replay, no road": microseconds(
            path_and_intent(BATCH), roadless
        ),
        "detector, path and intent, replay": microseconds(path_and_intent(BATCH), made),
        "detector, path and intent, live": microseconds(path_and_intent(1), made),
    }
    rows: list[list[Cell]] = [[name, c.sum() / len(states), c.max()] for name, c in costs.items()]
    Table(
        "lane_changes", "The demo drive", ["part", "µs per state", "slowest call, µs"], rows
    ).show()


if __name__ == "__main__":
    main()
