"""Trains the lane-change network on simulated weaving."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn

from driver_tl_ros.steering.lane_changes.networks import (
    DELAY,
    DILATIONS,
    FADING,
    STEP,
    Layers,
    features,
    write,
)
from simulation.weaving import weave

WIDTH = 32
BATCH = 6  # drives, each also mirrored
UPDATES = 9000
LEARNING_RATE = 4e-3
BLUR = 1.2  # seconds by which a crossing's time may be off


class Trainable(nn.Module):
    """`CrossingNetwork` over whole drives at once."""

    def __init__(self) -> None:
        super().__init__()
        shapes = [(3, WIDTH), *[(3 * WIDTH, WIDTH), (WIDTH, WIDTH)] * len(DILATIONS), (WIDTH, 2)]
        self.layers = nn.ModuleList(nn.Linear(*shape) for shape in shapes)

    def forward(self, inputs: Tensor) -> Tensor:
        """(drives, steps, 3) -> (drives, steps, 2)"""
        hidden, steps = self.layers[0](inputs), inputs.shape[1]
        for i, dilation in enumerate(DILATIONS):
            if dilation:
                padded = nn.functional.pad(hidden, (0, 0, 2 * dilation, 0))
                past = [padded[:, :steps], padded[:, dilation : dilation + steps]]
            else:
                past = [(hidden.mT @ _fading(rate, steps)).mT for rate in FADING]
            taps = torch.cat([*past, hidden], -1)
            hidden = hidden + self.layers[2 * i + 2](self.layers[2 * i + 1](taps).relu())
        return self.layers[-1](hidden)

    def weights(self, dtype: type = np.float32) -> Layers:
        arrays = [each.numpy().T.astype(dtype, "C") for each in self.state_dict().values()]
        return list(zip(arrays[::2], arrays[1::2], strict=True))


@lru_cache(2)
def _fading(rate: float, steps: int) -> Tensor:
    """(steps, steps): the weight of the row's step in the fading average at the column's."""
    ages = torch.arange(steps) - torch.arange(steps)[:, None]
    return torch.triu(rate * (1 - rate) ** ages.clamp(min=0))


def batch(rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs, and for each step the nearness of a crossing to the left and its log duration."""
    rows = []
    for _ in range(BATCH):
        drive = weave(rng)
        times = (np.arange(len(drive.speeds)) - DELAY) * STEP
        for side in 1, -1:
            nearness, durations = np.zeros((2, len(times)), np.float32)
            for time, direction, duration in drive.crossings:
                near = np.exp(-0.5 * ((times - time) / BLUR) ** 2) * (direction == side)
                durations[near > nearness] = np.log(duration)
                np.maximum(nearness, near, out=nearness, casting="unsafe")
            rows.append((features(side * drive.accelerations, drive.speeds), nearness, durations))
    inputs, targets, logs = (torch.from_numpy(np.array(part)) for part in zip(*rows, strict=True))
    return inputs, targets, logs


def train(path: Path, updates: int = UPDATES, seed: int = 0) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # decayed weights would slow every step
    rng, model = np.random.default_rng([3, seed]), Trainable()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=updates, pct_start=0.1
    )
    for _ in track(range(updates), "Lane-change network"):
        inputs, nearness, durations = batch(rng)
        odds, guessed = model(inputs).unbind(-1)
        loss = nn.functional.binary_cross_entropy_with_logits(odds, nearness)
        loss = loss + 0.3 * (nearness * (guessed - durations) ** 2).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.2)
        optimiser.step()
        schedule.step()
    write(model.weights(np.float16), path)
    torch.set_flush_denormal(False)
