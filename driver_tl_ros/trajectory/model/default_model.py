"""The network as PyTorch trains it: its batches, their augmentation and its loss."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model import network
from driver_tl_ros.trajectory.model.calibration import calibrated
from driver_tl_ros.trajectory.model.features import Features, features
from driver_tl_ros.trajectory.model.network import Mixture
from driver_tl_ros.trajectory.tracking.windows import (
    PAST,
    Report,
    Windows,
    coordinates,
    estimate_motion,
    pad,
)

# Paths are smooth, so a few steps tell as much as all forty.
SCORED = np.array([1, 5, 10, 15, 21, 27, 33, 39])
# Tuned on INTERACTION's training recordings.
LIKELIHOOD = 0.1  # metres of loss for a nat
SAME_SPREAD = 0.2  # likewise, for a squared change of a rehearsed window's log spread

_CURVES = network.Curves(*(curve[..., SCORED] for curve in network.CURVES))
TORCH = network.Backend(
    torch,
    functional.linear,
    functional.silu,
    functional.logsigmoid,
    lambda x: x.log_softmax(1),
    _CURVES,
)
_BATCHED = network.NUMPY._replace(linear=lambda x, w, b: x @ w.T + b, curves=_CURVES)

# Augmentation, tuned likewise.
NOISY = 0.4  # the share of windows that get a live tracker's noise
NOISE = (0.025, 0.2)  # m per axis
MIRRORED = 0.15
STRETCH = 0.1
NO_TRAILS = 0.1  # as on a road that nobody has been seen on
LOST = 0.1  # of the trails and the reports and, half as often, of the neighbours

# A tracker's filter leaves errors that last for some ticks.
_LAGS = np.abs(np.arange(PAST) - np.arange(PAST)[:, None])
_CORRELATE = np.linalg.cholesky(0.8**_LAGS).T.astype(np.float32)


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
    """A module that predicts futures."""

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


class DefaultModel(TrajectoryModel):
    """A rehearsed window's target is what the model predicted before this scenario, not its label.

    A few hundred labels, seen a hundred times each, would be learnt by heart. The former answers
    sum up all the data that the past scenario had, and exist for every variation of a window.
    """

    def __init__(self, weights: network.Weights, device: str = "cpu") -> None:
        super().__init__(weights, device)
        self._former = weights
        self._curves = network.Curves(*(torch.tensor(each, device=device) for each in _CURVES))

    def prepare(
        self, windows: Windows, rehearsed: Array, rng: np.random.Generator
    ) -> Sequence[Array]:
        windows = augment(windows, rng)
        inputs = features(windows, estimate_motion(windows))
        inputs = inputs._replace(coasting=inputs.coasting[..., SCORED])
        answers = network.forward(self._former, Features(*(p[rehearsed] for p in inputs)), _BATCHED)
        former = [np.zeros((len(windows), *part.shape[1:]), np.float32) for part in answers]
        for whole, part in zip(former, answers, strict=True):
            whole[rehearsed] = part
        return *inputs, *former, coordinates(windows.future[:, SCORED]), rehearsed

    def forward(self, inputs: Features, backend: network.Backend) -> Mixture:
        return network.forward(self.tensors, inputs, backend)

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        inputs, former, (future, rehearsed) = Features(*batch[:5]), Mixture(*batch[5:9]), batch[9:]
        mixture = self.forward(inputs, TORCH._replace(curves=self._curves))
        losses = _label_loss(mixture, future)
        if rehearsed.any():
            losses = torch.where(rehearsed, _rehearsal_loss(mixture, former), losses)
        return losses.mean()

    def predict(self, windows: Windows) -> Mixture:
        return network.predict(self.weights(), windows)

    @torch.no_grad()
    def conclude(self, unseen: Sequence[Windows]) -> None:
        self._former = calibrated(self.weights(), unseen)
        for name, array in self._former.items():
            self.tensors[name].copy_(torch.as_tensor(array))


def _label_loss(mixture: Mixture, future: torch.Tensor) -> torch.Tensor:
    """The main path's error, the best mode's error, and the likelihood of the spread."""
    errors = _distance(mixture.means, future[:, None], 0.01)
    # Likelihood would pull the paths towards the easy windows, so it only shapes the spread.
    surprise = negative_log_likelihood(mixture._replace(means=mixture.means.detach()), future)
    # A tracker's glitch is thousands of deviations off, and must not dominate the batch.
    surprise = 20 * torch.asinh(surprise / 20)
    return errors[:, 0] + errors.amin(1) + LIKELIHOOD * surprise.mean(1)


def _rehearsal_loss(mixture: Mixture, former: Mixture) -> torch.Tensor:
    """How far the paths and their spread have moved from the former model's."""
    moved = _distance(mixture.means, former.means, 0.1)
    changes = (
        mixture.log_weights - former.log_weights,
        mixture.log_scales - former.log_scales,
        mixture.shears - former.shears,
    )
    spread = sum(change.square().flatten(1).mean(1) for change in changes)
    return moved[:, 0] + moved[:, 1:].mean(1) + SAME_SPREAD * spread


