"""Each stream's rate, gaps and clock, and the settings that bring the clocks together."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping
from typing import Any

from driver_tl_ros.parameters.inputs import Inputs

GAP = 0.5  # s without a sample
PAUSE = 10.0  # s
# Seconds by which a stream may be off before its clock is blamed, and not its latency.
MAX_LATENCY = {"steering": 0.5, "navigation": 0.5}
MAX_OTHER_LATENCY = 1.0


class Timing:
    def __init__(self) -> None:
        self.samples = self.gaps = self.repeats = self.reversals = 0
        self.longest_gap = 0.0
        self._last = math.nan
        self._steps, self._seconds = 0, 0.0
        self._leads: list[float] = []  # one a second
        self._due = -math.inf

    def add(self, received: float, stamp: float) -> None:
        step, self._last = stamp - self._last, stamp
        self.samples += 1
        self.gaps += step > GAP
        self.repeats += step == 0
        self.reversals += step < 0
        if 0 <= step < PAUSE:
            self._steps, self._seconds = self._steps + 1, self._seconds + step
        if step > self.longest_gap:
            self.longest_gap = step
        if received >= self._due:
            self._due = received + 1
            self._leads.append(stamp - received)

    @property
    def rate(self) -> float:
        """Samples a second, long pauses aside."""
        return self._steps / self._seconds if self._seconds else 0.0

    @property
    def lead(self) -> float:
        """Seconds by which stamps are typically ahead of the time of arrival."""
        return statistics.median(self._leads)

    @property
    def frozen(self) -> bool:
        """The stamp hardly ever moves on, so it cannot be the time of the measurement."""
        return self.repeats > 0.9 * self.samples


def clock_corrections(timings: Mapping[str, Timing], inputs: Inputs) -> dict[str, Any]:
    """The `time_offset` of each stream that is off.

    Of steering and navigation, the one nearer to the recorder's clock is taken to be right.
    """
    reference = min(
        (timings[role].lead for role in MAX_LATENCY if role in timings), key=abs, default=0.0
    )
    return {
        f"{role}.time_offset": round(getattr(inputs, role).time_offset - ahead, 3)
        for role, timing in timings.items()
        if abs(ahead := timing.lead - reference) > MAX_LATENCY.get(role, MAX_OTHER_LATENCY)
    }
