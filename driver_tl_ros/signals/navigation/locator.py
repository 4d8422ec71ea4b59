"""The car's pose from a table's columns: a position and a speed, with or without a heading."""

from __future__ import annotations

import cmath
import math

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import EarthFix, Navigation
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.navigation.geodesy import Ground
from driver_tl_ros.signals.navigation.joiner import MAX_AGE
from driver_tl_ros.signals.navigation.odometry import MAX_COORDINATE
from driver_tl_ros.signals.navigation.reckoner import NAN, Reckoner
from driver_tl_ros.signals.navigation.yaw_rate import YawRate

CHORD = 5.0  # m of track that give one course; a plain receiver's noise is well below it
MEMORY = 40.0  # m over which courses are averaged, where a yaw rate carries the heading between
QUICK = 0.25  # s between headings, up to which their difference serves as a yaw rate


def yaw_of(heading: float, unit: str) -> float:
    """Radians to the left of east, from a heading in one of `navigation.heading_unit`."""
    angle = heading if unit.endswith("rad") else math.radians(heading)
    return angle if unit.startswith("east") else math.pi / 2 - angle


class Locator(Reckoner):
    """Reckons between fixes. Loggers repeat a value until the next comes, so a repeat is no news.

    Without a heading, the reckoned track is turned until it lies along the fixes.
    """

    def __init__(self, settings: NavigationInput, turns: bool) -> None:
        super().__init__(settings, turns)
        self._ground, self._from_heading = Ground(), YawRate("heading")
        self._fix: EarthFix | None = None
        self._given: complex | None = None  # the last position, as it came
        self._new: tuple[float, complex] | None = None  # the same in metres, until it is used
        self._located = False
        self._heading, self._heading_time = NAN, -math.inf  # and when it last changed
        self._quick = False
        self._pose = self._last
        self._turn = 0j  # its phase turns the reckoned heading into the true one
        self._chord: tuple[complex, complex] | None = None  # its start, true and reckoned

    def position(self, time: float, given: complex) -> tuple[Navigation, ...]:
        """`given` holds the two columns' values."""
        if given == self._given:
            return ()
        self._given, kind, first, second = (
            given,
            self.motion.settings.position,
            given.real,
            given.imag,
        )
        if kind == "metres":
            if not abs(given) < MAX_COORDINATE:
                raise Rejected("the position is absurd")
        else:
            latitude, longitude = (second, first) if kind == "lon_lat" else (first, second)
            if not given or abs(latitude) > 90 or abs(longitude) > 360:
                raise Rejected("there is no fix", "the position is reckoned from the speed")
            self._fix = EarthFix(latitude, longitude, *self._ground.move_to(latitude, longitude))
            given = complex(self._fix.x, self._fix.y)
        self._new = time, given
        return ()

    def heading(self, time: float, heading: float) -> tuple[Navigation, ...]:
        if heading != self._heading:
            self._quick |= 0 < time - self._heading_time <= QUICK
            self._heading, self._heading_time = heading, time
        return ()

    def _sample(self, time: float) -> Navigation:
        motion, last, reckoned = self.motion, self._pose, super()._sample(time)
        speed, rate = reckoned.speed * motion.settings.speed_scale, reckoned.yaw_rate
        new, self._new = self._new, None
        if self._heading == self._heading:
            yaw, rate = self._by_heading(time, rate)
        else:
            if new:
                self._follow_course(new[1], reckoned)
            yaw = reckoned.yaw + cmath.phase(self._turn)
        since, place = new or (last.time, complex(last.x, last.y))
        if abs(time - since) < MAX_AGE:
            place += cmath.rect(speed * (time - since), yaw)
        oriented = bool(self._turn) or self._heading == self._heading
        if new and oriented:
            self._located = True
            motion.follow(time, place.real, place.imag, yaw, speed)
        self._pose = Navigation(
            time, place.real, place.imag, yaw, speed, rate, self._fix, not self._located
        )
        return self._pose if self._located else self._pose._replace(x=NAN, y=NAN)

    def _by_heading(self, time: float, rate: float) -> tuple[float, float]:
        settings = self.motion.settings
        yaw = yaw_of(self._heading, settings.heading_unit)
        yaw = settings.heading_sign * yaw - settings.mount_yaw
        if rate != rate:
            return yaw, self._from_heading.correct(time, yaw, 0.0) if self._quick else NAN
        if self._quick:
            return yaw, self.motion.yaw_rate.correct(time, yaw, rate)
        return yaw + rate * min(time - self._heading_time, MAX_AGE), rate

    def _follow_course(self, place: complex, reckoned: Navigation) -> None:
        here = complex(reckoned.x, reckoned.y)
        start, reckoned_start = self._chord = self._chord or (place, here)
        course = place - start
        if abs(course) < CHORD:
            return
        self._chord = place, here
        if cmath.isnan(own := here - reckoned_start):  # no yaw rate: the course is the heading
            self._turn = course * cmath.rect(math.copysign(1, reckoned.speed), -reckoned.yaw)
        elif abs(own) > abs(course) / 4:  # else the fixes have jumped, or drift at a standstill
            turn = course * own.conjugate() / abs(course)
            self._turn = self._turn * math.exp(-abs(own) / MEMORY) + turn
