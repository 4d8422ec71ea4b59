"""Each way in which learning could make predictions worse, planted in a simulated drive."""

import numpy as np
import pytest
from drives import demo
from planted import driven, echoing, weaving
from predicting import Core

from driver_tl_ros import read_samples, train_source
from driver_tl_ros.evaluation.datasets.drives import aligned
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.steering import source as sources
from driver_tl_ros.steering.adaptation import AdaptiveIWGPR
from driver_tl_ros.steering.drive import observe, run
from driver_tl_ros.steering.scoring import accuracy


@pytest.fixture(scope="module")
def method():
    return AdaptiveIWGPR.of(sources.load())


def planted(angles, speed, day):
    return observe(aligned(driven(angles, speed, start=86_400.0 * day)))


def errors(drive, change):
    """(horizons,) over the first two minutes."""
    return accuracy(change[:1200], drive.change[:1200], 0.0).mse


def with_over_without(method, earlier, drive):
    profile = None
    for each in earlier:
        profile = run(each, method, profile).profile
    assert len(profile.rows) > 100
    ours, blank = (errors(drive, run(drive, method, each).change) for each in (profile, None))
    return ours / blank


@pytest.mark.parametrize(
    "angles, speed",
    [
        (weaving(200, 9, 1, size=1.2), 7.0),
        (weaving(200, 5, 2, size=2.5), 2.0),
        (echoing(200, 1, 3), 28.0),
    ],
    ids=["a town", "a car park", "the opposite habit on the same motorway"],
)
def test_an_odd_drive_does_not_spoil_the_next(method, angles, speed):
    motorway = planted(echoing(120, -1, 0), 28.0, 2)
    assert with_over_without(method, [planted(angles, speed, 1)], motorway).max() < 1.1


def test_a_real_town_drive_does_not_spoil_the_open_road(method, real_data):
    town, road = (
        observe(aligned(read_samples(real_data / "csv" / f"udacity_{name}.csv")))
        for name in ("town", "road_a")
    )
    assert with_over_without(method, [town], road).max() < 1.05


def test_more_earlier_driving_teaches_more(method):
    days = [planted(echoing(40, -1, day, 0.004), 28.0, day) for day in range(1, 10)]
    today = planted(echoing(30, -1, 0, 0.004), 28.0, 10)
    one, nine = (with_over_without(method, days[-count:], today)[7] for count in (1, 9))
    assert nine < 0.95 * one < 0.9


def test_a_good_source_is_not_spoilt():
    drives = [planted(echoing(200, -1, seed), 20.0, seed) for seed in range(4)]
    source = sources.train({str(n): drive.rows() for n, drive in enumerate(drives[1:])})
    made = run(drives[0], AdaptiveIWGPR.of(source))
    ours, frozen = (errors(drives[0], each) for each in (made.change, made.source_change))
    assert (ours / frozen).max() < 1.03 and frozen[7] < 0.8 * errors(drives[0], 0 * made.change)[7]


def stored(samples):
    core = Core("driver:=ann").feed(samples)
    core.predictor.close()
    return core


@pytest.mark.parametrize("first, last", [(0, 60), (23.4, 50)], ids=["whole", "cut"])
def test_a_replay_does_not_see_itself_in_the_profile(first, last):
    stored(demo(0, 60))
    again, fresh = stored(demo(first, last)), Core().feed(demo(first, last))
    assert again.means == pytest.approx(fresh.means, abs=1e-9)
    assert "came from this same recording" in again.status.learner.notes[0]


def test_only_the_same_recording_is_left_out_though_all_start_at_zero():
    monday, tuesday = (driven(weaving(60, 1.5, seed), start=0.0) for seed in (1, 2))
    stored(monday)
    first, second, fresh = stored(tuesday), stored(tuesday), Core().feed(tuesday)
    assert not first.status.learner.notes and second.status.learner.notes
    assert second.means == pytest.approx(first.means, abs=1e-6)
    assert np.abs(first.means - fresh.means).max() > 0.01


@pytest.mark.parametrize("also_tuesday", [True, False])
def test_a_replay_does_not_see_itself_in_the_source(also_tuesday, tmp_path):
    monday, tuesday = (driven(weaving(40, 1.5, seed), start=0.0) for seed in (1, 2))
    for name, samples in {"ann/monday": monday, "ann/tuesday": tuesday}.items():
        write_bag(tmp_path / name, samples)
    train_source([tmp_path / ("ann" if also_tuesday else "ann/monday")], tmp_path / "leaky")
    train_source([tmp_path / "ann/tuesday"], tmp_path / "sound")
    leaky = Core(f"source:={tmp_path}/leaky").feed(monday)
    sound = Core(*[f"source:={tmp_path}/sound"] * also_tuesday).feed(monday)
    frozen = [np.array([each.source_mean for each in core.predictions]) for core in (leaky, sound)]
    assert frozen[0][50:] == pytest.approx(frozen[1][50:], abs=1e-6)
    assert np.abs(frozen[0][:50] - frozen[1][:50]).max() > 0.01
    (note,) = leaky.status.learner.notes
    assert "came from this same recording" in note and ("built-in" in note) != also_tuesday
    assert not sound.status.learner.notes
