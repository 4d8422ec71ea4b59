"""The one training loop, with the projection of gradient episodic memory (GEM)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from scipy.optimize import nnls
from torch.nn.utils import parameters_to_vector
from torch.optim.adamw import adamw

from driver_tl_ros.trajectory.dgsm.memory import ContinualMethod, Schedule
from driver_tl_ros.trajectory.model.default_model import TrainableModule
from driver_tl_ros.trajectory.tracking.windows import Windows

Source = tuple[Windows, int]  # and how many of them
Batch = Sequence[torch.Tensor]

CHUNK = 2048  # windows prepared at once, which spreads NumPy's overhead and still fits the cache
WARM_UP = 0.05
MAX_NORM = 2.0
ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8}

RANK_TOLERANCE = 1e-10  # of the largest eigenvalue of the unit gradients' Gram matrix


def train(
    model: TrainableModule,
    current: Windows,
    past: Sequence[Source],
    method: ContinualMethod,
    schedule: Schedule,
    rng: np.random.Generator,
) -> None:
    """Fit `model` to `current`. `past` holds each past scenario's memory and its allocation."""
    parameters = list(model.parameters())
    weights = parameters_to_vector(parameters).detach()
    torch.nn.utils.vector_to_parameters(weights, parameters)  # now views of the one vector
    past = [(memory, allocation) for memory, allocation in past if len(memory) and allocation]

    def gradient(batch: Batch) -> torch.Tensor:
        return flat_gradient(model.loss(*batch), parameters)

    def shares(fraction: float) -> list[Source]:
        return [(memory, math.ceil(fraction * allocation)) for memory, allocation in past]

    rehearsed = shares(schedule.rehearsed) if method.rehearse else []
    batches = _batches(model, [(current, schedule.batch)], rehearsed, schedule.steps, rng)
    groups = {
        "none": [],
        "each": [[share] for share in shares(schedule.constrained)],
        "mean": [shares(schedule.constrained)] if past else [],
    }[method.constraint]
    refreshes = math.ceil(schedule.steps / schedule.refresh)
    references = [_batches(model, group, [], refreshes, rng) for group in groups]

    # AdamW's functional form, because its class takes a second to import PyTorch's compiler.
    mean, square, count = torch.zeros_like(weights), torch.zeros_like(weights), torch.zeros(())
    model.train()
    for step in range(schedule.steps):
        proposed = gradient(next(batches))
        if references:
            if step % schedule.refresh == 0:
                constraints = Constraints(torch.stack([gradient(next(r)) for r in references]))
            proposed = constraints.project(proposed)
        progress = (step + 0.5) / schedule.steps
        rate = schedule.rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
        proposed.mul_((MAX_NORM / proposed.norm()).clamp(max=1))
        adamw([weights], [proposed], [mean], [square], [], [count], lr=rate, amsgrad=False,
              maximize=False, weight_decay=schedule.decay, **ADAM)  # fmt: skip
    model.eval()
    if not weights.isfinite().all():
        raise FloatingPointError("training diverged")


def flat_gradient(loss: torch.Tensor, parameters: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.cat([part.ravel() for part in torch.autograd.grad(loss, parameters)])


def _batches(
    model: TrainableModule,
    labelled: Sequence[Source],
    rehearsed: Sequence[Source],
    needed: int,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """`needed` batches, each with the given number of windows from every source."""
    device = next(model.parameters()).device
    sources = [*labelled, *rehearsed]
    size = sum(count for _, count in sources)
    at_once = max(1, CHUNK // size)
    for done in range(0, needed, at_once):
        steps = min(at_once, needed - done)
        drawn = [
            windows[rng.choice(len(windows), steps * count, replace=steps * count > len(windows))]
            for windows, count in sources
        ]
        # Every source's count is a multiple of `steps`, so a stride takes its share of each.
        order = np.arange(steps * size).reshape(size, steps).T.ravel()
        arrays = model.prepare(
            Windows.join(drawn)[order], order >= steps * sum(count for _, count in labelled), rng
        )
        tensors = [torch.as_tensor(np.ascontiguousarray(array), device=device) for array in arrays]
        yield from zip(*(tensor.split(size) for tensor in tensors), strict=True)


class Constraints:
    """Gradient episodic memory (eq. 3 and 4): the gradients that harm no past scenario.

    They are the cone with ⟨g, gᵣ⟩ ≥ 0 for each row gᵣ of `past` (scenarios, weights).
    """

    def __init__(self, past: torch.Tensor) -> None:
        # Only directions matter, so unit rows make every tolerance free of the loss's scale.
        rows = past.double()
        lengths = rows.norm(dim=1)
        rows = rows[lengths > 0] / lengths[lengths > 0, None]
        self._rows = rows.to(past.dtype)
        values, vectors = np.linalg.eigh((rows @ rows.T).cpu().numpy())
        # Dependent gradients make the dual singular. Within their span it is not, so it is
        # solved there, as non-negative least squares and with no ridge to bias it.
        spanned = values > RANK_TOLERANCE * values.max(initial=0)
        roots, basis = np.sqrt(values[spanned, None]), vectors[:, spanned].T
        self._root, self._whiten = roots * basis, basis / roots

    def project(self, gradient: torch.Tensor) -> torch.Tensor:
        """g + Gᵀv, where v ≥ 0 minimises ½ vᵀGGᵀv + vᵀGg."""
        overlaps = (self._rows @ gradient).double().cpu().numpy()
        if not (overlaps < 0).any():
            return gradient
        size = np.abs(overlaps).max()
        dual, _ = nnls(self._root, -self._whiten @ (overlaps / size), maxiter=100 * len(overlaps))
        return gradient + torch.as_tensor(dual * size).to(gradient) @ self._rows
