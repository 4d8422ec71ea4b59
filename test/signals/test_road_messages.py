import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from vehicle_messages import STORE, can_frame, convert, joint, message, odometry, path, record, tf

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.bags.decoding import packed_path
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import RoadLine
from driver_tl_ros.signals.aligner import Aligner
from driver_tl_ros.signals.messages.catalog import PATH, ROAD
from driver_tl_ros.signals.paths import MAX_POINTS, packed
from driver_tl_ros.signals.roles import assign
from driver_tl_ros.signals.transforms import TransformTree

POINTS = [[0.0, 0.0], [10.0, 1.0], [20.0, 4.0]]


def lines(items, *overrides, **options):
    samples, converter = convert(items, *overrides, **options)
    return [sample for sample in samples if isinstance(sample, RoadLine)], converter


def drive(seconds, paths):
    """East at 10 m/s, with `paths(x)` at each pose."""
    for x in np.arange(0.0, 10 * seconds):
        time = 100 + x / 10
        yield "/wheel", time, joint(0.0, time)
        yield "/odom", time, odometry(time, x)
        yield from ((topic, time, path(points, time)) for topic, points in paths(x).items())


@pytest.mark.parametrize("msgtype", ROAD)
@pytest.mark.parametrize("frame", ["map", "base_link"])
def test_every_type(msgtype, frame):
    (line,), _ = lines([odometry(), path(POINTS, 100.25, frame, msgtype)])
    assert (line.time, line.in_world, line.camera) == (100.25, frame == "map", False)
    assert line.points.tolist() == POINTS


@pytest.mark.parametrize("stamp", [0.0, 40.0, 118.0])
@pytest.mark.parametrize("form", ["bag", "ros1.bag"])
def test_a_route_sent_once_before_the_drive_holds_whatever_its_stamp(tmp_path, form, stamp):
    entries = [("/route", 99.0, path(POINTS, stamp)), *drive(8, lambda _: {})]
    samples, aligner = Recording(record(tmp_path / form, entries), load()).samples(), Aligner()
    states = [state for _, sample in samples for state in aligner.add(sample)]
    assert len(states) == 80
    assert all(state.road.points.tolist() == POINTS for state in states[1:])


def test_a_latched_route_waits_for_tf_and_follows_it():
    tree = TransformTree()
    found, converter = lines([odometry(frame="odom"), path(POINTS)], tree=tree)
    assert not found
    assert "road.frame:=world" in converter.problems("road")
    for second, shift in enumerate([5.0, 5.01, 7.0], 101):
        tree.add(tf("map", "odom", (shift, 0, 0), time=second), static=False)
        found += converter.handlers["/Odometry"](odometry(second, frame="odom"), second)[1:]
    assert [line.points[0, 0] for line in found] == [-5, -7]


def test_a_bare_message_withdraws_the_path():
    found, _ = lines([odometry(), path(POINTS), path([], 0.0, "")])
    assert [len(line.points) for line in found] == [3, 0]


def test_the_cars_own_history_is_dropped_and_no_longer_decoded(tmp_path, monkeypatch):
    decoded = []
    monkeypatch.setattr(
        "driver_tl_ros.recordings.bags.decoding.packed_path",
        lambda data: decoded.append(data) or packed_path(data),
    )
    entries = drive(12, lambda x: {"/path": [(past, 0) for past in range(-9, int(x) - 4, 3)]})
    recording = Recording(record(tmp_path / "bag", entries), load())
    found = [sample for _, sample in recording.samples() if isinstance(sample, RoadLine)]
    assert not len(found[-1].points)
    assert len(decoded) == 52
    assert any("the way behind" in note for note in recording.notes)


@pytest.mark.parametrize(
    "points", [lambda x: [(x, 0), (x + 5, 0)], lambda x: [(-50, 0), (30, 0)]], ids=["short", "goal"]
)
def test_a_plan_that_ends_near_the_car_is_no_history(points):
    found, _ = lines([item for *_, item in drive(12, lambda x: {"/path": points(x)})])
    assert [len(line.points) for line in found] == [2] * 120


