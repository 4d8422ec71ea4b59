"""How much steering this car needs for a given curvature."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeVar

import numpy as np

from driver_tl_ros.samples import Array

Number = TypeVar("Number", float, Array)

CHARACTERISTIC_SPEED = 25.0  # m/s at which understeer doubles an ordinary car's steering
GAIN_SPREAD, UNDERSTEER_SPREAD = 0.3, 0.7  # relative standard deviations between cars
OFFSET_SPREAD = 0.1  # rad
# Per update, twice a second: load and tyres change slowly, and the road's camber faster.
GAIN_DRIFT, OFFSET_DRIFT = 0.002, 0.002  # relative; rad
SMOOTHING = 0.05  # per tick
REACH = 4.0  # times the prior, beyond which neither term is ever estimated
MODEL_ERROR = 0.03  # relative: no amount of driving makes the linear model better than this


class SteeringResponse(NamedTuple):
    """The steady-state bicycle model: angle = offset + gain (1 + understeer speed^2) curvature."""

    gain: float  # m: steering ratio times wheelbase
    understeer: float = CHARACTERISTIC_SPEED**-2  # s^2/m^2
    offset: float = 0.0  # rad at the wheel when driving straight
    uncertainty: float = GAIN_SPREAD  # of `per_curvature` at the latest speed; relative

    def per_curvature(self, speed: Number) -> Number:
        """Radians at the wheel per 1/m."""
        return self.gain * (1 + self.understeer * speed * speed)

    def angle(self, curvature: Number, speed: Number) -> Number:
        return self.offset + self.per_curvature(speed) * curvature

    def curvature(self, angle: Number, speed: Number) -> Number:
        return (angle - self.offset) / self.per_curvature(speed)

    def towards(self, other: SteeringResponse) -> SteeringResponse:
        """One tick's step on the way to `other`."""
        gain, understeer, offset, uncertainty = self
        return SteeringResponse(
            gain + SMOOTHING * (other.gain - gain),
            understeer + SMOOTHING * (other.understeer - understeer),
            offset + SMOOTHING * (other.offset - offset),
            uncertainty + SMOOTHING * (other.uncertainty - uncertainty),
        )


class ResponseFilter:
    """A Kalman filter over gain, gain times understeer, and offset."""

    def __init__(self, prior: SteeringResponse) -> None:
        self.response = self._prior = prior
        self.offset_spread = OFFSET_SPREAD  # rad
        gain, understeer = prior.gain, prior.gain * prior.understeer
        self._mean = np.array([gain, understeer, prior.offset])
        self._least = np.array([gain / REACH, 0.0, -math.inf])
        self._most = np.array([gain * REACH, understeer * REACH, math.inf])
        spread = [GAIN_SPREAD * gain, UNDERSTEER_SPREAD * understeer, OFFSET_SPREAD]
        self._covariance = np.diag(np.square(spread))
        self._drift = np.diag(np.square([GAIN_DRIFT * gain, GAIN_DRIFT * understeer, OFFSET_DRIFT]))

    def rescale(self, excess: float, speed: float, error: float) -> None:
        """Steering at `speed` is `excess` times the prior's, give or take the relative `error`."""
        common = self._mean * (excess - 1, excess - 1, 0.0)  # a wrong ratio scales both terms
        self._covariance += np.outer(common, common)
        expected = self._prior.per_curvature(speed)
        row = np.array([1.0, speed * speed, 0.0])
        self._correct(row, expected * (excess - 1), expected * excess * error, speed)

    def update(
        self, angle: float, curvature: float, speed: float, noise: float, turning: bool
    ) -> None:
        """`noise` is in radians at the wheel.

        Unless the car is clearly `turning`, its curvature is mostly gusts and gyro noise, which
        would pull the gain towards zero. Such a moment shows only the offset.
        """
        row = np.array([curvature, curvature * speed**2, 1.0] if turning else [0.0, 0.0, 1.0])
        self._covariance += self._drift
        self._correct(row, angle - self.response.angle(curvature, speed), noise, speed)

    def _correct(self, row: Array, surprise: float, noise: float, speed: float) -> None:
        cross = self._covariance @ row
        weights = cross / (row @ cross + noise * noise)
        self._mean = np.minimum(
            np.maximum(self._mean + weights * surprise, self._least), self._most
        )
        self._covariance -= weights[:, None] * cross
        gain, understeer, offset = self._mean.tolist()
        (gg, gu, _), (_, uu, _), (_, _, oo) = self._covariance.tolist()
        squared = speed * speed
        spread = math.sqrt(gg + (2 * gu + uu * squared) * squared) / (gain + understeer * squared)
        self.offset_spread = math.sqrt(oo)
        self.response = SteeringResponse(
            gain, understeer / gain, offset, math.hypot(spread, MODEL_ERROR)
        )
