import numpy as np
import pytest
from rosbags.serde import SerdeError
from vehicle_messages import STORE, joint, message, odometry

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.decoding import decoder
from driver_tl_ros.recordings.bags.storage import Topic

KIND = "autoware_auto_vehicle_msgs/msg/SteeringReport"
IDL = """#include "builtin_interfaces/msg/Time.idl"

module autoware_auto_vehicle_msgs {
  module msg {
    struct SteeringReport {
      builtin_interfaces::msg::Time stamp;
      @default (value=0.0)
      float steering_tire_angle;
    };
  };
};
"""
REPORT = message("autoware_vehicle_msgs/SteeringReport", steering_tire_angle=0.5)
DATA = STORE.serialize_cdr(REPORT, REPORT.__msgtype__)


def test_idl_in_the_bag():
    topic = Topic(KIND, definition=f"{'=' * 80}\nIDL: {KIND}\n{IDL}")
    assert decoder("/steering", topic)(DATA).steering_tire_angle == 0.5


def test_idl_in_a_folder(tmp_path):
    (tmp_path / "SteeringReport.idl").write_text(IDL)
    assert decoder("/steering", Topic(KIND), str(tmp_path))(DATA).steering_tire_angle == 0.5


@pytest.mark.parametrize(
    ("topic", "folder", "words"),
    [
        (Topic(KIND, encoding="protobuf"), "", "encoded as protobuf"),
        (Topic(KIND, definition="? ?"), "", "cannot be read"),
        (Topic(KIND), __file__, "must be a folder"),
    ],
)
def test_what_cannot_be_decoded_says_why(topic, folder, words):
    with pytest.raises(UserError, match=words):
        decoder("/steering", topic, folder)


def serialized(item):
    return bytes(STORE.serialize_cdr(item, item.__msgtype__))


def filled(name, number):
    """Messages of one layout for each name, with other values for each number."""
    numbers = np.arange(36.0) + number
    pose = odometry(7 + number, number, 2, 0.3, 4, child_frame_id=name, twist__covariance=numbers)
    wheel = joint(number, 7.25 + number)
    wheel.name, wheel.effort, wheel.header.frame_id = [name, "b"], numbers[: len(name)], name
    markers = [
        message("visualization_msgs/Marker", ns=name, id=k - number, frame_locked=number > 0)
        for k in range(len(name) % 3)
    ]
    update = message("visualization_msgs/InteractiveMarkerControl", name=name, markers=markers)
    gps = message("sensor_msgs/NavSatFix", header__frame_id=name, status__status=-number)
    return pose, wheel, update, gps, message("std_msgs/Float32", data=number / 4)


@pytest.mark.parametrize("kind", range(5))
def test_refilled_messages_agree_with_rosbags_at_every_alignment(kind):
    msgtype = filled("", 0)[kind].__msgtype__
    decode = decoder("/topic", Topic(msgtype))
    for name in [letter * length for length in range(9) for letter in "ab"]:
        for number in range(3):
            data = serialized(filled(name, number)[kind])
            assert plain(decode(data)) == plain(STORE.deserialize_cdr(data, msgtype))
        with pytest.raises(SerdeError):
            decode(data[:-1])


@pytest.mark.parametrize("length", range(8))
def test_joint_states_as_ros_serializes_them_are_read(length):
    """It sizes the buffer as if the empty `velocity` and `effort` had to be aligned."""
    serialization = pytest.importorskip("rclpy.serialization", reason="rclpy is not installed")
    joint_state = pytest.importorskip("sensor_msgs.msg").JointState
    decode = decoder("/topic", Topic("sensor_msgs/msg/JointState"))
    for angles in ([1.0], [2.0], []):
        data = serialization.serialize_message(joint_state(name=["n" * length], position=angles))
        assert list(decode(data).position) == angles
    with pytest.raises(SerdeError):
        decode(data + bytes(16))


def test_a_message_like_the_last_is_not_built_again():
    decode = decoder("/topic", Topic("nav_msgs/msg/Odometry"))
    first, second = (decode(serialized(filled("a", number)[0])) for number in (1, 2))
    assert first is second and second.pose.pose.position.x == 2


def plain(value):
    if names := getattr(value, "_fields", None) or getattr(value, "__dataclass_fields__", None):
        return {name: plain(getattr(value, name)) for name in names if name[0] != "_"}
    return value if isinstance(value, str | int | float | np.generic) else list(map(plain, value))
