"""One driver's model: it starts as the source model, and learns from what the driver does."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from driver_tl_ros.learning.learner import BackgroundLearner
from driver_tl_ros.learning.workers import Worker
from driver_tl_ros.parameters.learning import Learning
from driver_tl_ros.steering.data.buffer import Buffer
from driver_tl_ros.steering.data.outcomes import Outcomes
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows, joined
from driver_tl_ros.steering.iwgpr.forecast import SteeringMethod
from driver_tl_ros.steering.iwgpr.paper import PublishedIWGPR
from driver_tl_ros.steering.iwgpr.recursive import RecursiveIWGPR
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.refit import Refit, RefitJob
from driver_tl_ros.steering.results import RefitSummary
from driver_tl_ros.steering.storage.driver_record import DriverRecord, StoredFit
from driver_tl_ros.steering.storage.profile import Profile

# These are set by hand, not tuned. Each of the first lane changes is reason enough for a
# refit. Later, one changes too little.
EAGER_MANOEUVRES = 10
# Otherwise rows enter the buffer, and are saved, once they would make it grow by half, within these
# numbers. A refit waits for as much growth, up to REFIT_ROWS.
GROWTH = (50, 500)
REFIT_ROWS = 1500
MAX_PENDING = 600  # batches, of about a second each, that wait for the signals to be believed
VERSIONS = 8  # of the method that are kept, to reach back to the rows now being labelled


class _Version(NamedTuple):
    time: float  # of the last angle that it has learnt from
    method: SteeringMethod


class SteeringLearner(BackgroundLearner[DriverRecord, Refit]):
    """Rows are pending until the signals are believed, then waiting, then in the buffer, `state`.

    The method cannot wait, as steering may stay unconfirmed for a whole drive. It learns at once,
    but only a believed version of it is stored, and a rejection goes back to that.
    """

    def __init__(
        self, settings: Learning, source: SourceModel, worker: Worker, profile: Profile | None
    ) -> None:
        super().__init__(worker, DriverRecord(), profile)
        self.profile = profile
        self._settings, self._source = settings, source
        self.restart()

    def restart(self) -> None:
        self.last_refit: RefitSummary | None = None
        self._fitted_keys = NO_ROWS.key  # of the rows that the model in use has seen
        self._due = len(self.state.rows) > 0
        self.method = self._believed = self._restored()
        self._versions = deque([_Version(-math.inf, self.method)], maxlen=VERSIONS)
        self._next_believed: _Version | None = None
        self._pending: deque[tuple[float, Rows]] = deque(maxlen=MAX_PENDING)
        self._waiting: list[Rows] = []
        self._waiting_rows = self._rows_since_refit = 0
        self._known_keys = set(self.state.rows.key.tolist())  # in the buffer, or waiting
        self._eager = False  # a lane change is waiting that deserves a refit of its own

    def learn(self, outcomes: Outcomes) -> None:
        rows = outcomes.ordinary()
        if len(rows) and self._known_keys.isdisjoint(rows.key.tolist()):
            self._pending.append((outcomes.end, rows))
            earlier = [each for each in self._versions if each.time < outcomes.time[0]]
            predicting = (earlier[-1] if earlier else self._versions[0]).method
            self.method = self.method.learnt(outcomes.rows[outcomes.learnable], predicting)
            self._versions.append(_Version(outcomes.end, self.method))
            self._next_believed = self._next_believed or self._versions[-1]

    def learn_manoeuvre(self, outcomes: Outcomes) -> None:
        held = _manoeuvre_keys([*self._waiting, *(rows for _, rows in self._pending)])
        if not np.isin([*self.state.manoeuvres, *held], outcomes.rows.key).any():
            self._pending.append((outcomes.end, outcomes.rows.as_manoeuvre()))

    def believe(self, until: float) -> None:
        """The signals were right up to this time."""
        if self._next_believed and self._next_believed.time <= until:
            believed = [each for each in self._versions if each.time <= until]
            self._believed = (believed[-1] if believed else self._next_believed).method
            self._next_believed = next((each for each in self._versions if each.time > until), None)
        while self._pending and self._pending[0][0] <= until:
            _, rows = self._pending.popleft()
            self._waiting.append(rows)
            self._waiting_rows += len(rows)
            self._known_keys.update(rows.key.tolist())
            if rows.manoeuvre.any():
                self._eager = len(self.state.manoeuvres) < EAGER_MANOEUVRES

    def drop_pending(self) -> None:
        """Undo all that was learnt since the signals were last believed."""
        self._pending.clear()
        if self._next_believed:
            self.method = self._believed = self._latest_believed()
        self._versions = deque([_Version(-math.inf, self.method)], maxlen=VERSIONS)
        self._next_believed = None

    @property
    def may_fit(self) -> bool:
        """Even while paused, the model catches up with a profile made on another source."""
        return self._due or not self.paused

    def next_fit(self) -> RefitJob | None:
        half = max(len(self.state.rows) // 2, GROWTH[0])
        if not self.paused and (self._eager or self._waiting_rows >= min(half, GROWTH[1])):
            self._rows_since_refit += self._waiting_rows
            self._due |= self._eager or self._rows_since_refit >= min(half, REFIT_ROWS)
            self._admit()
        if not self._due:
            return None
        job = RefitJob(self._source, self.state.rows, self.method.model, self._fitted_keys)
        self._due = job.is_possible()
        return job if self._due else None

    def adopt(self, result: Refit) -> bool:
        self.last_refit, self._due, self._rows_since_refit = result.summary, False, 0
        if result.model is not None:
            self.method, self._fitted_keys = self.method.refitted(result.model), result.keys
        return result.model is not None

    def close(self) -> str:
        self._admit()
        self.drop_pending()
        return super().close()

    def _restored(self) -> SteeringMethod:
        source, record = self._source, self.state
        if self._settings.method == "paper":
            return PublishedIWGPR(source.published, source.published)
        if record.fit and (method := record.fit.restored(source.model)):
            self._fitted_keys, self._due = record.fit.fitted_keys, False
            return method
        method = RecursiveIWGPR.of(source.model, source.model)
        return method.conditioned(record.rows) if len(record.rows) else method

    def _latest_believed(self) -> SteeringMethod:
        """With the newest refit, which rests on believed rows alone."""
        model = self.method.model
        return self._believed if self._believed.model is model else self._believed.refitted(model)

    def _admit(self) -> None:
        """Move the waiting rows into the buffer, and have the believed method stored with them."""
        if self._waiting:
            method = self._believed = self._latest_believed()
            fit = None
            if isinstance(method, RecursiveIWGPR):
                fit = StoredFit.of(method, self._fitted_keys)
            keys = np.array(_manoeuvre_keys(self._waiting), np.int64)
            self.keep(self.state.extended(Buffer(joined(self._waiting), keys), fit))
            self._known_keys = set(self.state.rows.key.tolist())
        self._waiting, self._waiting_rows, self._eager = [], 0, False


def _manoeuvre_keys(batches: list[Rows]) -> list[int]:
    return [rows.group[0] for rows in batches if rows.manoeuvre[0]]
