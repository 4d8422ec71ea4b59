"""Elastic weight consolidation (Kirkpatrick et al. 2017)."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector

from driver_tl_ros.experiments.trajectory.families.base import FamilyModel
from driver_tl_ros.trajectory.dgsm.methods import ContinualMethod, Schedule
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.tracking.windows import Windows

STIFFNESS = 100.0  # λ; tuned on held-out vehicles of INTERACTION's training recordings
FISHER_WINDOWS = 256


class ElasticModel(FamilyModel):
    """Each past site pulls the weights towards its own, by their diagonal Fisher information.

    Those quadratic penalties add up to one, so two vectors hold them all.
    """

    fisher: torch.Tensor | None = None
    anchor: torch.Tensor

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        if self.fisher is None:
            return super().loss(*batch)
        moved = parameters_to_vector(self.parameters()) - self.anchor
        return super().loss(*batch) + STIFFNESS / 2 * (self.fisher @ moved.square())

    def after(self, site: Windows, schedule: Schedule, rng: np.random.Generator) -> ElasticModel:
        model = ElasticModel(self.weights())
        if self.fisher is not None:
            model.fisher, model.anchor = self.fisher, self.anchor
        train(model, site, [], ContinualMethod(), schedule, rng)
        fisher = model._empirical_fisher(site.sample(FISHER_WINDOWS, rng), rng)
        anchor = parameters_to_vector(model.parameters()).detach().clone()
        if self.fisher is not None:
            anchor = anchor.lerp(self.anchor, self.fisher / (self.fisher + fisher + 1e-20))
            fisher = fisher + self.fisher
        model.fisher, model.anchor = fisher, anchor
        return model

    def stored_bytes(self) -> int:
        return 0 if self.fisher is None else self.fisher.nbytes + self.anchor.nbytes

    def _empirical_fisher(self, windows: Windows, rng: np.random.Generator) -> torch.Tensor:
        arrays = self.prepare(windows, np.zeros(len(windows), bool), rng)
        total = torch.zeros_like(parameters_to_vector(self.parameters()))
        for one in zip(*(torch.as_tensor(array).split(1) for array in arrays), strict=True):
            gradients = torch.autograd.grad(DefaultModel.loss(self, *one), list(self.parameters()))
            total += torch.cat([part.ravel() for part in gradients]).square()
        return total / len(windows)
