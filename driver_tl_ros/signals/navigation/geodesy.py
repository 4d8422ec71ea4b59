"""Metres east and north, from latitude and longitude or from speed and heading."""

from __future__ import annotations

import math
from typing import Any

from driver_tl_ros.samples import EarthFix, Navigation
from driver_tl_ros.signals.messages.fields import Rejected

WORLD_FRAME = "first_fix"  # east and north from where the drive began; no map shares it
MAX_COORDINATE = 1e9  # m: far beyond UTM, and a double still resolves a micrometre
BAND = 1e-3  # degrees of latitude, about 100 m, within which the earth's radii count as constant


def checked_degrees(latitude: float, longitude: float) -> tuple[float, float]:
    if not (abs(latitude) <= 90 and abs(longitude) <= 360 and (latitude or longitude)):
        raise Rejected("there is no fix", "the position is reckoned from speed and heading")
    return latitude, longitude


def degrees_in(fix: Any) -> tuple[float, float]:
    """The latitude and longitude of a NavSatFix."""
    return checked_degrees(math.nan if fix.status.status == -1 else fix.latitude, fix.longitude)


class Ground:
    """Adds up the steps between fixes.

    One tangent plane would turn away from the Imu's north by about half a degree every 100 km.
    Summed steps keep north up wherever the car is, and only nearby positions are ever compared.
    """

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None
        self._x = self._y = 0.0
        self._band = math.inf
        self._east = self._north = 0.0  # metres per degree

    def move_to(self, latitude: float, longitude: float) -> EarthFix:
        last_latitude, last_longitude = self._last or (latitude, longitude)
        self._last = latitude, longitude
        # The middle of the step, so that a leap to a false fix and back cancels.
        middle = (latitude + last_latitude) / 2
        if abs(middle - self._band) > BAND:
            from pymap3d import rcurve

            self._band = middle
            self._east = math.radians(rcurve.parallel(middle))
            self._north = math.radians(rcurve.meridian(middle))
        self._x += math.remainder(longitude - last_longitude, 360) * self._east
        self._y += (latitude - last_latitude) * self._north
        return EarthFix(latitude, longitude, self._x, self._y)


def advanced(last: Navigation, seconds: float, yaw: float, speed: float) -> tuple[float, float]:
    """Dead reckoning: the position after `seconds`, by when the car has this heading and speed."""
    return (
        last.x + seconds / 2 * (speed * math.cos(yaw) + last.speed * math.cos(last.yaw)),
        last.y + seconds / 2 * (speed * math.sin(yaw) + last.speed * math.sin(last.yaw)),
    )
