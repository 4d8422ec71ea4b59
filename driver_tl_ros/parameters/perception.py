"""Settings of the inputs that describe the surroundings."""

from dataclasses import dataclass

from driver_tl_ros.parameters.schema import setting
from driver_tl_ros.parameters.streams import Signal, Stream


@dataclass(frozen=True)
class ObjectsInput(Stream):
    frame: str = setting(
        "auto",
        "Whether positions are relative to the car or in the navigation's world. `auto`: by "
        "`frame_id`.",
        choices=("auto", "ego", "world"),
    )
    mount_x: float = setting(
        0.0, "Metres by which the sensor is ahead of the navigation's point.", limits=(-30.0, 30.0)
    )
    mount_y: float = setting(
        0.0, "Metres by which the sensor is left of the navigation's point.", limits=(-30.0, 30.0)
    )
    mount_yaw: float = setting(
        0.0, "Radians by which the sensor is turned to the left.", limits=(-6.2832, 6.2832)
    )


@dataclass(frozen=True)
class LaneOffsetInput(Signal):
    scale: float = setting(
        1.0,
        "Metres to the left of the lane's centre per unit of the signal; negative to mirror it.",
        limits=(-1e3, 1e3),
    )


@dataclass(frozen=True)
class RoadInput(Stream):
    pass
