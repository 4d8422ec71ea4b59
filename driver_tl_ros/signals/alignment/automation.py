"""Whether a machine is steering. When that is not known, it counts as steering."""

from __future__ import annotations

import math
from collections import deque

from driver_tl_ros.samples import Automation
from driver_tl_ros.signals.alignment.clocks import SkewWatch
from driver_tl_ros.signals.alignment.timeline import TOLERANCE

MAX_LEAD = 1.5  # s by which a message may be stamped ahead of the steering that follows it
PERIODIC = 10  # quick repeats of one value: the signal is not sent on change alone
MAX_SILENCE = 3.0  # s of such a signal


class AutomationLog:
    """A message holds until the next, since some cars send it only when it changes.

    `expected` says that the car has such a signal, so that its absence proves nothing.
    """

    def __init__(self, expected: bool) -> None:
        self.skew = SkewWatch("automation", "steering", MAX_LEAD, patience=0.0)
        self._expected = expected
        self._active: bool | None = None
        self._heard = -math.inf  # the tick at which the last message took effect
        self._coming: deque[Automation] = deque(maxlen=4096)
        self._unchecked: float | None = None  # the stamp that arrived last
        self._repeats = 0

    def add(self, sample: Automation) -> None:
        self._expected = True
        while self._coming and self._coming[-1].time > sample.time + MAX_LEAD:
            self._coming.pop()
        self._coming.append(sample)
        self._unchecked = sample.time

    def compare_clocks(self, steering: float) -> None:
        """Call with the stamp of each steering sample. An old stamp is fine: it may be latched."""
        if self._unchecked is not None:
            self.skew.update(max(self._unchecked, steering), steering)
            self._unchecked = None

    def forget(self) -> None:
        """After a jump back in time, what was last heard no longer holds."""
        self._active = None

    def active(self, time: float) -> bool:
        coming = self._coming
        while coming and coming[0].time <= time + TOLERANCE:
            active = coming.popleft().active
            self._repeats += active == self._active and 0 < time - self._heard < MAX_SILENCE / 2
            self._active, self._heard = active, time
        if self._active is None:
            return self._expected
        silent = self._repeats >= PERIODIC and time - self._heard > MAX_SILENCE
        return self._active or silent or bool(self.skew.offset)
