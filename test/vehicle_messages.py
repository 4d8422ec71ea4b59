"""Messages and bags of any type, built without the packages that define them."""

from functools import reduce

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from driver_tl_ros.parameters.loading import load
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.roles import assign

HEADER, STAMP = "std_msgs/Header header", "builtin_interfaces/Time stamp"
POSE = "geometry_msgs/PoseWithCovariance pose_with_covariance"
TWIST = "geometry_msgs/TwistWithCovariance twist_with_covariance"
KINEMATICS = f"{POSE}; {TWIST}; uint8 orientation_availability"
PARTS = "ObjectClassification[] classification; Shape shape"
# The fields that are read, under their makers' names.
FOREIGN = {
    "can_msgs/Frame": f"{HEADER}; uint32 id; bool is_rtr; bool is_extended; bool is_error; "
    "uint8 dlc; uint8[8] data",
    "ackermann_msgs/AckermannDrive": "float32 steering_angle; float32 speed",
    "ackermann_msgs/AckermannDriveStamped": f"{HEADER}; AckermannDrive drive",
    "autoware_vehicle_msgs/SteeringReport": f"{STAMP}; float32 steering_tire_angle",
    "autoware_vehicle_msgs/ControlModeReport": f"{STAMP}; uint8 mode",
    "autoware_vehicle_msgs/TurnIndicatorsReport": f"{STAMP}; uint8 report",
    "ds_dbw_msgs/SteeringReport": f"{HEADER}; float32 steering_wheel_angle; bool enabled",
    "ds_dbw_msgs/TurnSignal": "uint8 value",
    "ds_dbw_msgs/TurnSignalReport": f"{HEADER}; TurnSignal feedback",
    "dbw_ford_msgs/SteeringReport": f"{HEADER}; float32 steering_wheel_angle; bool enabled",
    "dbw_ford_msgs/TurnSignal": "uint8 value",
    "dbw_ford_msgs/Misc1Report": f"{HEADER}; TurnSignal turn_signal",
    "autoware_perception_msgs/ObjectClassification": "uint8 label; float32 probability",
    "autoware_perception_msgs/TrackedObjectKinematics": KINEMATICS,
    "autoware_perception_msgs/DetectedObjectKinematics": f"{KINEMATICS}; bool has_twist",
    "autoware_perception_msgs/Shape": "uint8 type; geometry_msgs/Vector3 dimensions",
    "autoware_perception_msgs/TrackedObject": f"unique_identifier_msgs/UUID object_id; {PARTS}; "
    "TrackedObjectKinematics kinematics",
    "autoware_perception_msgs/TrackedObjects": f"{HEADER}; TrackedObject[] objects",
    "autoware_perception_msgs/DetectedObject": f"{PARTS}; DetectedObjectKinematics kinematics",
    "autoware_perception_msgs/DetectedObjects": f"{HEADER}; DetectedObject[] objects",
    "vision_msgs/BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "vision_msgs/ObjectHypothesis": "string class_id; float64 score",
    "vision_msgs/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis",
    "vision_msgs/Detection3D": "ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id",
    "vision_msgs/Detection3DArray": f"{HEADER}; Detection3D[] detections",
    "derived_object_msgs/Object": "uint32 id; bool object_classified; geometry_msgs/Pose pose; "
    "shape_msgs/SolidPrimitive shape; uint8 classification; uint8 detection_level; "
    "geometry_msgs/Twist twist",
    "derived_object_msgs/ObjectArray": f"{HEADER}; Object[] objects",
    "radar_msgs/RadarTrack": "unique_identifier_msgs/UUID uuid; geometry_msgs/Point position; "
    "geometry_msgs/Vector3 velocity; geometry_msgs/Vector3 size; uint16 classification",
    "radar_msgs/RadarTracks": f"{HEADER}; RadarTrack[] tracks",
    "derived_object_msgs/Lane": "uint8 quality; float64 marker_offset; float64 heading_angle; "
    "float64 curvature; float64 curvature_derivative; float64 view_range",
    "derived_object_msgs/LaneModels": f"{HEADER}; Lane left_lane; Lane right_lane",
    **{
        f"{package}_planning_msgs/{kind}{part}": text
        for package in ("autoware", "autoware_auto")
        for kind in ("Trajectory", "Path")
        for part, text in (
            ("", f"{HEADER}; {kind}Point[] points"),
            ("Point", "geometry_msgs/Pose pose"),
        )
    },
}

# Toyota's and BYD's layouts of the angle, with a range that wrongly excludes negative values.
DBC = """VERSION ""
BU_: EPS
BO_ 37 STEER_ANGLE_SENSOR: 8 EPS
 SG_ STEER_ANGLE : 3|12@0- (1.5,0) [-500|500] "deg" EPS
 SG_ STEER_FRACTION : 39|4@0- (0.1,0) [-0.7|0.7] "deg" EPS
BO_ 287 STEER_MODULE_2: 5 EPS
 SG_ STEER_ANGLE_2 : 0|16@1- (0.1,0) [0|780] "deg" EPS
BO_ 307 STALKS: 8 EPS
 SG_ LEFT_BLINKER : 37|1@0+ (1,0) [0|1] "" EPS
 SG_ RIGHT_BLINKER : 38|1@0+ (1,0) [0|1] "" EPS
 SG_ LANE_KEEPER : 0|8@1+ (1,0) [0|3] "" EPS
"""


