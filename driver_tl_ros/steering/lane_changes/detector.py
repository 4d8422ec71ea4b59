"""Online lane-change detection, by the lane camera or else by the car's own motion."""

from __future__ import annotations

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from driver_tl_ros.samples import PERIOD, RATE, LaneChange, State
from driver_tl_ros.steering.lane_changes.networks import (
    DELAY,
    STEP,
    TICKS,
    CrossingNetwork,
    built_in,
)
from driver_tl_ros.steering.lane_changes.readings import (
    MIN_SPEED,
    NO_ROAD_READING,
    RoadReading,
    sees,
)

DURATION = 6.0  # s that a typical manoeuvre takes

# The odds and times were tuned on UAH-DriveSet's D1-D3, and the indicator's set by hand.
MIN_ODDS = -0.2  # logarithmic, with all the evidence weighed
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
# The rate of lane changes counts the clear ones. It starts as if 1.5 had come in three minutes.
CLEAR_ODDS, RATE_MEMORY = 0.5, 300.0  # logarithmic; s of driving
PRIOR_CHANGES, PRIOR_MINUTES = 1.5, 3.0
MEMORY = 22 * RATE  # states

# The lane camera.
EDGE = 0.9  # metres from the middle of the lane at which a wheel touches the line
RESET = 0.9  # metres in one tick: no car moves like that, so the camera took another lane
RESET_UNSEEN = 0.5  # metres back from the line while the camera was blind
WRAP = 2.2  # metres in one tick from one edge to the other, which leaves no doubt
APPROACH = 0.45  # metres towards the line in the last LOOK_BACK; less is a drift or a glitch
LOOK_BACK = 15  # ticks
PATIENCE = 4.0  # seconds for which a camera may be blind while it finds the new lane

# The car's motion.
WEIGHTS = "lane_changes.npz"
LESS_ROAD = 0.6  # the share of the log-odds that comes from the car's motion less a known road's
ROAD_STEPS = 36  # over which the road must mostly have been known
MIN_CONFIDENCE = 0.3  # of a known road

# The overtaking habit.
FAST_ROAD = 17.0  # m/s; in town, lights and junctions set the speed
MAX_GAIN = 3.0  # m/s; a larger change of speed has some other cause
GAIN_VARIANCE = 3.0  # of that change, (m/s)²
PRIOR_GAINS = (1.2,) * 5  # most countries overtake on the left
BEYOND_DOUBT = 0.0  # log-odds by heading alone


class Crossing(NamedTuple):
    time: float
    direction: int  # +1 left, -1 right
    duration: float  # of the whole manoeuvre
    odds: float  # logarithmic


class LaneChangeDetector:
    """Trusts the lane camera while it sees, and otherwise judges by heading, road and speed.

    The car's geometry does not enter: the heading says where it went, whatever the wheel did.
    """

    def __init__(self) -> None:
        self._habit = OvertakingHabit()
        self._changes = self._minutes = 0.0  # of late
        self._restart()

    @property
    def rate(self) -> float:
        """Clear lane changes a minute, over about the last five minutes of driving."""
        return (PRIOR_CHANGES + self._changes) / (PRIOR_MINUTES + self._minutes)

    def update(self, state: State, road: RoadReading = NO_ROAD_READING) -> LaneChange | None:
        """Call at 10 Hz. Each manoeuvre is reported once, within about 6 s after its end."""
        if not state.continuous:
            self._restart()
        self._past.append(state)
        if state.speed >= MIN_SPEED:
            self._changes *= 1 - PERIOD / RATE_MEMORY
            self._minutes += PERIOD / 60 - self._minutes * PERIOD / RATE_MEMORY
        if (seen := self._camera.update(state)) and self._was_moving(seen):
            self._report(seen)
        felt = self._heading.update(state, road)
        if felt and felt.odds > HOPELESS and self._was_moving(felt) and self._is_likely(felt):
            self._report(felt)
        return self._due.popleft() if self._due and self._due[0].end <= state.time else None

    def _restart(self) -> None:
        self._camera, self._heading = CameraEvidence(), HeadingEvidence()
        self._past: deque[State] = deque(maxlen=MEMORY)
        self._reported: deque[Crossing] = deque(maxlen=4)
        self._due: deque[LaneChange] = deque()

    def _report(self, crossing: Crossing) -> None:
        self._reported.append(crossing)
        self._changes += crossing.odds > CLEAR_ODDS
        half = min(max(crossing.duration / 2 + SETTLING, HALVES[0]), HALVES[1])
        start = max(crossing.time - half, self._past[0].time)
        self._due.append(LaneChange(start, crossing.time + half, crossing.direction))

    def _around(self, crossing: Crossing, first: float, last: float) -> list[State]:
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
        return odds >= MIN_ODDS and not self._near_junction(crossing)


