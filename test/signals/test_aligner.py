import copy
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.samples import Automation, Navigation, Objects, Steering
from driver_tl_ros.signals.aligner import Aligner, SceneBuilder

T0 = 1.7e9


def drive(start=0.0, end=5.0, steering_rate=83.0, navigation_rate=20.0):
    """The wheel at a tenth of the time, and the car northbound at 20 m/s."""
    samples = [Steering(T0 + t, t / 10) for t in np.arange(start, end, 1 / steering_rate).tolist()]
    samples += [
        Navigation(T0 + t, 0.0, 20 * t, math.pi / 2, 20.0, 0.0)
        for t in np.arange(start + 0.003, end, 1 / navigation_rate).tolist()
    ]
    return sorted(samples, key=lambda sample: sample.time)


def objects(time, position, in_world):
    return Objects(T0 + time, in_world, (1,), np.array([position]), np.zeros(1), np.ones((1, 2)))


def arriving(samples, delay_of):
    return sorted(samples, key=lambda sample: sample.time + delay_of(sample))


def ticks(states):
    return [round((state.time - T0) * 10) for state in states]


@given(st.floats(5, 1000), st.floats(2.5, 200), st.floats(0, 0.7))
def test_any_rates_and_latency_give_every_tick_interpolated(
    steering_rate, navigation_rate, latency
):
    samples = drive(0, 4, steering_rate, navigation_rate)
    states = aligned(arriving(samples, lambda sample: latency * isinstance(sample, Navigation)))
    assert ticks(states)[:35] == list(range(1, 36))
    assert [state.continuous for state in states] == [False] + [True] * (len(states) - 1)
    for state in states:
        time = state.time - T0
        assert state.recent_angles == pytest.approx(
            (time - np.arange(4, -1, -1) * 0.02) / 10, abs=1e-6
        )
        assert state.y == pytest.approx(20 * time, abs=1e-4)


@given(st.integers(20, 450), st.sampled_from([-1e9, -30.0, 0.8, 30.0, 1e9]))
def test_repeats_a_late_message_and_one_wild_stamp_change_nothing(index, error):
    samples = drive()
    expected = aligned(samples)
    wild = samples[index]._replace(time=samples[index].time + error)
    spoilt = [*samples[:index], wild, *samples[index:]]
    spoilt[10], spoilt[12] = spoilt[12], spoilt[10]
    states = aligned(each for sample in spoilt for each in (sample, sample))
    assert ticks(states) == ticks(expected)
    assert np.array([state[1:7] for state in states]) == pytest.approx(
        np.array([state[1:7] for state in expected]), abs=1e-5
    )
    assert all(state.continuous for state in states[1:])


@pytest.mark.parametrize("kind", [Steering, Navigation])
def test_nothing_is_made_up_across_a_gap(kind):
    states = aligned(s for s in drive(0, 8) if not (isinstance(s, kind) and 2 < s.time - T0 < 5))
    assert not set(ticks(states)) & set(range(21, 50))
    assert set(range(52, 79)) <= set(ticks(states))
    assert sum(not state.continuous for state in states) == 2


@pytest.mark.parametrize("start", [-1e6, 0.0, 1e8])
def test_a_jump_of_the_clock_starts_a_new_stretch(start):
    states = aligned(
        drive(10, 13) + [each._replace(time=each.time + start) for each in drive(0, 3)]
    )
    assert 56 <= len(states) <= 60
    assert sum(not state.continuous for state in states) == 2


@pytest.mark.parametrize("offset", [18.0, -2.0])
def test_clocks_apart_give_no_state_and_name_the_remedy(offset):
    aligner = Aligner()
    assert not [
        s
        for each in drive(0, 30)
        for s in aligner.add(each._replace(time=each.time + offset * isinstance(each, Navigation)))
    ]
    fault = aligner.fault({"navigation": "/odometry"})
    assert float(fault.split()[-3]) == pytest.approx(-offset, abs=0.06)
    assert fault.startswith("/odometry is stamped") and fault.endswith("to navigation.time_offset")


def test_heading_crosses_the_wrap_without_a_spike():
    def turning(each):
        return each._replace(yaw=math.remainder(3 + (each.time - T0) / 10, math.tau))

    states = aligned(turning(each) if isinstance(each, Navigation) else each for each in drive())
    assert np.diff([state.yaw for state in states]) == pytest.approx(0.01, abs=1e-5)


@pytest.mark.parametrize("in_world", [False, True])
def test_late_objects_are_matched_by_stamp_and_absent_ones_are_unknown(in_world):
    times = [t for t in np.arange(0.1, 6, 0.1).tolist() if not 2 < t < 4]
    frames = [objects(t, (-3.5, 20 * t + 30) if in_world else (30, 3.5), in_world) for t in times]
    samples = arriving(drive(0, 7) + frames, lambda sample: 0.15 * isinstance(sample, Objects))
    states = dict(zip(ticks(aligned(samples)), aligned(samples), strict=True))
    assert len(states) == 69
    assert states[35].objects is None
    assert states[15].objects.positions[0] == pytest.approx([30, 3.5], abs=1e-3)
    builder = SceneBuilder()
    scenes = [scene for sample in samples for scene in builder.add(sample)]
    assert np.array([scene.objects.positions[0] for scene in scenes]) == pytest.approx(
        np.array([(-3.5, 20 * t + 30) for t in times]), abs=1e-3
    )


