"""Traffic divergence: conditional KL between one mixture density network per scenario."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal
from torch.nn import functional

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.dgsm.memory import DENSITY_SHAPES, ContinualMethod, Schedule
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model.default_model import TrainableModule
from driver_tl_ros.trajectory.model.network import random_layers
from driver_tl_ros.trajectory.tracking.windows import (
    HORIZON,
    NEIGHBOUR_TICKS,
    Windows,
    as_pairs,
    estimate_motion,
)

# The condition x and the outcome y
VEHICLES = 5  # the nearest, in the interaction graph
EIGENVECTORS = 3
TIME_DECAY = 0.9  # per tick
PATH_TICKS = [0, 5, 10, 15]
SHAPES = 3  # smooth curves per axis that describe a future
OUTCOMES = 2 * SHAPES

# The future at 5 Hz is nearly a cubic. Diagonal components would count its 20 points as
# independent evidence, so y holds its coordinates on orthonormal curves.
_AT_5_HZ = slice(1, None, 2)
_CURVES, _ = np.linalg.qr(HORIZON[_AT_5_HZ, None] ** (2 + np.arange(SHAPES)))
_UNITS = np.array([8.0, 1.0, 0.3])  # m, the typical size of each coordinate

MIN_SCALE = 0.05  # standing vehicles all do the same, and would make the divergence infinite
# Tuned on INTERACTION's training recordings.
FIT = Schedule(steps=250, rate=1e-2, batch=128, decay=0.2)
CONDITIONS = 256  # of a scenario, over which its divergence is averaged
DRAWS = 4  # from each condition's mixture


def conditions(windows: Windows) -> tuple[Array, Array]:
    """x (n, inputs): the recent path and the interaction. y (n, OUTCOMES): the future."""
    motion = estimate_motion(windows)
    path = as_pairs(motion.path[:, PATH_TICKS] / 8).reshape(len(windows), -1)
    x = np.concatenate([path, _interaction(windows).reshape(len(windows), -1)], 1)
    surprise = (windows.future - motion.constant_velocity())[:, _AT_5_HZ]
    y = as_pairs(surprise @ _CURVES / _UNITS).reshape(len(windows), -1)
    return x.astype(np.float32), y.astype(np.float32)


def _interaction(windows: Windows) -> Array:
    """The leading eigenvectors (n, 1 + VEHICLES, EIGENVECTORS) of the graph's Laplacian."""
    rows = np.arange(len(windows))[:, None]
    distances = np.where(windows.courses != 0, np.abs(windows.neighbours[..., -1]), np.inf)
    nearest = distances.argsort(1)[:, :VEHICLES]
    own = windows.past[:, None, NEIGHBOUR_TICKS - 1]
    paths = np.concatenate([own, windows.neighbours[rows, nearest]], 1)
    present = np.pad(np.isfinite(distances[rows, nearest]), ((0, 0), (1, 0)), constant_values=True)
    recency = TIME_DECAY**-NEIGHBOUR_TICKS
    apart = np.abs(paths[:, :, None] - paths[:, None]) @ (recency / recency.sum())
    affinity = (
        np.exp(-apart) * (present[:, :, None] & present[:, None]) * (1 - np.eye(1 + VEHICLES))
    )
    laplacian = np.eye(1 + VEHICLES) * affinity.sum(2, keepdims=True) - affinity
    # An eigenvector's sign is arbitrary, so only its magnitudes are kept.
    return np.abs(np.linalg.eigh(laplacian)[1][..., -EIGENVECTORS:])


class Density(TrainableModule):
    """p(y | x) of one scenario."""

    def given(self, x: torch.Tensor) -> MixtureSameFamily:
        tensors = self.tensors
        hidden = functional.linear(x, tensors["hidden"], tensors["hidden_bias"]).tanh()
        output = functional.linear(hidden, tensors["mixture"], tensors["mixture_bias"])
        logits, means, scales = output.unflatten(1, (-1, 1 + 2 * OUTCOMES)).split(
            [1, OUTCOMES, OUTCOMES], 2
        )
        normals = Normal(means, MIN_SCALE + functional.softplus(scales), validate_args=False)
        weights = Categorical(logits=logits[..., 0], validate_args=False)
        return MixtureSameFamily(weights, Independent(normals, 1), validate_args=False)

    def prepare(
        self, windows: Windows, rehearsed: Array, rng: np.random.Generator
    ) -> Sequence[Array]:
        return conditions(windows)

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        return -self.given(batch[0]).log_prob(batch[1]).mean()


def fit_density(windows: Windows, rng: np.random.Generator) -> dict[str, Array]:
    schedule = replace(FIT, steps=min(FIT.steps, 20 + len(windows) // 50))
    density = Density(random_layers(DENSITY_SHAPES, rng))
    train(density, windows, [], ContinualMethod(), schedule, rng)
    return density.weights()


@torch.no_grad()
def conditional_kl(
    p: Density, q: Density, x: Array, rng: np.random.Generator, draws: int = DRAWS
) -> float:
    """The mean over `x` of E[log p(y|x) − log q(y|x)], with y drawn from p."""
    own, other = p.given(torch.as_tensor(x)), q.given(torch.as_tensor(x))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(rng.integers(2**31))
        y = own.sample((draws,))
    return max(0.0, float((own.log_prob(y) - other.log_prob(y)).mean()))


def divergence(
    current: tuple[Mapping[str, Array], Windows],
    past: tuple[Mapping[str, Array], Windows],
    forward_weight: float,
    rng: np.random.Generator,
) -> float:
    """Both directions between two scenarios, each given as its density and some of its windows."""
    p, q = Density(current[0]), Density(past[0])
    forward = conditional_kl(p, q, conditions(current[1].sample(CONDITIONS, rng))[0], rng)
    backward = conditional_kl(q, p, conditions(past[1].sample(CONDITIONS, rng))[0], rng)
    return forward_weight * forward + (1 - forward_weight) * backward
