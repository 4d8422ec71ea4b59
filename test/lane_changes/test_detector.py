import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import driver_tl_ros
from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.evaluation.lane_changes import detect, matches
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import PERIOD, LaneChange, State
from driver_tl_ros.steering.lane_changes.detector import LaneChangeDetector, OvertakingHabit
from driver_tl_ros.steering.lane_changes.readings import RoadReading

DATA = Path(driver_tl_ros.__file__).parent / "data"
TIME = np.arange(600) * PERIOD
LANE = 3.5


def shift(at, metres=LANE, duration=5.0):
    """Sideways position of a minimum-jerk move, a shape that the network was not trained on."""
    phase = np.clip((TIME - at) / duration + 0.5, 0, 1)
    return metres * phase**3 * (10 - 15 * phase + 6 * phase**2)


def drive(across, speed=25.0, bend=0.0, **signals):
    """`bend` is the road's sideways acceleration."""
    speeds = np.broadcast_to(speed, TIME.shape)
    sideways = np.gradient(across + 0 * TIME, PERIOD) + np.cumsum(bend + 0 * TIME) * PERIOD
    yaws = 1.0 + sideways / max(np.abs(speeds).max(), 1.0)
    rates = np.gradient(yaws, PERIOD)
    return [
        State(time, 0.0, 0.0, 0.0, yaws[i], speeds[i], rates[i], (), i > 0)._replace(
            **{name: values[i] for name, values in signals.items()}
        )
        for i, time in enumerate(TIME)
    ]


def turned_by(states, turn):
    rates = np.diff(turn, prepend=0) / PERIOD
    return [
        state._replace(yaw=state.yaw + yaw, yaw_rate=state.yaw_rate + rate)
        for state, yaw, rate in zip(states, turn, rates, strict=True)
    ]


def offsets(across):
    return (across + LANE / 2) % LANE - LANE / 2


def directions(states):
    return [change.direction for change in detect(states)]


def bag_states(path):
    return aligned(sample for _, sample in Recording(path, Inputs()).samples())


@given(
    at=st.floats(10, 45),
    direction=st.sampled_from([-1, 1]),
    speed=st.floats(8, 38),
    duration=st.floats(4, 7),
    bend=st.floats(-0.6, 0.6),
)
def test_a_planted_change_is_reported_once_and_soon(at, direction, speed, duration, bend):
    detector = LaneChangeDetector()
    states = drive(direction * shift(at, duration=duration), speed, bend)
    ((now, change),) = [(s.time, found) for s in states if (found := detector.update(s))]
    assert change.direction == direction
    assert (change.start + change.end) / 2 == pytest.approx(at, abs=1.0)
    assert change.end - change.start <= 12
    assert 0 <= now - change.end <= 6.5


@given(st.integers(0, 1000))
@settings(max_examples=10)
def test_a_mirrored_drive_gives_mirrored_changes(seed):
    across = shift(15) - shift(35) + np.random.default_rng(seed).normal(0, 0.003, len(TIME))
    found = detect(drive(across))
    assert len(found) == 2
    mirrored = [change._replace(direction=-change.direction) for change in detect(drive(-across))]
    np.testing.assert_allclose(mirrored, found, atol=1e-3)


def test_two_lanes_in_a_row_are_two_changes():
    assert directions(drive(shift(20) + shift(26))) == [1, 1]


@pytest.mark.parametrize("speed", [8, 15, 25])
@pytest.mark.parametrize("hold", [4, 8, 15])
@pytest.mark.parametrize("acceleration", [1.0, 2.5])
def test_s_bends_are_not_lane_changes(speed, hold, acceleration):
    knots = 10 + np.cumsum([0, 2, hold, 3, hold, 2])
    bend = np.interp(TIME, knots, acceleration * np.array([0, 1, 1, -1, -1, 0]))
    assert not detect(drive(0.0, speed, bend))


@pytest.mark.parametrize("degrees", [66, -90])
def test_swinging_out_of_a_junction_turn_is_no_change(degrees):
    def turned(states, at):
        return turned_by(states, shift(at, math.radians(degrees), 7.0))

    states = drive(shift(35), speed=np.interp(TIME, [28, 33], [6, 15]))
    assert directions(turned(states, 5)) == [1]
    assert directions(turned(states, 25)) == []


def test_a_real_junction_turn(real_data):
    log = np.loadtxt(real_data / "csv" / "openlka_silverado_04.csv", delimiter=",", skiprows=1)
    rows = np.column_stack([log, np.cumsum(log[:, 3]) * PERIOD]).tolist()
    assert not detect(
        State(t, angle, 0, 0, yaw, speed, rate) for t, angle, speed, rate, yaw in rows
    )


def test_moving_within_the_lane_is_no_change():
    assert not detect(drive(shift(20, 1.0, 4) - shift(35, 1.0, 4)))


@pytest.mark.parametrize("speed", [0.0, 1.0, -8.0])
def test_nothing_at_a_standstill_or_in_reverse(speed):
    across = shift(25)
    assert not detect(drive(across, speed))
    assert not detect(drive(across, speed, lane_offset=offsets(across)))


