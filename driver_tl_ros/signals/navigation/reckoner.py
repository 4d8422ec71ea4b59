"""The car's motion without a navigation unit.

It needs a speed, and uses a yaw rate, a position and a heading where there are any.
"""

from __future__ import annotations

import cmath
import math
from typing import Any

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import EarthFix, Navigation
from driver_tl_ros.signals.checks.motion import MAX_BIAS
from driver_tl_ros.signals.checks.track import MANOEUVRING
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.navigation.geodesy import (
    MAX_COORDINATE,
    WORLD_FRAME,
    Ground,
    advanced,
    checked_degrees,
    degrees_in,
)
from driver_tl_ros.signals.navigation.motion import (
    MAX_AGE,
    MAX_SPEED,
    MAX_YAW_RATE,
    Motion,
    YawRate,
)

NAN = math.nan
SLOW = 0.25  # s between speeds or headings, above which they are too slow to stand alone
CHORD = 5.0  # m of track that give one course; a plain receiver's noise is well below it
MEMORY, MEMORY_SECONDS = 40.0, 3.0  # m and s over which courses correct the yaw rate's drift
ACCELERATION_NOISE = 0.15  # m/s^2 that the smoothing of a track leaves
QUICKEST, SLOWEST = 0.07, 1.0  # s: the range of that smoothing's time constant
CRAWL = 1.0  # m/s, below which even an exact track gives no direction


def yaw_of(heading: float, unit: str) -> float:
    """Radians to the left of east, from a heading in one of `navigation.heading_unit`."""
    angle = heading if unit.endswith("rad") else math.radians(heading)
    return angle if unit.startswith("east") else math.pi / 2 - angle


class Reckoner:
    """Each speed gives one sample. Without a recent yaw rate, its position is NaN too.

    `turns` says that the car has a yaw rate, so that the first one is waited for.
    """

    world_frame = WORLD_FRAME
    body_frame = None
    own_origin = True

    def __init__(self, settings: NavigationInput, turns: bool) -> None:
        self.motion = Motion(settings, true_track=True)
        self._awaited = turns
        self._rate, self._rate_time = NAN, -math.inf
        self._speed, self._speed_time = 0.0, -math.inf
        self._slow = False  # each yaw rate gives a sample too
        self._last = Navigation(-math.inf, 0.0, 0.0, 0.0, 0.0, 0.0)

    def speed(self, time: float, speed: float) -> tuple[Navigation, ...]:
        speed *= self.motion.settings.speed_scale
        if not -MAX_SPEED < speed < MAX_SPEED:
            raise Rejected("the speed is NaN or absurd", "check speed.unit")
        step = time - self._speed_time
        self._speed, self._speed_time, self._slow = speed, time, SLOW < step < MAX_AGE
        if self._awaited:
            self._awaited = False
            if self._rate != self._rate:
                return ()
        return (self._sample(time),)

    def yaw_rate(self, time: float, rate: float) -> tuple[Navigation, ...]:
        if not -MAX_YAW_RATE < rate < MAX_YAW_RATE:
            raise Rejected("the yaw rate is NaN or absurd", "check yaw_rate.unit")
        self._rate, self._rate_time = rate, time
        return (self._sample(time),) if self._slow and time - self._speed_time < MAX_AGE else ()

    def _sample(self, time: float) -> Navigation:
        last, speed, rate = self._last, self._speed, self._rate
        if not -MAX_AGE < time - self._rate_time < MAX_AGE:
            return Navigation(time, NAN, NAN, last.yaw, speed, NAN, None, True)
        # At a standstill the rate is the gyro's bias. A large one is kept for the signal check.
        if not speed and abs(rate) < MAX_BIAS:
            rate = 0.0
        step = time - last.time
        if not -MAX_AGE < step < MAX_AGE:
            step = 0.0
        yaw = last.yaw + (step * (rate + last.yaw_rate) / 2 if speed else 0.0)
        x, y = advanced(last, step, yaw, speed)
        self._last = pose = Navigation(time, x, y, yaw, speed, rate, None, True)
        return pose


