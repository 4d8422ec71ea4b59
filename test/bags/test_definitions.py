import struct

import numpy as np
import pytest
from vehicle_messages import STORE, joint, message, odometry

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.decoding import QUICK, decoder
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


@pytest.mark.parametrize("length", range(9))
def test_the_quick_decoders_agree_with_rosbags_at_every_alignment(length):
    name, numbers = "n" * length, np.arange(36.0)
    pose = odometry(7.25, 1, 2, 0.3, 4, 0.5, child_frame_id=name, twist__covariance=numbers)
    wheel = joint(0.5, 7.25)
    wheel.name, wheel.effort, wheel.header.frame_id = [name, "b"], numbers[:length], name
    for item in pose, wheel:
        data = bytes(STORE.serialize_cdr(item, item.__msgtype__))
        assert plain(QUICK[item.__msgtype__](data)) == plain(item)
        with pytest.raises((TypeError, struct.error)):
            QUICK[item.__msgtype__](data[:-3])


def plain(value):
    if names := getattr(value, "_fields", None) or getattr(value, "__dataclass_fields__", None):
        return {name: plain(getattr(value, name)) for name in names if name[0] != "_"}
    return value if isinstance(value, str | int | float) else list(value)