@pytest.mark.parametrize(
    ("topics", "chosen"),
    [
        (["/plan"], "/plan"),
        (["/ins/path"], None),
        (["/ins/path", "/lio_sam/mapping/path", "/plan"], "/plan"),
        (["/plan", "/local_plan"], None),
        (["/plan", "/road/path"], "/road/path"),
        (["/planning/a/trajectory", "/planning/trajectory"], "/planning/trajectory"),
    ],
)
def test_several_paths_are_no_error(topics, chosen):
    found = assign(dict.fromkeys([*topics, "/car2/driver_tl/path"], PATH), load(), ["road"])
    assert found.names.get("road") == chosen
    assert chosen or (topics[0] in found.notes[0] and "road.topic" in found.notes[0])
    named = load(None, [f"road.topic:={topics[0]}"])
    assert assign(dict.fromkeys(topics, PATH), named).names["road"] == topics[0]


def test_a_path_type_that_the_bag_does_not_define_is_left_out(tmp_path):
    entries = [*drive(1, lambda _: {}), ("/plan", 101.0, path(POINTS, msgtype=ROAD[1]))]
    bag = Recording(record(tmp_path / "bag", entries), load()).log
    bag.topics["/plan"].definition = ""
    assert any(note.startswith("road: left out") for note in Recording(bag, load()).notes)


def test_unusable_paths_are_counted():
    many = path(POINTS)
    many.poses *= MAX_POINTS // 3 + 1
    for item, words in (
        (many, f"more than {MAX_POINTS}"),
        (path([(0, 0), (math.nan, 0)]), "NaN"),
        (path(POINTS, frame=""), "names no frame"),
        (path(POINTS, frame="site"), "road.frame:=world"),
    ):
        found, converter = lines([odometry(), item])
        assert not found
        assert words in converter.problems("road")


@given(
    st.text("ab", max_size=9),
    st.lists(st.sampled_from(["", "map", "odom", "lane_camera"]), max_size=4),
)
def test_the_quick_decoder_agrees_with_rosbags(frame, frames):
    for own in (frames, frames[:1] * len(frames)):
        item = path([(n, -n) for n in range(len(own))], 5.5, frame)
        for pose, name in zip(item.poses, own, strict=True):
            pose.header.frame_id = name
        quick, wanted = packed_path(STORE.serialize_cdr(item, PATH)), packed(item)
        assert (quick is not None) == (len(set(own)) == 1)
        if quick:
            assert (quick.header.frame_id, quick.header.stamp.nanosec) == (frame, 5 * 10**8)
            assert (quick.points.tolist(), quick.camera) == (wanted.points.tolist(), wanted.camera)


NAMES = ("marker_offset", "heading_angle", "curvature", "curvature_derivative")
LEFT, RIGHT = (",".join(f"{side}_lane.{name}" for name in NAMES) for side in ("left", "right"))
TWO_LINES = [
    "road.topic:=/LaneModels",
    f"road.fields:={LEFT},{RIGHT}",
    "road.quality:=left_lane.quality,right_lane.quality",
    "road.view_range:=left_lane.view_range,right_lane.view_range",
]


def lane(offset, *shape, quality=3, view_range=40.0):
    values = dict(zip(NAMES, (offset, *(shape or (0.01, 0.002, 0.0))), strict=True))
    return message("derived_object_msgs/Lane", quality=quality, view_range=view_range, **values)


def lanes(left, right):
    return message("derived_object_msgs/LaneModels", left_lane=left, right_lane=right)


def test_two_lines_give_the_centre_as_far_as_both_are_seen():
    (line,), _ = lines(
        [lanes(lane(2.0), lane(-1.0, view_range=30.0))], *TWO_LINES, "road.mount_x:=2"
    )
    x = np.arange(0, 31, 2)
    np.testing.assert_allclose(
        line.points, np.column_stack([x + 2, 0.5 + 0.01 * x + 0.002 * x * x])
    )
    assert (line.time, line.in_world, line.camera) == (100.0, False, True)


