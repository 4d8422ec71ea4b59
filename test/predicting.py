"""The steering predictor, run offline."""

import numpy as np

from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.predictor import REFIT_DELAY, SteeringPipeline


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
