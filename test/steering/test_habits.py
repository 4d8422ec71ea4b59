"""Habits that are planted in a drive are read back from its rows."""

import math
from dataclasses import replace

import numpy as np
import pytest

from driver_tl_ros.road.ahead import RoadAhead, RoadSource
from driver_tl_ros.samples import LaneChange, Objects, State
from driver_tl_ros.steering.drive import observe
from driver_tl_ros.steering.features import REFERENCE_CAR
from driver_tl_ros.steering.habits import habits

START = 1.7e9


class GivenRoad:
    def __init__(self, road):
        self.update = lambda state, verdict: road(state.time - START)


def labelled(angle, seconds, objects=lambda time: None, road=lambda time: None, change=None):
    """The rows of a drive at 20 m/s with no yaw rate, whose lane change is reported at its end."""
    states = []
    for time in np.arange(10 * seconds) / 10:
        recent = tuple(angle(time - ago / 50) for ago in (4, 3, 2, 1, 0))
        pose = 0, 0, 0, 20.0, math.nan
        states.append(State(START + time, angle(time), *pose, recent, objects=objects(time)))

    def detector(state):
        return change if change and abs(state.time - change.end) < 0.01 else None

    return observe(states, None, GivenRoad(road), detector).rows()


@pytest.mark.parametrize("duration", [6.0, 9.0])
@pytest.mark.parametrize("kept", [200, 12])
def test_a_lane_change_s_habits_are_recovered_even_from_thinned_rows(duration, kept):
    """It starts at 10 s, 40 m behind a vehicle that is 4 m/s slower."""

    def angle(time):
        wobble = 5e-4 * math.sin(time)  # a wheel that never moves counts as frozen
        return wobble + 0.1 * math.sin(math.tau * min(max((time - 10) / duration, 0), 1))

    def ahead(time):
        return Objects(time, False, (1,), np.array([[80 - 4 * time, 0]]), None, None)

    rows = labelled(angle, 35, ahead, change=LaneChange(START + 10, START + 10 + duration, 1))
    rows = rows[rows.manoeuvre]
    peak = math.degrees(0.1 * math.tau / duration)
    assert habits(rows.thinned(kept))[:5] == pytest.approx((1, duration, peak, 2, 10), 0.04)
    assert habits(replace(rows, manoeuvre=~rows.manoeuvre)) == (0, *[None] * 5)


@pytest.mark.parametrize("lead", [0.0, 0.8])
def test_how_early_a_driver_turns_into_bends_is_recovered(lead):
    def curvature(time):
        return 0.004 * np.sin(time / 1.5)

    def road(time):
        distance = np.arange(-80.0, 120.0)
        turn = curvature(time + (distance - 0.5) / 20).cumsum()
        return RoadAhead(distance, turn - turn[80], np.ones(200), RoadSource.PATH)

    rows = labelled(lambda time: REFERENCE_CAR.angle(curvature(time + lead), 20), 40, road=road)
    assert habits(rows).bend_lead == pytest.approx(lead, abs=0.11)
