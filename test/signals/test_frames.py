import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from vehicle_messages import convert, heading, marker, markers, odometry, path, record, tf

from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Objects
from driver_tl_ros.signals.aligner import SceneBuilder
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.timeline import to_ego
from driver_tl_ros.signals.transforms import TransformTree

START, SPEED, YAW = 100.0, 20.0, 0.6
LEAD = np.array([30.0, 2.0, 0.0])  # in the ego frame


def rigid(at=(0, 0, 0), **angles):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler(
        "".join(angles) or "z", [*angles.values()] or [0]
    ).as_matrix()
    matrix[:3, 3] = at
    return matrix


def car_at(time):
    return rigid(z=YAW) @ rigid((SPEED * (time - START), 0, 0))


def link(parent, child, matrix, time=START):
    return tf(parent, child, matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3]).as_quat(), time)


def drive(frame, pose_of, seconds=2.0, world="map", moving=lambda time: ()):
    """A car behind a lead vehicle, seen in a frame whose pose in the world is `pose_of(time)`."""
    for time in START + np.arange(0, seconds, 0.1):
        x, y = car_at(time)[:2, 3]
        yield "/odom", time, odometry(time, x, y, YAW, SPEED, frame=world)
        yield from (("/tf", time, item) for item in moving(time))
        seen = np.linalg.inv(pose_of(time - 0.05)) @ car_at(time - 0.05) @ rigid(LEAD)
        turned = Rotation.from_matrix(seen[:3, :3]).as_quat()
        body = marker(time=time - 0.05, frame=frame, pose__orientation=turned)
        body.pose.position.x, body.pose.position.y, body.pose.position.z = seen[:3, 3]
        if time > START:
            yield "/objects", time, markers(body)


def read(bag, entries, *overrides):
    record(bag, sorted(entries, key=lambda entry: entry[1]))
    recording, builder = (
        Recording(bag, load(None, overrides), ("navigation", "objects")),
        SceneBuilder(),
    )
    scenes = [scene for _, sample in recording.samples() for scene in builder.add(sample)]
    return scenes, "\n".join(recording.notes)


def assert_lead_is_found(scenes, count=19, yaw=YAW):
    assert len(scenes) == count
    for objects, *_ in scenes:
        np.testing.assert_allclose(
            objects.positions[0], (car_at(objects.time) @ [*LEAD, 1])[:2], atol=1e-6
        )
        np.testing.assert_allclose(np.sin((objects.yaws - yaw) / 2), 0 * yaw, atol=1e-6)


def test_lookups_agree_with_scipy():
    rng, tree = np.random.default_rng(0), TransformTree()
    poses = {"a": np.eye(4)}
    for child, parent in zip("bcdef", "abbda", strict=True):
        step = rigid(rng.normal(size=3), **dict(zip("xyz", rng.normal(size=3), strict=True)))
        poses[child] = poses[parent] @ step
        tree.add(link(f"/{parent}", child, step), static=True)
    for source in poses:
        for target in poses:
            wanted = np.linalg.inv(poses[target]) @ poses[source]
            np.testing.assert_allclose(tree.lookup(source, target, 0.0), wanted, atol=1e-12)
    assert tree.lookup("a", "elsewhere", 0.0) is None


def test_loops_and_broken_transforms_are_survived():
    tree = TransformTree()
    for item in (
        tf("a", "b"),
        tf("b", "a"),
        tf("a", "c", (math.nan, 0, 0)),
        tf("a", "d", turn=(0,) * 4),
    ):
        tree.add(item, static=False)
    assert [tree.lookup(frame, "a", START) is None for frame in "bcd"] == [False, True, True]


def test_a_stale_transform_holds_only_if_its_frame_hardly_moves():
    tree = TransformTree()
    for time in (1.0, 1.1):
        tree.add(tf("map", "odom", (time / 100, 0, 0), time=time), static=False)
        tree.add(tf("odom", "base_link", (20 * time, 0, 0), time=time), static=False)
    assert tree.lookup("odom", "map", 3.0)[0, 3] == pytest.approx(0.011)
    assert tree.lookup("base_link", "odom", 1.15)[0, 3] == pytest.approx(23)
    with pytest.raises(Rejected, match="no transform near"):
        tree.lookup("base_link", "odom", 3.0)
    tree.add(tf("odom", "base_link", (7, 0, 0), time=0.05), static=False)  # the bag loops
    assert tree.lookup("base_link", "odom", 0.05)[0, 3] == 7


