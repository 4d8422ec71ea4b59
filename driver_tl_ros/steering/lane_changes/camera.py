"""Lane changes seen by a lane camera: the offset runs up to a line, and starts anew."""

from __future__ import annotations

import math
from collections import deque
from statistics import median

from driver_tl_ros.samples import PERIOD, RATE, State
from driver_tl_ros.steering.lane_changes.crossing import DURATION, Crossing

MAX_OFFSET = 4.0  # metres
EDGE = 0.9  # metres from the middle of the lane at which a wheel touches the line
RESET = 0.9  # metres in one tick: no car moves like that, so the camera took another lane
RESET_UNSEEN = 0.5  # metres back from the line while the camera was blind
WRAP = 2.2  # metres in one tick from one edge to the other, which leaves no doubt
APPROACH = 0.45  # metres towards the line in the last LOOK_BACK; less is a drift or a glitch
LOOK_BACK = 15  # ticks
PATIENCE = 4.0  # seconds for which a camera may be blind while it finds the new lane


def sees(offset: float) -> bool:
    """Cameras say that they have no lane with NaN, or with an offset that no lane has."""
    return abs(offset) < MAX_OFFSET


class CameraEvidence:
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