def test_a_moved_origin_breaks_the_scenes_once():
    samples = [
        s._replace(x=500.0) if isinstance(s, Navigation) and s.time > T0 + 2.01 else s
        for s in drive()
    ]
    builder = SceneBuilder()
    frames = [objects(t / 10, (30, 0), False) for t in range(1, 45)]
    scenes = [
        scene for sample in arriving(samples + frames, lambda _: 0) for scene in builder.add(sample)
    ]
    assert [round(scene.objects.time - T0, 1) for scene in scenes if not scene.continuous] == [
        0.1,
        2.1,
    ]


def test_objects_on_another_clock_are_reported():
    builder = SceneBuilder()
    for sample in drive():
        builder.add(sample)
        if isinstance(sample, Navigation):
            builder.add(objects(sample.time - T0 + 18, (30, 0), False))
    assert "add -18.00 to objects.time_offset" in builder.fault({})


def test_automation_holds_its_last_value():
    states = aligned(
        arriving(
            [*drive(), Automation(T0 + 1, True), Automation(T0 + 3, False)],
            lambda s: -0.01 * isinstance(s, Automation),
        )
    )
    assert ticks(state for state in states if state.automated) == list(range(10, 30))


def automated(messages, end=10.0):
    """The ticks that are not the driver's, and the aligner; `messages` are (arrival, sample)."""
    timed = [(each.time - T0, each) for each in drive(0, end)] + list(messages)
    aligner = Aligner()
    states = [s for _, each in sorted(timed, key=lambda item: item[0]) for s in aligner.add(each)]
    return ticks(state for state in states if state.automated), aligner


@pytest.mark.parametrize("arrivals", [[0.0], np.arange(0, 10, 0.1).tolist()], ids=["once", "often"])
def test_automation_that_is_stamped_ahead_leaves_nothing_to_learn(arrivals):
    found, aligner = automated((t, Automation(T0 + t + 37, t < 5)) for t in arrivals)
    assert found == list(range(1, 100))
    assert "to automation.time_offset" in aligner.warning({})
    assert "37.0 s ahead" in aligner.warning({})


def test_a_latched_message_counts_however_old_it_is():
    messages = [(0, Automation(T0 - 900, True)), (2.9, Automation(T0 + 3, False))]
    found, aligner = automated(messages)
    assert found == list(range(1, 30))
    assert not aligner.warning({})


def test_a_periodic_automation_signal_that_falls_silent_is_unknown():
    found, _ = automated((t - 0.01, Automation(T0 + t, False)) for t in np.arange(0, 4, 0.1))
    assert found[0] in (70, 71) and found[-1] == 99


def test_each_steering_sample_reaches_the_check_once():
    samples = drive(0, 3, steering_rate=7.0)
    readings = [each for state in aligned(samples) for each in state.readings]
    assert readings == [s for s in samples if isinstance(s, Steering)][1 : len(readings) + 1]
    assert len(readings) >= 19


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: s._replace(x=11.0, y=48 + s.y / 111e3), "degrees of latitude"),
        (lambda s: s._replace(x=-2.7e6 + 0.3 * s.y, y=-4.3e6 + 0.5 * s.y), "ECEF"),
        (lambda s: s._replace(y=7.0), "frozen"),
        (lambda s: s._replace(y=0.0), "no position"),
        (lambda s: s._replace(yaw=0.0), "heading"),
    ],
)
def test_a_false_track_gives_no_scenes_and_says_why(change, cause):
    builder = SceneBuilder()
    samples = [change(s) if isinstance(s, Navigation) else s for s in drive()]
    frames = [objects(t / 10, (30, 0), False) for t in range(1, 45)]
    scenes = [s for each in arriving(samples + frames, lambda _: 0) for s in builder.add(each)]
    assert all(scene.objects.time < T0 + 1.5 for scene in scenes)
    assert cause in builder.fault({})


@pytest.mark.parametrize(
    "bad", [Steering(T0 + 2.0, math.nan), Navigation(T0 + 2.0, 0, 40, math.nan, math.inf, 0)]
)
def test_a_sample_that_is_not_finite_is_dropped(bad):
    assert aligned(arriving([*drive(), bad], lambda _: 0)) == aligned(drive())
    with pytest.raises(TypeError, match="not a sample"):
        Aligner().add((1.0, 2.0))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_made_in_mid_drive_goes_on_alike_and_apart(clone):
    times = np.arange(100, 104, 0.013).tolist()
    samples = [
        sample
        for t in times
        for sample in (Steering(t, math.sin(t)), Navigation(t, t, 0, 0.1, 1.0, 0.0, z=2 * t))
    ]
    aligner = Aligner()
    for sample in samples[:301]:
        aligner.add(sample)
    first, second = (
        [state for sample in samples[301:] for state in each.add(sample)]
        for each in (aligner, clone(aligner))
    )
    assert len(first) == 20 and first == second
    assert [state.z for state in first] == pytest.approx([2 * state.time for state in first])
