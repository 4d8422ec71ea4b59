"""What both predictors share: their interface, and the learner that fits and saves in a worker."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.workers import Outcome, Worker, attempt, within
from driver_tl_ros.samples import Sample

P = TypeVar("P")
R = TypeVar("R")
S = TypeVar("S")
T = TypeVar("T", bound="OnlinePredictor[Any, Any]")

RETRY = 10.0  # s of data time after a failed fit or save


class OnlinePredictor(ABC, Generic[P, S]):
    """Takes time-stamped samples, returns predictions of type P, and learns as it goes.

    It never reads a clock. As a context manager, it closes itself.
    """

    @abstractmethod
    def update(self, sample: Sample, publish: Callable[[P], None] | None = None) -> list[P]:
        """The predictions that this sample completes, oldest first: often none.

        Each also goes to `publish` before anything is learnt, so that learning never delays it.
        """

    @abstractmethod
    def status(self) -> S:
        """An immutable snapshot. Its `learner` is a LearnerStatus."""

    @abstractmethod
    def pause(self, paused: bool = True) -> None:
        """While paused, predictions go on, and nothing is collected or learnt."""

    @abstractmethod
    def reset(self) -> None:
        """Start learning afresh. What is stored is set aside; OSError if it cannot be."""

    @abstractmethod
    def close(self) -> None:
        """Stop the worker, and save what it has not. Raises UserError if saving fails."""

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Store(Protocol[S]):
    """Where learnt state is kept between runs. It is picklable, since the worker saves."""

    @property
    def notes(self) -> list[str]:
        """What could not be read."""

    def load(self) -> S | None: ...

    def save(self, value: S) -> None:
        """Raises OSError or UserError if it cannot."""

    def retire(self) -> None:
        """Set what is stored aside. Raises OSError if it cannot."""


@dataclass(frozen=True)
class LearnerStatus:
    paused: bool
    fitting: bool  # a fit is under way
    adopted: int  # fits that passed validation, since the start or the last reset
    rejected: int
    problems: tuple[str, ...]  # why the latest fit or save failed; each goes once one succeeds
    notes: tuple[str, ...]  # stored files that could not be read


class BackgroundLearner(ABC, Generic[S, R]):
    """Runs one fit at a time in a worker, and keeps `state` saved.

    `state` is the immutable value that is stored; replace it with `keep`. A subclass collects
    data, and supplies `next_fit`, `adopt` and `restart`. R is the result of a fit.
    """

    def __init__(self, worker: Worker, initial: S, store: Store[S] | None = None) -> None:
        stored = store.load() if store else None
        self.state = self._saved = initial if stored is None else stored
        self.store = store
        self.paused = False  # no fit starts; the subclass also stops collecting
        self.adopted = self.rejected = 0
        self._worker, self._initial = worker, initial
        self._saving: S | None = None  # what the job under way saves
        self._fitting = False
        self._fit_problem = self._save_problem = ""
        self._fit_failed_at = self._save_failed_at = -math.inf

    @abstractmethod
    def next_fit(self) -> Callable[[], R] | None:
        """A picklable job, if one is due. Asked only when the worker can start it at once."""

    @abstractmethod
    def adopt(self, result: R) -> bool:
        """Put a finished fit to use if it passed validation. Returns whether it did."""

    @abstractmethod
    def restart(self) -> None:
        """After a reset: drop all that was collected or derived from the former `state`."""

    def keep(self, state: S) -> None:
        """Replace `state`. The worker saves it before its next fit."""
        self.state = state

    @property
    def may_fit(self) -> bool:
        return not self.paused

    @property
    def unsaved(self) -> bool:
        return self.store is not None and self.state is not self._saved

    def status(self) -> LearnerStatus:
        problems = tuple(filter(None, (self._fit_problem, self._save_problem)))
        notes = tuple(self.store.notes) if self.store else ()
        return LearnerStatus(
            self.paused, self._fitting, self.adopted, self.rejected, problems, notes
        )

    def step(self, now: float) -> None:
        """Take a finished job, and start the next if one is due. Call it after publishing."""
        if self._worker.busy:
            outcome = self._worker.poll(now)
            if outcome is None:
                return
            self._finish(now, outcome)
        fits = self.may_fit and not within(now, self._fit_failed_at, RETRY)
        fit = self.next_fit() if fits else None
        saves = self.unsaved and not within(now, self._save_failed_at, RETRY)
        if fit or saves:
            self._fitting, self._saving = fit is not None, self.state if saves else None
            self._worker.submit(now, partial(_save_and_fit, self.store, self._saving, fit))

    def reset(self) -> None:
        """Start afresh, with what is stored set aside. Raises OSError if that cannot be done."""
        self._cancel()
        if self.store:
            self.store.retire()
        self.state = self._saved = self._initial
        self.adopted = self.rejected = 0
        self._fit_problem = self._save_problem = ""
        self.restart()

    def save(self) -> str:
        """Save in this process, at once. Returns why that failed, if it did."""
        if self.store and self.unsaved:
            self._note_save(self.state, _save(self.store, self.state))
        return self._save_problem

    def close(self) -> str:
        """Abandon the job under way, and `save`. The worker is then free for another learner."""
        self._cancel()
        return self.save()

    def _cancel(self) -> None:
        self._worker.cancel()
        self._fitting, self._saving = False, None

    def _finish(self, now: float, outcome: Outcome) -> None:
        saving, fitting = self._saving, self._fitting
        self._fitting, self._saving = False, None
        save_problem, fit = outcome.value or (f"saving failed: {outcome.error}", outcome)
        if saving is not None:
            self._note_save(saving, save_problem)
            self._save_failed_at = now if save_problem else -math.inf
        if not fitting:
            return
        self._fit_problem = fit.error and f"a refit failed: {fit.error}"
        if fit.error:
            self._fit_failed_at = now
        elif self.adopt(fit.value):
            self.adopted += 1
        else:
            self.rejected += 1

    def _note_save(self, state: S, problem: str) -> None:
        self._save_problem = problem
        if not problem:
            self._saved = state


def _save_and_fit(
    store: Store[S] | None, state: S | None, fit: Callable[[], R] | None
) -> tuple[str, Outcome]:
    """The worker's job. It saves first, so that a fit that fails or hangs loses nothing."""
    problem = _save(store, state) if store and state is not None else ""
    return problem, attempt(fit) if fit else Outcome()


def _save(store: Store[S], state: S) -> str:
    try:
        store.save(state)
    except (OSError, UserError) as error:
        return f"{store} is not saved: {error}"
    return ""
