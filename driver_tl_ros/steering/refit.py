"""The worker's job: store the buffer, refit on it, and test the result on rows it has not seen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.buffer import Buffer
from driver_tl_ros.steering.iwgpr import paper, transfer
from driver_tl_ros.steering.iwgpr.source import SourceModel
from driver_tl_ros.steering.iwgpr.ulsif import Importance
from driver_tl_ros.steering.storage.profile import Profile


class Refit(NamedTuple):
    model: Any  # None if it did worse than the one in use
    seen: Array  # keys of the rows that it was fitted to
    error_ratio: float  # over the model in use, on rows that neither had seen; NaN if not tested
    importance: Importance
    closest_driver: str


class Done(NamedTuple):
    refit: Refit | None  # None if there was nothing new to fit
    save_problem: str


@dataclass(frozen=True)
class Job:
    source: SourceModel
    buffer: Buffer
    current: Any  # the model in use
    seen: Array  # keys of the rows that it was fitted to
    profile: Profile | None  # where to save first, so that a failed fit loses nothing

    def __call__(self) -> Done:
        problem = save(self.profile, self.buffer) if self.profile else ""
        unseen = ~np.isin(self.buffer.rows.key, self.seen)
        if isinstance(self.current, paper.PaperModel):
            unseen &= self.buffer.rows.manoeuvre
            return Done(self._published() if unseen.any() else None, problem)
        return Done(self._default(unseen) if unseen.any() else None, problem)

    def _default(self, unseen: Array) -> Refit:
        target = self.buffer.rows
        fit, closest = self.source.adapted(target)
        test, held_out = target[unseen], fit.held_out[-len(target) :][unseen]
        ratio = transfer.error_ratio(test, held_out, self.current.change(test.x))
        return Refit(fit.model if ratio <= 1 else None, target.key, ratio, fit.importance, closest)

    def _published(self) -> Refit:
        """The paper adopts every fit."""
        target = self.buffer.rows.manoeuvres_or_all()
        model = paper.fit(self.source.rows.manoeuvres_or_all(), target)
        return Refit(model, target.key, np.nan, model.regression.importance, "")


def save(profile: Profile, buffer: Buffer) -> str:
    """Returns why it failed, if it did."""
    try:
        profile.save(buffer)
    except (OSError, UserError) as error:
        return f"the profile of {profile.name!r} is not saved: {error}"
    return ""
