"""Social-STGCNN (Mohamed et al. 2020), the paper's base model, on whole batches of graphs.

A graph is one window: its vehicle, which is predicted, and that vehicle's neighbours. Batch
normalisation is left out, as its running statistics would forget whatever GEM protects.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model.default_model import TrajectoryModel, negative_log_likelihood
from driver_tl_ros.trajectory.model.network import Mixture, covariances
from driver_tl_ros.trajectory.tracking.windows import (
    FUTURE,
    NEIGHBOUR_TICKS,
    PAST,
    Windows,
    coordinates,
)

CHANNELS = 5  # a bivariate Gaussian's parameters
EXTRAPOLATORS = 5
SAMPLES = 20

# Windows keep a neighbour's path at a few ticks; the graph needs it at all of them.
_TO_EVERY_TICK = np.array(
    [
        np.interp(np.arange(1 - PAST, 1), NEIGHBOUR_TICKS, row)
        for row in np.eye(len(NEIGHBOUR_TICKS))
    ],
    np.float32,
)


def graphs(windows: Windows) -> tuple[Array, Array]:
    """Displacements (n, 2, PAST, nodes) and the normalised adjacency (n, PAST, nodes, nodes)."""
    paths = np.concatenate([windows.past[:, None], windows.neighbours @ _TO_EVERY_TICK], 1)
    present = np.pad(windows.courses != 0, ((0, 0), (1, 0)), constant_values=True)[:, None]
    places = paths.transpose(0, 2, 1) * present
    distances = np.abs(places[..., None] - places[..., None, :])
    linked = (distances > 0) & present[..., None] & present[..., None, :]
    adjacency = linked / np.maximum(distances, 0.1) + np.eye(present.shape[-1], dtype=np.float32)
    scale = adjacency.sum(-1) ** -0.5
    steps = np.diff(places, axis=1, prepend=places[:, :1])
    return coordinates(steps), adjacency * scale[..., None] * scale[..., None, :]


def _draw(steps: Mixture, rng: np.random.Generator) -> Array:
    """One path (n, steps) from each row's only mode, with independent noise at every step."""
    first, second = steps.factors()
    noise = rng.standard_normal((2, *first.shape))
    return (steps.paths() + first * noise[0] + second * noise[1])[:, 0]


class SocialStgcnn(TrajectoryModel):
    def __init__(self, seed: int) -> None:
        super().__init__({})
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.embed = nn.Conv2d(2, CHANNELS, 1)
            self.temporal = nn.Sequential(
                nn.PReLU(), nn.Conv2d(CHANNELS, CHANNELS, (3, 1), padding=(1, 0))
            )
            self.shortcut = nn.Conv2d(2, CHANNELS, 1)
            self.activation = nn.PReLU()
            # The time-extrapolator takes time as its channels.
            self.extrapolators = nn.ModuleList(
                nn.Sequential(nn.Conv2d(FUTURE if i else PAST, FUTURE, 3, padding=1), nn.PReLU())
                for i in range(EXTRAPOLATORS)
            )
            self.output = nn.Conv2d(FUTURE, FUTURE, 3, padding=1)

    def forward(self, steps: torch.Tensor, adjacency: torch.Tensor) -> Mixture:
        """The Gaussian of each future step's displacement."""
        mixed = torch.einsum("nctv,ntvw->nctw", self.embed(steps), adjacency)
        state = self.activation(self.temporal(mixed) + self.shortcut(steps)).transpose(1, 2)
        for index, layer in enumerate(self.extrapolators):
            state = layer(state) + state if index else layer(state)
        own = self.output(state)[..., 0].transpose(1, 2)[:, None]
        spread = own[:, :, 2:].clamp(-5, 5)
        return Mixture(own.new_zeros(len(own), 1), own[:, :, :2], spread[:, :, :2], spread[:, :, 2])

    def prepare(
        self, windows: Windows, rehearsed: Array, rng: np.random.Generator
    ) -> Sequence[Array]:
        displacements = np.diff(windows.future, axis=1, prepend=np.complex64(0))
        return *graphs(windows), coordinates(displacements)

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        return negative_log_likelihood(self(*batch[:2]), batch[2]).mean()

    def predict(self, windows: Windows) -> Mixture:
        steps = self._displacements(windows)
        factor = np.linalg.cholesky(covariances(*steps.factors()).cumsum(2, dtype=float))
        log_scales = np.log(np.stack([factor[..., 0, 0], factor[..., 1, 1]], 2))
        shears = factor[..., 1, 0] / factor[..., 1, 1]
        return Mixture(steps.log_weights, steps.means.cumsum(-1), log_scales, shears)

    def alternatives(self, windows: Windows, rng: np.random.Generator) -> Array:
        steps = self._displacements(windows)
        return np.stack([_draw(steps, rng).cumsum(1) for _ in range(SAMPLES)], 1)

    @torch.no_grad()
    def _displacements(self, windows: Windows) -> Mixture:
        return Mixture(*(part.numpy() for part in self(*map(torch.as_tensor, graphs(windows)))))
