"""How much steering this car needs for a given curvature."""

from __future__ import annotations

from typing import NamedTuple, TypeVar

from driver_tl_ros.samples import Array

Number = TypeVar("Number", float, Array)

CHARACTERISTIC_SPEED = 25.0  # m/s at which understeer doubles an ordinary car's steering


class SteeringResponse(NamedTuple):
    """The steady-state bicycle model: angle = offset + gain (1 + understeer speed^2) curvature."""

    gain: float  # m: steering ratio times wheelbase
    understeer: float = CHARACTERISTIC_SPEED**-2  # s^2/m^2
    offset: float = 0.0  # rad at the wheel when driving straight
    uncertainty: float = 0.3  # relative standard deviation of `per_curvature` at the latest speed

    def per_curvature(self, speed: Number) -> Number:
        """Radians at the wheel per 1/m."""
        return self.gain * (1 + self.understeer * speed * speed)

    def angle(self, curvature: Number, speed: Number) -> Number:
        return self.offset + self.per_curvature(speed) * curvature

    def curvature(self, angle: Number, speed: Number) -> Number:
        return (angle - self.offset) / self.per_curvature(speed)