class CameraEvidence:
    """In a lane change, the offset runs up to a line and starts anew."""

    def __init__(self) -> None:
        self._offsets: deque[float] = deque(maxlen=LOOK_BACK)
        self._seen = -math.inf

    def update(self, state: State) -> Crossing | None:
        offset, offsets, crossing = state.lane_offset, self._offsets, None
        blind = not sees(offset)
        if offsets and (state.time - self._seen > PATIENCE if blind else self._broke(state)):
            crossing = self._crossing(0.0 if blind else offset)
            offsets.clear()
        if not blind:
            offsets.append(offset)
            self._seen = state.time
        return crossing

    def _broke(self, state: State) -> bool:
        last = self._offsets[-1]
        inwards = (last - state.lane_offset) * math.copysign(1.0, last)
        return inwards > (RESET if state.time - self._seen < 1.5 * PERIOD else RESET_UNSEEN)

    def _crossing(self, after: float) -> Crossing | None:
        """Whether the offsets so far, followed by `after`, are those of a crossing."""
        direction = 1 if self._offsets[-1] > 0 else -1
        towards = [direction * offset for offset in self._offsets]
        if len(towards) < RATE // 2 or max(towards[-3:]) < EDGE:
            return None
        reached = median(towards[-3:])
        deliberate = reached - min(towards) > APPROACH and towards[-4] > EDGE / 2
        if deliberate or reached - direction * after > WRAP:
            return Crossing(self._seen, direction, DURATION, math.inf)
        return None


class HeadingEvidence:
    """Peaks in the crossing network's output."""

    def __init__(self) -> None:
        self._network = CrossingNetwork(built_in(WEIGHTS))
        self._yaws: list[float] = []
        self._roads: list[RoadReading] = []
        self._turned, self._yaw, self._road = 0.0, math.nan, 0.0
        self._known: deque[bool] = deque(maxlen=ROAD_STEPS)
        # For the last three steps, left then right: the log-odds and the log duration.
        self._outputs: deque[list[list[float]]] = deque([[[math.inf, 0.0]] * 2] * 2, maxlen=3)

    def update(self, state: State, road: RoadReading) -> Crossing | None:
        """Each locally likeliest moment, however unlikely, 9 s after it."""
        # The yaw rate is summed, since a heading that is pulled to the satellites' course is rough.
        self._turned += 0.0 if math.isnan(state.yaw_rate) else state.yaw_rate * PERIOD
        self._yaws.append(self._turned)
        self._roads.append(road)
        if len(self._yaws) < TICKS:
            return None
        self._outputs.append(self._step(max(state.speed, 0.0)))
        peaks = [
            (peak, direction)
            for direction, before, peak, after in zip((1, -1), *self._outputs, strict=True)
            if before[0] < peak[0] >= after[0]
        ]
        if not peaks:
            return None
        (odds, log_duration), direction = max(peaks)
        time = state.time - TICKS // 2 * PERIOD - (1 + DELAY) * STEP
        return Crossing(time, direction, math.exp(min(log_duration, 3.0)), odds)

    def _step(self, speed: float) -> list[list[float]]:
        yaw = median(self._yaws)  # one or two wild readings leave no trace
        turning = 0.0 if math.isnan(self._yaw) else speed * (yaw - self._yaw) / STEP
        # The yaw is that of the step's middle, so the road is averaged between two middles too.
        roads = [each.here for each in self._roads]
        bend, self._road = (self._road + sum(roads[:3])) / TICKS, sum(roads[3:])
        self._known.append(self._roads[0].confidence > MIN_CONFIDENCE)
        self._yaw, self._yaws, self._roads = yaw, [], []
        share = LESS_ROAD * max(2 * sum(self._known) / ROAD_STEPS - 1, 0.0)
        alone, less_road = self._network.step((turning, turning - bend), speed).tolist()
        return [
            [odds + share * (other - odds), log_duration]
            for (odds, log_duration), (other, _) in zip(alone, less_road, strict=True)
        ]


class OvertakingHabit:
    """On fast roads, drivers speed up into the overtaking lane and ease off out of it.

    Which side that is depends on the country, so it is learnt from the changes beyond doubt.
    """

    def __init__(self) -> None:
        self._gains = deque(
            PRIOR_GAINS, maxlen=40
        )  # of speed when moving left, or losses moving right

    def weigh(self, direction: int, before: float, after: float, odds: float) -> float:
        """What the speeds around a possible lane change add to its log-odds `odds`."""
        if min(before, after) < FAST_ROAD:
            return 0.0
        gain = direction * min(max(after - before, -MAX_GAIN), MAX_GAIN)
        usual = sum(self._gains) / len(self._gains)
        if odds > BEYOND_DOUBT:
            self._gains.append(gain)
        return usual * gain / GAIN_VARIANCE
