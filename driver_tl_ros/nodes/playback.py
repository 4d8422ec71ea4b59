"""Notices a recording that is played to nodes which take their input for the car's."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable

from driver_tl_ros.samples import Navigation, Sample, Steering

PLAYER = "rosbag2_player"  # the node of `ros2 bag play`
# s. Well above what clocks in a car differ by: GPS time by 18 s, TAI by 37 s, drift by minutes.
MAX_AGE = 600.0
FIRST_DATE = 1e9  # s; stamps before 2001 count from a device's start, and tell no age
LINGER = 2.0  # s of wall time after the last old stamp
ADVICE = "For a bag, set use_sim_time:=true"


class PlaybackDetector:
    def __init__(self) -> None:
        self._age = 0.0
        self._until = -math.inf

    def begins_with(self, sample: Sample, now: float) -> bool:
        """Takes every sample, with the time of day. True for the first one of an old drive."""
        if not (
            FIRST_DATE < sample.time < now - MAX_AGE and type(sample) in (Steering, Navigation)
        ):
            return False
        first = time.monotonic() > self._until
        self._age, self._until = now - sample.time, time.monotonic() + LINGER
        return first

    def reason(self, publishers: Iterable[str]) -> str:
        """Why the input counts as a recording, given its publishers' nodes; else empty."""
        if any(PLAYER in node for node in publishers):
            return f"nothing is learnt from `ros2 bag play`. {ADVICE}"
        if time.monotonic() < self._until:
            return (
                f"nothing is learnt from stamps that are {self._age:.0f} s old. {ADVICE}; "
                "for a car, set its clock, or add that to each input's time_offset"
            )
        return ""
