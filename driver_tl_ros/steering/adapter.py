"""One driver's predictor: it starts from the source model, and learns from what the driver does."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from driver_tl_ros.learning.workers import Outcome, Worker, within
from driver_tl_ros.parameters.learning import Learning
from driver_tl_ros.samples import Array
from driver_tl_ros.steering import refit
from driver_tl_ros.steering.data.buffer import Buffer
from driver_tl_ros.steering.data.outcomes import Outcomes
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows, joined
from driver_tl_ros.steering.iwgpr.methods import Blended, Predictor, Published
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.storage.profile import Profile

# Each of the first lane changes is reason enough for a refit. Later, one changes too little.
EAGER_MANOEUVRES = 25
# Otherwise a refit waits until the buffer has grown by half, within these rows.
GROWTH = (50, 500)
RETRY = 10.0  # s after a failed job or save
MAX_WAITING = 2000  # batches, of about a second each, held until the signal is confirmed


class Adapter:
    def __init__(
        self,
        settings: Learning,
        source: SourceModel,
        worker: Worker,
        profile: Profile | None = None,
    ) -> None:
        self.profile = profile
        self.buffer = profile.load() if profile else Buffer()
        self.predictor: Predictor = (
            Published(source) if settings.method == "paper" else Blended(source)
        )
        self.adopted = self.rejected = 0
        self.last_refit: refit.Refit | None = None
        self.problem = ""
        self._source = source
        self._worker = worker
        self._seen = NO_ROWS.key
        self._waiting: deque[Rows] = deque(maxlen=MAX_WAITING)
        self._waiting_rows = 0
        self._eager = False  # a lane change is waiting that deserves a refit of its own
        self._due = len(self.buffer.rows) > 0
        self._unsaved = False
        self._failed_at = -math.inf

    def learn(self, outcomes: Outcomes) -> None:
        if outcomes.own.any():
            self.predictor.learn(outcomes if outcomes.own.all() else outcomes.take(outcomes.own))
            self._hold(outcomes.ordinary())

    def learn_manoeuvre(self, outcomes: Outcomes) -> None:
        rows = outcomes.learnable()
        known = np.concatenate([self.buffer.manoeuvres, self._waiting_manoeuvres()])
        if len(rows) and not np.isin(known, rows.key).any():
            self.predictor.learn_manoeuvre(outcomes)
            self._hold(rows.as_manoeuvre())
            self._eager = len(self.buffer.manoeuvres) < EAGER_MANOEUVRES

    def step(self, now: float, trusted: bool) -> None:
        """Take a finished refit, and start one if it is due. Untrusted samples are kept out."""
        if self._worker.busy:
            outcome = self._worker.poll(now)
            if outcome is None:
                return
            self._finish(now, outcome)
        enough = min(max(len(self.buffer.rows) // 2, GROWTH[0]), GROWTH[1])
        if trusted and (self._eager or self._waiting_rows >= enough) and self.admit():
            self._due = True
        if self._due and not within(now, self._failed_at, RETRY):
            profile = self.profile if self._unsaved else None
            job = refit.Job(self._source, self.buffer, self.predictor.model, self._seen, profile)
            self._worker.submit(now, job)
            self._due = False

    def admit(self) -> bool:
        """Move the waiting samples into the buffer. Returns whether any was new."""
        rows = joined(self._waiting)
        keys = self._waiting_manoeuvres()
        fresh = len(keys) > 0 or not np.isin(rows.key, self.buffer.rows.key).all()
        self.discard_waiting()
        if fresh:
            self.buffer = self.buffer.merged(Buffer(rows, keys))
            self._unsaved = True
        return fresh

    def discard_waiting(self) -> None:
        self._waiting.clear()
        self._waiting_rows, self._eager = 0, False

    def save(self) -> str:
        """Save now, not in the worker. Returns why that failed, if it did."""
        return refit.save(self.profile, self.buffer) if self.profile and self._unsaved else ""

    def _hold(self, rows: Rows) -> None:
        if len(rows):
            self._waiting.append(rows)
            self._waiting_rows += len(rows)

    def _waiting_manoeuvres(self) -> Array:
        return np.array([rows.group[0] for rows in self._waiting if rows.manoeuvre[0]], np.int64)

    def _finish(self, now: float, outcome: Outcome) -> None:
        done: refit.Done | None = outcome.value
        self.problem = done.save_problem if done else f"a refit failed: {outcome.error}"
        if self.problem:
            self._failed_at, self._due = now, True
        else:
            self._unsaved = False
        if done and done.refit:
            self.last_refit = done.refit
            if done.refit.model is None:
                self.rejected += 1
            else:
                self.predictor.model, self._seen = done.refit.model, done.refit.seen
                self.adopted += 1
