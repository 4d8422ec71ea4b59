"""Source models and driver profiles as files."""

import json
import multiprocessing
import shutil
import stat
import zipfile
from pathlib import Path

import numpy as np
import pytest
from drives import demo
from hypothesis import HealthCheck, given, settings, strategies as st
from predicting import Core

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.storage import Format
from driver_tl_ros.samples import Navigation
from driver_tl_ros.steering import profile, source as sources
from driver_tl_ros.steering.features import COLUMN
from driver_tl_ros.steering.profile import Profile
from driver_tl_ros.steering.rows import Buffer

STORED = Path(__file__).parents[1] / "stored"
same_folder = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150
)


@pytest.fixture(scope="module")
def buffer():
    return profile.read(STORED / "profile-1.npz")


def new_profile(name):
    path = Profile(name).file.path
    path.parent.mkdir(parents=True)
    return path


def drive(name, samples, *overrides):
    core = Core(f"driver:={name}", *overrides).feed(samples)
    core.predictor.close()
    return core


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_files_open_whole_and_still_teach(version):
    paths = STORED / f"source-{version}.npz", STORED / f"profile-{version}.npz"
    source, record = sources.load(paths[0]), profile.read(paths[1])
    assert (source.drivers, source.simulated) == (("first", "second"), True)
    for rows, path in zip((source.rows, record.rows), paths, strict=True):
        with np.load(path) as raw:
            assert len(rows) == len(raw["key"]) > 100
            columns = [COLUMN[name] for name in json.loads(raw["header.json"])["features"]]
            assert np.array_equal(rows.x[:, columns], raw["x"])
            assert np.array_equal(np.nan_to_num(rows.y[:, : raw["y"].shape[1]]), raw["y"])
            assert np.array_equal(rows.key, raw["key"])
    assert len(record.manoeuvres) == 2
    shutil.copy(paths[1], new_profile("ann"))
    with_profile, without = (
        Core(f"driver:={name}", f"source:={paths[0]}").predictor.learner for name in ("ann", "bo")
    )
    errors = [
        np.mean((change - record.rows.y)[:, :10] ** 2)
        for change in (
            with_profile.predict(0.0, record.rows.x).mean,
            without.predict(0.0, record.rows.x).mean,
            0,
        )
    ]
    assert errors[0] < 0.9 * errors[1] < 0.7 * errors[2]


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_profile_is_extended_and_loses_nothing(version):
    buffer = profile.read(shutil.copy(STORED / f"profile-{version}.npz", new_profile("ann")))
    drive("ann", demo(400, 420))
    stored = Profile("ann").load()
    assert len(stored.rows) > len(buffer.rows)
    assert np.array_equal(stored.rows.y[: len(buffer.rows)], buffer.rows.y, equal_nan=True)


def test_a_source_model_survives_saving(tmp_path):
    source = sources.load()
    sources.save(source, tmp_path / "copy")
    assert np.array_equal(sources.load(tmp_path / "copy").fit.coefficients, source.fit.coefficients)
    with zipfile.ZipFile(tmp_path / "copy") as archive:
        header = json.loads(archive.read("header.json"))
    assert header["features"]["speed"] == "m/s" and header["origin"]["simulated"]


@same_folder
@given(st.data())
def test_any_damage_to_a_model_is_a_clear_error(tmp_path, data):
    original = (STORED / "source-2.npz").read_bytes()
    place = data.draw(
        st.integers(0, len(original)) | st.integers(len(original) - 900, len(original))
    )
    rest = original[place + 4 :] if data.draw(st.booleans()) else b""
    (tmp_path / "model").write_bytes(original[:place] + data.draw(st.binary(max_size=4)) + rest)
    try:
        loaded = sources.load(tmp_path / "model")
    except UserError as error:
        assert str(tmp_path / "model") in str(error) and "\n" not in str(error)
    else:
        assert np.array_equal(loaded.rows.x, sources.load(STORED / "source-2.npz").rows.x)


