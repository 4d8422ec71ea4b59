"""Where the car is, in one plane in which the same place has the same position on any day.

A position is a complex number, x + iy. The navigation's own world frame lies around zero. Far
outside it lie the earth's zones, for navigation by latitude and longitude. A position that is
only dead-reckoned names no place, and is NaN.
"""

from __future__ import annotations

import cmath
import math

from driver_tl_ros.samples import State

APART = 2e9  # m; a world frame's own coordinates stay within half of this
EARTH_RADIUS = 6_371_000.0  # m
ZONE = 6.0  # degrees of longitude, as in UTM; lengths are true to 0.6 %
ZONE_SPACING = 1e6  # m


def position(state: State) -> complex:
    own = complex(state.x, state.y)
    if state.reckoned:
        return complex(math.nan)
    if (fix := state.fix) is None:
        return own
    zone, east = divmod(fix.longitude % 360, ZONE)
    latitude, longitude = math.radians(fix.latitude), math.radians(east - ZONE / 2)
    sin, cos = math.sin(latitude), math.cos(latitude)
    # Transverse Mercator on a sphere, whose north is turned from the true one off the meridian.
    x, y = math.atanh(cos * math.sin(longitude)), math.atan2(sin, cos * math.cos(longitude))
    north = cmath.rect(1, math.atan(math.tan(longitude) * sin))
    origin = APART + zone * ZONE_SPACING + EARTH_RADIUS * complex(x, y)
    return origin + north * (own - complex(fix.x, fix.y))
