"""Labels a driver's moments with the lane changes that followed, and learns and stores them."""

from __future__ import annotations

import math
import zlib
from collections import deque
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.storage import Format, StateFile
from driver_tl_ros.learning.workers import within
from driver_tl_ros.samples import RATE, Array, LaneChange
from driver_tl_ros.steering.lane_changes.intent import FEATURES, HORIZON, IntentModel, helped
from driver_tl_ros.steering.profile import Profile

FORMAT = Format("lane-change intent", 1)
FILE = "intent.npz"
CAPACITY = 3000  # the newest, which are about an hour's

THINNING = 3  # ticks for each moment that is kept
SETTLED = HORIZON + 10.0  # s after a moment by which any crossing that followed has been reported
REFIT_PERIOD = 30.0  # s
PLAIN, PLAIN_THINNING = 0.05, 8  # one in this many is kept of the moments with no sign of a change
MAX_PENDING = 2000  # moments, or ten minutes, that wait for the signals to be believed


class IntentExamples(NamedTuple):
    keys: Array  # (n,) that tell a moment from any other, so that none is learnt twice
    features: Array  # (n, FEATURES)
    crossed: Array  # (n, 2) whether a crossing to the left, and to the right, came within 3 s
    weights: Array  # (n,) how many such moments each stands for

    def take(self, index: Any) -> IntentExamples:
        return IntentExamples(*(each[index] for each in self))

    def extended(self, more: IntentExamples) -> IntentExamples:
        new = more.take(~np.isin(more.keys, self.keys))
        joined = IntentExamples(*map(np.concatenate, zip(self, new, strict=True)))
        return joined.take(slice(-CAPACITY, None))


NO_EXAMPLES = IntentExamples(
    np.empty(0, np.int64), np.empty((0, FEATURES), np.float16), np.empty((0, 2), bool), np.empty(0)
)


class IntentFile:
    """It lies in the profile's folder, so that forgetting the driver deletes it too."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.file = StateFile(profile.file.path.with_name(FILE), read, _write)

    def add(self, examples: IntentExamples) -> None:
        """To what is stored, which another process may have extended meanwhile."""
        self._profile.update(self.file, lambda stored: (stored or NO_EXAMPLES).extended(examples))


def read(path: Path) -> IntentExamples:
    def examples(_: dict[str, Any], arrays: dict[str, Array]) -> IntentExamples:
        stored = IntentExamples(**arrays)
        for each, like in zip(stored, NO_EXAMPLES, strict=True):
            if (each.shape, each.dtype) != ((len(stored.keys), *like.shape[1:]), like.dtype):
                raise ValueError("its arrays do not fit one another")
        if not (stored.weights > 0).all():
            raise ValueError("its weights are not positive")
        return stored

    return FORMAT.read(path, examples)


def _write(examples: IntentExamples, path: Path, mode: int) -> None:
    FORMAT.write(path, {}, examples._asdict(), mode)


class _IntentMoment(NamedTuple):
    time: float
    features: Array
    plain: bool


class IntentLearner:
    """One driver's. Learning takes about a millisecond, so only saving is left to a thread."""

    def __init__(self, profile: Profile | None) -> None:
        self._store = IntentFile(profile) if profile else None
        self._saving: Thread | None = None
        self._fitted_at = -math.inf
        self.problem = ""  # why the latest save failed
        self.notes = self._store.file.notes if self._store else []
        stored = None
        try:
            stored = self._store.file.load() if self._store else None
        except UserError as error:  # a later release's file, which stays as it is
            self._store, self.notes = None, [f"the intent is not stored: {error}"]
        self.start(stored or NO_EXAMPLES)

    def __getstate__(self) -> dict[str, Any]:
        self._wait()  # a thread cannot be copied
        return self.__dict__

    def collect(self, time: float, features: Array, chances: list[float]) -> None:
        """A moment at which the driver steers, and a lane change could be detected."""
        if round(time * RATE) % THINNING == 0:
            self._pending.append(_IntentMoment(time, features, max(chances) < PLAIN))

    def note(self, change: LaneChange) -> None:
        self._crossings.append(((change.start + change.end) / 2, change.direction))

    def drop_after(self, time: float) -> None:
        """Drop the moments whose labels rest on anything after this time."""
        while self._pending and self._pending[-1].time + SETTLED > time:
            self._pending.pop()
        while self._crossings and self._crossings[-1][0] > time:
            self._crossings.pop()

    def learn(self, now: float, believed_until: float) -> None:
        if within(now, self._fitted_at, REFIT_PERIOD):
            return
        self._fitted_at = now
        self._admit(believed_until)
        if self._is_unsaved() and not (self._saving and self._saving.is_alive()):
            self._saving = Thread(target=self._save)
            self._saving.start()

    def reset(self) -> None:
        """Raises OSError if what is stored cannot be set aside."""
        self._wait()
        if self._store:
            self._store.file.retire()
        self.start(NO_EXAMPLES)

    def close(self, believed_until: float = -math.inf) -> str:
        """Save. Returns why that failed, if it did."""
        self._wait()
        self._admit(believed_until)
        if self._is_unsaved():
            self._save()
        return self.problem

    def start(self, examples: IntentExamples) -> None:
        """Afresh, from these examples, which count as stored."""
        self.examples = self._saved = examples
        self.model, self.problem = IntentModel(), ""
        self.model.learn(*examples[1:])
        self._pending: deque[_IntentMoment] = deque(maxlen=MAX_PENDING)
        self._crossings: deque[tuple[float, int]] = deque(maxlen=MAX_PENDING // 8)

    def _admit(self, believed_until: float) -> None:
        due = []
        while self._pending and self._pending[0].time + SETTLED <= believed_until:
            due.append(self._pending.popleft())
        if not due:
            return
        time, features, plain = map(np.array, zip(*due, strict=True))
        at, side = np.array([(math.inf, 0), *self._crossings]).T
        soon = (at > time[:, None]) & (at <= time[:, None] + HORIZON)
        crossed = soon @ (side[:, None] == (1, -1))
        plain &= ~crossed.any(1)
        ticks, features = np.rint(time * RATE).astype(np.int64), features.astype(np.float16)
        kept = (~plain | (ticks // THINNING % PLAIN_THINNING == 0)) & (helped(features) > 0)
        # Stamps alone would confuse simulator runs that all start at zero. Overflow is harmless.
        traces = [zlib.crc32(np.rint(row * 20).astype(np.int8)) for row in features[kept]]
        keys = ticks[kept] * 6364136223846793005 + np.array(traces, np.int64)
        weights = np.where(plain, float(PLAIN_THINNING), 1.0)
        more = IntentExamples(keys, features[kept], crossed[kept], weights[kept])
        if (new := ~np.isin(keys, self.examples.keys)).any():
            self.examples = self.examples.extended(more)
            self.model.learn(*more.take(new)[1:])

    def _is_unsaved(self) -> bool:
        return self._store is not None and self.examples is not self._saved

    def _save(self) -> None:
        assert self._store
        examples = self.examples
        try:
            self._store.add(examples.take(~np.isin(examples.keys, self._saved.keys)))
            self._saved, self.problem = examples, ""
        except (OSError, UserError) as error:
            self.problem = f"{self._store.file} is not saved: {error}"

    def _wait(self) -> None:
        if self._saving:
            self._saving.join()
        self._saving = None