@pytest.mark.parametrize("name", ["x", "y", "key", "drive"])
@pytest.mark.parametrize(
    "spoil",
    [lambda a: a[:-1], lambda a: a * np.nan, lambda a: a.astype(str)],
    ids=["short", "nan", "text"],
)
def test_a_well_formed_file_with_wrong_contents_is_refused(tmp_path, name, spoil):
    header, arrays = sources.FORMAT.read(STORED / "source-3.npz", lambda *parts: parts)
    sources.FORMAT.write(tmp_path / "model", header, {**arrays, name: spoil(arrays[name])})
    with pytest.raises(UserError, match="is damaged"):
        sources.load(tmp_path / "model")


def test_a_newer_profile_is_refused_by_name_and_left_alone(buffer):
    path = Profile("ann").file.path
    Format("driver profile", 99).write(path, {}, {})
    before = path.read_bytes()
    for action in (Profile("ann").load, lambda: Profile("ann").save(buffer)):
        with pytest.raises(UserError, match="driver profile of version 99"):
            action()
    assert path.read_bytes() == before


def test_the_next_drive_starts_from_the_profile_even_with_another_source():
    first = drive("ann", demo(0, 60))
    second = drive("ann", demo(400, 405), f"source:={STORED}/source-1.npz")
    assert np.isin(first.buffer.rows.key, second.buffer.rows.key).all()
    assert second.predictions[0].model[0] == "adapted-0"


def test_a_drive_replayed_again_is_not_learnt_twice():
    drive("ann", demo(0, 60))
    before = Profile("ann").file.path.read_bytes()
    drive("ann", demo(0, 60))
    assert Profile("ann").file.path.read_bytes() == before


def test_a_profile_is_private_and_holds_no_position():
    drive("here", demo(0, 30))
    drive(
        "there",
        [
            s._replace(x=s.x + 4e5, y=s.y - 5e6) if isinstance(s, Navigation) else s
            for s in demo(0, 30)
        ],
    )
    path = Profile("here").file.path
    assert path.read_bytes() == Profile("there").file.path.read_bytes()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent, path.parents[1])] == [
        0o600,
        0o700,
        0o700,
    ]


def test_a_damaged_profile_is_set_aside_and_the_last_good_one_takes_over(buffer):
    ann = Profile("ann")
    ann.save(Buffer(buffer.rows[:50]))
    ann.save(buffer)
    half = ann.file.path.read_bytes()[:5000]
    for count in (1, 2):
        ann.file.path.write_bytes(half)
        assert len(ann.load().rows) == 50
        assert ann.file.path.with_name(f"steering.npz.damaged-{count}").read_bytes() == half
    ann.save(buffer)
    assert len(ann.load().rows) == len(buffer.rows) and len(ann.file.notes) == 2


def test_two_processes_on_one_profile_lose_nothing(buffer):
    parts = [Buffer(buffer.rows[start::16]) for start in range(16)]
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(Profile("ann").save, parts, chunksize=1)
    assert sorted(Profile("ann").load().rows.key) == sorted(buffer.rows.key)


def test_an_earlier_drivers_samples_wait_until_the_disk_takes_them(private_state):
    private_state.mkdir(parents=True)
    (private_state / "drivers").write_text("in the way")
    core = Core("driver:=ann").feed(demo(0, 30))
    core.predictor.switch_driver("bo")
    assert "the profile of 'ann' is not saved" in core.status.learner.problems[0]
    (private_state / "drivers").unlink()
    core.feed(demo(30, 42))
    assert not core.status.learner.problems and len(Profile("ann").load().rows) > 50


@same_folder
@given(
    st.text(min_size=1, max_size=20).filter(str.strip)
    | st.sampled_from(["..", ".", "/etc", "a/../b", "%2F"])
)
def test_a_name_is_text_and_never_a_path(private_state, name):
    shutil.rmtree(private_state, ignore_errors=True)
    path = Profile(name).file.path
    assert path.resolve().parents[1] == private_state.resolve() / "drivers"
    path.parent.mkdir(parents=True)
    path.touch()
    assert [each.name for each in profile.stored()] == [name]
