"""Trains the network of the lane-change intent."""

from __future__ import annotations

from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import nn

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.lane_changes import intent, networks
from driver_tl_ros.steering.lane_changes.readings import LaneReading
from simulation.lane_readings import TIME, ReadDrive, drives

# The sizes and the jitter were chosen on UAH-DriveSet's D1-D3.
DRIVES = 7000  # of 4 minutes
JITTER = 0.26  # of the whitened inputs; it keeps the network from relying on simulated details
EPOCHS, BATCH, LEARNING_RATE = 6, 512, 4e-3
UNITS = (128, 48)
Examples = tuple[Array, Array, Array]  # inputs, targets for the left, and weights


def train(path: Path, count: int = DRIVES) -> None:
    rng = np.random.default_rng(4)
    made = track(islice(drives(rng, 0.45), count), "Intent", count)
    _fit(path, [each for drive in made for each in _examples(drive, rng)])


def _examples(drive: ReadDrive, rng: np.random.Generator) -> list[Examples]:
    rows = np.column_stack(drive.readings).tolist()
    inputs = intent.LaneHistory().extend(list(map(LaneReading._make, rows)))
    examples = []
    for side in 1, -1:
        until = (
            np.array([np.inf] + [at for at, way in drive.crossings if way == side])[:, None] - TIME
        )
        soon = ((until > 0) & (until <= intent.HORIZON)).any(0)
        near = (abs(until - 2) < 3).any(0) | (side * drive.readings.offset > 0.6)
        mirrored = inputs if side > 0 else inputs * intent.MIRROR
        examples.append(_thinned(mirrored, soon[:, None], np.where(near, 0.22, 0.025), rng))
    return examples


def _thinned(inputs: Array, targets: Array, shares: Array, rng: np.random.Generator) -> Examples:
    kept = rng.random(len(inputs)) < shares
    return inputs[kept], targets[kept], 1 / shares[kept, None]


def _fit(path: Path, examples: list[Examples]) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    inputs, targets, weights = (
        torch.from_numpy(np.concatenate(part, dtype=np.float32))
        for part in zip(*examples, strict=True)
    )
    # Neighbouring inputs are nearly equal. Decorrelating them in part makes training much quicker.
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6
    sizes, axes = torch.linalg.eigh(((inputs[::8] - mean) / spread).T.cov())
    whitening = axes * (sizes + 0.05) ** -0.5 @ axes.T / spread[:, None]
    inputs, weights = (inputs - mean) @ whitening, weights / weights.mean()

    layers = [nn.Linear(*shape) for shape in pairwise((intent.FEATURES, *UNITS, targets.shape[1]))]
    model = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    batches = [each for _ in range(EPOCHS) for each in torch.randperm(len(inputs)).split(BATCH)]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches))
    noise = torch.randn(2 * BATCH, intent.FEATURES)
    for batch in track(batches, "Training"):
        odds = model(inputs[batch] + JITTER * noise[int(batch[0]) % BATCH :][: len(batch)])
        loss = nn.functional.binary_cross_entropy_with_logits(odds, targets[batch], weights[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    learnt = [(layer.weight.detach().T, layer.bias.detach()) for layer in layers]
    first = whitening @ learnt[0][0]
    learnt[0] = first, learnt[0][1] - mean @ first
    networks.write([(weight.contiguous().numpy(), bias.numpy()) for weight, bias in learnt], path)