class CourseFilter:
    """The direction of travel and its rate, from positions alone.

    A fading-memory (alpha-beta-gamma) filter follows position, velocity and acceleration as x + iy.
    It smooths only as much as the receiver's noise needs, since smoothing delays the rate.
    """

    def __init__(self) -> None:
        self.time = -math.inf  # of the last position
        self.course = NAN  # it holds while the car stands
        self.rate = 0.0
        self.delay = 0.0  # s
        self._count = 0
        self._place = self._velocity = self._acceleration = 0j
        self._fixes = (0j, 0j, 0j)  # the last three, newest first
        self._noise = 0.02  # m, across the track
        self._weight = 0.5  # of the next measurement of that noise
        self._step = 0.1  # s: the usual time between positions

    def add(self, time: float, place: complex) -> None:
        step, self.time = time - self.time, time
        self._count += 1
        if not 0 < step < MAX_AGE or abs(place - self._fixes[0]) > MAX_SPEED * max(step, 0.1):
            self._count, self._place, self.rate = 1, place, 0.0
        elif self._count == 2:
            self._velocity, self._acceleration = (place - self._place) / step, 0j
            self._place = place
        else:
            self._correct(step, place)
        self._fixes = place, *self._fixes[:2]

    def _correct(self, step: float, place: complex) -> None:
        velocity, acceleration = self._velocity, self._acceleration
        self._step += max(self._weight, 0.05) * (step - self._step)
        if self._count > 3 and velocity:
            # A car's own motion hardly shows in the third difference of its positions.
            first, second, third = self._fixes
            across = ((place - 3 * first + 3 * second - third) / velocity).imag * abs(velocity)
            variance = min(across**2 / 20, 1 + 9 * self._noise**2)  # one stray fix counts little
            self._noise = math.sqrt(self._noise**2 + self._weight * (variance - self._noise**2))
            self._weight = max(0.003, self._weight / (1 + self._weight))
        # The time constant at which white noise of that size leaves ACCELERATION_NOISE.
        seconds = (0.43 * self._noise * math.sqrt(self._step) / ACCELERATION_NOISE) ** 0.4
        keep = math.exp(-self._step / min(max(seconds, QUICKEST), SLOWEST))
        self.delay = self._step * (1.5 + 3 * keep / (1 - keep))
        keep = min(keep, (self._count - 3) / (self._count + 1))  # at first there is little to keep

        turn = cmath.rect(1, self.rate * step / 2)  # in a bend, the acceleration turns with the car
        acceleration *= turn
        error = place - (self._place + step * velocity + step * step / 2 * acceleration)
        self._place = place - keep**3 * error
        span = max(step, self._step)
        velocity += step * acceleration + 1.5 * (1 - keep) ** 2 * (1 + keep) * error / span
        acceleration = acceleration * turn + (1 - keep) ** 3 * error / span**2
        self._velocity, self._acceleration, self.rate = velocity, acceleration, 0.0
        if abs(velocity) > CRAWL + 5 * self._noise and self._count > 3:
            self.course = cmath.phase(velocity)
            self.rate = min(max((acceleration / velocity).imag, -2.0), 2.0)


