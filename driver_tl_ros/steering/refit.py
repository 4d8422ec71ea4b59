"""The worker's job: weigh the source by the driver's rows, and test that on rows set aside."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.rows import Rows
from driver_tl_ros.steering.iwgpr import paper, transfer
from driver_tl_ros.steering.iwgpr.recursive import RecursiveIWGPR
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.iwgpr.ulsif import Importance
from driver_tl_ros.steering.results import RefitSummary

TEST_SHARE = 1 / 3  # of the rows that the model in use has not seen
MAX_TARGET_ROWS = 1500  # enough to set the weights
MIN_ROWS = 10  # to fit, and to test


class Refit(NamedTuple):
    model: Any  # None if it did worse than the one in use
    keys: Array  # of the rows that it was fitted to
    summary: RefitSummary


@dataclass(frozen=True)
class RefitJob:
    source: SourceModel
    target: Rows
    current: Any  # the model in use
    fitted_keys: Array  # of the rows that it was fitted to

    def is_possible(self) -> bool:
        if self._as_published:
            return bool((self._unseen() & self.target.manoeuvre).any())
        tested = int(self._test_rows().sum())
        return min(tested, len(self.target) - tested) >= MIN_ROWS

    def __call__(self) -> Refit:
        return self._published() if self._as_published else self._default()

    @property
    def _as_published(self) -> bool:
        return isinstance(self.current, paper.PaperModel)

    def _unseen(self) -> Array:
        return ~np.isin(self.target.key, self.fitted_keys)

    def _test_rows(self) -> Array:
        """(rows,) the newest of the unseen ones, in whole lane changes and stretches."""
        unseen, group = self._unseen(), self.target.group
        newest = group[unseen][int((1 - TEST_SHARE) * unseen.sum()) :]
        return np.asarray(unseen & np.isin(group, newest))

    def _default(self) -> Refit:
        """The test rows have no part in either model's weights, selection or fit."""
        tested = self._test_rows()
        test, training = self.target[tested], self.target[~tested]
        few = training.thinned(MAX_TARGET_ROWS)
        model, importance, closest = self.source.weighted(few)
        rival = RecursiveIWGPR.of(self.source.model, self.current).conditioned(few)
        design = model.design(test.x)
        changes = (design.change(each.coefficients) for each in (rival.refitted(model), rival))
        ratio = transfer.error_ratio(test, *changes)
        summary = _summary(ratio, importance, closest)
        return Refit(model if ratio <= 1 else None, training.key, summary)

    def _published(self) -> Refit:
        """The paper adopts every fit."""
        target = self.target.manoeuvres_or_all()
        model = paper.fit(self.source.rows.manoeuvres_or_all(), target)
        return Refit(model, target.key, _summary(np.nan, model.regression.importance, ""))


def _summary(ratio: float, importance: Importance, closest: str) -> RefitSummary:
    return RefitSummary(ratio, float(importance.effective_size), importance.overlap, closest)
