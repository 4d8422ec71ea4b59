"""Tells a main loop that the process has been asked to end."""

from __future__ import annotations

import signal
import time

POLL = 0.05  # s


class StopSignal:
    """Set by any of the given signals.

    It has no lock. A handler that sets a `threading.Event` deadlocks if it interrupts the event's
    own `wait` or `set`.
    """

    def __init__(self, *signals: signal.Signals) -> None:
        self.received = False
        for number in signals:
            signal.signal(number, self._receive)

    def wait(self, duration: float) -> bool:
        """Sleep for `duration` seconds or until the signal. Returns whether it has come."""
        end = time.monotonic() + duration
        while not self.received and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, POLL))
        return self.received

    def _receive(self, *_: object) -> None:
        self.received = True
