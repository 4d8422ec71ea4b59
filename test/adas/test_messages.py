import numpy as np
import pytest
from planted_futures import car, futures
from planted_lanes import changing, predicted
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from driver_tl_ros import SteeringPredictor
from driver_tl_ros.adas import autoware, messages, topics, traffic_messages
from driver_tl_ros.adas.conflicts import conflicts
from driver_tl_ros.adas.templates import EXACT
from driver_tl_ros.recordings.bags.standard import STORE
from driver_tl_ros.road.ahead import RoadAhead, RoadSource

# With the names that Autoware gives the fields.
AUTOWARE = {
    "ObjectClassification": "uint8 label;float32 probability",
    "Shape": "uint8 type;geometry_msgs/Polygon footprint;geometry_msgs/Vector3 dimensions",
    "PredictedPath": "geometry_msgs/Pose[] path;builtin_interfaces/Duration time_step;"
    "float32 confidence",
    "PredictedObjectKinematics": "geometry_msgs/PoseWithCovariance initial_pose_with_covariance;"
    "geometry_msgs/TwistWithCovariance initial_twist_with_covariance;"
    "geometry_msgs/AccelWithCovariance initial_acceleration_with_covariance;"
    "PredictedPath[] predicted_paths",
    "PredictedObject": "unique_identifier_msgs/UUID object_id;float32 existence_probability;"
    "ObjectClassification[] classification;PredictedObjectKinematics kinematics;Shape shape",
    "PredictedObjects": "std_msgs/Header header;PredictedObject[] objects",
}


@pytest.fixture(scope="module")
def prediction():
    last = predicted(SteeringPredictor(batched=True), changing(22, [(12, -1)]))[-1]
    off_road = np.arange(60.0).reshape(30, 2)
    return last._replace(path=last.path._replace(leaving=0.25, off_road=off_road))


def decoded(outputs, value, frame):
    return {o.topic: STORE.deserialize_cdr(o.encode(value, frame), o.type) for o in outputs}


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


@pytest.mark.parametrize("frame", ["map", "odom", "a/longer_frame_é"])
def test_the_messages_hold_the_prediction(prediction, frame):
    heard, path = decoded(messages.OF_PREDICTION, prediction, frame), prediction.path
    poses = heard[topics.PATH].poses
    assert {each.header.frame_id for each in [heard[topics.PATH], *poses]} == {frame}
    assert [seconds(each.header.stamp) for each in poses] == pytest.approx(path.time + path.times)
    assert [[e.pose.position.x, e.pose.position.y] for e in poses] == path.positions.tolist()
    assert poses[-1].pose.orientation.z == np.sin(path.yaws[-1] / 2)

    cloud = heard[topics.PATH_POINTS]
    assert (cloud.width, cloud.row_step) == (30, len(cloud.data))
    again = messages.path_from(np.frombuffer(cloud.data, messages.PATH_POINT), path.time)
    for ours, theirs in zip(again, path, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-6)

    intent = dict(
        zip(heard[topics.LANE_CHANGE].name, heard[topics.LANE_CHANGE].position, strict=True)
    )
    assert (intent["left"], intent["detected"], intent["direction"]) == (
        prediction.intent[0],
        1,
        -1,
    )
    assert intent["start"] < 1012 < intent["end"]


def test_a_conflict_carries_the_perceptions_id():
    found = conflicts(car(), futures({"cars/7": (44.6, 0), "ab" * 16: (9j, 0)}))
    cloud = decoded(traffic_messages.OF_CONFLICTS, found, "map")[topics.CONFLICTS]
    hit, missed = np.frombuffer(cloud.data, traffic_messages.CONFLICT_POINT)
    assert (hit["id"], hit["probability"], missed["probability"]) == (7, 1, 0)
    assert bytes(missed["uuid"]).hex() == "ab" * 16 and not cloud.is_dense


def test_autoware_reads_the_futures():
    store, output = get_typestore(Stores.ROS2_JAZZY), autoware.PREDICTED_OBJECTS
    for name, text in AUTOWARE.items():
        store.register(
            get_types_from_msg(text.replace(";", "\n"), f"{autoware.PACKAGE}/msg/{name}")
        )
    scene = futures({"ab" * 16: (40 - 20j, 10j), 3: (5, 0)}, chance=0.99)._replace(
        yaws=np.array([np.nan, 1.0]), sizes=np.array([[4, 2], [10, 2.5]]), heights=np.array([8, 9])
    )
    crossing, parked = store.deserialize_cdr(output.encode(scene, "map"), output.type).objects
    (path,) = crossing.kinematics.predicted_paths
    assert [each.position.y for each in path.path] == pytest.approx(range(-20, 21, 5))
    assert (seconds(path.time_step), path.confidence) == pytest.approx((0.5, 0.99))
    assert path.path[0].orientation.z == pytest.approx(0.5**0.5)
    twist = crossing.kinematics.initial_twist_with_covariance.twist.linear
    assert (twist.x, twist.y) == pytest.approx((10, 0))
    assert bytes(crossing.object_id.uuid).hex() == "ab" * 16 != bytes(parked.object_id.uuid).hex()
    lorry = parked.kinematics.initial_pose_with_covariance.pose
    assert (lorry.position.z, parked.shape.dimensions.x) == (9, 10)
    assert lorry.orientation.z == pytest.approx(np.sin(0.5))


def test_a_block_is_encoded_as_its_predictions_are_one_by_one(prediction):
    distances = np.arange(-5.0, 30.0)
    road = RoadAhead(distances, 0.01 * distances, np.ones(35), RoadSource.PATH)
    own_frame = prediction.path._replace(in_world=False, positions=prediction.path.positions + 1)
    block = [prediction, prediction._replace(road=road), prediction._replace(path=own_frame)] * 2
    for output in messages.OF_PREDICTION:
        singly = [output.encode(each, "map") for each in block]
        assert output.encode_block(block, "map", EXACT) == singly
    heard = decoded(messages.OF_PREDICTION, block[1], "map")[topics.ROAD_AHEAD].poses
    assert (heard[-1].pose.position.x, heard[-1].pose.position.y) == pytest.approx(
        (28.6, 4.2), 0.01
    )
