import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from vehicle_messages import convert, heading, marker, markers, message, odometry

from driver_tl_ros.samples import Navigation, ObjectClass, Objects
from driver_tl_ros.signals.object_messages import MAX_OBJECTS
from driver_tl_ros.signals.timeline import to_ego, to_world

AT, SIZE, TURNED = (20, 3.5, 0), (4, 2, 1), heading(0.2)
UUID = [0] * 15 + [7]
DELETE, DELETEALL, TEXT, LINES = 2, 3, 9, 5


def autoware(kind, label=1, frame="base_link", **fields):
    item = message(
        f"autoware_perception_msgs/{kind}Object",
        classification=[message("autoware_perception_msgs/ObjectClassification", label=label)],
        kinematics__pose_with_covariance__pose__position=AT,
        kinematics__pose_with_covariance__pose__orientation=TURNED,
        shape__dimensions=SIZE,
        **{"kinematics__orientation_availability": 2, **fields},
    )
    return message(f"autoware_perception_msgs/{kind}Objects", frame=frame, objects=[item])


def vision(name, *labels):
    box = {"bbox__center__position": AT, "bbox__center__orientation": TURNED, "bbox__size": SIZE}
    kind = "vision_msgs/ObjectHypothesisWithPose"
    results = [
        message(kind, hypothesis__class_id=text, hypothesis__score=score)
        for score, text in enumerate(labels)
    ]
    item = message("vision_msgs/Detection3D", id=name, results=results, **box)
    return message("vision_msgs/Detection3DArray", detections=[item])


def derived(number, time=100.0, **fields):
    box = {"pose__position": AT, "pose__orientation": TURNED, "shape__dimensions": SIZE}
    item = message("derived_object_msgs/Object", id=number, **box | fields)
    return message("derived_object_msgs/ObjectArray", time, objects=[item])


def radar(frame="radar", time=100.0, **fields):
    track = message(
        "radar_msgs/RadarTrack", uuid__uuid=UUID, size=SIZE, **{"position": AT} | fields
    )
    return message("radar_msgs/RadarTracks", time, frame, tracks=[track])


@pytest.mark.parametrize(
    ("item", "identity", "yaw"),
    [
        (autoware("Tracked", object_id__uuid=UUID), bytes(UUID).hex(), 0.2),
        (autoware("Detected"), None, 0.2),
        (autoware("Detected", kinematics__orientation_availability=0), None, math.nan),
        (vision("car"), "car", 0.2),
        (vision(""), None, 0.2),
        (derived(4_000_000_000), 4_000_000_000, 0.2),
        (radar(), bytes(UUID).hex(), math.nan),
        (markers(marker(20, 3.5, ns="cars", id=3, pose__orientation=TURNED)), "cars/3", 0.2),
    ],
)
def test_every_type(item, identity, yaw):
    (objects,), _ = convert([item])
    assert objects[:3] == (100.0, False, (identity,))
    np.testing.assert_allclose(np.column_stack(objects[3:6]), [[20, 3.5, yaw, 4, 2]])


@pytest.mark.parametrize(
    ("item", "kind"),
    [
        (autoware("Tracked", label=0), "CLUTTER"),
        (autoware("Tracked", label=3), "TRUCK"),
        (autoware("Tracked", label=6), "CYCLIST"),
        (autoware("Detected", label=7), "PEDESTRIAN"),
        (autoware("Detected", label=9), "CLUTTER"),
        (derived(1, classification=4, object_classified=True), "PEDESTRIAN"),
        (derived(1, classification=11, object_classified=True), "CLUTTER"),
        (derived(1, classification=3, object_classified=True), None),
        (derived(1), None),
        (radar(classification=32005), "MOTORCYCLE"),
        (radar(classification=1), None),
        (vision("", "car", "Pedestrian"), "PEDESTRIAN"),
        (vision("", "vehicle.bus.rigid"), "TRUCK"),
        (vision("", "traffic_cone"), "CLUTTER"),
        (vision("", "3"), None),
        (markers(marker(ns="tracked_cyclists")), "CYCLIST"),
        (markers(marker(ns="unknown")), None),
    ],
)
def test_classes(item, kind):
    (objects,), _ = convert([item])
    assert objects.classes is None if kind is None else objects.classes == [ObjectClass[kind]]
    assert len(objects.vehicles().ids) == (kind in (None, "TRUCK", "MOTORCYCLE"))


TWIST = "kinematics__twist_with_covariance__twist__linear"


def test_autowares_twist_is_along_the_object_and_over_the_ground():
    items = [odometry(yaw=0.2, speed=20), autoware("Tracked", frame="map", **{TWIST: (20, 0, 0)})]
    (car, objects), _ = convert(items)
    np.testing.assert_allclose(objects.velocities, [[20 * math.cos(0.2), 20 * math.sin(0.2)]])
    np.testing.assert_allclose(to_ego(objects, car).velocities, [[20, 0]], atol=1e-9)
    assert not objects.relative


def test_a_velocity_that_is_not_given_is_unknown_and_not_zero():
    for item in (autoware("Detected"), derived(1), vision(""), markers(marker())):
        assert convert([item], "objects.velocity:=ground")[0][0].velocities is None
    assert convert([radar()], "objects.velocity:=none")[0][0].velocities is None


def test_a_side_radars_velocity_is_turned_and_gains_the_cars():
    items = [odometry(speed=20), radar(velocity=(0, 20, 0))]
    (car, objects), _ = convert(items, f"objects.mount_yaw:={math.pi / 2}")
    np.testing.assert_allclose(to_world(objects, car).velocities, [[0, 0]], atol=1e-9)


