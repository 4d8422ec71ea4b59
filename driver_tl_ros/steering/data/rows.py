"""Labelled samples: features, and what the driver did next."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import UNITS
from driver_tl_ros.steering.data.horizons import STEPS


@dataclass(frozen=True)
class Rows:
    x: Array  # (n, features)
    y: Array  # (n, STEPS): the angle's change from now to each horizon; NaN where a gap hid it
    key: Array  # (n,) the same number whenever the same moment is replayed
    group: Array  # (n,) equal within one manoeuvre, or one stretch of other driving
    manoeuvre: Array  # (n,) True within a lane change

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, index: Any) -> Rows:
        return Rows(**{name: array[index] for name, array in vars(self).items()})

    def as_manoeuvre(self) -> Rows:
        group = self.key[np.full(len(self), len(self) // 2)]
        return replace(self, group=group, manoeuvre=np.ones(len(self), bool))

    def distinct(self) -> Rows:
        """Each moment once: of two copies, the one within a lane change, or else the first."""
        order = np.argsort(~self.manoeuvre, kind="stable")
        return self[np.sort(order[np.unique(self.key[order], return_index=True)[1]])]

    def manoeuvres_or_all(self) -> Rows:
        return self[self.manoeuvre] if self.manoeuvre.any() else self

    def thinned(self, count: int) -> Rows:
        return self[evenly(len(self), count)]


_NONE = np.zeros(0, np.int64)
NO_ROWS = Rows(np.zeros((0, len(UNITS))), np.zeros((0, STEPS)), _NONE, _NONE, _NONE.astype(bool))


def joined(parts: Iterable[Rows]) -> Rows:
    columns = zip(*(vars(part).values() for part in [NO_ROWS, *parts]), strict=True)
    return Rows(*map(np.concatenate, columns))


def evenly(total: int, count: int) -> Array:
    """At most `count` evenly spaced indices below `total`."""
    count = min(total, count)
    return (2 * np.arange(count) + 1) * total // max(2 * count, 1)


def in_proportion(weights: Array, count: int) -> Array:
    """`count` indices spread as the weights are. One that weighs much comes more than once."""
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) * weights.sum() / count)


def folds_of(group: Array, count: int) -> Array:
    """Whole groups dealt to folds in turn: neighbouring rows are too alike to be parted."""
    _, first, inverse = np.unique(group, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse] % count
