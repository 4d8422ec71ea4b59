"""Online lane-change detection, from whatever the car has."""

from __future__ import annotations

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from driver_tl_ros.samples import RATE, LaneChange, State
from driver_tl_ros.steering.lane_changes.camera import CameraEvidence, sees
from driver_tl_ros.steering.lane_changes.crossing import Crossing
from driver_tl_ros.steering.lane_changes.heading import HeadingEvidence
from driver_tl_ros.steering.lane_changes.overtaking import OvertakingHabit
from driver_tl_ros.steering.lane_changes.readings import MIN_SPEED, NO_ROAD_READING, RoadReading

# The odds and times were tuned on UAH-DriveSet's D1-D3, and the indicator's set by hand.
MIN_ODDS, MIN_EARLY_ODDS = -0.2, 1.0  # logarithmic, with all the evidence weighed
HOPELESS = -3.0  # log-odds by heading that no other evidence makes up for
SIGNALLED, UNSIGNALLED = 1.5, -0.7  # added to the odds: drivers signal most changes, but not all
SIGNAL_LEAD = 4.0  # s before the crossing in which the indicator counts
SAME_WAY, OTHER_WAY = 2.5, 5.0  # least s between crossings that motion alone can tell apart
HALVES = (3.0, 5.0)  # least and most s reported either side of the crossing
SETTLING = 1.0  # s of steering before and after the sideways movement
# A junction turn: this many radians within some seconds, on a radius in metres that no lane change
# has. The network takes the swing out of one for a lane change, for as long as the turn is in view.
JUNCTION_TURN, JUNCTION_SECONDS, JUNCTION_RADIUS = math.radians(35), 5, 60.0
JUNCTION_VIEW = (-12.0, 6.0)  # s from the crossing; set on OpenLKA's clips
MEMORY = 22 * RATE  # states


class _Moment(NamedTuple):
    time: float
    yaw: float
    speed: float
    lane_offset: float
    indicator: int | None


class LaneChangeDetector:
    """Trusts the lane camera while it sees, and otherwise judges by heading, road and speed.

    The car's geometry does not enter: the heading says where it went, whatever the wheel did.
    """

    def __init__(self) -> None:
        self._habit = OvertakingHabit()
        self._restart()

    def update(self, state: State, road: RoadReading = NO_ROAD_READING) -> LaneChange | None:
        """Call at 10 Hz. Each manoeuvre is reported once, within about 6 s after its end."""
        if not state.continuous:
            self._restart()
        moment = _Moment(state.time, state.yaw, state.speed, state.lane_offset, state.indicator)
        self._past.append(moment)
        if (seen := self._camera.update(state)) and self._was_moving(seen):
            self._report(seen)
        for felt in self._heading.update(state, road):
            hopeful = felt.odds > (MIN_ODDS if felt.early else HOPELESS)
            if hopeful and self._was_moving(felt) and self._is_likely(felt):
                self._report(felt)
        return self._due.popleft() if self._due and self._due[0].end <= state.time else None

    def _restart(self) -> None:
        self._camera, self._heading = CameraEvidence(), HeadingEvidence()
        self._past: deque[_Moment] = deque(maxlen=MEMORY)
        self._reported: deque[Crossing] = deque(maxlen=4)
        self._due: deque[LaneChange] = deque()

    def _report(self, crossing: Crossing) -> None:
        self._reported.append(crossing)
        half = min(max(crossing.duration / 2 + SETTLING, HALVES[0]), HALVES[1])
        start = max(crossing.time - half, self._past[0].time)
        self._due.append(LaneChange(start, crossing.time + half, crossing.direction))

    def _around(self, crossing: Crossing, first: float, last: float) -> list[_Moment]:
        return [moment for moment in self._past if first <= moment.time - crossing.time <= last]

    def _was_moving(self, crossing: Crossing) -> bool:
        return min((m.speed for m in self._around(crossing, -1, 1)), default=0.0) >= MIN_SPEED

    def _near_junction(self, crossing: Crossing) -> bool:
        moments = self._around(crossing, *JUNCTION_VIEW)
        seconds = [moments[first : first + RATE] for first in range(0, len(moments), RATE)]
        yaws = [median(moment.yaw for moment in second) for second in seconds]
        for first in range(len(seconds) - JUNCTION_SECONDS):
            last = first + JUNCTION_SECONDS
            metres = sum(abs(second[-1].speed) for second in seconds[first:last])
            if abs(yaws[last] - yaws[first]) > max(JUNCTION_TURN, metres / JUNCTION_RADIUS):
                return True
        return False

    def _is_likely(self, crossing: Crossing) -> bool:
        for other in self._reported:
            gap = SAME_WAY if other.direction == crossing.direction else OTHER_WAY
            if abs(crossing.time - other.time) < gap:
                return False
        near = self._around(crossing, -3, 4)
        if sum(sees(moment.lane_offset) for moment in near) > len(near) / 4:
            return False  # the camera saw the lane, and no crossing
        speeds = self._around(crossing, -1, 1)[0].speed, self._past[-1].speed
        odds = crossing.odds + self._habit.weigh(crossing.direction, *speeds, crossing.odds)
        shown = {moment.indicator for moment in self._around(crossing, -SIGNAL_LEAD, 1)}
        if shown != {None}:
            odds += SIGNALLED if crossing.direction in shown else UNSIGNALLED
        return odds >= (MIN_EARLY_ODDS if crossing.early else MIN_ODDS) and not self._near_junction(
            crossing
        )
