"""The whole drive's scores of what was published, beside its rivals on the same objects."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.scoring.candidates import Candidates, Group, line_through_five
from driver_tl_ros.trajectory.scoring.results import GroupScores, PathErrors
from driver_tl_ros.trajectory.tracking.windows import Windows

MISS = 2.0  # m from the nearest mode's end, as in the Argoverse benchmark
ALL = "all"


class DriveScorer:
    """Sums the errors of each Group."""

    def __init__(self) -> None:
        self._errors = np.zeros((len(Group), 6, 2))  # by group and PathErrors of GroupScores
        self._futures, self._misses, self._checked, self._inside = np.zeros((4, len(Group)))

    def add(self, candidates: Candidates, windows: Windows, checked: Array, inside: Array) -> None:
        """Of the rows `checked`, `inside` says which ended in their region."""
        modes, groups = candidates.published.paths(), candidates.groups
        rivals = candidates.starting, line_through_five(windows.past), candidates.smoothed
        paths = np.concatenate([np.stack([*rivals, 0 * rivals[0]], 1), modes], 1)
        distances = np.abs(paths - windows.future[:, None])
        errors = np.stack([distances.mean(2), distances[..., -1]], 2)
        best = errors[:, 4:].min(1, keepdims=True)
        np.add.at(self._errors, groups, np.concatenate([errors[:, [4, 0, 1, 2, 3]], best], 1))
        self._futures += np.bincount(groups, minlength=len(Group))
        self._misses += np.bincount(groups, best[:, 0, 1] > MISS, len(Group))
        self._checked += np.bincount(groups[checked], minlength=len(Group))
        self._inside += np.bincount(groups[checked], inside, len(Group))

    def scores(self) -> dict[str, GroupScores]:
        """By the group's name in lower case, and for `all`. A group not yet seen is left out."""
        parts = {group.name.lower(): [group.value] for group in Group} | {
            ALL: list(range(len(Group)))
        }
        return {name: self._of(rows) for name, rows in parts.items() if self._checked[rows].any()}

    def _of(self, rows: list[int]) -> GroupScores:
        counts = self._futures[rows]
        errors = [PathErrors(*pair) for pair in (self._errors[rows].sum(0) / counts.sum()).tolist()]
        coverage = np.average(self._inside[rows] / self._checked[rows].clip(1), weights=counts)
        misses = self._misses[rows].sum() / counts.sum()
        return GroupScores._make([int(counts.sum()), *errors, float(misses), float(coverage)])
