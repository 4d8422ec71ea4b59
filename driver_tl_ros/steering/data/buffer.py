"""The target driver's samples, within a fixed size."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import ACTIVITY, SPEED
from driver_tl_ros.steering.data.rows import NO_ROWS, Rows, joined

# These are set by hand, not tuned.
MANOEUVRE_ROWS = 2400  # about 30 lane changes
# Other driving is kept by kind, so that an hour of motorway does not push out the town.
SPEED_EDGES = (8.0, 18.0)  # m/s
ACTIVITY_EDGES = (0.002, 0.005, 0.02)  # rad per tick
BUCKET_ROWS = 300
REMEMBERED_MANOEUVRES = 20_000


def kinds_of(rows: Rows) -> Array:
    """(n,) a number for each combination of speed and activity; -1 within a lane change."""
    kinds = np.digitize(rows.x[:, SPEED], SPEED_EDGES) * (len(ACTIVITY_EDGES) + 1)
    kinds += np.digitize(rows.x[:, ACTIVITY][:, 1], ACTIVITY_EDGES)
    kinds[rows.manoeuvre] = -1
    return np.asarray(kinds)


@dataclass(frozen=True)
class Buffer:
    rows: Rows = NO_ROWS  # oldest first
    manoeuvres: Array = field(default_factory=lambda: NO_ROWS.key)  # a key of each one ever learnt

    def merged(self, other: Buffer) -> Buffer:
        """Both, with each moment once, less the oldest rows of any kind that overflows."""
        rows = joined([self.rows, other.rows]).distinct()
        kinds = kinds_of(rows)
        keep = np.zeros(len(rows), bool)
        for kind in np.unique(kinds):
            room = BUCKET_ROWS if kind >= 0 else MANOEUVRE_ROWS
            keep[np.flatnonzero(kinds == kind)[-room:]] = True
        new = other.manoeuvres[~np.isin(other.manoeuvres, self.manoeuvres)]
        return Buffer(rows[keep], np.concatenate([self.manoeuvres, new])[-REMEMBERED_MANOEUVRES:])
