"""Whether the car travels the way that it points, and as fast as it says.

If it does not, steering would be held against a false turning, and objects would get false speeds.
"""

from __future__ import annotations

import cmath
import math
from collections import deque

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.signals.checks import track_faults
from driver_tl_ros.signals.checks.track_faults import Leg
from driver_tl_ros.signals.checks.verdict import Fault

MIN_INTERVAL = 0.09  # s between the poses that are used
MAX_INTERVAL = 1.5  # s: some receivers run at 1 Hz
LEG, LEG_SECONDS = 8.0, 0.45  # least metres and time; well above a plain receiver's noise
STILL, STILL_SECONDS = 3.0, 1.2  # metres by the speed, and time, with no new position
TOLERANCE, GROSS = 0.25, 0.6  # of a leg's length
LEVER = 3.0  # m from the rear axle to the unit, which then slips sideways in a tight turn
FASTEST = 100.0  # m/s
MANOEUVRING = 5.0  # m/s below which a speed without a sign may be reversing
FASTEST_REVERSE, LONGEST_REVERSE = 7.0, 150.0  # m/s; m
MEMORY = 0.97  # per leg
MIN_LEGS = 5
MIN_SCATTER = 0.002  # of doubled angles, as a heading that varies by one degree gives


class TrackWatch:
    """Cuts the drive into legs, and compares each with the same leg by speed and heading."""

    def __init__(self, settings: NavigationInput, sound: str = "") -> None:
        self.fault: Fault | None = None
        self.certain = False  # that the fault's remedy is right
        self.handedness = 0  # +1 once heading and track turn the same way, -1 if opposite ways
        # Which of those two is right, where something else shows it: `track` or `heading`.
        self.sound = sound
        self._settings = settings
        self._time = self._moved = -math.inf
        self._place = self._start = self._facing = self._reckoned = self._direction = 0j
        self._speed = self._seconds = self._length = self._unmoved = self._turn = 0.0
        self._forward = 0.0  # m, less those in reverse
        self._even = 0  # legs in a row with the same error
        self._legs: deque[Leg] = deque(maxlen=3)
        self._weight, self._difference, self._sum = 0.0, 0j, 0j

    def add(self, time: float, x: float, y: float, yaw: float, speed: float) -> None:
        step = time - self._time
        if -MAX_INTERVAL < step < MIN_INTERVAL or not math.isfinite(time + x + y + yaw + speed):
            return
        place, facing = complex(x, y), cmath.rect(1, yaw)
        moved, alive = place != self._place, facing != self._facing or speed != self._speed
        leap = abs(place - self._place) > FASTEST * (time - self._moved)  # the origin has moved
        if 0 < step < MAX_INTERVAL and not leap:
            travel, middle = (speed + self._speed) * step / 2, (facing + self._facing) / 2
            self._reckoned += travel * middle
            self._direction += step * middle
            self._length += travel
            self._seconds += step
            self._turn += abs(facing - self._facing)
            self._unmoved += abs(travel)
        else:
            self._begin(place)
        self._time, self._place, self._facing, self._speed = time, place, facing, speed
        if moved:
            self._moved, self._unmoved = time, 0.0
            far = max(abs(self._length), abs(place - self._start)) >= LEG
            if far and self._seconds >= LEG_SECONDS:
                self._finish(place)
        elif self._unmoved > STILL and time - self._moved > STILL_SECONDS:
            self.fault, self.certain = track_faults.standing(alive, place), False
            self._legs.clear()
            self._begin(place)
        elif not speed:
            self._begin(place)

    def _begin(self, place: complex) -> None:
        self._start, self._reckoned, self._direction = place, 0j, 0j
        self._seconds = self._length = self._turn = 0.0

    def _finish(self, place: complex) -> None:
        measured, reckoned, seconds = place - self._start, self._reckoned, self._seconds
        length = max(abs(measured), abs(reckoned))
        slip = LEVER * self._turn / max(length, LEG)
        direction, speed = self._direction, self._length / seconds
        self._begin(place)
        if not measured or not direction:
            return
        error = (reckoned - measured) / length * abs(measured) / measured
        if 0 < speed < MANOEUVRING and abs(error + 2) < GROSS:
            return
        leg = Leg(place, measured, reckoned, direction, speed, error)
        self._legs.append(leg)
        self._forward += speed * seconds
        self._weigh_handedness(leg)
        self._judge(TOLERANCE + slip)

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

    def _judge(self, tolerance: float) -> None:
        legs, settings = self._legs, self._settings
        if found := track_faults.in_degrees(legs[-1]):
            self.fault, self.certain = found, bool(found.remedy)
            return
        if len(legs) < 2:
            return
        last, before = legs[-1], legs[-2]
        errors = [abs(leg.error) for leg in legs]
        # A receiver's noise, or a jump of its origin, does not give the same error twice.
        steady = min(errors[-2:]) > tolerance + 2 * abs(last.error - before.error)
        # Wheel spin, or a simulator that stutters, gives a speed that is unsteadily too high.
        if all(0 < leg.error.real < 0.75 and abs(leg.error.imag) < tolerance for leg in legs):
            spread = max(errors) - min(errors)
            self._even = self._even + 1 if spread < 0.02 else 0
            steady, errors = steady and self._even > 1, [min(each, GROSS) for each in errors]
        fast = max(last.speed, before.speed) < -FASTEST_REVERSE
        if steady or (len(legs) == 3 and min(errors) > max(GROSS, tolerance)):
            self.fault, self.certain = track_faults.astray(
                before, last, self.handedness, self.sound, settings
            )
        elif max(errors[-2:]) > tolerance and not 0 < last.error.real < 0.75:
            return
        elif last.speed < 0 and self._forward < (0.0 if fast else -LONGEST_REVERSE):
            self.fault, self.certain = track_faults.backwards(settings), True
        elif self.handedness < 0:
            self.fault, self.certain = track_faults.mirrored(last, self.sound, settings)
        else:
            self.fault, self.certain = None, False
