"""Where slow learning runs: inline with a delay in data time offline, in a process in the car."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from threadpoolctl import threadpool_limits


class Outcome(NamedTuple):
    value: Any = None
    error: str = ""  # why there is no value


class Worker(Protocol):
    """Runs one job at a time. A job is picklable, and changes nothing that its caller holds."""

    @property
    def busy(self) -> bool:
        """True from `submit` until `poll` has returned the outcome."""

    def submit(self, now: float, job: Callable[[], Any]) -> None: ...

    def poll(self, now: float) -> Outcome | None: ...

    def cancel(self) -> None:
        """Stop the job under way, if any. Its outcome never comes."""

    def close(self) -> None:
        """Cancel, and free whatever the worker holds."""


def attempt(job: Callable[[], Any]) -> Outcome:
    try:
        return Outcome(job())
    except Exception as error:  # whatever goes wrong in learning, predictions must go on
        return Outcome(error=f"{type(error).__name__}: {error}")


def within(now: float, since: float, delay: float) -> bool:
    """Whether a delay in data time is still running. A jump back in time ends it."""
    return 0 <= now - since < delay - 1e-3


class InlineWorker:
    """Runs the job at once and holds its outcome for `delay` seconds, so replay is repeatable."""

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._submitted = 0.0
        self._outcome: Outcome | None = None

    @property
    def busy(self) -> bool:
        return self._outcome is not None

    def submit(self, now: float, job: Callable[[], Any]) -> None:
        self._submitted = now
        with threadpool_limits(1):  # the same sums in the same order as in a node's worker
            self._outcome = attempt(job)

    def poll(self, now: float) -> Outcome | None:
        if within(now, self._submitted, self._delay):
            return None
        outcome, self._outcome = self._outcome, None
        return outcome

    def cancel(self) -> None:
        self._outcome = None

    close = cancel
