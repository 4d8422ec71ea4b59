"""Which topics to read, and how to interpret them."""

from dataclasses import dataclass

from driver_tl_ros.parameters.schema import setting


@dataclass(frozen=True)
class Stream:
    topic: str = setting("", "Topic to read. Empty: the default topic, or the only one that fits.")
    stamp: str = setting("header", "Which time a message has.", choices=("header", "receive"))
    time_offset: float = setting(0.0, "Seconds added to every stamp.")


@dataclass(frozen=True)
class SteeringInput(Stream):
    sign: float = setting(1.0, "-1 where the signal is positive to the right.", choices=(1.0, -1.0))
    unit: str = setting("auto", "Unit of the signal.", choices=("auto", "rad", "deg"))
    ratio: float = setting(15.0, "Steering wheel angle over tyre angle.", limits=(1.0, 50.0))


@dataclass(frozen=True)
class NavigationInput(Stream):
    pass


@dataclass(frozen=True)
class ObjectsInput(Stream):
    pass


@dataclass(frozen=True)
class Vehicle:
    wheelbase: float = setting(2.7, "Distance between the axles, metres.", limits=(0.1, 15.0))


@dataclass(frozen=True)
class Inputs:
    steering: SteeringInput = SteeringInput()
    navigation: NavigationInput = NavigationInput()
    objects: ObjectsInput = ObjectsInput()
    vehicle: Vehicle = Vehicle()