@pytest.mark.parametrize("topic", ["/tf_static", "/tf"])
def test_a_rear_sensor_is_placed_by_tf_that_comes_after_its_objects(tmp_path, topic):
    kit, sensor = rigid((1, 0, 1.5), z=0.3), rigid((-3, 0.5, 0), x=math.pi, z=2.9)
    links = [link("base_link", "kit", kit), link("kit", "rear", sensor)]
    entries = drive("rear", lambda time: car_at(time) @ kit @ sensor)
    scenes, notes = read(
        tmp_path / "bag", [*entries, *((topic, START + 0.3, each) for each in links)]
    )
    assert_lead_is_found(scenes)
    assert "rear is placed by TF" in notes


def test_a_camera_is_placed_by_its_optical_frame(tmp_path):
    optical = rigid((2, 0, 1), x=-math.pi / 2, z=-math.pi / 2)
    entries = [*drive("eye", lambda time: car_at(time) @ optical)]
    entries.append(("/tf_static", START, link("base_link", "eye", optical)))
    assert_lead_is_found(read(tmp_path / "bag", entries)[0], yaw=math.nan)


def test_another_world_frame_is_placed_by_tf(tmp_path):
    origin = rigid((500, -40, 3), z=1.0)
    entries = [
        *drive("local_map", lambda _: origin),
        ("/tf_static", START, link("map", "local_map", origin)),
    ]
    assert_lead_is_found(read(tmp_path / "bag", entries)[0])


def test_the_map_is_placed_through_a_drifting_odom(tmp_path):
    def origin(time):
        return rigid((0.5 * (time - START), 9, 0), z=0.2)

    def moving(time):
        return [
            link("map", "odom", np.linalg.inv(origin(time)), time),
            link("odom", "base_link", np.eye(4), time),
        ]

    assert_lead_is_found(
        read(tmp_path / "bag", drive("map", origin, world="odom", moving=moving))[0]
    )


def test_a_world_that_the_navigation_does_not_share_is_placed_through_the_car(tmp_path):
    origin = rigid((500, -40, 0), z=1.0)

    def moving(time):
        return [link("map", "base_link", np.linalg.inv(origin) @ car_at(time), time)]

    entries = drive("map", lambda _: origin, world="first_fix", moving=moving)
    assert_lead_is_found(read(tmp_path / "bag", entries)[0])


@pytest.mark.parametrize("roll", [0.0, math.pi])
def test_the_ego_frame_has_base_links_axes_at_the_navigations_point(roll):
    tree = TransformTree()
    tree.add(link("base_link", "oxts_link", rigid((1, 0.5, 0), x=roll)), static=True)
    tree.add(link("base_link", "radar", rigid((4, 0, 0))), static=True)
    car = odometry(child_frame_id="oxts_link", pose__pose__orientation=(1, 0, 0, 0))
    items = [car, markers(marker(10, 2, frame="radar")), markers(marker(10, 2))]
    _, *seen = convert(items, tree=tree)[0]
    np.testing.assert_allclose([each.positions[0] for each in seen], [[13, 1.5], [9, 1.5]])


def test_a_mounting_replaces_tf():
    tree = TransformTree()
    tree.add(tf("base_link", "radar", (4, 0, 0)), static=True)
    (objects,), _ = convert([markers(marker(frame="radar"))], "objects.mount_x:=1", tree=tree)
    assert objects.positions.tolist() == [[11, 0]]


