"""Which topics to read, and how to interpret them."""

from dataclasses import dataclass, field

from driver_tl_ros.parameters.perception import LaneOffsetInput, ObjectsInput, RoadInput
from driver_tl_ros.parameters.schema import setting
from driver_tl_ros.parameters.streams import Signal, Stream

UNITS = ("auto", "rad", "deg", "wheel_rad", "wheel_deg", "tyre_rad", "tyre_deg")


@dataclass(frozen=True)
class SteeringInput(Signal):
    dbc: str = setting("", "DBC file of the CAN signals.")
    joint: str = setting("steering_wheel", "Which joint of a JointState holds the angle.")
    sign: float = setting(1.0, "-1 where the signal is positive to the right.", choices=(1.0, -1.0))
    sign_signal: str = setting(
        "",
        "Where the angle is only a size: the CAN signal, or else the field, that is not zero while "
        "the angle is negative.",
    )
    unit: str = setting(
        "auto",
        "Unit of the signal. `auto`: as its type or DBC says, else radians. `rad` and `deg` are at "
        "the tyre for Autoware and Ackermann messages, and at the steering wheel for all others.",
        choices=UNITS,
    )
    scale: float = setting(
        1.0, "Factor for a signal in no such unit, such as encoder counts.", limits=(1e-9, 1e9)
    )
    offset: float = setting(
        0.0, "Radians at the wheel that are subtracted, last of all.", limits=(-20.0, 20.0)
    )
    ratio: float = setting(15.0, "Steering wheel angle over tyre angle.", limits=(0.3, 50.0))


@dataclass(frozen=True)
class NavigationInput(Stream):
    fix_topic: str = setting("", "NavSatFix topic, where there is no Odometry.")
    imu_topic: str = setting("", "Imu topic, where there is no Odometry.")
    twist_topic: str = setting("", "TwistStamped topic, where there is no Odometry.")
    yaw_rate: str = setting(
        "auto",
        "`rad` or `deg`: the unit of the reported rate, per second. `heading`: difference the "
        "heading instead. `auto`: `rad`, until the heading shows otherwise.",
        choices=("auto", "rad", "deg", "heading"),
    )
    axes: str = setting(
        "auto",
        "The world's axes: east-north-up or north-east-down. `auto`: `ned` if the `frame_id` has "
        "that word in it, as `odom_ned` does.",
        choices=("auto", "enu", "ned"),
    )
    position: str = setting(
        "auto",
        "What x and y of Odometry are: metres, or degrees in either order. `reckoned`: ignore "
        "them, and add up speed and heading. `auto`: metres, until the track shows otherwise.",
        choices=("auto", "metres", "lat_lon", "lon_lat", "reckoned"),
    )
    heading_sign: float = setting(
        1.0, "-1 where the heading counts clockwise.", choices=(1.0, -1.0)
    )
    mount_yaw: float = setting(
        0.0,
        "Radians by which the reported heading, after `heading_sign`, lies to the left of the "
        "car's own.",
        limits=(-6.2832, 6.2832),
    )
    speed_scale: float = setting(
        1.0, "Metres a second per unit of the reported speed.", limits=(-1e3, 1e3)
    )
    position_fields: tuple[str, ...] = setting(
        (),
        "A table's columns of latitude and longitude, or of east and north with "
        "`navigation.position:=metres`. Empty: `latitude` and `longitude`, if it has them. A "
        "name with a leading `-` is negated. `none`: no position.",
    )
    heading_field: str = setting(
        "", "A table's column of the heading. Empty: `heading`, if it has one. `none`: no column."
    )
    heading_unit: str = setting(
        "auto",
        "Of that column: clockwise from north (`compass`), or anticlockwise from `east`. `auto`: "
        "compass, in degrees unless the table says radians.",
        choices=("auto", "compass_deg", "compass_rad", "east_deg", "east_rad"),
    )


@dataclass(frozen=True)
class SpeedInput(Signal):
    signals: tuple[str, ...] = setting((), "CAN signals, each as `MESSAGE.SIGNAL`; averaged.")
    unit: str = setting(
        "auto",
        "`m/s`, `km/h`, `mph` or `knots`. `auto`: as the DBC or the table says; else km/h on CAN, "
        "and m/s elsewhere.",
    )
    scale: float = setting(1.0, "Factor for a signal in no such unit.", limits=(-1e3, 1e3))


@dataclass(frozen=True)
class YawRateInput(Signal):
    unit: str = setting(
        "auto",
        "`rad/s` or `deg/s`. `auto`: as the DBC or the table says; else deg/s on CAN, and rad/s "
        "elsewhere.",
    )
    scale: float = setting(
        1.0, "Factor; -1 where the signal is positive to the right.", limits=(-1e3, 1e3)
    )
    sign_signal: str = setting("", "As `steering.sign_signal`, where the rate is only a size.")


@dataclass(frozen=True)
class TableInput:
    time_field: str = setting("", "A table's column of time. Empty: the one that is named so.")
    time_unit: str = setting(
        "auto",
        "Of that column. `auto`: as its name says, else as its size and steps show.",
        choices=("auto", "s", "ms", "us", "ns", "min", "hhmmss"),
    )


@dataclass(frozen=True)
class AutomationInput(Signal):
    values: tuple[str, ...] = setting(
        (), "The values that mean a machine is steering. Empty: any but zero."
    )


@dataclass(frozen=True)
class IndicatorInput(Signal):
    signals: tuple[str, ...] = setting(
        (), "One CAN signal as `MESSAGE.SIGNAL`, or two: the left one, then the right one."
    )
    left: int = setting(1, "The value that means left, in a single signal or field.")
    right: int = setting(-1, "The value that means right, in a single signal or field.")


@dataclass(frozen=True)
class Vehicle:
    wheelbase: float = setting(2.7, "Distance between the axles, metres.", limits=(0.1, 15.0))
    front: float = setting(
        3.7,
        "Metres from the navigation's origin to the front bumper. The default is for an origin at "
        "the rear axle.",
        limits=(0.0, 30.0),
    )
    rear: float = setting(
        0.9, "Metres from the navigation's origin to the rear bumper.", limits=(0.0, 30.0)
    )
    width: float = setting(1.8, "Width of the car, in metres.", limits=(0.1, 5.0))


@dataclass(frozen=True)
class Inputs:
    steering: SteeringInput = SteeringInput()
    navigation: NavigationInput = NavigationInput()
    speed: SpeedInput = SpeedInput()
    yaw_rate: YawRateInput = YawRateInput()
    objects: ObjectsInput = field(default_factory=ObjectsInput)
    automation: AutomationInput = AutomationInput()
    lane_offset: LaneOffsetInput = field(default_factory=LaneOffsetInput)
    indicator: IndicatorInput = IndicatorInput()
    road: RoadInput = field(default_factory=RoadInput)
    table: TableInput = TableInput()
    vehicle: Vehicle = Vehicle()
    definitions: str = setting(
        "", "Folder to search for `.msg` files, for a bag that lacks them, as Humble's `.db3` does."
    )
