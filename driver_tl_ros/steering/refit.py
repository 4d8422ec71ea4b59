"""The worker's job: refit on the driver's rows, and test the result on rows it has not seen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.rows import Rows
from driver_tl_ros.steering.iwgpr import paper, transfer
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.iwgpr.ulsif import Importance
from driver_tl_ros.steering.results import RefitSummary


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

    def unseen(self) -> Array:
        """(rows,) which of the target's rows would be new to the model."""
        unseen = ~np.isin(self.target.key, self.fitted_keys)
        return unseen & self.target.manoeuvre if self._as_published else unseen

    def __call__(self) -> Refit:
        return self._published() if self._as_published else self._default()

    @property
    def _as_published(self) -> bool:
        return isinstance(self.current, paper.PaperModel)

    def _default(self) -> Refit:
        target, unseen = self.target, self.unseen()
        fit, closest = self.source.adapted(target)
        test, held_out = target[unseen], fit.held_out[-len(target) :][unseen]
        ratio = transfer.error_ratio(test, held_out, self.current.change(test.x))
        summary = _summary(ratio, fit.importance, closest)
        return Refit(fit.model if ratio <= 1 else None, target.key, summary)

    def _published(self) -> Refit:
        """The paper adopts every fit."""
        target = self.target.manoeuvres_or_all()
        model = paper.fit(self.source.rows.manoeuvres_or_all(), target)
        return Refit(model, target.key, _summary(np.nan, model.regression.importance, ""))


def _summary(ratio: float, importance: Importance, closest: str) -> RefitSummary:
    return RefitSummary(ratio, float(importance.effective_size), importance.overlap, closest)
