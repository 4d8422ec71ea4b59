"""The one training loop. Joint training is fine-tuning on all the scenarios' windows at once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector
from torch.optim.adamw import adamw

from driver_tl_ros.trajectory.dgsm.gem import Constraints
from driver_tl_ros.trajectory.dgsm.methods import ContinualMethod, Schedule
from driver_tl_ros.trajectory.model.models import TrainableModule
from driver_tl_ros.trajectory.tracking.windows import Windows

Source = tuple[Windows, int]  # and how many of them
Batch = Sequence[torch.Tensor]

CHUNK = 2048  # windows prepared at once, which spreads NumPy's overhead and still fits the cache
WARM_UP = 0.05
MAX_NORM = 2.0
ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
}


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
        return torch.cat(
            [part.ravel() for part in torch.autograd.grad(model.loss(*batch), parameters)]
        )

    def shares(fraction: float) -> list[Source]:
        return [(memory, math.ceil(fraction * allocation)) for memory, allocation in past]

    rehearsed = shares(schedule.rehearsed) if method.rehearse else []
    batches = _batches(model, [(current, schedule.batch)], rehearsed, rng)
    groups = {
        "none": [],
        "each": [[share] for share in shares(schedule.constrained)],
        "mean": [shares(schedule.constrained)] if past else [],
    }[method.constraint]
    references = [_batches(model, group, [], rng) for group in groups]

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
        adamw([weights], [proposed], [mean], [square], [], [count], lr=rate,
              weight_decay=schedule.decay, **ADAM)  # fmt: skip
    model.eval()
    if not weights.isfinite().all():
        raise FloatingPointError("training diverged")


def _batches(
    model: TrainableModule,
    labelled: Sequence[Source],
    rehearsed: Sequence[Source],
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Endless batches, each with the given number of windows from every source."""
    device = next(model.parameters()).device
    sources = [*labelled, *rehearsed]
    size = sum(count for _, count in sources)
    steps = max(1, CHUNK // size)
    while True:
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