@pytest.mark.parametrize(
    ("frame", "unread"), [("base_link", {"/tf", "/tf_static"}), ("radar", {"/tf"})]
)
def test_tf_is_read_only_where_it_is_needed(tmp_path, monkeypatch, frame, unread):
    asked, messages = set(), Bag.messages
    monkeypatch.setattr(
        Bag, "messages", lambda bag, names: asked.update(names) or messages(bag, names)
    )
    entries = [
        *drive(frame, car_at, moving=lambda time: [link("map", "base_link", car_at(time), time)])
    ]
    entries.append(("/tf_static", START, tf("base_link", "radar")))
    assert_lead_is_found(read(tmp_path / "bag", entries)[0])
    assert {"/tf", "/tf_static"} - asked == unread


@pytest.mark.parametrize(
    "frame", ["radar", "velodyne", "os_sensor", "zed_left_camera_frame", "car1/base_link"]
)
def test_a_sensor_without_tf_faces_forwards_and_the_notes_say_so(frame):
    (_, objects), converter = convert([odometry(), markers(marker(frame=frame))])
    assert (objects.in_world, objects.positions.tolist()) == (False, [[10, 0]])
    assert f"no TF links {frame} to the car" in converter.findings()[0]


@pytest.mark.parametrize(
    ("frame", "setting"),
    [
        ("local_map", "objects.frame:=world"),
        ("camera_init", "objects.frame:=world"),
        ("radar_rear_left", "objects.mount_yaw"),
        ("fusion", "objects.frame:=ego"),
    ],
)
def test_a_doubtful_frame_is_refused_by_name_until_a_setting_explains_it(frame, setting):
    items = [odometry(), markers(marker(frame=frame))]
    samples, converter = convert(items)
    assert len(samples) == 1
    assert frame in converter.problems() and setting in converter.problems()
    assert len(convert(items, setting if ":=" in setting else f"{setting}:=3")[0]) == 2


def test_an_unknown_frame_that_moves_with_the_car_is_a_sensor(tmp_path):
    entries = list(drive("fusion", car_at, seconds=15))
    live = [
        each for each in convert([item for *_, item in entries])[0] if isinstance(each, Objects)
    ]
    assert live[0].time == pytest.approx(START + 250 / SPEED, abs=0.3)
    assert_lead_is_found(read(tmp_path / "bag", entries)[0], count=149)


@pytest.mark.parametrize("origin", [np.eye(4), rigid((-200, 90, 0), z=2.0), rigid((7e5, 5e6, 0))])
def test_an_unknown_frame_on_the_ground_is_never_a_sensor(tmp_path, origin):
    scenes, notes = read(tmp_path / "bag", drive("site", lambda _: origin, seconds=25))
    assert not scenes
    assert "site" in notes and "objects.frame:=world" in notes


def test_a_jump_of_the_navigations_origin_proves_nothing():
    seen = markers(marker(frame="site"))
    items = [odometry(speed=0), seen, odometry(100.1, x=5000, speed=0), seen]
    assert not any(isinstance(sample, Objects) for sample in convert(items)[0])


def test_the_navigation_units_own_frame_is_turned_by_its_mounting():
    car = odometry(child_frame_id="ins", pose__pose__orientation=heading(math.pi / 2), speed=0)
    seen = markers(marker(frame="ins"))
    (_, objects), _ = convert([car, seen], f"navigation.mount_yaw:={math.pi / 2}")
    np.testing.assert_allclose(objects.positions, [[0, 10]], atol=1e-9)


def test_objects_and_paths_follow_a_north_east_down_navigation():
    """Northbound, with a northbound vehicle 30 m ahead and 2 m to the west."""
    seen = markers(marker(130, -2, frame="odom_ned"))
    items = [odometry(x=100, frame="odom_ned"), seen, path([(100, 0), (150, -5)], frame="odom_ned")]
    (car, objects, line), _ = convert(items)
    objects = to_ego(objects, car)
    np.testing.assert_allclose([*objects.positions[0], *objects.yaws], [30, 2, 0], atol=1e-9)
    assert line.points.tolist() == [[0, 100], [-5, 150]]


def test_nothing_is_placed_in_a_world_whose_positions_are_not_used():
    items = [odometry(), markers(marker(frame="map"))]
    samples, converter = convert(items, "navigation.position:=reckoned")
    assert len(samples) == 1
    assert "no TF links map to the car" in converter.problems("objects")