def test_wild_heading_readings_change_nothing():
    wild = 0.4 * np.isin(np.arange(len(TIME)), [102, 103, 255, 450])
    assert directions(turned_by(drive(shift(30)), wild)) == [1]


def test_a_jump_in_time_forgets_the_manoeuvre_under_way():
    states = drive(shift(30))
    assert directions(states[:310] + states) == [1]


def test_memory_does_not_grow():
    detector, sizes = LaneChangeDetector(), []
    for lap in range(12):
        for state in drive(shift(15) - shift(35)):
            detector.update(state._replace(time=state.time + 60 * lap, continuous=True))
        sizes.append(len(pickle.dumps(detector)))
    assert sizes[-1] < 1.02 * sizes[3]


@pytest.mark.parametrize("duration", [4, 12, 25])
def test_the_camera_sees_even_a_slow_change(duration):
    across = -shift(25, duration=duration)
    (change,) = detect(drive(across, lane_offset=offsets(across)))
    assert change.direction == -1
    assert (change.start + change.end) / 2 == pytest.approx(25, abs=0.2)


@pytest.mark.parametrize("blind", [0.5, 2.5, 30])
def test_a_camera_may_lose_the_lane_at_the_line(blind):
    across = shift(25)
    seen = np.where(np.abs(TIME - 24.8 - blind / 2) < blind / 2, math.nan, offsets(across))
    assert directions(drive(across, lane_offset=seen)) == [1]


def test_a_camera_glitch_and_a_touch_of_the_line_are_no_change():
    across = shift(30, 1.5) - shift(36, 1.5)
    seen = across.copy()
    seen[100:102] = 1.6
    seen[150:170] = -9  # a code for no lane
    assert not detect(drive(across, lane_offset=seen))


def test_the_camera_overrules_a_road_that_jogs_by_a_lane():
    assert not detect(drive(shift(25), lane_offset=0 * TIME))


@pytest.mark.parametrize("lost", [5, 23.5])
def test_motion_takes_over_from_a_blind_camera(lost):
    across = shift(25)
    seen = np.where(lost < TIME, math.nan, across)
    assert directions(drive(across, lane_offset=seen)) == [1]


def test_the_indicator_tips_doubtful_cases_only():
    def found(metres, signal):
        shown = np.where(np.abs(TIME - 24) < 2.5, signal, 0)
        return len(detect(drive(shift(25, metres, 6.5), indicator=shown.tolist())))

    sizes = np.arange(0, 3.6, 0.25)
    signalled, unsignalled = ([found(size, signal) for size in sizes] for signal in (1, 0))
    assert signalled[0] == 0
    assert unsignalled[-1] == 1
    assert sum(signalled) > sum(unsignalled)


def test_the_demo_drive():
    truth = json.loads((DATA / "demo_truth.json").read_text())["lane_changes"]
    found = detect(bag_states(DATA / "demo"))
    hits = matches(found, [LaneChange(**change) for change in truth])
    assert hits >= max(15, len(truth) - 2)
    assert len(found) - hits <= 3


@pytest.mark.parametrize("name", ["genesis_cpg_slow_lap", "genesis_rfs_path1", "rav4_standard"])
def test_real_drives_without_lane_changes(real_data, name):
    assert len(detect(bag_states(real_data / "bags" / name))) <= 1


@pytest.mark.parametrize("overtaking_side", [1, -1])
def test_the_overtaking_side_is_learnt(overtaking_side):
    habit = OvertakingHabit()
    for _ in range(5):
        habit.weigh(overtaking_side, 25.0, 28.0, odds=2.0)
        habit.weigh(-overtaking_side, 28.0, 26.0, odds=2.0)
    for _ in range(20):  # doubtful ones teach nothing
        habit.weigh(-overtaking_side, 25.0, 28.0, odds=-1.0)
    assert habit.weigh(overtaking_side, 25.0, 28.0, odds=-1.0) > 0.5
    assert habit.weigh(-overtaking_side, 25.0, 28.0, odds=-1.0) < -0.5
    assert habit.weigh(overtaking_side, 10.0, 13.0, odds=-1.0) == 0


def reports(states, bends):
    """The directions reported on a road that is known to take `bends`."""
    detector = LaneChangeDetector()
    roads = [RoadReading(bend, bend, 1.0, 0.3) for bend in bends]
    return [change.direction for change in map(detector.update, states, roads) if change]


def test_a_known_road_tells_a_change_from_a_jog_of_the_road():
    jog = np.gradient(np.gradient(shift(35), PERIOD), PERIOD)
    states = drive(shift(35))
    assert directions(states) == [1]
    assert not reports(states, jog)
    assert reports(states, 0 * jog) == [1]


def test_a_heading_that_is_pulled_to_the_satellites_course_changes_nothing():
    states = drive(shift(30))
    assert detect([s._replace(yaw=s.yaw + 0.02 * math.sin(s.time)) for s in states]) == detect(
        states
    )