def test_curvature_and_its_rate_describe_a_clothoid():
    settings = [
        "road.coefficients:=curvature",
        "road.sign:=-1",
        f"road.factors:=1,{math.pi / 180},1,1",
    ]
    item = lanes(lane(0.3, 1.0, 0.002, 3e-5), lane(0.0))
    (line,), _ = lines([item], TWO_LINES[0], f"road.fields:={LEFT}", *settings)
    travel = np.arange(0.005, 65, 0.01)
    turn = math.radians(1) + 0.002 * travel + 3e-5 * travel**2 / 2
    x, y = np.cumsum(np.cos(turn)) / 100, 0.3 + np.cumsum(np.sin(turn)) / 100
    assert line.points[-1, 0] == 60
    np.testing.assert_allclose(line.points[:, 1], -np.interp(line.points[:, 0], x, y), atol=0.08)


@pytest.mark.parametrize(
    "unseen",
    [
        lane(-1.0, quality=0),
        lane(-1.0, quality=255),
        lane(-1.0, view_range=0.0),
        lane(-1.0, view_range=math.nan),
        lane(127.0),
        lane(math.nan),
        lane(0.0, 0.0, 0.0, 0.0),
    ],
)
def test_a_line_that_is_not_seen_leaves_the_other_at_the_last_width(unseen):
    items = [lanes(lane(2.0), lane(-1.0)), lanes(lane(2.0), unseen), lanes(unseen, lane(-1.0))]
    (both, *single, none), _ = lines(
        [*items, lanes(unseen, unseen)], *TWO_LINES, "road.unseen:=255"
    )
    np.testing.assert_allclose([line.points for line in single], [both.points] * 2)
    assert none.points.shape == (0, 2)


def test_two_lines_show_a_wrong_sign_but_one_swapped_frame_does_not():
    good, swapped = lanes(lane(2.0), lane(-1.0)), lanes(lane(-2.0), lane(1.0))
    found, converter = lines([swapped, swapped, good, lanes(lane(-2.0), lane(99.0))], *TWO_LINES)
    assert not found
    assert "road.sign:=-1" in converter.problems("road")
    found, converter = lines([good, good, swapped], *TWO_LINES)
    assert ([len(line.points) for line in found], converter.problems()) == ([21, 21, 0], "")


def test_can_signals_in_several_frames_give_one_line_for_each_cycle(tmp_path):
    (tmp_path / "camera.dbc").write_text(
        "\n".join(
            f'BO_ {number} {name}: 8 X\n SG_ {line} : 0|8@1- (0.1,0) [0|0] "m" X\n'
            f' SG_ {shape} : 8|8@1- ({step},0) [0|0] "" X\n'
            for number, name, line, shape, step in (
                (1894, "A", "LEFT", "C2", 0.001),
                (1895, "B", "RIGHT", "C1", 0.01),
            )
        )
    )
    signals = "road.signals:=A.LEFT,B.C1,A.C2,B.RIGHT,B.C1,A.C2"
    cycles = [(1894, "1401"), (1895, "F600"), (1894, "0AFF"), (1895, "EC02")]
    found, _ = lines(
        [can_frame(*each) for each in cycles], f"road.dbc:={tmp_path}/camera.dbc", signals
    )
    np.testing.assert_allclose([line.points[5] for line in found], [[10, 0.6], [10, -0.4]])


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("road.fields:=a,b", "3 or 4 coefficients"),
        ("road.factors:=1,2", "4 numbers"),
        ("road.unseen:=lost", "must be numbers"),
        ("road.quality:=a,b,c", "one for each line"),
        ("road.signals:=A.B", "only one of"),
    ],
)
def test_wrong_camera_settings_are_named(setting, words):
    with pytest.raises(UserError, match=words):
        lines([lanes(lane(1.0), lane(-1.0))], *TWO_LINES, setting)
