"""Takes jitter out of the car's position, which would otherwise shake every object it sees."""

from __future__ import annotations

import cmath
import math

from driver_tl_ros.samples import Navigation

# Set on R3's development drives, whose fixes are up to a frame older than their stamps.
STEADY = 0.08  # m of jitter between samples below which the position is passed on unchanged
SMOOTHING = 6.0  # s of smoothing for each metre of jitter beyond that
LONGEST = 2.5  # s
JITTER_MEMORY = 30  # samples
MAX_GAP = 0.55  # s
JUMP, JUMP_SECONDS = 5.0, 0.4  # m, plus this much driving: the origin has moved


class PoseFilter:
    """A complementary filter of position and dead reckoning, as slow as the jitter calls for."""

    def __init__(self) -> None:
        self._last: Navigation | None = None
        self._jitter = 0.0
        self._miss: complex | None = None  # of dead reckoning, over the latest step
        self._offset = 0j  # from the measured position to the smoothed one
        self._bias = 0j  # m/s by which the position outruns dead reckoning

    def smoothed(self, pose: Navigation) -> Navigation:
        last, self._last = self._last, pose
        if last is None or not 0 < (elapsed := pose.time - last.time) < MAX_GAP:
            self._offset = 0j
            return pose
        velocity = (cmath.rect(pose.speed, pose.yaw) + cmath.rect(last.speed, last.yaw)) / 2
        miss = complex(pose.x - last.x, pose.y - last.y) - velocity * elapsed
        if abs(miss - self._offset) > JUMP + JUMP_SECONDS * abs(velocity):
            self._offset = self._bias = 0j
            return pose
        jolt = 0.0 if self._miss is None else abs(miss - self._miss)
        self._jitter = max(self._jitter + (jolt - self._jitter) / JITTER_MEMORY, jolt / 4)
        self._miss = miss
        seconds = min(SMOOTHING * (self._jitter - STEADY), LONGEST)
        if seconds < elapsed:
            self._offset = self._bias = 0j
            return pose
        self._offset = (self._offset - miss + self._bias * elapsed) * math.exp(-elapsed / seconds)
        self._bias -= self._offset * elapsed / (4 * seconds**2)  # critically damped
        return pose._replace(x=pose.x + self._offset.real, y=pose.y + self._offset.imag)
