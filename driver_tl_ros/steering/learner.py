"""One driver's learner: it feeds a method, keeps the buffer, and has the worker refit and save."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from driver_tl_ros.learning.learner import BackgroundLearner, LearnerStatus, Store
from driver_tl_ros.learning.workers import Worker
from driver_tl_ros.samples import RATE, Array
from driver_tl_ros.steering.features import MIN_SPEED, SPEED
from driver_tl_ros.steering.method import Forecast, Method, Refit, RefitSummary
from driver_tl_ros.steering.observer import STRETCH, LabelledBatch, stretches
from driver_tl_ros.steering.rows import NO_ROWS, Buffer, Rows, joined

REFIT_DELAY = 2.0  # s of data time before a refit takes effect, so that live and offline agree
EAGER_MANOEUVRES = 10  # each of a drive's first lane changes starts a refit
# Otherwise rows enter the buffer, and are saved, once they would double this drive's, within these
# numbers. A refit waits for as much growth, up to REFIT_ROWS.
GROWTH = (50, 500)
REFIT_ROWS = 3000
MAX_PENDING = 300  # batches that wait for the signals to be believed
VERSIONS = 8  # of the method that wait for the same
TELLING_ROWS = 20  # with a moving wheel, which show whether a stored drive is this recording

SAME_RECORDING = (
    "{} samples of the driver's profile came from this same recording, and were left out so that "
    "it does not see its own future"
)


class StoredDrives:
    """Stored rows as this drive may use them: without those of the same recording.

    A drive that has rows at the stamps where this one starts may be the same recording, or another
    whose clock also starts at zero. It is held back until the first labelled rows tell which.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows, self._keys = rows, set(rows.key.tolist())
        self._same = self._suspect = NO_ROWS.drive
        self._compared = 0

    @property
    def usable(self) -> Rows:
        return self._rows[~np.isin(self._rows.drive, [*self._same, *self._suspect])]

    @property
    def left_out(self) -> int:
        return int(np.isin(self._rows.drive, self._same).sum()) if len(self._same) else 0

    def start(self, time: float) -> None:
        soon = stretches(round(time * RATE) + STRETCH * np.arange(3, dtype=np.int64))
        self._suspect = np.unique(self._rows.drive[np.isin(self._rows.group, soon)])

    def compare(self, rows: Rows) -> bool:
        """Returns whether `usable` has changed."""
        if not len(self._suspect) and self._keys.isdisjoint(rows.key.tolist()):
            return False
        # A key holds the stamp and two angles, which a still wheel or a coarse sensor can repeat.
        telling = rows[(rows.x[:, SPEED] > MIN_SPEED) & ((np.abs(np.diff(rows.y)) > 0).sum(1) > 2)]
        before = {*self._same, *self._suspect}
        _, theirs, ours = np.intersect1d(self._rows.key, telling.key, return_indices=True)
        same = self._rows.drive[theirs[_proportional(self._rows.y[theirs], telling.y[ours])]]
        self._same = np.union1d(self._same, same)
        self._compared += len(telling)
        if self._compared >= TELLING_ROWS:
            self._suspect = NO_ROWS.drive
        return before != {*self._same, *self._suspect}


def _proportional(first: Array, second: Array) -> Array:
    """(n,) for labels, which differ in scale where the car's response was estimated otherwise."""
    known = ~np.isnan(first + second)
    first, second = np.where(known, first, 0), np.where(known, second, 0)
    sizes = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray((first * second).sum(axis=1) > 0.9999 * sizes)


