"""On fast roads, drivers speed up into the overtaking lane and ease off out of it.

Which side that is depends on the country, so it is learnt from the changes that are beyond doubt.
"""

from __future__ import annotations

from collections import deque

MIN_SPEED = 17.0  # m/s; in town, lights and junctions set the speed
LIMIT = 3.0  # m/s; a larger change of speed has some other cause
VARIANCE = 3.0  # of that change, (m/s)²
PRIOR = (1.2,) * 5  # most countries overtake on the left
BEYOND_DOUBT = 0.0  # log-odds by heading alone


class OvertakingHabit:
    def __init__(self) -> None:
        self._gains = deque(PRIOR, maxlen=40)  # of speed when moving left, or losses moving right

    def weigh(self, direction: int, before: float, after: float, odds: float) -> float:
        """What the speeds around a possible lane change add to its log-odds `odds`."""
        if min(before, after) < MIN_SPEED:
            return 0.0
        gain = direction * min(max(after - before, -LIMIT), LIMIT)
        usual = sum(self._gains) / len(self._gains)
        if odds > BEYOND_DOUBT:
            self._gains.append(gain)
        return usual * gain / VARIANCE
