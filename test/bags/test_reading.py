import contextlib
import math
import shutil
import sqlite3

import numpy as np
import pytest
from hypothesis import given, strategies as st
from mcap.writer import IndexType, Writer
from vehicle_messages import DBC, FOREIGN, can_frame, joint, message, odometry, record

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation, Objects, Steering
from driver_tl_ros.signals.timeline import to_ego

FORMS = {
    "mcap": ("drive", "MCAP", "NONE"),
    "mcap chunks compressed": ("drive", "MCAP", "STORAGE"),
    "mcap file compressed": ("drive", "MCAP", "FILE"),
    "sqlite": ("drive", "SQLITE3", "NONE"),
    "sqlite file compressed": ("drive", "SQLITE3", "FILE"),
    "sqlite messages compressed": ("drive", "SQLITE3", "MESSAGE"),
    "ros1": ("drive.bag", "", "NONE"),
    "ros1 lz4": ("drive.bag", "", "LZ4"),
}
COUNT = 1600  # over a megabyte, so that a file has several chunks


def entries(first=0, last=COUNT):
    for k in range(first, last):
        time = 100 + k / 64
        yield "/vehicle/steering", time, joint(math.sin(k), time)
        yield "/ins/odometry", time + 1 / 128, odometry(time, math.cos(k), math.tan(k))


def read(path, *overrides):
    recording = Recording(path, load(None, overrides))
    return [sample for _, sample in recording.samples()], " ".join(recording.notes)


def data_file(path):
    return path if path.is_file() else next(path.glob("drive.*"))


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    messages = list(entries())
    return {
        form: record(tmp_path_factory.mktemp("bag") / name, messages, *options)
        for form, (name, *options) in FORMS.items()
    }


@pytest.fixture(scope="module")
def whole(bags):
    samples, _ = read(bags["mcap"])
    assert samples[::2] == [Steering(100 + k / 64, math.sin(k)) for k in range(COUNT)]
    return samples


@pytest.mark.parametrize("form", FORMS)
def test_every_form_as_a_folder_a_file_and_without_metadata(bags, whole, tmp_path, form):
    folder = tmp_path / "a ?#% folder"
    folder.mkdir()
    shutil.copy(data_file(bags[form]), folder)
    for path in (bags[form], data_file(bags[form]), folder):
        samples, notes = read(path)
        assert samples == whole
        assert "lost" not in notes
    assert (Bag(folder).start, Bag(folder).end) == pytest.approx((100, 125), abs=0.01)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("share", "zeros"), [(0.3, 0), (0.7, 0), (0.7, 8192)])
def test_the_intact_part_of_a_cut_file_is_read(bags, whole, tmp_path, form, share, zeros):
    source = data_file(bags[form])
    data = source.read_bytes()
    (tmp_path / source.name).write_bytes(data[: int(len(data) * share)] + bytes(zeros))
    samples, notes = read(tmp_path)
    assert len(samples) > (share - 0.2) * len(whole)
    assert samples == whole[: len(samples)]
    assert "truncated" in notes


