"""Whether a prediction is still fresh, without trusting that the car's clock is the computer's."""

from __future__ import annotations

import math
import time

MAX_LATENESS = 0.3  # s beyond the inputs' usual delay
MAX_DRIFT = 1e-3  # of one clock against the other; twice what NTP corrects
# s. Well above what clocks in a car differ by: GPS time by 18 s, TAI by 37 s, drift by minutes.
MAX_CLOCK_OFFSET = 600.0
SETTLING = 30.0  # s after stamps have jumped back, until that counts as a clock that was set
REMEMBERED = 10.0  # s for which a skipped prediction stays a warning


def uptime() -> float:
    """The clock for every age that a node judges. Setting the time of day does not move it."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Freshness:
    """The usual delay is the least time yet seen from a stamp to its arrival.

    It includes any offset between the two clocks, and rises only as fast as clocks drift. So
    inputs that fall behind stay late for as long as they are behind.
    """

    def __init__(self) -> None:
        self.lateness = 0.0  # s, of the newest stamp when it arrived
        self.skipped = 0
        self._usual_delay = self._restart_at = math.inf
        self._newest = self._skipped_at = -math.inf
        self._observed_at = uptime()

    @property
    def started(self) -> bool:
        return self._usual_delay < math.inf

    def observe(self, stamp: float, from_car: bool = True) -> None:
        """Call as the inputs complete each stamp. A recording is never late."""
        now = uptime()
        if stamp < self._newest:
            # Either a clock was set, or older data is being sent.
            doubtful = MAX_LATENESS < abs(time.time() - stamp) < MAX_CLOCK_OFFSET
            self._restart_at = now + SETTLING * doubtful
        if now >= self._restart_at:
            self._usual_delay = self._restart_at = math.inf
        drifted = self._usual_delay + MAX_DRIFT * (now - self._observed_at)
        self._usual_delay = min(drifted, now - stamp) if from_car else math.inf
        self._newest, self._observed_at = stamp, now
        self.lateness = max(now - stamp - self._usual_delay, 0.0)

    def is_late(self, stamp: float) -> bool:
        return uptime() - stamp - self._usual_delay > MAX_LATENESS

    def skip(self) -> None:
        """Count a prediction that was not published."""
        self.skipped, self._skipped_at = self.skipped + 1, uptime()

    def fault(self) -> str:
        """Why nothing is published, if that is because the inputs are late."""
        if self.lateness <= MAX_LATENESS:
            return ""
        return (
            f"the inputs are {self.lateness:.1f} s later than usual. If their clock was set or "
            "paused, restart the node; for a simulator, set use_sim_time:=true"
        )

    def warning(self) -> str:
        if (ago := uptime() - self._skipped_at) > REMEMBERED:
            return ""
        return f"fell behind {ago:.0f} s ago, and went on with the newest input"
