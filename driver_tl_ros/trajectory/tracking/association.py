"""Which track each detection continues."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from driver_tl_ros.samples import Array

NEW = -1
TRUST = 2.0  # an id is believed this much further than mere nearness is


def associate(
    ids: Sequence[Hashable | None],
    points: Array,
    track_ids: Sequence[Hashable | None],
    expected: Array,
    reach: Array,
    takeover: Array,
) -> Array:
    """The row of each detection's track, or NEW.

    `expected` (tracks,) is where each track should be by now, and `reach` how far off it may be.
    An id that turns up out of reach has been reused. Detections without a known id take over the
    nearest free tracks within `takeover`, which also mends a track whose id has changed.
    """
    row_of = {key: row for row, key in enumerate(track_ids) if key is not None}
    if len(set(ids)) < len(ids):  # an id that several detections share identifies none of them
        seen: set[Hashable] = set()
        for key in ids:
            if key in seen:
                row_of.pop(key, None)
            seen.add(key)
    rows = np.array([row_of.get(key, NEW) for key in ids], dtype=np.intp)
    if not len(expected):
        return rows
    rows[np.abs(points - expected[rows]) > TRUST * reach[rows]] = NEW

    loose = np.flatnonzero(rows == NEW)
    if len(loose):
        free = np.flatnonzero(np.bincount(rows - NEW, minlength=len(expected) + 1)[1:] == 0)
        distance = np.abs(points[loose, None] - expected[free])
        within = distance <= takeover[free]
        # Leaving a pair apart costs as much as the widest reach, so no good match is given up
        # for the sake of two poor ones.
        found, taken = linear_sum_assignment(np.where(within, distance, takeover.max() + 1))
        matched = within[found, taken]
        rows[loose[found[matched]]] = free[taken[matched]]
    return rows
