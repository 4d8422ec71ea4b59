"""Why a track does not fit the speed and heading, and the settings that would make it."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.signals.checks.verdict import Fault, Settings

EARTH_RADIUS = 6.39e6  # m, a little over the largest
METRES_PER_DEGREE = 111.2e3
SPEED_UNITS = {"km/h": 3.6, "miles an hour": 2.237, "knots": 1.944}
UNIT_TOLERANCE = 0.06  # relative; miles an hour and knots are 0.15 apart
ALIGNED = 0.12  # rad within which an angle counts as a whole number of right angles
RECKON: Settings = (("navigation.position", "reckoned"),)


class Leg(NamedTuple):
    """A stretch of some metres. Vectors are x + iy."""

    end: complex
    measured: complex  # by the positions
    reckoned: complex  # by speed and heading
    direction: complex  # by the heading alone, times seconds
    speed: float
    error: complex  # reckoned less measured, over the longer; real along the track


def standing(alive: bool, place: complex) -> Fault:
    """`alive` says that heading or speed still change."""
    if not place:
        return _fault("gives no position: it stays at zero while the car drives", RECKON)
    what = "its position stays" if alive else "position, heading and speed all stay"
    return _fault(f"is frozen: {what} the same while the car drives")


def backwards(settings: NavigationInput) -> Fault:
    reason = "is mounted backwards: by its speed the car reverses faster or farther than cars do"
    return _fault(reason, (("navigation.mount_yaw", _rounded(settings.mount_yaw + math.pi)),))


def in_degrees(leg: Leg) -> Fault | None:
    if abs(leg.end) > 400 or not 1e-6 < abs(leg.measured) / (abs(leg.reckoned) or 1e-9) < 1e-4:
        return None
    orders = {
        "lon_lat": (leg.end.imag, leg.measured.real, leg.measured.imag),
        "lat_lon": (leg.end.real, leg.measured.imag, leg.measured.real),
    }
    fitting = []
    for order, (latitude, east, north) in orders.items():
        step = complex(east * math.cos(math.radians(latitude)), north) * METRES_PER_DEGREE
        if abs(latitude) <= 90 and abs(step / leg.reckoned - 1) < 0.25:
            fitting.append(order)
    remedy = (("navigation.position", fitting[0]),) if len(fitting) == 1 else ()
    return _fault("gives its position in degrees of latitude and longitude", remedy)


def mirrored(leg: Leg, sound: str, settings: NavigationInput) -> tuple[Fault, bool]:
    """The fault, and whether its remedy is certain. `sound` is `track`, `heading` or empty."""
    if sound == "heading":
        reason = "has a mirrored position: its track turns against both heading and steering"
        return _fault(reason, RECKON), False
    if not sound or leg.speed <= 0:
        reason = (
            "has a heading that turns against its track. The data cannot tell yet whether the "
            "heading counts clockwise or the position is mirrored"
        )
        return _fault(reason), False
    mount = _rounded(-settings.mount_yaw - cmath.phase(leg.direction * leg.measured))
    remedy = (("navigation.heading_sign", -settings.heading_sign), *_remount(mount, settings))
    return _fault("has a heading that counts clockwise", remedy), _is_square(mount)


def astray(
    before: Leg, last: Leg, handedness: int, sound: str, settings: NavigationInput
) -> tuple[Fault, bool]:
    """The fault of two legs that do not fit, and whether its remedy is certain."""
    skews = [leg.direction / leg.measured for leg in (before, last)]
    ratios = [leg.speed * abs(skew) for leg, skew in zip((before, last), skews, strict=True)]
    skew, ratio = cmath.phase(sum(each / abs(each) for each in skews)), sum(ratios) / 2
    steady = abs(cmath.phase(skews[0] / skews[1])) < ALIGNED
    if steady and abs(skew) < ALIGNED and (found := _wrong_speed(ratios, settings)):
        return found, True
    if _may_be_ecef(last.end):
        reason = "seems to give an earth-centred (ECEF) position, which does not fit its heading"
        return _fault(reason, RECKON), False
    if handedness < 0:
        return mirrored(last, sound, settings)
    if steady and abs(skew) < ALIGNED:
        return _fault(
            f"gives a speed {ratio:.2g} times that of its track, in metres a second"
        ), False
    # A unit that faces sideways has no forward speed. On a straight road, any other skew may be
    # a clockwise heading.
    sideways = abs(ratio) < 0.2 and abs(abs(skew) - math.pi / 2) < ALIGNED
    if not (steady and (sideways or handedness > 0)):
        return _fault("has a heading that does not follow its track"), False
    mount = _rounded(settings.mount_yaw + skew)
    remedy = _remount(mount, settings) if ratio > 0.2 else (("navigation.mount_yaw", mount),)
    reason = f"has a heading {math.degrees(skew):+.0f} degrees off the direction of travel"
    return _fault(reason, remedy), _is_square(mount)


def _wrong_speed(ratios: list[float], settings: NavigationInput) -> Fault | None:
    for unit, factor in {**SPEED_UNITS, "reverse": -1.0}.items():
        if all(abs(ratio / factor - 1) < UNIT_TOLERANCE for ratio in ratios):
            scale = float(f"{settings.speed_scale / factor:.5g}")
            return _fault(f"gives its speed in {unit}", (("navigation.speed_scale", scale),))
    return None


def _may_be_ecef(place: complex) -> bool:
    utm = 1e5 < place.real < 9e5 and place.imag > 0
    return 1e6 < abs(place) < EARTH_RADIUS and not utm


def _remount(mount: float, settings: NavigationInput) -> Settings:
    """For a speed that is right already: half a turn of the unit would reverse it."""
    remedy: Settings = (("navigation.mount_yaw", mount),)
    if (abs(mount) > 3.13) != (abs(settings.mount_yaw) > 3.13):
        remedy += (("navigation.speed_scale", -settings.speed_scale),)
    return remedy


def _is_square(angle: float) -> bool:
    return abs(math.remainder(angle, math.pi / 2)) < ALIGNED


def _rounded(angle: float) -> float:
    if _is_square(angle):
        return (0.0, 1.5708, 3.1416, -1.5708)[round(angle / (math.pi / 2)) % 4]
    return round(math.remainder(angle, math.tau), 2)


def _fault(reason: str, remedy: Settings = ()) -> Fault:
    return Fault(f"navigation {reason}", "navigation", remedy)
