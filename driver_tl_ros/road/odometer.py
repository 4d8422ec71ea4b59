"""The car's own recent path, by the distance that it has driven."""

from __future__ import annotations

import cmath
import math

import numpy as np

from driver_tl_ros.road.ahead import within
from driver_tl_ros.samples import PERIOD, Array, State

STANDING = 0.2  # m/s; below it, the yaw rate is only the gyro's bias
STILL = 0.05  # m/s, and rad/s: below both, that bias is measured
BIAS_TICKS = 100  # over which it is averaged
MAX_SPEED = 120.0  # m/s; beyond it, the signal is at fault
MAX_YAW_RATE = 3.0  # rad/s; likewise
SMOOTHING = 0.7  # s over which the acceleration is taken
FORGETTING = 120.0  # s for which hard cornering is remembered
# Set by hand, and checked on the Genesis drives and on UAH's drivers D1-D3.
CORNERING = 4.5  # m/s^2 that a turn would need at the car's speed, at which it counts half
BRAKING = 0.7  # m/s^2 by which the driver may brake harder than now
MIN_STEP = 0.25  # m between kept ticks
KEPT = 2048  # ticks, which is at least 500 m
NOISELESS = 1e-5  # rad: the median fourth difference of a heading that no real gyro gave
NOISELESS_TRACK = 2e-4  # m; likewise, of a position

APART = 2e9  # m; a world frame's own coordinates stay within half of this
EARTH_RADIUS = 6_371_000.0  # m
ZONE = 6.0  # degrees of longitude, as in UTM; lengths are true to 0.6 %
ZONE_SPACING = 1e6  # m


class Odometer:
    """Distance and heading are integrated from speed and yaw rate, so no GNSS error is in them.

    The gyro's bias is measured at each stop and taken off: at a crawl, it would be a sharp bend.
    `start` is the distance at which the present unbroken, forward stretch began.
    """

    def __init__(self) -> None:
        self.distance = self.heading = self.start = self.speed = self.yaw_rate = 0.0
        self.acceleration = 0.0  # m/s^2 along the road
        self.cornering = 0.0  # m/s^2: the most sideways acceleration of late
        self.time = -math.inf
        self.position = complex(math.nan)  # as `position` gives it
        self._ticks = np.zeros((5, 2 * KEPT))  # distance, heading, x, y and time
        self._bias, self._still_ticks = 0.0, 10  # as if these ticks had shown none
        self._count = 0
        self._interrupted = False
        self._kept = -math.inf  # the distance of the last tick but one

    def continues(self, state: State) -> bool:
        """False after a gap, a jump or reversing: `state` then begins a new stretch."""
        return (
            state.continuous
            and not self._interrupted
            and 0 < state.time - self.time < 1.5 * PERIOD
            and -STANDING < state.speed < MAX_SPEED
        )

    def interrupt(self, time: float) -> None:
        """In place of `advance`, for a state that cannot be believed."""
        self.time, self._interrupted = time, True

    def advance(self, state: State) -> None:
        speed = state.speed if STANDING < state.speed < MAX_SPEED else 0.0
        if abs(state.speed) < STILL and abs(state.yaw_rate) < STILL:
            self._still_ticks = min(self._still_ticks + 1, BIAS_TICKS)
            self._bias += (state.yaw_rate - self._bias) / self._still_ticks
        turning = speed and abs(state.yaw_rate) < MAX_YAW_RATE
        yaw_rate = state.yaw_rate - self._bias if turning else 0.0
        if self.continues(state):
            self.distance += (self.speed + speed) * (PERIOD / 2)
            self.heading += (self.yaw_rate + yaw_rate) * (PERIOD / 2)
            self.acceleration += (speed - self.speed - PERIOD * self.acceleration) / SMOOTHING
            self.cornering = max(self.cornering * (1 - PERIOD / FORGETTING), abs(speed * yaw_rate))
        else:
            self.acceleration, self._interrupted = 0.0, False
            self.start, self._count, self._kept = self.distance, 0, -math.inf
        self.time, self.speed, self.yaw_rate = state.time, speed, yaw_rate
        if self._count == 2 * KEPT:
            self._ticks[:, :KEPT], self._count = self._ticks[:, KEPT:], KEPT
        if self._count < 2 or self._ticks[0, self._count - 1] - self._kept >= MIN_STEP:
            self._kept = self._ticks[0, self._count - 1] if self._count else -math.inf
            self._count += 1
        # Without a yaw rate the road's shape is unknown, so there is nothing to record or match.
        self.position = place = complex(math.nan) if math.isnan(state.yaw_rate) else position(state)
        self._ticks[:, self._count - 1] = (
            self.distance,
            self.heading,
            place.real,
            place.imag,
            self.time,
        )

    def can_take(self, curvatures: Array, distances: Array) -> Array:
        """From 0 to 1, of turns so far away: not if the car is too fast, and not braking."""
        slowing = 2 * (min(self.acceleration, 0.0) - BRAKING) * distances
        needed = curvatures * np.maximum(self.speed**2 + slowing, 0.0)
        return within(needed**2, max(CORNERING, 2 * self.cornering) ** 2)

    def is_noiseless(self) -> bool:
        """Whether the heading is as smooth as only a simulator's is."""
        return _is_smooth(self._ticks[1, : self._count], NOISELESS)

    def has_noiseless_track(self) -> bool:
        x, y = self._ticks[2:4, : self._count]
        return _is_smooth(x + 1j * y, NOISELESS_TRACK)

    def headings(self, distances: Array) -> Array:
        return self._along(distances, 1)

    def positions(self, distances: Array) -> Array:
        """As complex numbers, x + iy."""
        return self._along(distances, 2) + 1j * self._along(distances, 3)

    def times(self, distances: Array) -> Array:
        return self._along(distances, 4)

    def at_time(self, time: float) -> tuple[float, float]:
        """The distance and the heading then."""
        if time >= self.time:
            return self.distance, self.heading
        distances, headings, _, _, times = self._ticks[:, : self._count]
        return float(np.interp(time, times, distances)), float(np.interp(time, times, headings))

    def _along(self, distances: Array, row: int) -> Array:
        count = self._count
        return np.interp(distances, self._ticks[0, :count], self._ticks[row, :count])


def _is_smooth(values: Array, limit: float) -> bool:
    roughness = np.abs(np.diff(values, 4))
    return bool(2 * np.count_nonzero(roughness > limit) <= len(roughness))


def position(state: State) -> complex:
    """x + iy, in one plane in which the same place has the same position on any day.

    The navigation's own world frame lies around zero. Far outside it lie the earth's zones, for
    navigation by latitude and longitude. A position that is only dead-reckoned is NaN.
    """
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
