"""Each profile in config/ reads a bag of the car that it is for."""

import math
import shutil
from pathlib import Path

import pytest
from vehicle_messages import DBC, can_frame, marker, markers, message, odometry, record

from driver_tl_ros.parameters.loading import load
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Automation, Indicator, Navigation, Objects, Steering

CONFIG = Path(__file__).parents[2] / "config"
TYRE = math.radians(-10) / 15
AUTOWARE = "autoware_vehicle_msgs"
CARS = {
    "byd_oxts": [
        ("/from_can_bus", can_frame(0x11F, "9C FF 00 00 00")),
        ("/from_can_bus", can_frame(307, "00 00 00 00 20 00 00 00")),
        ("/ins/odometry", odometry(pose__pose__orientation=(1, 0, 0, 0))),
        ("/fusion/objects", markers(marker())),
    ],
    "autoware": [
        (
            "/vehicle/status/steering_status",
            message(f"{AUTOWARE}/SteeringReport", steering_tire_angle=TYRE),
        ),
        ("/vehicle/status/control_mode", message(f"{AUTOWARE}/ControlModeReport")),
        ("/vehicle/status/turn_indicators_status", message(f"{AUTOWARE}/TurnIndicatorsReport")),
        ("/localization/kinematic_state", odometry()),
        ("/localization/pose_twist_fusion_filter/kinematic_state", odometry()),
        (
            "/perception/object_recognition/tracking/objects",
            message("autoware_perception_msgs/TrackedObjects", frame="map"),
        ),
        (
            "/perception/object_recognition/detection/objects",
            message("autoware_perception_msgs/DetectedObjects"),
        ),
    ],
    "dataspeed": [
        (
            "/vehicle/steering/report",
            message("ds_dbw_msgs/SteeringReport", steering_wheel_angle=-10.0),
        ),
        ("/vehicle/turn_signal/report", message("ds_dbw_msgs/TurnSignalReport")),
        (
            "/vehicle/joint_states",
            message("sensor_msgs/JointState", name=["wheel_fl"], position=[1]),
        ),
        ("/odom", odometry()),
    ],
}
EXTRAS = {
    "byd_oxts": {Objects, Indicator},
    "autoware": {Objects, Indicator, Automation},
    "dataspeed": {Indicator, Automation},
}


@pytest.mark.parametrize("car", CARS)
def test_profile(tmp_path, car):
    profile = Path(shutil.copy(CONFIG / f"{car}.yaml", tmp_path))
    (tmp_path / "byd_atto3.dbc").write_text(DBC)
    bag = record(tmp_path / "drive", [(topic, 100, item) for topic, item in CARS[car]])
    samples = {type(sample): sample for _, sample in Recording(bag, load(profile)).samples()}
    assert samples.keys() == {Steering, Navigation, *EXTRAS[car]}
    assert math.degrees(samples[Steering].angle) == pytest.approx(-10)


@pytest.mark.parametrize("car", CARS)
def test_ros_itself_reads_the_profile(car):
    parser = pytest.importorskip("rclpy.parameter", reason="rclpy is not installed")
    values = parser.parameter_dict_from_yaml_file(str(CONFIG / f"{car}.yaml"), use_wildcard=True)
    wheelbase = values["vehicle.wheelbase"].value.double_value
    assert wheelbase == load(CONFIG / f"{car}.yaml").vehicle.wheelbase
