"""Labelled samples: features and what the driver did next. How many are kept, and in what form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.features import ANGLE, COLUMN, MIN_SPEED, SPEED, UNITS
from driver_tl_ros.steering.horizons import HORIZONS, STEPS

THINNING = 3  # neighbouring rows are nearly equal, so ordinary driving keeps one in this many
ORDINARY_ROWS = 15_000  # in a buffer: 75 minutes whole, and then an even sample of all
MANOEUVRE_ROWS = 2400  # the newest 30 or so lane changes
REMEMBERED_MANOEUVRES = 20_000

# A situation is a speed, and a size of steering: lane keeping, a bend or a tight turn.
SPEEDS = (MIN_SPEED, 3.0, 13.0, 28.0)  # m/s; standing belongs to no situation
LOG_SIZES = np.log([0.08, 0.5, 2.5])  # of the angle plus a second's change, in radians
SITUATIONS = (len(SPEEDS) - 1) * len(LOG_SIZES)

MAX_VALUE = 1e4  # of a stored feature or label
# Stored beside rows, so that a file says what its columns are.
DESCRIPTION = {
    "features": UNITS,
    "horizons": list(HORIZONS),
    "labels": "change of angle, rad",
    "angles": "of a car with a steering ratio of 15 and a wheelbase of 2.7 m",
}


@dataclass(frozen=True)
class Rows:
    x: Array  # (n, features)
    y: Array  # (n, STEPS): the angle's change from now to each horizon; NaN where a gap hid it
    key: Array  # (n,) the same number whenever the same moment is replayed
    group: Array  # (n,) equal within one manoeuvre, or one stretch of other driving
    manoeuvre: Array  # (n,) True within a lane change
    drive: Array  # (n,) equal within one drive

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, index: Any) -> Rows:
        return Rows(*[array[index] for array in vars(self).values()])

    def as_manoeuvre(self) -> Rows:
        group = self.key[np.full(len(self), len(self) // 2)]
        return replace(self, group=group, manoeuvre=np.ones(len(self), bool))

    def compact(self) -> Rows:
        """With features as precise as a file's, in half the memory."""
        return replace(self, x=self.x.astype(np.float32, copy=False))

    def of_drive(self, number: int) -> Rows:
        return replace(self, drive=np.full(len(self), number, np.int64))

    def distinct(self) -> Rows:
        """Each moment once: of two copies, the one within a lane change, or else the first."""
        order = np.argsort(~self.manoeuvre, kind="stable")
        return self[np.sort(order[np.unique(self.key[order], return_index=True)[1]])]

    def manoeuvres_or_all(self) -> Rows:
        return self[self.manoeuvre] if self.manoeuvre.any() else self

    def thinned(self, count: int) -> Rows:
        return self[evenly(len(self), count)]


_NONE = np.zeros(0, np.int64)
NO_ROWS = Rows(np.zeros((0, len(UNITS))), np.zeros((0, STEPS)), _NONE, _NONE, _NONE > 0, _NONE)


def joined(parts: Iterable[Rows]) -> Rows:
    columns = zip(*(vars(part).values() for part in [*parts] or [NO_ROWS]), strict=True)
    return Rows(*map(np.concatenate, columns))


def situations(x: Array) -> Array:
    """(n, SITUATIONS) how far each row belongs to each. The shares sum to 1 above 3 m/s."""
    size = np.log(np.abs(x[:, ANGLE]) + 10 * x[:, COLUMN["activity_1.5s"]] + 1e-3)
    places = np.array(
        [np.interp(x[:, SPEED], SPEEDS, (-1, 0, 1, 2)), np.interp(size, LOG_SIZES, (0, 1, 2))]
    )
    speeds, sizes = np.maximum(1 - np.abs(places[:, :, None] - (0, 1, 2)), 0)
    return np.asarray(speeds[:, :, None] * sizes[:, None, :]).reshape(len(x), SITUATIONS)


def kinds_of(rows: Rows) -> Array:
    """(n,) a number for each situation, with and without a known road."""
    on_road = rows.x[:, COLUMN["road_confidence_ahead"]] > 0.5
    return np.asarray(2 * situations(rows.x).argmax(axis=1) + on_road)


