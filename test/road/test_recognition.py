"""No drive sees its own future through a roads file."""

import numpy as np
import pytest
from planted import driven, weaving
from planted_roads import LAP, drive, earlier, road, samples, tracked
from scipy.ndimage import gaussian_filter1d

from driver_tl_ros import Parameters, SteeringPredictor
from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.learning.storage import Format
from driver_tl_ros.learning.workers import InlineWorker
from driver_tl_ros.road import roads as file
from driver_tl_ros.road.roads import Roads, merged
from driver_tl_ros.road.saving import SavingRoadTracker
from driver_tl_ros.road.tracker import learn

LAPS = road(*LAP * 2)
NOISY = drive(LAPS, wander=0.003)


def passes(states, roads=None):
    return [ahead.passes if ahead else 0 for ahead in tracked(states, roads)]


def resampled(states):
    """On another clock, whose ticks fall between these."""
    rows = np.array([state[:7] for state in states])
    rows = (0.7 * rows[:-1] + 0.3 * rows[1:]).tolist()
    return [
        states[n]._replace(time=n / 10, x=row[2], y=row[3], yaw_rate=row[6])
        for n, row in enumerate(rows)
    ]


COPIES = {
    "whole": NOISY,
    "cut": NOISY[233:],
    "resampled": resampled(NOISY),
    "rounded": [state._replace(x=round(state.x, 1), y=round(state.y, 1)) for state in NOISY],
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_of_a_recording_gets_only_its_own_earlier_lap(copy):
    alone = passes(COPIES[copy])
    assert passes(COPIES[copy], learn(NOISY)) == alone and max(alone) == 1


def test_a_copy_with_another_yaw_rate_is_known_by_the_noise_in_its_positions():
    errors = np.random.default_rng(2).normal(0, 0.02, len(NOISY))
    recorded, copy = (
        [state._replace(y=state.y + error) for state, error in zip(states, errors, strict=True)]
        for states in (NOISY, drive(LAPS, wander=0.003, seed=1))
    )
    assert passes(copy, learn(recorded)) == passes(copy)


def test_a_drive_without_noise_is_known_by_its_stamps_which_no_other_drive_keeps():
    states = drive(LAPS)
    assert passes(states[233:], learn(states)) == passes(states[233:])
    assert passes(states, earlier(LAPS))[100] == passes(states, learn(drive(LAPS, 12)))[100] == 2
    assert not learn(NOISY).stamps.any()


def test_other_passes_on_the_very_same_line_are_still_used():
    other = learn(drive(LAPS, wander=0.003, seed=1))
    given = passes(NOISY, merged(other, learn(NOISY)))
    assert given == passes(NOISY, other) and min(given[70:400]) == 2


@pytest.mark.parametrize("seed", [2, 5])
def test_a_pass_that_differs_only_by_small_corrections_is_another_drive(seed):
    bends = gaussian_filter1d(np.random.default_rng(0).normal(size=700), 12)

    def one_pass(seed):
        corrections = np.gradient(np.gradient(weaving(70, 2.0, seed, 0.1)))
        return aligned(driven(0.25 * bends / bends.std() + corrections))

    assert all(passes(one_pass(1), learn(one_pass(seed)))[80:650])


def test_a_later_part_of_the_recording_goes_too():
    broken = [state._replace(continuous=n not in (0, 450)) for n, state in enumerate(NOISY)]
    assert learn(broken).first.sum() == 2 and passes(broken, learn(broken)) == passes(broken)


@pytest.mark.parametrize("writer", ["car", "version 1"])
def test_a_replay_predicts_as_without_the_file_and_says_so(writer, tmp_path):
    path = tmp_path / "roads.npz"
    car = SavingRoadTracker(path, InlineWorker(1.0))
    list(map(car.update, NOISY))
    car.close()
    if writer == "version 1":
        arrays = file.FORMAT.read(path, lambda _, arrays: arrays)
        del arrays["drives"], arrays["stamps"]
        Format(file.FORMAT.name, 1).write(path, {}, arrays)

    def replay(roads):
        with SteeringPredictor(Parameters(roads=roads)) as predictor:
            made = [p.mean for each in samples(NOISY[:300]) for p in predictor.update(each)]
            return np.array(made), predictor.status().learner.notes

    (given, notes), (alone, none) = replay(str(path)), replay("")
    assert np.array_equal(given, alone) and not none
    assert "1.0 km of the remembered roads came from this same recording" in notes[0]


def test_passes_without_numbers_are_drives_of_their_own():
    both = Roads.joined([learn(drive(LAPS, wander=0.003, seed=1)), learn(NOISY)])
    assert passes(NOISY, Roads(*both.arrays[:3])) == passes(NOISY, both)
