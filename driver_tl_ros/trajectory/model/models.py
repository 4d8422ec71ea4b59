"""What the training loop asks of a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model import network
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.tracking.windows import Windows


class TrainableModule(torch.nn.Module):
    """Named weights, with the batches and the loss that train them."""

    def __init__(self, weights: network.Weights, device: str = "cpu") -> None:
        super().__init__()
        self.tensors = {
            name: torch.nn.Parameter(torch.tensor(array, device=device))
            for name, array in weights.items()
        }
        self.registered = torch.nn.ParameterList(self.tensors.values())

    def weights(self) -> dict[str, Array]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.tensors.items()}

    def prepare(
        self, windows: Windows, rehearsed: Array, rng: np.random.Generator
    ) -> Sequence[Array]:
        """The arrays that `loss` takes, with one row a window. `rehearsed` (n,) marks memory."""
        raise NotImplementedError

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


class TrajectoryModel(TrainableModule):
    """One that predicts futures."""

    def predict(self, windows: Windows) -> Mixture:
        raise NotImplementedError

    def alternatives(self, windows: Windows, rng: np.random.Generator) -> Array:
        """The paths (n, k, FUTURE) among which a best-of-k score may choose."""
        return self.predict(windows).paths()

    def conclude(self, unseen: Sequence[Windows]) -> None:
        """End a recorded site. `unseen` are the held-out windows of each scenario."""


def negative_log_likelihood(mixture: Mixture, future: torch.Tensor) -> torch.Tensor:
    """(n, steps), of `future` (n, 2, steps)."""
    return -mixture.mode_log_densities(future, torch).logsumexp(1)
