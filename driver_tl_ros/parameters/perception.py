"""Settings of the inputs that describe the surroundings."""

from dataclasses import dataclass

from driver_tl_ros.parameters.schema import setting
from driver_tl_ros.parameters.streams import Signal, Stream


@dataclass(frozen=True)
class Placed(Stream):
    """A stream of positions, which lie in some frame."""

    frame: str = setting(
        "auto",
        "Whether positions are relative to the car or in the navigation's world. `auto`: by "
        "`frame_id` and TF.",
        choices=("auto", "ego", "world"),
    )
    mount_x: float = setting(
        0.0,
        "Metres by which the sensor is ahead of the navigation's point. Any mount replaces TF.",
        limits=(-30.0, 30.0),
    )
    mount_y: float = setting(
        0.0, "Metres by which the sensor is left of the navigation's point.", limits=(-30.0, 30.0)
    )
    mount_yaw: float = setting(
        0.0, "Radians by which the sensor is turned to the left.", limits=(-6.2832, 6.2832)
    )


@dataclass(frozen=True)
class ObjectsInput(Placed):
    velocity: str = setting(
        "auto",
        "Whether velocities in a sensor's frame are over the `ground` or `relative` to the car. "
        "`auto`: as the positions show. `none`: do not read velocities.",
        choices=("auto", "ground", "relative", "none"),
    )


@dataclass(frozen=True)
class LaneOffsetInput(Signal):
    scale: float = setting(
        1.0,
        "Metres to the left of the lane's centre per unit of the signal; negative to mirror it.",
        limits=(-1e3, 1e3),
    )


@dataclass(frozen=True)
class RoadInput(Placed):
    fields: tuple[str, ...] = setting(
        (),
        "A lane camera's coefficients, as paths in any message type: 3 or 4 for one line, from the "
        "offset up, or 6 or 8 for the lane's left line and then its right one.",
    )
    signals: tuple[str, ...] = setting((), "The same as CAN signals, each as `MESSAGE.SIGNAL`.")
    dbc: str = setting("", "DBC file of the CAN signals. Empty: the one in `steering.dbc`.")
    coefficients: str = setting(
        "polynomial",
        "`polynomial`: y = c0 + c1 x + c2 x² + c3 x³. `curvature`: offset, heading, curvature and "
        "the curvature's rate per metre.",
        choices=("polynomial", "curvature"),
    )
    sign: float = setting(1.0, "-1 where the camera is positive to the right.", choices=(1.0, -1.0))
    factors: tuple[str, ...] = setting(
        (), "A factor for each coefficient of a line, for other units or mixed signs. Empty: 1."
    )
    view_range: tuple[str, ...] = setting(
        (), "Field or signal with the metres to which the camera sees: one, or one for each line."
    )
    max_range: float = setting(
        60.0, "Metres beyond which a camera's line is not used.", limits=(10.0, 200.0)
    )
    quality: tuple[str, ...] = setting(
        (), "Field or signal that says whether a line is seen: one, or one for each line."
    )
    min_quality: float = setting(1.0, "A line of lower `road.quality` is not seen.")
    unseen: tuple[str, ...] = setting(
        (), "Further values of `road.quality` that mean a line is not seen, such as 255."
    )