class SteeringLearner(BackgroundLearner[Buffer, Refit]):
    """Rows are pending until the signals are believed, then waiting, then in the buffer, `state`.

    The method cannot wait, as steering may stay unconfirmed for a whole drive. It learns at once,
    and a rejection takes it back to what it was when the signals were last believed.
    """

    def __init__(
        self,
        method: Method,
        worker: Worker,
        store: Store[Buffer] | None,
        initial: Buffer | None = None,
    ) -> None:
        super().__init__(worker, initial or Buffer(), store)
        self._unlearnt = method
        self.restart()

    def restart(self) -> None:
        self.last_refit: RefitSummary | None = None
        self.method = self._believed = self._unlearnt
        self._versions: deque[tuple[float, Method]] = deque(maxlen=VERSIONS)
        self._earlier, self._started = StoredDrives(self.state.rows), False
        self._drive = Buffer()  # this drive's part of `state`
        self._number: int | None = None  # its rows' `drive`
        self._pending: deque[tuple[float, Rows]] = deque(maxlen=MAX_PENDING)
        self._waiting: list[Rows] = []
        self._known_keys: set[int] = set()  # of this drive's rows, in the buffer or waiting
        self._waiting_rows = self._rows_since_refit = 0
        self._refit_due = self._eager = False

    def predict(self, time: float, x: Array) -> Forecast:
        """`time` is that of the first row."""
        self._start(time)
        return self.method.predict(x)

    def learn(self, batch: LabelledBatch) -> None:
        self._start(batch.time)
        self._believe(batch.believed_until)
        if batch.interrupted:
            self._drop_pending()
        outcomes = batch.outcomes
        if self._earlier.compare(outcomes.rows):
            self._use_earlier()
        rows = outcomes.ordinary()
        # A bag that loops brings the same moments again.
        if len(rows) and self._known_keys.isdisjoint(rows.key.tolist()):
            self._pending.append((batch.time, rows))
            self.method = self.method.update(outcomes.rows[outcomes.learnable])
            self._versions.append((batch.time, self.method))
        for rows in batch.manoeuvres:
            held = _manoeuvre_keys([*self._waiting, *(each for _, each in self._pending)])
            if not np.isin([*self._drive.manoeuvres, *held], rows.key).any():
                self._pending.append((batch.time, rows))

    def start_from(self, method: Method) -> None:
        """Go on with another unlearnt method. It is given the buffer, and nothing else so far."""
        self._cancel()
        self._unlearnt = self.method = self._believed = method
        self._use_earlier()

    def status(self) -> LearnerStatus:
        status, left_out = super().status(), self._earlier.left_out
        notes = (SAME_RECORDING.format(left_out),) if left_out else ()
        return replace(status, notes=(*status.notes, *notes))

    @property
    def may_fit(self) -> bool:
        """Even while paused, a method may have to be fitted to the earlier drives."""
        return self._refit_due or not self.paused

    def next_fit(self) -> Callable[[], Refit] | None:
        enough, waiting = max(len(self._drive.rows), GROWTH[0]), self._waiting_rows
        if not self.paused and (self._eager or waiting >= min(enough, GROWTH[1])):
            self._rows_since_refit += waiting
            self._refit_due |= self._eager or self._rows_since_refit >= min(enough, REFIT_ROWS)
            self._admit()
        job = self.method.refit(self._drive.rows) if self._refit_due else None
        self._refit_due = job is not None
        return job

    def adopt(self, result: Refit) -> bool:
        self.last_refit, self._refit_due, self._rows_since_refit = result.summary, False, 0
        if result.model is not None:
            self._change(lambda method: method.adopted(result.model))
        return result.model is not None

    def close(self) -> str:
        self._admit()
        self._drop_pending()
        return super().close()

    def _start(self, time: float) -> None:
        if not self._started and len(self.state.rows):
            self._earlier.start(time)
            self._use_earlier()
        self._started = True

    def _use_earlier(self) -> None:
        rows, self._refit_due = self._earlier.usable, True
        self._change(lambda method: method.with_earlier(rows))

    def _change(self, change: Callable[[Method], Method]) -> None:
        """Make a change that rests on believed rows alone, so that no rejection undoes it."""
        unchanged, self.method = self.method, change(self.method)
        self._believed = self.method if self._believed is unchanged else change(self._believed)
        self._versions.clear()

    def _believe(self, until: float) -> None:
        while self._versions and self._versions[0][0] <= until:
            self._believed = self._versions.popleft()[1]
        while self._pending and self._pending[0][0] <= until:
            _, rows = self._pending.popleft()
            self._waiting.append(rows)
            self._waiting_rows += len(rows)
            self._known_keys.update(rows.key.tolist())
            self._eager |= rows.manoeuvre[0] and len(self._drive.manoeuvres) < EAGER_MANOEUVRES

    def _drop_pending(self) -> None:
        self._pending.clear()
        self._versions.clear()
        self.method = self._believed

    def _admit(self) -> None:
        """Move the waiting rows into the buffer."""
        if self._waiting:
            rows = joined(self._waiting)
            self._number = int(rows.key[0]) if self._number is None else self._number
            keys = np.array(_manoeuvre_keys(self._waiting), np.int64)
            new = Buffer(rows.of_drive(self._number), keys)
            self._drive, merged = self._drive.merged(new), self.state.merged(new)
            self._known_keys = set(self._drive.rows.key.tolist())
            if not np.array_equal(merged.rows.group, self.state.rows.group):
                self.keep(merged)
        self._waiting, self._waiting_rows, self._eager = [], 0, False


def _manoeuvre_keys(batches: list[Rows]) -> list[int]:
    return [rows.group[0] for rows in batches if rows.manoeuvre[0]]