@pytest.mark.parametrize("form", ["ros1", "ros1 lz4"])
def test_the_open_chunk_of_an_active_ros1_bag_is_read(bags, whole, tmp_path, form):
    data = bytearray(bags[form].read_bytes())
    size = data.index(b"size=") + 5  # the header's last field; the data's length follows
    length = int.from_bytes(data[size + 4 : size + 8], "little")
    data[size : size + 8] = bytes(8)
    (tmp_path / "drive.bag.active").write_bytes(data[: size + length // 2])
    samples, notes = read(tmp_path)
    assert len(samples) > 500
    assert samples == whole[: len(samples)]
    assert "truncated" in notes


def test_a_damaged_chunk_loses_only_itself(bags, whole, tmp_path):
    data = bytearray(data_file(bags["mcap chunks compressed"]).read_bytes())
    start = data.index(b"zstd") + 12
    middle = start + 20_000
    data[middle : middle + 20_000] = bytes(20_000)
    (tmp_path / "drive.mcap").write_bytes(data)
    samples, notes = read(tmp_path)
    assert samples[-100:] == whole[-100:]
    assert set(samples) < set(whole)
    assert "damaged" in notes


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    return [
        data_file(record(tmp_path_factory.mktemp("small") / name, entries(0, 30), *options))
        for name, *options in FORMS.values()
    ]


@given(seed=st.integers(0, 2**32))
def test_any_damage_gives_samples_or_one_line(small_files, tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    for source in small_files:
        data = np.fromfile(source, np.uint8)
        data[rng.integers(len(data), size=8)] = rng.integers(256, size=8)
        path = tmp_path_factory.getbasetemp() / source.name
        data[: rng.integers(len(data) * 3)].tofile(path)
        try:
            assert np.isfinite([sample.time for sample in read(path)[0]]).all()
        except UserError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(
    "options", [{}, {"index_types": IndexType.CHUNK}, {"use_statistics": False}], ids=str
)
def test_mcap_from_another_writer_with_chunks_that_overlap(tmp_path, options):
    times = np.arange(1000, 1400)
    if "use_statistics" not in options:  # without an index, the file's own order is all there is
        times += np.random.default_rng(0).integers(-30, 30, 400)
    written = [("/a" if k % 3 else "/b", int(t), bytes([k % 256] * k)) for k, t in enumerate(times)]
    with (tmp_path / "drive.mcap").open("wb") as file:
        writer = Writer(file, chunk_size=2000, **options)
        writer.start("ros2")
        schema = writer.register_schema("std_msgs/msg/Empty", "ros2msg", b"")
        channels = {name: writer.register_channel(name, "cdr", schema) for name in ("/a", "/b")}
        for name, time, data in written:
            writer.add_message(channels[name], time, data, time)
        writer.finish()
    bag = Bag(tmp_path / "drive.mcap")
    read_back = list(bag.messages(["/a"]))
    assert sorted(read_back) == sorted(each for each in written if each[0] == "/a")
    assert (np.diff([time for _, time, _ in read_back]) >= 0).all() and not bag.losses()


def test_rows_longer_than_a_page_are_recovered(tmp_path):
    rng = np.random.default_rng(0)
    blobs = [rng.integers(256, size=size) for size in (10, 4040, 4100, 9000, 30_000) * 3]
    items = [message("sensor_msgs/CompressedImage", data=blob) for blob in blobs]
    path = record(tmp_path / "drive", [("/c", k, m) for k, m in enumerate(items, 1)], "SQLITE3")
    before = list(Bag(path).messages(["/c"]))
    data_file(path).write_bytes(data_file(path).read_bytes()[:-5000])
    after = list(Bag(path).messages(["/c"]))
    assert len(after) >= len(before) - 2
    assert set(after) < set(before)


def test_the_write_ahead_log_of_an_unclosed_recording_is_read(bags, whole, tmp_path):
    live, crashed = tmp_path / "live", tmp_path / "crashed"
    shutil.copytree(bags["sqlite"], live)
    with contextlib.closing(sqlite3.connect(live / "drive.db3", isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 3000").fetchall()
        database.execute("DELETE FROM messages WHERE id > 3000")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(live, crashed)
    assert read(crashed)[0] == whole


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_split_bag_with_an_unwritten_last_file(tmp_path, whole, storage):
    folder = tmp_path / "split"
    folder.mkdir()
    for k in range(11):
        part = data_file(record(tmp_path / str(k) / "drive", entries(k * 9, k * 9 + 9), storage))
        part.rename(folder / f"drive_{k}{part.suffix}")
    (folder / f"drive_11{part.suffix}").touch()
    samples, notes = read(folder)
    assert samples == whole[: 2 * 99]
    assert "drive_11" in notes


def test_a_file_that_the_metadata_lists_is_missed(tmp_path):
    path = record(tmp_path / "drive", entries(0, 5))
    metadata = path / "metadata.yaml"
    metadata.write_text(
        metadata.read_text().replace("- drive.mcap", "- drive.mcap\n  - drive_1.mcap")
    )
    assert "drive_1.mcap is missing" in read(path)[1]


def test_topics_of_no_interest_are_not_decoded(tmp_path, whole):
    camera = "/camera", 100.01, message("sensor_msgs/CompressedImage")
    path = record(tmp_path / "drive", [camera, *entries(0, 5)], "SQLITE3")
    with contextlib.closing(sqlite3.connect(data_file(path))) as database, database:
        database.execute("UPDATE messages SET data = x'ff' WHERE id IN (1, 2)")
        database.execute("UPDATE message_definitions SET encoded_message_definition='?' WHERE id=1")
    samples, notes = read(path)
    assert samples == whole[1:10]
    assert "/vehicle/steering: 1 dropped: it cannot be decoded" in notes
    assert "/camera" not in notes


def test_an_enormous_message_is_refused_unread(tmp_path):
    huge = message("sensor_msgs/JointState", position=np.zeros(2**20))
    path = record(tmp_path / "drive", [*entries(0, 2), ("/vehicle/steering", 101, huge)])
    assert "1 dropped: it is larger than 8 MB" in read(path)[1]


def humble_bag(path, *extra):
    odometries = [entry for entry in entries(0, 5) if entry[0] == "/ins/odometry"]
    record(path, [*odometries, *(("/" + m.__msgtype__[:3], 100, m) for m in extra)], "SQLITE3")
    with contextlib.closing(sqlite3.connect(data_file(path))) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE metadata")
    return path


def test_humble_bags_take_foreign_types_from_msg_files(tmp_path):
    name = "autoware_vehicle_msgs/SteeringReport"
    path = humble_bag(tmp_path / "drive", message(name, steering_tire_angle=0.5))
    with pytest.raises(UserError, match=r"definitions:=FOLDER.*SteeringReport\.msg"):
        read(path)
    for each in (name, "dbw_ford_msgs/SteeringReport", "ds_dbw_msgs/SteeringReport"):
        file = tmp_path / "share" / f"{each.replace('/', '/msg/')}.msg"
        file.parent.mkdir(parents=True)
        file.write_text("\ufeff# a comment\r\n" + FOREIGN[each].replace("; ", "\r\n"), "utf-8")
    assert read(path, f"definitions:={tmp_path / 'share'}")[0][0] == Steering(100.0, 7.5)


def test_humble_bags_need_no_files_for_can_or_for_optional_objects(tmp_path):
    frame, radar = can_frame(0x11F, "9C FF 00 00 00"), message("radar_msgs/RadarTracks")
    (tmp_path / "car.dbc").write_text(DBC)
    path, dbc = humble_bag(tmp_path / "drive", frame, radar), f"steering.dbc:={tmp_path}/car.dbc"
    samples, notes = read(path, dbc, "steering.signals:=STEER_MODULE_2.STEER_ANGLE_2")
    assert samples[0].angle == pytest.approx(math.radians(-10))
    assert "objects: left out" in notes
    with pytest.raises(UserError, match="no frame carries STEER_ANGLE_SENSOR"):
        read(path, dbc, "steering.signals:=STEER_ANGLE_SENSOR.STEER_ANGLE")


def test_steering_stamped_zero_names_the_topic_and_the_setting(tmp_path):
    zeros = [("/wheel", 100, joint(0.1, 0)), ("/ins/odometry", 100, odometry())]
    path = record(tmp_path / "drive", zeros)
    with pytest.raises(UserError, match=r"/wheel.*-100 s.*steering\.stamp:=receive"):
        read(path)
    assert read(path, "steering.stamp:=receive")[0][0] == Steering(100.0, 0.1)


def test_what_is_no_usable_bag_says_so(tmp_path):
    record(tmp_path / "all" / "drive", [("/ins/odometry", 100, odometry())])
    (tmp_path / "notes.mcap").write_text("text")
    (tmp_path / "other.mcap").touch()
    for name, words in {
        "nothing": "there is no recording",
        "all": "name one bag, such as",
        "all/drive": "there is no steering topic",
        "notes.mcap": "not an MCAP",
        "other.mcap": "it is empty",
        ".": "several recordings",
    }.items():
        with pytest.raises(UserError, match=words):
            read(tmp_path / name)


@pytest.mark.parametrize("name", ["rav4_can_oxts", "rav4_autoware", "rav4_ros1.bag"])
def test_the_four_forms_of_one_real_drive_give_the_same_samples(real_data, name):
    settings = ["steering.ratio:=16.88"]
    if "can" in name:
        signals = "STEER_ANGLE_SENSOR.STEER_ANGLE,STEER_ANGLE_SENSOR.STEER_FRACTION"
        settings += [
            f"steering.dbc:={real_data}/can/toyota_2017.dbc",
            f"steering.signals:={signals}",
        ]
    standard, other = (
        read(real_data / "bags/rav4_standard")[0],
        read(real_data / "bags" / name, *settings)[0],
    )

    def of(kind, samples):
        return [sample for sample in samples if isinstance(sample, kind)]

    np.testing.assert_allclose(of(Steering, other), of(Steering, standard), rtol=0, atol=1e-7)
    motions = [[pose[:6] for pose in of(Navigation, samples)] for samples in (other, standard)]
    difference = np.abs(np.subtract(*motions)).max(axis=0)
    assert (difference <= [0, 0.02, 0.02, 1e-9, 1e-9, 1e-9]).all()
    poses = {sample.time: sample for sample in of(Navigation, other)}
    for got, wanted in zip(of(Objects, other), of(Objects, standard), strict=True):
        in_ego = to_ego(got, poses[got.time])
        np.testing.assert_allclose(in_ego.positions, wanted.positions, rtol=0, atol=1e-6)
