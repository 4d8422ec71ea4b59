"""The steering predictor, run offline."""

import numpy as np

from benchmarks.laps import demo_samples
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.samples import LaneChange
from driver_tl_ros.signals.checks.verdict import Belief, Verdict
from driver_tl_ros.steering.predictor import SteeringPredictor


def rejecting_late(check, state):
    """For `SignalCheck.update`: stops believing 20 s into the demo, and rejects from 26 to 30."""
    start = demo_samples()[0].time // 1
    time = state.time - start
    belief = Belief.REJECTED if 26 <= time < 30 else Belief.CONFIRMED
    until = start + (20 if 20 < time < 31 else time - 1)
    check.verdict = Verdict(belief, believed_until=until, suspect_from=until)
    return check.verdict


class Core:
    """A steering predictor, with all that it has returned."""

    def __init__(self, *overrides, **options):
        self.predictions, self.events = [], []
        self.predictor = SteeringPredictor(
            load(None, overrides), on_event=self.events.append, **options
        )

    def feed(self, samples):
        for sample in samples:
            self.predictions += self.predictor.update(sample)
        return self

    @property
    def status(self):
        return self.predictor.status()

    @property
    def buffer(self):
        return self.predictor.learner.state

    @property
    def lane_changes(self):
        return [each for each in self.events if isinstance(each, LaneChange)]

    @property
    def means(self):
        return np.array([prediction.mean for prediction in self.predictions])

    def by_tick(self):
        return {round(each.time * 10): each for each in self.predictions}
