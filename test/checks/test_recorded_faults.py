"""Faults put into a real drive, through `inspect` and the reading for a source model."""

import math
from itertools import compress, islice

import numpy as np
import pytest
from faults import Checked, spoilt
from honest_drives import as_samples, winding
from vehicle_messages import joint, odometry, record

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.sources import _read
from driver_tl_ros.offline.states import bag_states
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.inspection import Inspection
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Steering


def synthetic(folder, *fault):
    entries = [
        ("/wheel", s.time, joint(s.angle, s.time))
        if isinstance(s, Steering)
        else ("/odom", s.time, odometry(*s[:6]))
        for s in spoilt(winding(40, rate=10), *fault)
    ]
    return record(folder, entries)


def test_a_source_model_loses_only_the_rows_of_a_passing_fault(tmp_path):
    whole = _read(synthetic(tmp_path / "a", "stepped", 0, 0), load(), None, 1)
    learnt = _read(synthetic(tmp_path / "b", "invalid", 120, 126), load(), None, 1)
    assert 0.4 * len(whole.rows) < len(learnt.rows) < 0.85 * len(whole.rows)
    assert np.abs(learnt.rows.y).max() < 1.2 * np.abs(whole.rows.y).max()
    assert "819 degrees" in learnt.warnings[0] and not whole.warnings


@pytest.mark.parametrize(("kind", "words"), [("zero", "frozen"), ("mirrored", "steering.sign")])
def test_a_source_model_takes_nothing_from_a_false_signal(tmp_path, kind, words):
    with pytest.raises(UserError, match=words):
        _read(synthetic(tmp_path / "a", kind), load(), None, 1)


@pytest.fixture(scope="module")
def clean(real_data):
    recording = Recording(real_data / "bags" / "genesis_rfs_path1", load())
    return {round(state.time * 10): state for state in bag_states(recording, load())}


@pytest.mark.parametrize(
    ("name", "settings", "words", "least"),
    [
        ("frozen", {}, "frozen", 150),
        ("invalid_code", {}, "819 degrees", 500),
        ("sign_bit", {"steering.sign_signal": "WHEEL.ANGLE_NEGATIVE"}, "agree", 600),
        ("north_east_down", {"navigation.axes": "ned"}, "north-east-down", 600),
        ("mounted_backwards", {"navigation.mount_yaw": 3.1416}, "backwards", 600),
        ("position_in_degrees", {"navigation.position": "lat_lon"}, "degrees of latitude", 600),
        ("position_in_ecef", {"navigation.position": "reckoned"}, "ECEF", 600),
    ],
)
def test_inspect_leads_to_the_clean_drive(real_data, clean, name, settings, words, least):
    folder = real_data / "faults"
    can = [f"steering.dbc:={folder}/sign_bit.dbc", "steering.signals:=WHEEL.ANGLE_SIZE"]
    inspection = Inspection(Bag(folder / name), load(None, can if name == "sign_bit" else []))
    inspection.run()
    parameters = inspection.parameters
    expected = {"steering.topic", "navigation.topic", "steering.ratio", *settings}
    assert set(inspection.reasons) <= expected and words in " ".join(inspection.notes)
    for setting, value in settings.items():
        group, _, field = setting.partition(".")
        assert getattr(getattr(parameters, group), field) == value
    checked = Checked(bag_states(Recording(folder / name, parameters), parameters))
    states = compress(checked.states, checked.learnt)
    pairs = [(s, clean[tick]) for s in states if (tick := round(s.time * 10)) in clean]
    assert len(pairs) > least
    for state, true in pairs:
        assert abs(state.angle - true.angle) < math.radians(1)
        assert abs(state.speed - true.speed) + abs(state.yaw_rate - true.yaw_rate) < 0.1


@pytest.mark.parametrize(
    ("name", "first", "least"),
    [
        ("frozen", 260, 410),
        ("invalid_code", 250, 60),
        ("position_in_ecef", 50, 620),
        ("second_publisher", 3, 667),
    ],
)
def test_a_recorded_fault_is_withheld_as_soon_as_in_the_first_release(
    real_data, name, first, least
):
    samples = Recording(real_data / "faults" / name, load()).samples()
    withheld = Checked(sample for _, sample in samples).withheld
    assert withheld[first] and withheld.sum() >= least


@pytest.mark.parametrize(
    ("kind", "size", "start", "seconds"),
    [("late", 0.6, 0, 7), ("late", 2.0, 0, 8), ("late", 0.6, 25, 8), ("drifting", 0.03, 25, 7)],
)
def test_a_slow_fault_in_a_gentle_drive_shows_within_seconds(clean, kind, size, start, seconds):
    sound = as_samples(clean.values())
    checked = Checked(spoilt(sound, kind, sound[0].time + start, size=size))
    assert checked.withheld[10 * start : 10 * (start + seconds)].any()


def test_a_second_publisher_is_refused_by_name(real_data):
    with pytest.raises(UserError, match="second publisher"):
        Inspection(Bag(real_data / "faults" / "second_publisher"), load()).run()


def test_every_flawed_dbc_file_reads_the_same_angles(real_data):
    def angles(dbc):
        signals = "steering.signals:=WHEEL.ANGLE_SIZE", "steering.sign_signal:=WHEEL.ANGLE_NEGATIVE"
        parameters = load(None, [f"steering.dbc:={dbc}", *signals])
        samples = Recording(dbc.with_name("sign_bit"), parameters, ["steering"]).samples()
        return tuple(sample.angle for _, sample in islice(samples, 500))

    files = list((real_data / "faults").glob("*.dbc"))
    (first,) = set(map(angles, files))
    assert len(files) > 1 and min(first) < 0 < max(first)
