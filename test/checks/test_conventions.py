"""Sign, scale and response of steering."""

import math

import numpy as np
import pytest
from faults import Checked
from honest_drives import drive, scaled, steered, winding

from driver_tl_ros.samples import Navigation, State
from driver_tl_ros.signals.checks.verdict import Belief

DEGREES = math.degrees(1)
LANE_CHANGE = drive(seconds=22, speed=30, lane_changes=[12])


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
        [state._replace(x=0.0, y=0.0) for state in LANE_CHANGE],
    ],
    ids=["plain", "x3", "/3", "bend", "understeer", "delay", "noisy", "no position"],
)
def test_one_honest_manoeuvre_confirms(states):
    checked = Checked(states)
    assert checked.verdict.confirmed and not checked.withheld.any()
    assert checked.verdicts[0].believed_until == -math.inf
    assert checked.learnt[:-40].all()


def test_a_lag_in_a_slalom_is_not_a_mirror():
    def state(time):
        yaw, rate = -0.17 / 3 * math.cos(3 * time - 2.7), 0.17 * math.sin(3 * time - 2.7)
        return State(time, 0.5 * math.sin(3 * time), 0, 0, yaw, 15.0, rate)

    assert not Checked(map(state, np.arange(600) / 10)).withheld.any()


def test_standstill_and_a_straight_road_show_nothing():
    parked = [State(k / 10, 8 * math.sin(k * math.pi / 60), 0, 0, 0, 0.0, 0.0) for k in range(600)]
    straight = [State(60 + k / 10, 0.0, 0, 0, 0, 30.0, 0.0) for k in range(600)]
    assert Checked(parked).beliefs == Checked(straight).beliefs == {Belief.UNCONFIRMED}


@pytest.mark.parametrize(
    ("factor", "overrides", "unit", "remedy"),
    [
        (-1, [], "", ("steering.sign", -1)),
        (-1, ["steering.sign:=-1"], "", ("steering.sign", 1)),
        (DEGREES, [], "", ("steering.unit", "deg")),
        (-DEGREES, [], "", ("steering.unit", "deg")),
        (1 / DEGREES, ["steering.unit:=deg"], "", ("steering.unit", "rad")),
        (1 / DEGREES, [], "wheel_deg", ("steering.unit", "rad")),
        (1 / 15, [], "", ("steering.unit", "tyre_rad")),
        (15, [], "tyre_rad", ("steering.unit", "wheel_rad")),
        (1 / 1000, [], "", ("steering.scale", pytest.approx(1000, rel=0.25))),
    ],
)
def test_a_fault_names_the_one_setting_that_mends_it(factor, overrides, unit, remedy):
    checked = Checked(scaled(LANE_CHANGE, factor), *overrides, unit=unit)
    assert checked.verdict.remedy == (remedy,)
    assert Belief.CONFIRMED not in checked.beliefs and not checked.learnt.any()


def test_the_data_cannot_tell_a_mirrored_wheel_from_a_mirrored_world():
    verdict = Checked(scaled(LANE_CHANGE, -1)).verdict
    assert verdict.blame == ""
    assert "cannot tell" in verdict.message and "navigation.axes:=ned" in verdict.message


def test_an_angle_that_no_wheel_reaches_is_wrong_even_at_standstill():
    checked = Checked([State(k / 10, 90.0 + k / 10, 0, 0, 0, 0.0, 0.0) for k in range(10)])
    assert checked.withheld.all()
    assert checked.verdict.remedy == (("steering.unit", "deg"),)


@pytest.mark.parametrize(("ratio", "understeer"), [(12, 0.0008), (20, 0.003)])
def test_a_planted_response_is_recovered(ratio, understeer):
    def speed(time):
        return 17 + 10 * np.sin(time / 15)

    def angle(time):
        return (np.sin(0.5 * time) + np.sin(0.21 * time)) * 4 / speed(time)

    samples = steered(angle, speed, 200, 10, ratio, understeer)
    off = [s if isinstance(s, Navigation) else s._replace(angle=s.angle + 0.05) for s in samples]
    response = Checked(off).check.response
    speeds = np.array([8.0, 25.0])
    truth = ratio * 2.7 * (1 + understeer * speeds**2)
    assert response.per_curvature(speeds) == pytest.approx(truth, rel=0.07)
    assert response.offset == pytest.approx(0.05, abs=0.01)
    assert response.uncertainty < 0.08
    assert response.curvature(response.angle(0.01, 20.0), 20.0) == pytest.approx(0.01)


def test_without_a_yaw_rate_steering_is_learnt_but_never_confirmed():
    def blind(each):
        return each._replace(x=math.nan, y=math.nan, yaw=0.0, yaw_rate=math.nan)

    checked = Checked(blind(s) if isinstance(s, Navigation) else s for s in winding(20))
    assert checked.beliefs == {Belief.UNCONFIRMED}
    assert checked.learnt[:-30].all()
    assert "no yaw rate" in checked.verdict.reason


def test_a_jump_back_in_time_takes_back_what_was_vouched_for():
    checked = Checked(LANE_CHANGE + LANE_CHANGE[:5])
    assert checked.verdict.believed_until < 0 < checked.verdicts[-6].believed_until
