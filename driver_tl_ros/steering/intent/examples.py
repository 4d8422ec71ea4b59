"""What the intent has learnt from: one driver's labelled moments, and their file."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.learning.state_file import StateFile
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.intent.features import FEATURES
from driver_tl_ros.steering.storage.profile import Profile

FORMAT = Format("lane-change intent", 1)
FILE = "intent.npz"
CAPACITY = 3000  # the newest, which are about an hour's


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
