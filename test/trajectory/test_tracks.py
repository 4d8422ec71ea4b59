import numpy as np
import pytest
import traffic_scenes as traffic
from hypothesis import given, strategies as st

from driver_tl_ros.trajectory.tracking.frames import Frame
from driver_tl_ros.trajectory.tracking.observer import Observer, labelled_windows
from driver_tl_ros.trajectory.tracking.windows import (
    HORIZON,
    PAST,
    TRAIL_NOW,
    Windows,
    estimate_motion,
)


def numbers(frames):
    observer = Observer()
    return [observer.view().numbers.tolist() for frame in frames if observer.follow(frame)]


def two_cars(time, ids=("a", "b")):
    return Frame(time, list(ids), np.array([20 * time, 20 * time + 3.5j]))


@given(st.sampled_from([4, 10, 12.5, 20, 100]), st.integers(0, 99), st.booleans())
def test_any_rate_jitter_and_dropouts_give_the_true_future(rate, seed, named):
    rng = np.random.default_rng(seed)
    times = (np.arange(7 * rate) + rng.uniform(-0.2, 0.2, len(np.arange(7 * rate)))) / rate
    times = times[(rng.random(len(times)) > 0.1) | (times < 1)]
    ids = ("a", "b") if named else (None, None)
    frames = [two_cars(t, ids) for t in times]
    far = [Frame(1.7e9 + f.time, f.ids, f.points * 1j + 5e6 + 4e6j) for f in frames]
    windows, tracks = labelled_windows(far, 3)
    assert set(tracks) == {0, 1}
    assert np.abs(np.abs(windows.future) - 20 * HORIZON).max() < 0.01


def test_a_track_keeps_its_number_through_a_gap_and_a_new_id():
    frames = [two_cars(t / 10) for t in range(10)] + [two_cars(t / 10, "ac") for t in range(15, 20)]
    assert numbers(frames)[-1] == [0, 1]


def test_a_parked_car_that_appears_does_not_continue_one_that_was_lost():
    frames = [Frame(0.0, ["a"], np.array([0j])), *(Frame(t / 10, [], []) for t in range(1, 5))]
    assert numbers([*frames, Frame(0.5, ["b"], np.array([6 + 0j]))])[-1] == [1]


def test_a_reused_id_starts_a_new_track():
    frames = [two_cars(t / 10) for t in range(10)]
    frames.append(Frame(1.0, ["a", "b"], np.array([20, 80j])))
    assert numbers(frames)[-1] == [0, 2]


def test_one_id_for_all_objects_is_no_id():
    frames = [two_cars(t / 10, (0, 0)) for t in range(10)]
    swapped = [f._replace(points=f.points[:: (-1) ** n]) for n, f in enumerate(frames)]
    assert numbers(swapped)[-2:] == [[0, 1], [1, 0]]


def test_a_late_message_resets_nothing_and_a_jump_back_resets_all():
    times = [5.0, 5.1, 5.2, 5.18, 5.2, 5.3, 0.0]
    assert numbers(map(two_cars, times))[-2:] == [[0, 1], [2, 3]]


def test_no_label_spans_a_break():
    frames = [two_cars(t / 10)._replace(continuous=t != 35) for t in range(70)]
    assert len(labelled_windows(frames).windows) == 0


def test_trails_are_what_earlier_vehicles_did_here():
    windows = traffic.windows(traffic.ring, 60).windows
    assert not windows.likeness[:20].any()
    found = windows[windows.likeness.max(1) > 0.85]
    best = found.trails[np.arange(len(found)), found.likeness.argmax(1)]
    assert len(found) > 100
    assert np.median(np.abs(best[:, -1] - best[:, TRAIL_NOW] - found.future[:, -1])) < 1.5


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 0.01), (0.1, 0.4)])
def test_motion_is_recovered_whatever_the_noise(noise, tolerance):
    rng, windows = np.random.default_rng(0), Windows.blank(200)
    time = np.arange(1 - PAST, 1) / 10
    windows.past[:] = 10 * time + 0.5j * time**2 + rng.normal(0, noise, (200, PAST, 2)) @ [1, 1j]
    motion = estimate_motion(windows)
    assert motion.noise.mean() == pytest.approx(noise, abs=0.01)
    assert np.abs(motion.velocity - 10).mean() < tolerance
