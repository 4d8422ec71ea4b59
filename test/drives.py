"""Pieces of the demo drive, and the offline core run on them."""

import csv

from predicting import Core  # noqa: F401

from benchmarks.laps import demo_samples
from driver_tl_ros.samples import Objects, Steering

START = 1_700_000_000.0


def demo(first, last, objects=False):
    """The samples between two times, in seconds into the drive."""
    chosen = (each for each in demo_samples() if first <= each.time - START < last)
    return [each for each in chosen if objects or not isinstance(each, Objects)]


def scaled(samples, factor):
    return [s._replace(angle=s.angle * factor) if isinstance(s, Steering) else s for s in samples]


def published(folder, horizon):
    """steering.csv as {tick: angle}."""
    with (folder / "steering.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if float(row["horizon"]) == horizon]
    return {round(float(row["time"]) * 10): float(row["steering"]) for row in rows}
