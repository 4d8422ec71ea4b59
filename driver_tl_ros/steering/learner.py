"""One driver's model: it starts as the source model, and learns from what the driver does."""

from __future__ import annotations

import copy
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.learning.learner import BackgroundLearner
from driver_tl_ros.learning.workers import Worker
from driver_tl_ros.parameters.learning import Learning
from driver_tl_ros.steering.data.buffer import Buffer
from driver_tl_ros.steering.data.outcomes import Outcomes
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows, joined
from driver_tl_ros.steering.iwgpr.methods import Blended, Method, Published
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.refit import Refit, RefitJob
from driver_tl_ros.steering.results import RefitSummary
from driver_tl_ros.steering.storage.profile import Profile

# These two are set by hand, not tuned. Each of the first lane changes is reason enough for a
# refit. Later, one changes too little.
EAGER_MANOEUVRES = 25
# Otherwise a refit waits until the buffer has grown by half, within these rows.
GROWTH = (50, 500)
MAX_PENDING = 600  # batches, of about a second each, that wait for the signals to be believed


class _Pending(NamedTuple):
    end: float  # the time of its last outcome
    rows: Rows
    calibration: Any  # the method's, as it was before these rows


class SteeringLearner(BackgroundLearner[Buffer, Refit]):
    """Rows are pending until the signals are believed, then waiting, then in the buffer, `state`.

    Only the buffer is fitted and stored. The method's calibration cannot wait, as steering may
    stay unconfirmed for a whole drive; it learns at once, and a rejection rolls it back.
    """

    def __init__(
        self, settings: Learning, source: SourceModel, worker: Worker, profile: Profile | None
    ) -> None:
        super().__init__(worker, Buffer(), profile)
        self.profile = profile
        self._settings, self._source = settings, source
        self.restart()

    def restart(self) -> None:
        method = Published if self._settings.method == "paper" else Blended
        self.method: Method = method(self._source)
        self.last_refit: RefitSummary | None = None
        self._fitted_keys = NO_ROWS.key  # of the rows that the model in use has seen
        self._pending: deque[_Pending] = deque(maxlen=MAX_PENDING)
        self._waiting: list[Rows] = []
        self._waiting_rows = 0
        self._eager = False  # a lane change is waiting that deserves a refit of its own
        self._due = len(self.state.rows) > 0

    def learn(self, outcomes: Outcomes) -> None:
        if outcomes.own.any():
            self._hold(outcomes.end, outcomes.ordinary())
            self.method.learn(outcomes if outcomes.own.all() else outcomes.take(outcomes.own))

    def learn_manoeuvre(self, outcomes: Outcomes) -> None:
        rows = outcomes.learnable()
        held = _manoeuvre_keys([*self._waiting, *(each.rows for each in self._pending)])
        if len(rows) and not np.isin([*self.state.manoeuvres, *held], rows.key).any():
            self._hold(outcomes.end, rows.as_manoeuvre())
            self.method.learn_manoeuvre(outcomes)

    def believe(self, until: float) -> None:
        """The signals were right up to this time."""
        while self._pending and self._pending[0].end <= until:
            rows = self._pending.popleft().rows
            self._waiting.append(rows)
            self._waiting_rows += len(rows)
            if rows.manoeuvre.any():
                self._eager = len(self.state.manoeuvres) < EAGER_MANOEUVRES

    def drop_pending(self, roll_back: bool) -> None:
        if self._pending and roll_back:
            self.method.calibration = self._pending[0].calibration
        self._pending.clear()

    @property
    def may_fit(self) -> bool:
        """Even while paused, the model catches up with the buffer: a stored profile has no fit."""
        return self._due or not self.paused

    def next_fit(self) -> RefitJob | None:
        enough = min(max(len(self.state.rows) // 2, GROWTH[0]), GROWTH[1])
        if not self.paused and (self._eager or self._waiting_rows >= enough):
            self._admit()
        if not self._due:
            return None
        job = RefitJob(self._source, self.state.rows, self.method.model, self._fitted_keys)
        self._due = bool(job.unseen().any())
        return job if self._due else None

    def adopt(self, result: Refit) -> bool:
        self.last_refit, self._due = result.summary, False
        if result.model is not None:
            self.method.model, self._fitted_keys = result.model, result.keys
        return result.model is not None

    def close(self) -> str:
        self._admit()
        self._pending.clear()
        return super().close()

    def _hold(self, end: float, rows: Rows) -> None:
        self._pending.append(_Pending(end, rows, copy.deepcopy(self.method.calibration)))

    def _admit(self) -> None:
        """Move the waiting rows into the buffer."""
        rows, keys = joined(self._waiting), _manoeuvre_keys(self._waiting)
        self._waiting, self._waiting_rows, self._eager = [], 0, False
        if keys or not np.isin(rows.key, self.state.rows.key).all():
            self.keep(self.state.merged(Buffer(rows, np.array(keys, np.int64))))
            self._due = True


def _manoeuvre_keys(batches: list[Rows]) -> list[int]:
    return [rows.group[0] for rows in batches if len(rows) and rows.manoeuvre[0]]