def test_a_relative_velocity_becomes_the_rate_of_the_world_position():
    def seen_at(time):
        turn, place = 1 + 0.3 * time, np.array([[20, 3.5]]) + time * np.array([[-4, 1]])
        car = Navigation(time, 50 * math.sin(turn), -50 * math.cos(turn), turn, 15, 0.3)
        seen = Objects(
            time, False, (1,), place, np.zeros(1), place, np.array([[-4, 1]]), None, True
        )
        return to_world(seen, car)

    rate = (seen_at(1e-4).positions - seen_at(-1e-4).positions) / 2e-4
    np.testing.assert_allclose(seen_at(0.0).velocities, rate, atol=1e-5)


@pytest.mark.parametrize("reported", [-5.0, 15.0], ids=["relative", "over the ground"])
@pytest.mark.parametrize("family", ["radar", "derived"])
def test_the_positions_show_what_a_sensors_velocities_mean(family, reported):
    """The car drives at 20 m/s behind a vehicle at 15."""
    rng, items = np.random.default_rng(0), []
    for time in np.arange(100, 104, 0.1):
        at, velocity = (60 - 5 * (time - 100) + rng.normal(0, 0.3), 0, 0), (reported, 0, 0)
        by_radar = radar(time=time, position=at, velocity=velocity)
        by_fusion = derived(1, time, pose__position=at, twist__linear=velocity)
        items += [odometry(time, speed=20), by_radar if family == "radar" else by_fusion]
    samples, _ = convert(items)
    pairs = zip(samples[::2], samples[1::2], strict=True)
    speeds = [to_world(objects, car).velocities for car, objects in pairs]
    assert family == "radar" or speeds[0] is None
    np.testing.assert_allclose(speeds[13:], [[[15, 0]]] * 27)


def test_the_mounting_moves_sensor_frames_only():
    mounting = ["objects.mount_x:=3", "objects.mount_y:=1", f"objects.mount_yaw:={math.pi / 2}"]
    (objects,), _ = convert([autoware("Detected")], *mounting)
    np.testing.assert_allclose(objects.positions, [[3 - 3.5, 1 + 20]])
    np.testing.assert_allclose(objects.yaws, [0.2 + math.pi / 2])
    (objects,), _ = convert([autoware("Detected", frame="map")], *mounting)
    assert objects.in_world
    np.testing.assert_allclose(objects.positions, [[20, 3.5]])


def oxts_northbound(**fields):
    body = Rotation.from_euler("ZYX", [90, 0, 180], degrees=True).as_quat()
    return odometry(yaw_rate=-0.05, pose__pose__orientation=body, **fields)


def test_oxts_axes_give_a_left_turn_with_a_neighbour_on_the_left():
    (car, objects), _ = convert([oxts_northbound(), markers(marker(-3.5, 0, frame="map"))])
    assert car.yaw_rate == pytest.approx(0.05)
    np.testing.assert_allclose(to_ego(objects, car).positions, [[0, 3.5]], atol=1e-9)


def test_objects_in_the_oxts_body_frame_are_turned_upright():
    items = [oxts_northbound(child_frame_id="oxts_link"), radar("oxts_link"), radar("base_link")]
    assert [objects.positions[0, 1] for objects in convert(items)[0][1:]] == [-3.5, 3.5]


def test_a_camera_frame_looks_along_z():
    item = markers(marker(frame="camera_optical_frame", pose__position=(-3.5, 1, 20)))
    assert convert([item])[0][0].positions.tolist() == [[20, 3.5]]


def test_the_world_frame_must_be_the_navigations():
    assert convert([odometry(frame="site"), radar("/site")])[0][1].in_world
    items = [odometry(frame="odom"), radar("map")]
    samples, converter = convert(items)
    assert len(samples) == 1
    assert "objects.frame:=world" in converter.problems("objects")
    assert convert(items, "objects.frame:=world")[0][1].in_world


def test_only_bodies_among_markers_are_objects():
    extras = [marker(time=0, action=DELETEALL), marker(action=DELETE), marker(type=TEXT)]
    (objects,), _ = convert([markers(*extras, marker(ns="objects", id=5))])
    assert (objects.time, objects.ids) == (100.0, (5,))


def test_an_array_without_a_stamp_follows_the_clock_of_those_before():
    samples, _ = convert([markers(), markers(marker(time=118)), markers()])
    assert [(s.time, len(s.ids)) for s in samples] == [(118.0, 1), (118.0, 0)]


def test_clearing_in_an_array_of_its_own_does_not_flicker():
    def clear(time):
        return markers(marker(time=time, action=DELETEALL))

    items = [item for t in (1.0, 1.1, 1.2) for item in (clear(t), markers(marker(time=t)))]
    samples, _ = convert([*items, clear(1.3), clear(1.4)])
    assert [len(s.ids) for s in samples[1:]] == [1, 1, 1, 0]


def test_shared_ids_identify_nothing_and_bad_objects_are_left_out():
    item = markers(marker(1), marker(2, scale=(0, math.nan, 0)), marker(math.nan, id=1))
    (objects,), converter = convert([item])
    assert objects.ids == (None, None)
    assert np.isnan(objects.sizes[1]).all()
    assert converter.findings() == ["objects: 1 with an absurd position were left out"]


@pytest.mark.parametrize(
    ("item", "words"),
    [
        (markers(*[marker()] * (MAX_OBJECTS + 1)), f"more than {MAX_OBJECTS}"),
        (markers(marker(type=LINES)), "objects.topic"),
        (markers(marker(7e5, 5e6, frame="site")), "objects.frame"),
        (markers(marker(), marker(frame="map")), "several frames"),
        (markers(marker(time=0)), "objects.stamp:=receive"),
    ],
)
def test_an_unusable_message_is_unknown_and_not_an_empty_road(item, words):
    samples, converter = convert([item])
    assert not samples
    assert words in converter.problems()
