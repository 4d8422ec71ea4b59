"""What the experiments ask of a family."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.trajectory.dgsm.methods import Schedule
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.tracking.windows import Windows


class FamilyModel(DefaultModel):
    """The default network, with a defence against forgetting that stores no windows."""

    def after(self, site: Windows, schedule: Schedule, rng: np.random.Generator) -> FamilyModel:
        """A new model, which has also learnt `site`."""
        raise NotImplementedError

    def stored_bytes(self) -> int:
        """What it keeps besides one network's weights."""
        raise NotImplementedError
