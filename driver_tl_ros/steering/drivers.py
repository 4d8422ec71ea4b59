"""Who is driving: each driver has a learner of their own, so that no sample reaches another."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from driver_tl_ros.learning.learner import RETRY, LearnerStatus
from driver_tl_ros.learning.workers import Worker, within
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.steering.adaptation import AdaptiveIWGPR
from driver_tl_ros.steering.iwgpr.paper import PublishedIWGPR
from driver_tl_ros.steering.learner import SteeringLearner, StoredDrives
from driver_tl_ros.steering.method import Method
from driver_tl_ros.steering.observer import LabelledBatch
from driver_tl_ros.steering.profile import UNNAMED, Profile
from driver_tl_ros.steering.source import SourceModel, load

# By the parameter `learning.method`.
METHODS: dict[str, Callable[[SourceModel], Method]] = {
    "default": AdaptiveIWGPR.of,
    "paper": PublishedIWGPR.of,
}

IN_SOURCE = (
    "{} samples of the source model came from this same recording, and were left out from the "
    "moment that it was recognised, so that it does not see its own future"
)
NOTHING_ELSE = "; too few others remain, so the built-in source model is used"


class Drivers:
    """On a recording nothing is stored unless a driver is named. In a car, something always is."""

    def __init__(
        self,
        parameters: Parameters,
        worker: Worker,
        in_car: bool,
        source: SourceModel | None = None,
    ) -> None:
        self.source = source or load(parameters.source)
        self._method_of = METHODS[parameters.learning.method]
        self._method = self._method_of(self.source)
        self._source_drives, self._source_note = StoredDrives(self.source.rows), ""
        self._worker, self._in_car = worker, in_car
        self._name = parameters.driver
        self._forgotten = ""  # who, if the present driver's profile was deleted during this run
        self._unsaved: dict[str, SteeringLearner] = {}  # earlier drivers, until the disk takes them
        self._retried_at = -math.inf
        self.learner = self._open(self._name)

    @property
    def profile(self) -> Profile | None:
        return cast("Profile | None", self.learner.store)

    def status(self) -> LearnerStatus:
        status = self.learner.status()
        earlier = [text for each in self._unsaved.values() for text in each.status().problems]
        note = (
            f"{self._forgotten!r} was forgotten, and nothing is stored until a driver is named "
            "again, or the next start"
        )
        notes = (*status.notes, note) if self._forgotten else status.notes
        notes += (self._source_note,) if self._source_note else ()
        return replace(status, problems=(*status.problems, *earlier), notes=notes)

    def switch(self, name: str) -> bool:
        """Returns whether the driver changed. If the new profile is refused, the old one stays."""
        if name == self._name and not self._forgotten:
            return False
        self._save_earlier()
        following = self._unsaved.pop(name, None) or self._open(name)
        if self.learner.close():
            self._unsaved[self._name] = self.learner
        following.paused = self.learner.paused
        self._name, self.learner, self._forgotten = name, following, ""
        return True

    def learn(self, batch: LabelledBatch) -> None:
        if self._source_drives.compare(batch.outcomes.rows):
            self._leave_out_of_source()
        profile, paused, now = self.profile, self.learner.paused, batch.time
        if profile and profile.forgotten:
            self._worker.cancel()
            self.learner = SteeringLearner(self._method, self._worker, None)
            self.learner.paused, self._forgotten = paused, profile.name
        else:
            self.learner.learn(batch)
        self.learner.step(now)
        if self._unsaved and not within(now, self._retried_at, RETRY):
            self._retried_at = now
            self._save_earlier()

    def close(self) -> str:
        """Save every driver. Returns why that failed, if it did."""
        problems = [self.learner.close(), *(each.save() for each in self._unsaved.values())]
        return "; ".join(filter(None, problems))

    def _leave_out_of_source(self) -> None:
        others = self.source.reduced_to(self._source_drives.usable)
        self._source_note = IN_SOURCE.format(self._source_drives.left_out)
        if others.drivers != self.source.drivers:
            self._source_note += NOTHING_ELSE
        self._method = self._method_of(others)
        self.learner.start_from(self._method)

    def _save_earlier(self) -> None:
        self._unsaved = {name: each for name, each in self._unsaved.items() if each.save()}

    def _open(self, name: str) -> SteeringLearner:
        profile = Profile(name or UNNAMED) if name or self._in_car else None
        return SteeringLearner(self._method, self._worker, profile)