class Locator(Reckoner):
    """Reckons between fixes. Loggers repeat a value until the next comes, so a repeat is no news.

    Whichever of heading and yaw rate is missing comes from the other, or else from the track.
    """

    def __init__(self, settings: NavigationInput, turns: bool) -> None:
        super().__init__(settings, turns)
        self.motion.mounted = False
        self._clock, self._ground = clock("navigation", settings), Ground()
        self._from_heading, self._course = YawRate("heading"), CourseFilter()
        self._fix: EarthFix | None = None
        self._given: complex | None = None  # the last position, as it came
        self._new: tuple[float, complex] | None = None  # the same in metres, until it is used
        self._located = False
        self._heading, self._heading_time = NAN, -math.inf  # and when it last changed
        self._quick = False  # the heading changes often enough to give a yaw rate
        self._pose = self._last
        self._turn = 0j  # its phase turns the reckoned heading into the true one
        self._chord: tuple[float, complex, complex] | None = None  # its start: true and reckoned

    def fix(self, message: Any, receive_time: float = 0.0) -> tuple[Navigation, ...]:
        """From a NavSatFix."""
        given = complex(*degrees_in(message))
        return self._locate(self._clock(message, receive_time), given, "lat_lon")

    def position(self, time: float, given: complex) -> tuple[Navigation, ...]:
        """From a table. `given` holds the two columns' values."""
        return self._locate(time, given, self.motion.settings.position)

    def heading(self, time: float, heading: float) -> tuple[Navigation, ...]:
        if heading != self._heading:
            self._quick |= 0 < time - self._heading_time <= SLOW
            self._heading, self._heading_time, self.motion.mounted = heading, time, True
        return ()

    def _locate(self, time: float, given: complex, kind: str) -> tuple[Navigation, ...]:
        if given == self._given:
            return ()
        self._given = place = given
        if kind != "metres":
            degrees = (given.imag, given.real) if kind == "lon_lat" else (given.real, given.imag)
            self._fix = self._ground.move_to(*checked_degrees(*degrees))
            place = complex(self._fix.x, self._fix.y)
        elif not abs(given) < MAX_COORDINATE:
            raise Rejected("the position is absurd")
        self._new = time, place
        if not (self._quick or abs(time - self._rate_time) < MAX_AGE):
            self._course.add(time, place)
        return ()

    def _sample(self, time: float) -> Navigation:
        last, reckoned, course = self._pose, super()._sample(time), self._course
        speed, rate, delay = reckoned.speed, reckoned.yaw_rate, 0.0
        new, self._new = self._new, None
        age = time - course.time
        if rate != rate and not self._quick and course.course == course.course:
            # Positions stop changing when the car stops.
            stale = 0.0 if abs(speed) < 2 * CRAWL else NAN
            rate, delay = course.rate if speed and abs(age) < MAX_AGE else stale, course.delay
        if self._heading == self._heading:
            yaw, rate = self._by_heading(time, rate)
        elif delay:
            yaw = self._by_course(age, speed)
            self._turn = cmath.rect(CHORD, yaw - reckoned.yaw)
        else:
            if new and rate == rate:
                self._follow_course(time, new[1], reckoned)
            yaw = reckoned.yaw + cmath.phase(self._turn)
        since, place = new or (last.time, complex(last.x, last.y))
        if abs(time - since) < MAX_AGE:
            place += cmath.rect(speed * (time - since), yaw)
        if new and (self._turn or self._heading == self._heading):
            self._located = True
            self.motion.follow(time, place.real, place.imag, yaw, speed)
        self._pose = pose = Navigation(
            time, place.real, place.imag, yaw, speed, rate, self._fix, not self._located, 0.0, delay
        )
        return pose if self._located else pose._replace(x=NAN, y=NAN)

    def _by_heading(self, time: float, rate: float) -> tuple[float, float]:
        settings = self.motion.settings
        yaw = settings.heading_sign * yaw_of(self._heading, settings.heading_unit)
        if self._quick:
            source = self.motion.yaw_rate if rate == rate else self._from_heading
            rate = source.correct(time, yaw, rate)
        elif rate == rate:
            yaw += rate * min(time - self._heading_time, MAX_AGE)
        return yaw - settings.mount_yaw, rate

    def _by_course(self, age: float, speed: float) -> float:
        last, yaw = self._pose.yaw, self._course.course + self._course.rate * min(age, MAX_AGE)
        if not self._turn or abs(speed) > MANOEUVRING:
            return yaw + math.pi * (speed < 0)
        # A slow car may be reversing, whatever the sign of its speed, but never turns on the spot.
        return last + math.remainder(yaw - last, math.pi) if speed else last

    def _follow_course(self, time: float, place: complex, reckoned: Navigation) -> None:
        """Turn the reckoned track until it lies along the fixes."""
        here = complex(reckoned.x, reckoned.y)
        began, start, reckoned_start = self._chord = self._chord or (time, place, here)
        course, own = place - start, here - reckoned_start
        if abs(course) < CHORD:
            return
        self._chord = time, place, here
        if abs(own) > abs(course) / 4:  # else the fixes have jumped, or drift at a standstill
            self._turn *= math.exp(-abs(own) / MEMORY - abs(time - began) / MEMORY_SECONDS)
            self._turn += course * own.conjugate() / abs(course)
