"""Whether the car travels the way that it points and as fast as it says, and if not, why.

Otherwise steering would be held against a false turning, and objects would get false speeds.
"""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import NamedTuple

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.signals.checks.verdict import Fault, Settings

MIN_INTERVAL = 0.19  # s between the poses that are used
MAX_INTERVAL = 1.5  # s: some receivers run at 1 Hz
LEG, LEG_SECONDS = 8.0, 0.55  # least metres and time; well above a plain receiver's noise
STILL, STILL_SECONDS = 3.0, 1.2  # metres by the speed, and time, with no new position
TOLERANCE, GROSS = 0.25, 0.6  # of a leg's length
LEVER = 3.0  # m from the rear axle to the unit, which then slips sideways in a tight turn
SLIP = 0.004  # rad of sideslip per (m/s^2)^2: next to none on the road, 23 degrees at 1 g
SPIN, SPIN_LEGS = 0.7, 5  # share of a leg that spinning wheels or a stuttering simulator may add
DRIFT = 2.0  # m/s at which the position of a standing car may wander
FASTEST = 100.0  # m/s
MANOEUVRING = 5.0  # m/s below which a speed without a sign may be reversing
FASTEST_REVERSE, LONGEST_REVERSE = 7.0, 150.0  # m/s; m
PROOF = 100.0  # m of fitting forward legs that show how the unit is mounted
MEMORY, MIN_LEGS = 0.97, 5  # per leg, of the evidence on handedness
MIN_SCATTER = 0.002  # of doubled angles, as a heading that varies by one degree gives
SKEW_LEGS, MIN_SKEW = 20, math.radians(1)  # a crosswind or a bank makes less

EARTH_RADIUS = 6.39e6  # m, a little over the largest
METRES_PER_DEGREE = 111.2e3
SPEED_UNITS = {"km/h": 3.6, "miles an hour": 2.237, "knots": 1.944, "reverse": -1.0}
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


