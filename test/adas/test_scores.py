import numpy as np
import pytest

from driver_tl_ros.experiments.steering import intent_scores
from driver_tl_ros.samples import LaneChange


def test_alarms_are_joined_and_judged_by_their_start_and_side():
    time, scores = np.arange(36000) / 10, np.zeros((36000, 2))
    labels = [LaneChange(at - 4, at + 4, 1) for at in (100, 200, 300, 400)]
    scores[[970, 985], 0] = 1  # one alarm, and early
    scores[1995, 0] = 1  # true, but late
    scores[2980, 1] = 1  # on the wrong side
    scores[3900:3990, 0] = 1  # early, but it began too soon to be true
    score = intent_scores.alarms([intent_scores.IntentTrace(time, scores, labels)], 0.5)
    assert (score.early, score.false_alarms) == pytest.approx((0.5, 2))
