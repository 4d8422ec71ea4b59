"""The message types that are understood without a field path, and the default topics."""

JOINT_STATE = "sensor_msgs/msg/JointState"
ODOMETRY = "nav_msgs/msg/Odometry"
MARKERS = "visualization_msgs/msg/MarkerArray"
PATH = "nav_msgs/msg/Path"
VECTOR = "geometry_msgs/msg/Vector3Stamped"

# The topic and the standard type of each role.
DEFAULTS = {
    "steering": ("/vehicle/steering", JOINT_STATE),
    "navigation": ("/ins/odometry", ODOMETRY),
    "objects": ("/perception/objects", MARKERS),
    "automation": ("/vehicle/automation", VECTOR),
    "lane_offset": ("/perception/lane_offset", VECTOR),
    "indicator": ("/vehicle/indicator", VECTOR),
    "road": ("/road/path", PATH),
}

TF, TF_STATIC = "/tf", "/tf_static"
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")

CAN = ("can_msgs/msg/Frame", "ros2_socketcan_msgs/msg/FdFrame")

_AUTOWARE_VEHICLE = ("autoware_vehicle_msgs", "autoware_auto_vehicle_msgs")
_AUTOWARE_PERCEPTION = ("autoware_perception_msgs", "autoware_auto_perception_msgs")
_AUTOWARE_PLANNING = ("autoware_planning_msgs", "autoware_auto_planning_msgs")
_DATASPEED_1 = ("dbw_ford_msgs", "dbw_mkz_msgs", "dbw_fca_msgs", "dbw_polaris_msgs")


def _each(packages: tuple[str, ...], name: str) -> list[str]:
    return [f"{package}/msg/{name}" for package in packages]


# The field and the unit of the angle.
STEERING: dict[str, tuple[str, str]] = {
    JOINT_STATE: ("", "wheel_rad"),
    **dict.fromkeys(
        _each(_AUTOWARE_VEHICLE, "SteeringReport"), ("steering_tire_angle", "tyre_rad")
    ),
    **dict.fromkeys(_each(_DATASPEED_1, "SteeringReport"), ("steering_wheel_angle", "wheel_rad")),
    "ds_dbw_msgs/msg/SteeringReport": ("steering_wheel_angle", "wheel_deg"),  # radians to 2.1.6
    "ackermann_msgs/msg/AckermannDriveStamped": ("drive.steering_angle", "tyre_rad"),
    "ackermann_msgs/msg/AckermannDrive": ("steering_angle", "tyre_rad"),
}

# The parts of navigation where there is no Odometry.
PARTS = {
    "fix": ("sensor_msgs/msg/NavSatFix",),
    "imu": ("sensor_msgs/msg/Imu",),
    "twist": ("geometry_msgs/msg/TwistStamped", "geometry_msgs/msg/TwistWithCovarianceStamped"),
}

# The parts of navigation where there is no navigation unit, and the types that are found unaided.
# Where one message holds both, the yaw rate is read first, since the speed completes a sample.
_VELOCITY_REPORTS = _each(_AUTOWARE_VEHICLE, "VelocityReport")
MOTION = {
    "yaw_rate": dict.fromkeys(_VELOCITY_REPORTS, "heading_rate"),
    "speed": {
        **dict.fromkeys(_VELOCITY_REPORTS, "longitudinal_velocity"),
        **dict.fromkeys(_each(_DATASPEED_1, "SteeringReport"), "speed"),
        "ds_dbw_msgs/msg/VehicleVelocity": "vehicle_velocity_brake",
    },
}
# Those too that serve only where they are named, since they may be commands or lie on other axes.
_TWISTS = {
    "geometry_msgs/msg/Twist": "",
    PARTS["twist"][0]: "twist.",
    PARTS["twist"][1]: "twist.twist.",
    ODOMETRY: "twist.twist.",
}
MOTION_FIELDS = {
    "yaw_rate": MOTION["yaw_rate"]
    | {kind: f"{path}angular.z" for kind, path in _TWISTS.items()}
    | {PARTS["imu"][0]: "angular_velocity.z"},
    "speed": MOTION["speed"] | {kind: f"{path}linear.x" for kind, path in _TWISTS.items()},
}
POSE_COLUMNS = ("position", "heading")  # the parts that only a table has
NAVIGATION_PARTS = (*PARTS, *POSE_COLUMNS, *MOTION)

# The family, which has a reader in signals/objects/.
OBJECTS: dict[str, str] = {
    MARKERS: "markers",
    **dict.fromkeys(_each(_AUTOWARE_PERCEPTION, "TrackedObjects"), "autoware"),
    **dict.fromkeys(_each(_AUTOWARE_PERCEPTION, "DetectedObjects"), "autoware"),
    "vision_msgs/msg/Detection3DArray": "vision",
    "derived_object_msgs/msg/ObjectArray": "derived",
    "radar_msgs/msg/RadarTracks": "radar",
}

ROAD = (PATH, *_each(_AUTOWARE_PLANNING, "Trajectory"), *_each(_AUTOWARE_PLANNING, "Path"))

# The field, and its values that mean a machine is steering.
AUTOMATION: dict[str, tuple[str, tuple[int, ...]]] = {
    **dict.fromkeys(_each(_AUTOWARE_VEHICLE, "ControlModeReport"), ("mode", (1, 2))),
    **dict.fromkeys(_each((*_DATASPEED_1, "ds_dbw_msgs"), "SteeringReport"), ("enabled", (1,))),
}

# The field, and its values for left and for right.
INDICATOR: dict[str, tuple[str, int, int]] = {
    **dict.fromkeys(_each(_AUTOWARE_VEHICLE, "TurnIndicatorsReport"), ("report", 2, 3)),
    **dict.fromkeys(_each(_DATASPEED_1[:3], "Misc1Report"), ("turn_signal.value", 1, 2)),
    "ds_dbw_msgs/msg/TurnSignalReport": ("feedback.value", 1, 2),
}

# Types that hold one number and do not say what it is, so they serve only where they are named.
PLAIN: dict[str, str] = {
    f"{package}/msg/{name}{bits}": "data"
    for package in ("std_msgs", "example_interfaces")
    for name, sizes in (
        ("Bool", ("",)),
        ("Float", (32, 64)),
        ("Int", (8, 16, 32, 64)),
        ("UInt", (8, 16, 32, 64)),
    )
    for bits in sizes
}
COLUMN = "column"  # the type of a table's column, whose messages are Python's own numbers
PLAIN[COLUMN] = "real"