class TrackWatch:
    """Cuts the drive into legs, and compares each with the same leg by speed and heading."""

    def __init__(self, settings: NavigationInput, sound: str = "") -> None:
        self.fault: Fault | None = None
        self.correction: Fault | None = None  # a remedy that the track makes certain
        self.judged = self.fitted = -math.inf  # when a leg last ended, and when one last fitted
        self.handedness = 0  # +1 once heading and track turn the same way, -1 if opposite ways
        # Which of those two is right, where something else shows it: `track` or `heading`.
        self.sound = sound
        self._settings = settings
        self._time = self._moved = -math.inf
        self._place = self._start = self._facing = self._reckoned = self._direction = 0j
        self._speed = self._seconds = self._length = self._unmoved = self._turn = 0.0
        self._proven = self._reversed = 0.0  # m of fitting legs: forward, and in reverse since
        self._legs: deque[Leg] = deque(maxlen=SPIN_LEGS)
        self._skews: list[float] = []
        self._weight, self._difference, self._sum = 0.0, 0j, 0j

    def add(self, time: float, x: float, y: float, yaw: float, speed: float) -> None:
        step = time - self._time
        if -MAX_INTERVAL < step < MIN_INTERVAL or not math.isfinite(time + x + y + yaw + speed):
            return
        place, facing = complex(x, y), cmath.rect(1, yaw)
        moved, turn = abs(place - self._place), abs(facing - self._facing)
        alive = turn > 0 or speed != self._speed
        if 0 < step < MAX_INTERVAL and moved <= FASTEST * (time - self._moved):
            travel, middle = (speed + self._speed) * step / 2, (facing + self._facing) / 2
            self._reckoned += travel * middle
            self._direction += step * middle
            self._length += travel
            self._seconds += step
            self._turn += turn
            self._unmoved += abs(travel)
        else:  # a gap, or the origin has moved
            self._begin(place)
        self._time, self._place, self._facing, self._speed = time, place, facing, speed
        if moved:
            self._moved, self._unmoved = time, 0.0
            if self._seconds >= LEG_SECONDS and (
                abs(self._length) >= LEG or abs(place - self._start) >= LEG
            ):
                self._finish(place)
        elif self._unmoved > STILL and time - self._moved > STILL_SECONDS:
            self.fault = _standing(alive, place)
            self._legs.clear()
            self._begin(place)
        if not speed and self._seconds > LEG / DRIFT:
            self._begin(place)

    def _begin(self, place: complex) -> None:
        self._start, self._reckoned, self._direction = place, 0j, 0j
        self._seconds = self._length = self._turn = 0.0

    def _finish(self, place: complex) -> None:
        measured, reckoned, direction = place - self._start, self._reckoned, self._direction
        seconds, speed, turn = self._seconds, self._length / self._seconds, self._turn
        self._begin(place)
        if not measured or not direction:
            return
        length = max(abs(measured), abs(reckoned))
        error = (reckoned - measured) / length * abs(measured) / measured
        if 0 < speed < MANOEUVRING and abs(error + 2) < GROSS:
            return
        leg = Leg(place, measured, reckoned, direction, speed, error)
        self._legs.append(leg)
        self.judged = self._time
        if self.handedness <= 0 or self._proven < PROOF:
            self._weigh_handedness(leg)
        cornering = min(abs(measured) * turn / seconds**2, 10.0)
        slip = LEVER * turn / max(length, LEG) + SLIP * cornering**2
        self.correction = None
        if abs(error) > TOLERANCE + slip:
            self._misfit(TOLERANCE + slip)
        elif not self.fault or abs(error) < TOLERANCE / 4 or self._fitted_before(TOLERANCE + slip):
            self._fit(leg, seconds)
            if slip < 2 * MIN_SKEW and speed > 0 and not self.fault:
                self._weigh_skew(cmath.phase(direction / measured))

    def _fitted_before(self, tolerance: float) -> bool:
        return len(self._legs) > 1 and abs(self._legs[-2].error) < tolerance

    def _weigh_handedness(self, leg: Leg) -> None:
        """Heading less course is constant if both turn the same way, and else their sum is.

        The angles are doubled, so that reversing changes neither.
        """
        heading, course = cmath.phase(leg.direction), cmath.phase(leg.measured)
        self._weight = MEMORY * self._weight + 1
        self._difference = MEMORY * self._difference + cmath.rect(1, 2 * (heading - course))
        self._sum = MEMORY * self._sum + cmath.rect(1, 2 * (heading + course))
        same, opposite = (1 - abs(each) / self._weight for each in (self._difference, self._sum))
        clear = max(same, opposite) > max(MIN_SCATTER, 6 * min(same, opposite))
        if clear and self._weight > MIN_LEGS * MEMORY**MIN_LEGS:
            self.handedness = 1 if same < opposite else -1

    def _weigh_skew(self, skew: float) -> None:
        """A unit that is mounted a few degrees off is no fault, but it misplaces the objects."""
        self._skews.append(skew)
        if len(self._skews) < SKEW_LEGS:
            return
        skews, self._skews = sorted(self._skews), []
        low, middle, high = (skews[SKEW_LEGS * quartile // 4] for quartile in (1, 2, 3))
        if (low > MIN_SKEW or high < -MIN_SKEW) and abs(middle) > high - low:
            mount = round(self._settings.mount_yaw + middle, 3)
            mount = mount if abs(mount) > MIN_SKEW else 0.0  # the last correction was mistaken
            self.correction = _fault(_askew(mount, 1), (("navigation.mount_yaw", mount),))

    def _fit(self, leg: Leg, seconds: float) -> None:
        self.fault, self.fitted = None, self._time
        if leg.speed > 0:
            self._proven, self._reversed = self._proven + leg.speed * seconds, 0.0
        else:
            self._reversed -= leg.speed * seconds
        farthest = 1.5 * LEG if leg.speed < -FASTEST_REVERSE else LONGEST_REVERSE
        if self._reversed > farthest and self._may_remount(self._settings.mount_yaw + math.pi):
            mount = _rounded(self._settings.mount_yaw + math.pi)
            self.fault = self.correction = _fault(
                "is mounted backwards: the car seems to reverse faster or farther than cars do",
                (("navigation.mount_yaw", mount),),
            )
        elif self.handedness < 0:
            self._mirrored(leg)

    def _may_remount(self, mount: float) -> bool:
        """A car that has driven as it points, and now does not, is on a ferry or a trailer.

        A mounting that was inferred there can always be taken back.
        """
        return self._proven < PROOF or (not _rounded(mount) and bool(self._settings.mount_yaw))

    def _misfit(self, tolerance: float) -> None:
        legs = self._legs
        if found := _in_degrees(legs[-1]):
            self.fault, self.correction = found, found if found.remedy else None
            return
        errors = [leg.error for leg in legs]
        if len(errors) < 2:
            return
        if 0 < errors[-1].real < SPIN and abs(errors[-1].imag) < tolerance / 2:
            # Wheel spin varies from leg to leg more than the receiver's noise across the track.
            along, across = [each.real for each in errors], [each.imag for each in errors]
            even = max(along) - min(along) < 0.01 + 2 * (max(across) - min(across))
            if len(errors) < SPIN_LEGS:
                return
            if not even:
                self.fault = None
                return
        # A receiver's noise, or a jump of its origin, does not give the same error twice.
        sizes = [abs(each) for each in errors[-3:]]
        steady = min(sizes[-2:]) > tolerance + 2 * abs(errors[-1] - errors[-2])
        if steady or (len(sizes) == 3 and min(sizes) > max(GROSS, tolerance)):
            self._explain(legs[-2], legs[-1])

    def _explain(self, before: Leg, last: Leg) -> None:
        """Name the fault of two legs that do not fit."""
        settings = self._settings
        skews = [leg.direction / leg.measured for leg in (before, last)]
        ratios = [leg.speed * abs(skew) for leg, skew in zip((before, last), skews, strict=True)]
        skew, ratio = cmath.phase(sum(each / abs(each) for each in skews)), sum(ratios) / 2
        steady = abs(cmath.phase(skews[0] / skews[1])) < ALIGNED
        aligned, mount = steady and abs(skew) < ALIGNED, _rounded(settings.mount_yaw + skew)
        # A unit that faces sideways has no forward speed. On a straight road, any other skew may be
        # a clockwise heading.
        sideways = abs(ratio) < 0.2 and abs(abs(skew) - math.pi / 2) < ALIGNED
        turned = steady and (sideways or self.handedness > 0 or not mount)
        if aligned and self._proven < PROOF and (found := _wrong_unit(ratios, settings)):
            self.fault = self.correction = found
        elif _may_be_ecef(last.end) and self._proven < PROOF:
            reason = "seems to give an earth-centred (ECEF) position, unlike its heading"
            self.fault = _fault(reason, RECKON)
        elif self.handedness < 0:
            self._mirrored(last)
        elif aligned or (not last.speed and not sideways):
            reason = f"gives a speed {ratio:.2g} times that of its track, in metres a second"
            self.fault = _fault(reason)
        elif turned and self._may_remount(mount) and (before.speed or last.speed or sideways):
            remedy = _remount(mount, settings) if ratio > 0.2 else _remount(mount, settings)[:1]
            self.fault = _fault(_askew(skew), remedy)
            self.correction = self.fault if _is_square(mount) else None
        else:
            self.fault = _fault("has a heading that does not follow its track")

    def _mirrored(self, leg: Leg) -> None:
        settings = self._settings
        if self.sound == "heading":
            reason = "has a mirrored position: its track turns against both heading and steering"
            self.fault = _fault(reason, RECKON)
        elif self.sound and leg.speed > 0:
            mount = _rounded(-settings.mount_yaw - cmath.phase(leg.direction * leg.measured))
            sign = ("navigation.heading_sign", -settings.heading_sign)
            remedy = (sign, *_remount(mount, settings))
            self.fault = _fault("has a heading that counts clockwise", remedy)
            self.correction = self.fault if _is_square(mount) else None
        else:
            self.fault = _fault(
                "has a heading that turns against its track. The data cannot tell yet whether the "
                "heading counts clockwise or the position is mirrored"
            )


def _standing(alive: bool, place: complex) -> Fault:
    """`alive` says that heading or speed still change."""
    if not place:
        return _fault("gives no position: it stays at zero while the car drives", RECKON)
    what = "its position stays" if alive else "position, heading and speed all stay"
    return _fault(f"is frozen: {what} the same while the car drives")


def _in_degrees(leg: Leg) -> Fault | None:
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


def _wrong_unit(ratios: list[float], settings: NavigationInput) -> Fault | None:
    for unit, factor in SPEED_UNITS.items():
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


def _askew(skew: float, digits: int = 0) -> str:
    return f"has a heading {math.degrees(skew):+.{digits}f} degrees off the direction of travel"


def _is_square(angle: float) -> bool:
    return abs(math.remainder(angle, math.pi / 2)) < ALIGNED


def _rounded(angle: float) -> float:
    if _is_square(angle):
        return (0.0, 1.5708, 3.1416, -1.5708)[round(angle / (math.pi / 2)) % 4]
    return round(math.remainder(angle, math.tau), 2)


def _fault(reason: str, remedy: Settings = ()) -> Fault:
    return Fault(f"navigation {reason}", "navigation", remedy)
