import math

import numpy as np
import pytest
from honest_drives import drive, scaled
from hypothesis import given
from hypothesis import strategies as st

from driver_tl_ros.experiments.steering.drives import aligned
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import State
from driver_tl_ros.signals.checks.plausibility import SteeringCheck, Verdict

DEGREES = math.degrees(1)
LANE_CHANGE = drive(seconds=22, speed=30, lane_changes=[12])


def judge(states, *overrides, unit=""):
    """The check at the end, and every verdict that it gave."""
    check, verdicts = SteeringCheck(load(None, overrides), unit), set()
    for state in states:
        check.update(state)
        verdicts.add(check.verdict)
    return check, verdicts - {Verdict.UNKNOWN}


@pytest.mark.parametrize(
    "states",
    [
        LANE_CHANGE,
        scaled(LANE_CHANGE, 3),
        scaled(LANE_CHANGE, 1 / 3),
        drive(seconds=20, speed=30, bend=1 / 800),
        drive(seconds=25, speed=42, lane_changes=[12], understeer=0.004, ratio=20, offset=0.2),
        drive(seconds=25, lane_changes=[12], delay=0.5),
        drive(seconds=25, lane_changes=[12], gyro_noise=0.05),
        [state._replace(yaw_rate=0.0) for state in LANE_CHANGE],
        [s._replace(speed=-s.speed, yaw=-s.yaw, yaw_rate=-s.yaw_rate) for s in LANE_CHANGE],
        [s._replace(angle=7.0) if k == 60 else s for k, s in enumerate(LANE_CHANGE)],
    ],
    ids=["plain", "x3", "/3", "bend", "understeer", "delay", "noisy", "dead", "reversing", "spike"],
)
def test_one_honest_manoeuvre_confirms(states):
    assert judge(states)[1] == {Verdict.CONFIRMED}


@given(
    st.fixed_dictionaries(
        {
            "seed": st.integers(0, 999),
            "speed": st.floats(8, 42),
            "gusts": st.floats(0, 0.6),
            "bank": st.floats(0, 0.6),
            "understeer": st.floats(0.0005, 0.004),
            "offset": st.floats(-0.2, 0.2),
            "delay": st.floats(-0.5, 0.9),
            "gyro_noise": st.sampled_from([0.001, 0.02]),
        }
    )
)
def test_honest_driving_is_never_wrong(conditions):
    assert Verdict.WRONG not in judge(drive(**conditions))[1]


def test_a_lag_in_a_slalom_is_not_a_mirror():
    def state(time):
        return State(time, 0.5 * math.sin(3 * time), 0, 0, 0, 15.0, 0.17 * math.sin(3 * time - 2.7))

    assert Verdict.WRONG not in judge(map(state, np.arange(600) / 10))[1]


def test_reversing_with_a_speed_that_has_no_sign_is_not_a_mirror():
    backwards = [
        s._replace(x=-s.speed * s.time, yaw=-s.yaw, yaw_rate=-s.yaw_rate) for s in LANE_CHANGE
    ]
    assert judge(backwards)[1] == set()


def test_standstill_and_a_straight_road_show_nothing():
    parked = [State(k / 10, 8 * math.sin(k / 20), 0, 0, 0, 0.0, 0.0) for k in range(600)]
    straight = [State(k / 10, 0.1, 0, 0, 0, 30.0, 0.0) for k in range(600)]
    assert judge(parked + straight)[1] == set()


@pytest.mark.parametrize(
    ("factor", "overrides", "unit", "remedy"),
    [
        (-1, [], "", "steering.sign:=-1"),
        (-1, ["steering.sign:=-1"], "", "steering.sign:=1"),
        (DEGREES, [], "", "steering.unit:=deg"),
        (-DEGREES, [], "", "steering.unit:=deg"),
        (1 / DEGREES, ["steering.unit:=deg"], "", "steering.unit:=rad"),
        (1 / DEGREES, [], "wheel_deg", "steering.unit:=rad"),
        (1 / 15, [], "", "steering.unit:=tyre_rad"),
        (15, [], "tyre_rad", "steering.unit:=wheel_rad"),
        (1 / 1000, [], "", "steering.scale:="),
    ],
)
def test_a_fault_names_the_one_setting_that_mends_it(factor, overrides, unit, remedy):
    check, verdicts = judge(scaled(LANE_CHANGE, factor), *overrides, unit=unit)
    assert verdicts == {Verdict.WRONG}
    assert remedy in check.message
    assert ("steering.sign" in check.message) != ("steering.unit" in check.message)


def test_an_angle_that_no_wheel_reaches_is_wrong_even_at_standstill():
    check, _ = judge([State(k / 10, 90.0 + k, 0, 0, 0, 0.0, 0.0) for k in range(10)])
    assert check.correction == {"steering.unit": "deg"}


def test_a_confirmed_signal_that_changes_its_unit_is_caught():
    assert judge(LANE_CHANGE + scaled(LANE_CHANGE, DEGREES))[0].verdict is Verdict.WRONG


@pytest.mark.parametrize("name", ["genesis_cpg_slow_lap", "genesis_rfs_path1", "rav4_standard"])
def test_real_drives(real_data, name):
    recording = Recording(real_data / "bags" / name, load(), ["steering", "navigation"])
    states = aligned(sample for _, sample in recording.samples())
    assert judge(states)[1] == {Verdict.CONFIRMED}
    for factor in (-1, DEGREES, 1 / DEGREES):
        assert judge(scaled(states[:150], factor))[0].verdict is Verdict.WRONG
        assert judge(scaled(states, factor))[1] == {Verdict.WRONG}