def full(name):
    return name if "/msg/" in name else name.replace("/", "/msg/")


STORE = get_typestore(Stores.ROS2_HUMBLE)
STORE.register(
    {
        full(name): get_types_from_msg(text.replace("; ", "\n"), full(name))[full(name)]
        for name, text in FOREIGN.items()
    }
)


def _blank(kind, detail):
    if kind == Nodetype.NAME:
        return STORE.types[detail](*(_blank(*field) for _, field in STORE.fielddefs[detail][1]))
    if kind == Nodetype.BASE:
        return {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}.get(detail[0], 0)
    (inner, name), length = detail
    if inner == Nodetype.NAME or name[0] == "string":
        return []
    return np.zeros(length if kind == Nodetype.ARRAY else 0, name[0])


def message(msgtype, time=100.0, frame="base_link", **fields):
    """A message of zeros but for `fields`, in whose names `__` stands for a dot."""
    result = _blank(Nodetype.NAME, full(msgtype))
    stamped = getattr(result, "header", result)
    if hasattr(stamped, "stamp"):
        stamped.stamp.sec, stamped.stamp.nanosec = divmod(round(time * 1e9), 10**9)
    if hasattr(result, "header"):
        result.header.frame_id = frame
    for path, value in fields.items():
        *parents, name = path.split("__")
        owner = reduce(getattr, parents, result)
        blank = getattr(owner, name)
        if isinstance(blank, np.ndarray):
            value = np.array(value, blank.dtype)
        elif hasattr(blank, "x") and isinstance(value, tuple | np.ndarray):
            value = type(blank)(*map(float, value))
        setattr(owner, name, value)
    return result


def heading(yaw):
    return 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2)


def joint(angle, time=100.0):
    return message("sensor_msgs/JointState", time, name=["steering_wheel"], position=[angle])


def odometry(time=100.0, x=0.0, y=0.0, yaw=0.0, speed=10.0, yaw_rate=0.0, **fields):
    pose = {"pose__pose__position": (x, y, 0), "pose__pose__orientation": heading(yaw)}
    twist = {"twist__twist__linear": (speed, 0, 0), "twist__twist__angular": (0, 0, yaw_rate)}
    return message("nav_msgs/Odometry", time, **{"frame": "map", **pose, **twist, **fields})


def can_frame(frame_id, data, time=100.0, **fields):
    data = bytes.fromhex(data)
    padded = list(data.ljust(8, b"\0"))
    return message("can_msgs/Frame", time, id=frame_id, dlc=len(data), data=padded, **fields)


def marker(x=10.0, y=0.0, **fields):
    body = {"type": 1, "pose__position": (x, y, 0), "pose__orientation": heading(0.0)}
    return message("visualization_msgs/Marker", **{**body, "scale": (4, 2, 1), **fields})


def markers(*items):
    return message("visualization_msgs/MarkerArray", markers=list(items))


def path(points, time=100.0, frame="map", msgtype="nav_msgs/msg/Path"):
    plain = msgtype.startswith("nav_msgs")
    field, kind = ("poses", "geometry_msgs/PoseStamped") if plain else ("points", f"{msgtype}Point")
    items = [message(kind, time, frame, pose__position=(x, y, 0)) for x, y in points]
    return message(msgtype, time, frame, **{field: items})


def tf(parent, child, at=(0, 0, 0), turn=(0, 0, 0, 1), time=100.0):
    move = {"transform__translation": at, "transform__rotation": turn}
    item = message("geometry_msgs/TransformStamped", time, parent, child_frame_id=child, **move)
    return message("tf2_msgs/TFMessage", transforms=[item])


def topic_of(item):
    return "/" + item.__msgtype__.rpartition("/")[2]


def convert(messages, *overrides, received=100.0, tree=None):
    """The samples and the converter, for messages on one topic for each type."""
    inputs = load(None, overrides)
    topics = {topic_of(item): item.__msgtype__ for item in messages}
    converter = Converter(assign(topics, inputs), inputs, tree)
    handlers = converter.handlers
    return [s for item in messages for s in handlers[topic_of(item)](item, received)], converter


def record(path, entries, storage="MCAP", compression="NONE"):
    """A bag of (topic, time of arrival, message); in ROS 1's format if its name ends in .bag."""
    if path.suffix == ".bag":
        writer, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
        store.register(get_types_from_msg(_ros1_frame(), "can_msgs/msg/Frame"))
        if compression != "NONE":
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        plugin = rosbag2.StoragePlugin[storage]
        writer, store = rosbag2.Writer(path, version=8, storage_plugin=plugin), STORE
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time, item in entries:
            kind = item.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = STORE.serialize_cdr(item, kind)
            data = data if store is STORE else STORE.cdr_to_ros1(data, kind)
            writer.write(connections[topic], round(time * 1e9), data)
    return path


def _ros1_frame():
    return FOREIGN["can_msgs/Frame"].replace("; ", "\n")
