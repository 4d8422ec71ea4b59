"""The package's optimiser beside AdamW: python -m benchmarks.trajectory_optimiser DIR

DIR holds INTERACTION's recorded_trackfiles. Both learn the site MA from the starting weights, and
are scored on its held-out vehicles. AdamW gets several rates, and more steps.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from driver_tl_ros.experiments.trajectory.data import find_benchmarks
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.trajectory.adaptation.model_file import BUILT_IN, read
from driver_tl_ros.trajectory.dgsm.memory import split
from driver_tl_ros.trajectory.dgsm.methods import Method, Schedule
from driver_tl_ros.trajectory.dgsm.optimiser import MEMORY, MOMENTUM, Optimiser
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model.default_model import DefaultModel
from driver_tl_ros.trajectory.model.scoring import window_errors

STEPS = 500


class TorchAdam(Optimiser):
    """PyTorch's fused kernel. The training loop applies the rate and AdamW's weight decay."""

    def __init__(self, weights: torch.Tensor, shapes: Sequence[torch.Size]) -> None:
        self._step = torch.zeros_like(weights)
        self._adam = torch.optim.Adam([self._step], 1.0, (MOMENTUM, MEMORY), fused=True)

    def direction(self, gradient: torch.Tensor) -> torch.Tensor:
        self._step.zero_().grad = gradient
        self._adam.step()
        return self._step.neg_()


def main(data: Path) -> None:
    windows, held_out = split(find_benchmarks([data], Parameters(), Fleet(jobs=1))["MA"].train)
    TorchAdam(torch.zeros(1), []).direction(torch.ones(1))  # its imports are not timed
    runs: list[tuple[type[Optimiser], int, float]] = [(Optimiser, STEPS, 2e-3)]
    runs += [(TorchAdam, n * STEPS, rate) for n in (1, 2, 4) for rate in (1e-3, 3e-3)]
    rows: list[list[Cell]] = []
    for kind, steps, rate in runs:
        model, start = DefaultModel(read(BUILT_IN).weights), time.process_time()
        train(model, windows, [], Method(), Schedule(steps, rate), np.random.default_rng(0), kind)
        seconds = time.process_time() - start
        error = window_errors(model.weights(), held_out).mean()
        rows.append([kind.__name__, steps, rate, seconds, f"{error:.3f}"])
    columns = ["Optimiser", "Steps", "Rate", "CPU s", "Held-out ADE (m)"]
    Table("trajectory_optimiser", "Learning one site", columns, rows).show()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
