"""What the training loop asks of a model, and the default model in that form."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory import network
from driver_tl_ros.trajectory.augment import augment
from driver_tl_ros.trajectory.features import Features, features
from driver_tl_ros.trajectory.mixture import Mixture
from driver_tl_ros.trajectory.motion import estimate_motion
from driver_tl_ros.trajectory.windows import Windows, coordinates

# Paths are smooth, so a few steps tell as much as all forty.
SCORED = np.array([1, 5, 10, 15, 21, 27, 33, 39])
BEST_MODE = 1.0
LIKELIHOOD = 0.1


class Trainable(torch.nn.Module):
    def __init__(self, weights: network.Weights, device: str = "cpu") -> None:
        super().__init__()
        self.tensors = {
            name: torch.nn.Parameter(torch.tensor(array, device=device))
            for name, array in weights.items()
        }
        self.registered = torch.nn.ParameterList(self.tensors.values())

    def weights(self) -> dict[str, Array]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.tensors.items()}

    def prepare(self, windows: Windows, rng: np.random.Generator) -> Sequence[Array]:
        """The arrays that `loss` takes, with one row a window."""
        raise NotImplementedError

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


class Model(Trainable):
    def predict(self, windows: Windows) -> Mixture:
        raise NotImplementedError


def negative_log_likelihood(mixture: Mixture, future: torch.Tensor) -> torch.Tensor:
    """(n, steps), of `future` (n, 2, steps)."""
    return -mixture.mode_log_densities(future, torch).logsumexp(1)


class DefaultModel(Model):
    def __init__(self, weights: network.Weights, device: str = "cpu") -> None:
        super().__init__(weights, device)
        curves = (torch.tensor(curve[..., SCORED], device=device) for curve in network.CURVES)
        self._backend = network.Backend(
            torch,
            functional.linear,
            functional.silu,
            functional.logsigmoid,
            lambda x: x.log_softmax(1),
            network.Curves(*curves),
        )

    def prepare(self, windows: Windows, rng: np.random.Generator) -> Sequence[Array]:
        windows = augment(windows, rng)
        *inputs, coasting = features(windows, estimate_motion(windows))
        return *inputs, coasting[..., SCORED], coordinates(windows.future[:, SCORED])

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        """The main path's error, the best mode's error, and the likelihood of the spread."""
        *inputs, future = batch
        mixture = network.forward(self.tensors, Features(*inputs), self._backend)
        errors = ((mixture.means - future[:, None]).square().sum(2) + 1e-4).sqrt().mean(2)
        # Likelihood would pull the paths towards the easy windows, so it only shapes the spread.
        surprise = negative_log_likelihood(mixture._replace(means=mixture.means.detach()), future)
        # A tracker's glitch is thousands of deviations off, and must not drown the whole batch.
        surprise = 20 * torch.asinh(surprise / 20)
        return (errors[:, 0] + BEST_MODE * errors.amin(1) + LIKELIHOOD * surprise.mean(1)).mean()

    def predict(self, windows: Windows) -> Mixture:
        return network.predict(self.weights(), windows)
