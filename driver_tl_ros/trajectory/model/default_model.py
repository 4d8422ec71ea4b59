"""How the default model is trained."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model import network
from driver_tl_ros.trajectory.model.augment import augment
from driver_tl_ros.trajectory.model.calibration import calibrated
from driver_tl_ros.trajectory.model.features import Features, features
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.model.models import TrajectoryModel, negative_log_likelihood
from driver_tl_ros.trajectory.tracking.motion import estimate_motion
from driver_tl_ros.trajectory.tracking.windows import Windows, coordinates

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
        answers = network.forward(
            self._former,
            Features(*(part[rehearsed] for part in inputs)),
            network.NUMPY._replace(curves=_CURVES),
        )
        former = [np.zeros((len(windows), *part.shape[1:]), np.float32) for part in answers]
        for whole, part in zip(former, answers, strict=True):
            whole[rehearsed] = part
        return *inputs, *former, coordinates(windows.future[:, SCORED]), rehearsed

    def forward(self, inputs: Features, backend: network.Backend) -> Mixture:
        return network.forward(self.tensors, inputs, backend)

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        inputs, former, (future, rehearsed) = Features(*batch[:5]), Mixture(*batch[5:9]), batch[9:]
        mixture = self.forward(inputs, TORCH._replace(curves=self._curves))
        losses = _error(mixture, future)
        if rehearsed.any():
            losses = torch.where(rehearsed, _drift(mixture, former), losses)
        return losses.mean()

    def predict(self, windows: Windows) -> Mixture:
        return network.predict(self.weights(), windows)

    @torch.no_grad()
    def conclude(self, unseen: Sequence[Windows]) -> None:
        self._former = calibrated(self.weights(), unseen)
        for name, array in self._former.items():
            self.tensors[name].copy_(torch.as_tensor(array))


def _error(mixture: Mixture, future: torch.Tensor) -> torch.Tensor:
    """The main path's error, the best mode's error, and the likelihood of the spread."""
    errors = _distance(mixture.means, future[:, None], 0.01)
    # Likelihood would pull the paths towards the easy windows, so it only shapes the spread.
    surprise = negative_log_likelihood(mixture._replace(means=mixture.means.detach()), future)
    # A tracker's glitch is thousands of deviations off, and must not drown the whole batch.
    surprise = 20 * torch.asinh(surprise / 20)
    return errors[:, 0] + errors.amin(1) + LIKELIHOOD * surprise.mean(1)


def _drift(mixture: Mixture, former: Mixture) -> torch.Tensor:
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