def _distance(paths: torch.Tensor, targets: torch.Tensor, softness: float) -> torch.Tensor:
    """The mean distance (n, modes), rounded off below `softness` metres."""
    return ((paths - targets).square().sum(2) + softness**2).sqrt().mean(2)


def augment(windows: Windows, rng: np.random.Generator) -> Windows:
    """Plausible variations of the windows, so that a small memory is not learnt by heart."""
    count = len(windows)

    def chance(share: float, *shape: int) -> Array:
        return rng.random((count, *shape), np.float32) < share

    # What a car has seen is noisy already.
    noisy = np.flatnonzero(chance(NOISY) & (windows.ego[:, 0] == 0))
    sigma = np.exp(rng.uniform(np.log(NOISE[0]), np.log(NOISE[1]), len(noisy))).astype(np.float32)

    def noise(*shape: int) -> Array:
        white = rng.standard_normal((len(noisy), *shape, 2), np.float32).view(np.complex64)
        return white[..., 0] * sigma.reshape(-1, *[1] * len(shape))

    error = noise(PAST)
    error[::4] = error[::4] @ _CORRELATE
    factor = np.exp(STRETCH * rng.uniform(-1, 1, count) + 0.01j * rng.standard_normal(count))
    factor[noisy] *= np.exp(0.5j * noise().real)  # the course is measured over a 2 m chord
    factor = factor.astype(np.complex64)
    mirrored = np.flatnonzero(chance(MIRRORED))

    def vary(points: Array, added: Array | None = None) -> Array:
        shape = (-1, *[1] * (points.ndim - 1))
        points = points * factor.reshape(shape)
        points[mirrored] = points[mirrored].conj()
        if added is not None:
            points[noisy] += added - error[:, -1].reshape(shape)  # the origin is a measurement too
        return points

    neighbours, trails = windows.neighbours.shape[1:], windows.trails.shape[1:]
    reported, road = vary(windows.reported), vary(windows.road)
    reported[:, Report.HEADING : Report.SLIP] /= np.abs(factor)[:, None]
    road[:, 1:] /= np.abs(factor)[:, None]
    trust = windows.trust * ~chance(LOST, 2)
    return Windows(
        past=pad(vary(windows.past, error), windows.age, reported, trust),
        age=windows.age,
        waited=windows.waited,
        neighbours=vary(windows.neighbours, noise(*neighbours)),
        courses=vary(windows.courses) / np.abs(factor)[:, None] * ~chance(LOST / 2, neighbours[0]),
        trails=vary(windows.trails, noise(*trails)),
        likeness=windows.likeness * ~(chance(LOST, trails[0]) | chance(NO_TRAILS, 1)),
        future=vary(windows.future, np.zeros((len(noisy), 1), np.complex64)),
        reported=reported,
        trust=trust,
        ego=vary(windows.ego),
        road=road,
        unmoved=windows.unmoved,
    )
