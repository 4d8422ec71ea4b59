from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import linear_sum_assignment

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation import lane_changes
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import LaneChange

changes = st.lists(
    st.builds(
        lambda start, length, direction: LaneChange(start, start + length, direction),
        st.integers(0, 40),
        st.integers(2, 14),
        st.sampled_from([-1, 1]),
    ),
    min_size=1,
    max_size=8,
)


@given(changes, changes)
def test_matching_is_as_large_as_the_best_assignment(found, labels):
    allowed = np.array(
        [
            [
                side == way and end - start <= 12 and start - 4 <= (first + last) / 2 <= end + 2
                for first, last, way in labels
            ]
            for start, end, side in found
        ]
    )
    best = allowed[linear_sum_assignment(allowed, maximize=True)].sum()
    assert lane_changes.matches(found, labels) == best


def test_every_method_scores_on_a_clean_trip_in_the_uah_layout(tmp_path):
    trip = tmp_path / "D1" / "20150101-1km-D1-NORMAL-MOTORWAY"
    trip.mkdir(parents=True)
    time = np.arange(0, 80, 0.1)
    across = 1.75 * (np.tanh((time - 25) / 1.3) - np.tanh((time - 55) / 1.3))
    ones = np.ones_like(time)
    files = {
        "RAW_ACCELEROMETERS": [time, np.gradient(across, 0.1) / 25],
        "RAW_GPS": [time, 90 * ones],
        "PROC_VEHICLE_DETECTION": [time, -ones],
        "PROC_LANE_DETECTION": [time, 1.75 - (across + 1.75) % 3.5, ones, ones, ones],
        "EVENTS_LIST_LANE_CHANGES": [[25, 55, 70], [-1, 1, 1]],  # the last never happened
    }
    for name, columns in files.items():
        np.savetxt(trip / f"{name}.txt", np.transpose(columns))
    (table,) = lane_changes.run([tmp_path], tmp_path / "out", Inputs(), 1, Fleet(1))
    assert {row[1] for row in table.rows} == set(lane_changes.METHODS)
    for row in table.rows:
        assert row[2:] == pytest.approx([3, 1.0, 2 / 3, 0.8])


def test_no_data_is_one_clear_line(tmp_path):
    with pytest.raises(UserError, match="UAH-DriveSet"):
        lane_changes.run([], tmp_path, Inputs(), 1, Fleet(1))


def test_a_bad_bag_is_named_and_costs_only_its_own_row(tmp_path):
    bags = [tmp_path / "absent", Path("demo")]
    (table,) = lane_changes.run(bags, tmp_path, Inputs(), 1, Fleet(1))
    assert [row[0] for row in table.rows] == ["demo"]
    assert table.rows[0][3] >= 15
    assert "absent" in table.note


def test_alarms_are_joined_and_judged_by_their_start_and_side():
    time, scores = np.arange(36000) / 10, np.zeros((36000, 2))
    labels = [LaneChange(at - 4, at + 4, 1) for at in (100, 200, 300, 400)]
    scores[[970, 985], 0] = 1  # one alarm, and early
    scores[1995, 0] = 1  # true, but late
    scores[2980, 1] = 1  # on the wrong side
    scores[3900:3990, 0] = 1  # early, but it began too soon to be true
    score = lane_changes.alarms([lane_changes.IntentTrace(time, scores, labels)], 0.5)
    assert (score.early, score.false_alarms) == pytest.approx((0.5, 2))