@dataclass(frozen=True)
class Buffer:
    """A driver's rows, within a fixed size."""

    rows: Rows = NO_ROWS  # oldest first
    manoeuvres: Array = field(default_factory=lambda: _NONE)  # a key of each one ever learnt

    def merged(self, other: Buffer) -> Buffer:
        """Both, with each moment once."""
        rows = joined([self.rows.compact(), other.rows.compact()]).distinct()
        ordinary = np.flatnonzero(~rows.manoeuvre)
        if len(ordinary) > ORDINARY_ROWS:
            ordinary = ordinary[_even_sample(rows[ordinary], ORDINARY_ROWS)]
        kept = np.sort(np.append(ordinary, np.flatnonzero(rows.manoeuvre)[-MANOEUVRE_ROWS:]))
        # A cut copy of a recording may give a known lane change another middle, and so another key.
        known = other.rows.group[np.isin(other.rows.key, self.manoeuvres)]
        new = other.manoeuvres[~np.isin(other.manoeuvres, [*self.manoeuvres, *known])]
        return Buffer(rows[kept], np.append(self.manoeuvres, new)[-REMEMBERED_MANOEUVRES:])


def _even_sample(rows: Rows, count: int) -> Array:
    """The situations share the room equally, and within each the drives do, the newest first.

    Neighbouring ticks' keys lie far apart, so a drive's smallest keys are spread all over it.
    """
    kinds, drives = kinds_of(rows), _in_order_of_appearance(rows.drive)
    in_drive = _ranks(drives * (2 * SITUATIONS) + kinds, rows.key)
    in_kind = _ranks(kinds, in_drive * (drives.max() + 1) - drives)
    return np.argsort(in_kind, kind="stable")[:count]


def _ranks(group: Array, value: Array) -> Array:
    """(n,) how many rows of the same group come before each, in the order of `value`."""
    order = np.lexsort((value, group))
    ranks = np.empty(len(group), np.int64)
    ranks[order] = np.arange(len(group)) - group[order].searchsorted(group[order])
    return ranks


def _in_order_of_appearance(labels: Array) -> Array:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def folds_of(group: Array, count: int) -> Array:
    """Whole groups dealt to folds in turn: neighbouring rows are too alike to be parted."""
    return _in_order_of_appearance(group) % count


def evenly(total: int, count: int) -> Array:
    """At most `count` evenly spaced indices below `total`."""
    count = min(total, count)
    return (2 * np.arange(count) + 1) * total // max(2 * count, 1)


def in_proportion(weights: Array, count: int) -> Array:
    """`count` indices spread as the weights are. One that weighs much comes more than once."""
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) * weights.sum() / count)


def to_arrays(rows: Rows) -> dict[str, Array]:
    """For a file, whose header takes DESCRIPTION."""
    y, known = np.nan_to_num(rows.y).astype(np.float32), ~np.isnan(rows.y)
    return {**vars(rows), "x": rows.x.astype(np.float32), "y": y, "known": known}


def from_arrays(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Rows:
    """From a file of any version. Features are found by name, and those that it lacks are zero."""
    count, version = len(arrays["key"]), header["version"]
    if max(np.abs(arrays[name]).max(initial=0) for name in "xy") > MAX_VALUE:
        raise ValueError("its samples are out of range")
    x, y = np.zeros((count, len(UNITS))), np.full((count, STEPS), np.nan)
    columns = [COLUMN[name] for name in header["features"]]
    x[:, columns] = arrays["x"].reshape(count, len(columns))
    if version == 1:  # it has one second of labels
        y[:, :10] = arrays["y"].reshape(count, 10)
        x[:, COLUMN["usual_change"]] = 0.7 * x[:, COLUMN["activity_6s"]]  # the mean over the RMS
        x[:, COLUMN["moving"]] = 1
    else:
        np.copyto(y, arrays["y"].reshape(y.shape), where=arrays["known"].reshape(y.shape))
    drive = arrays["drive"] if version >= 3 else arrays.get("driver", np.zeros(count))
    key, group, manoeuvre, drive = (
        each.astype(np.int64).reshape(count)
        for each in (arrays["key"], arrays["group"], arrays["manoeuvre"], drive)
    )
    return Rows(x, y, key, group, manoeuvre > 0, drive)
