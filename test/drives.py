"""Pieces of the demo drive, and the offline core run on them."""

import csv

import numpy as np

from benchmarks.laps import demo_samples
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.samples import Objects, Steering
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.predictor import REFIT_DELAY, SteeringPipeline

START = 1_700_000_000.0


def demo(first, last, objects=False):
    """The samples between two times, in seconds into the drive."""
    chosen = (each for each in demo_samples() if first <= each.time - START < last)
    return [each for each in chosen if objects or not isinstance(each, Objects)]


def scaled(samples, factor):
    return [s._replace(angle=s.angle * factor) if isinstance(s, Steering) else s for s in samples]


class Core:
    """The offline pipeline, with all that it said."""

    def __init__(self, *overrides, worker=None, in_car=False):
        parameters = load(None, overrides)
        self.said, self.lane_changes = [], []
        drivers = Drivers(parameters, worker or InlineWorker(REFIT_DELAY), in_car)
        self.pipeline = SteeringPipeline(
            parameters, drivers, self.said.append, self.lane_changes.append
        )

    def feed(self, samples):
        for sample in samples:
            self.pipeline.add(sample)
        return self

    @property
    def adapter(self):
        return self.pipeline.adapter

    @property
    def means(self):
        return np.array([prediction.mean for prediction in self.said])

    def by_tick(self):
        return {round(each.state.time * 10): each for each in self.said}


def published(folder, horizon):
    """steering.csv as {tick: angle}."""
    with (folder / "steering.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if float(row["horizon"]) == horizon]
    return {round(float(row["time"]) * 10): float(row["steering"]) for row in rows}
