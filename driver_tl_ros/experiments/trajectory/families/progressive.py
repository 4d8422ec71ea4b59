"""A progressive network (Rusu et al. 2016). It must be told which site it is predicting."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from driver_tl_ros.experiments.trajectory.families.base import FamilyModel
from driver_tl_ros.trajectory.dgsm.methods import ContinualMethod, Schedule
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model import network
from driver_tl_ros.trajectory.model.default_model import TORCH
from driver_tl_ros.trajectory.model.features import Features, features
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.tracking.motion import estimate_motion
from driver_tl_ros.trajectory.tracking.windows import Windows

LATERAL = ("block0_out", "block1_out", "path_out")  # the layers that also read earlier columns
Activations = dict[str, torch.Tensor]  # the input of each of those


class ProgressiveModel(FamilyModel):
    """One column for each site. A new one starts as a copy of the last, which is then frozen."""

    columns: Sequence[ProgressiveModel] = ()  # the earlier ones; a tuple keeps them out of training
    trained = False

    def after(
        self, site: Windows, schedule: Schedule, rng: np.random.Generator
    ) -> ProgressiveModel:
        weights = self.weights()
        columns = (*self.columns, self) if self.trained else ()
        for name in LATERAL if columns else ():
            weights[f"{name}_from{len(columns) - 1}"] = np.zeros_like(weights[name])
        model = ProgressiveModel(weights)
        model.columns, model.trained = columns, True
        train(model, site, [], ContinualMethod(), schedule, rng)
        return model

    def for_site(self, index: int) -> ProgressiveModel:
        return [*self.columns, self][index]

    def stored_bytes(self) -> int:
        own = sum(tensor.nbytes for name, tensor in self.tensors.items() if "_from" in name)
        return own + sum(weight.nbytes for each in self.columns for weight in each.parameters())

    def forward(self, inputs: Features, backend: network.Backend) -> Mixture:
        earlier: list[Activations] = []
        with torch.no_grad():
            for column in self.columns:
                earlier.append(column._column(inputs, backend, earlier)[1])
        return self._column(inputs, backend, earlier)[0]

    @torch.no_grad()
    def predict(self, windows: Windows) -> Mixture:
        inputs = Features(*map(torch.as_tensor, features(windows, estimate_motion(windows))))
        curves = network.Curves(*map(torch.as_tensor, network.CURVES))
        mixture = self.forward(inputs, TORCH._replace(curves=curves))
        return Mixture(*(part.numpy() for part in mixture))

    def _column(
        self, inputs: Features, backend: network.Backend, earlier: Sequence[Activations]
    ) -> tuple[Mixture, Activations]:
        names = {id(self.tensors[name]): name for name in LATERAL}
        own: Activations = {}

        def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
            y = functional.linear(x, weight, bias)
            if name := names.get(id(weight)):
                own[name] = x
                for index, each in enumerate(earlier):
                    y = y + functional.linear(each[name], self.tensors[f"{name}_from{index}"])
            return y

        return network.forward(self.tensors, inputs, backend._replace(linear=linear)), own
