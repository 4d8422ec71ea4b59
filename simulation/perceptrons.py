"""Trains the two small lane-change networks: intent, and detection against the road ahead."""

from __future__ import annotations

from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from rich.progress import track
from torch import nn

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.steering.intent import features as intent
from driver_tl_ros.steering.intent.model import HORIZON
from driver_tl_ros.steering.lane_changes import off_road
from driver_tl_ros.steering.lane_changes.network import STEP, TICKS
from driver_tl_ros.steering.lane_changes.perceptron import FORMAT
from simulation.detector import BLUR
from simulation.lane_readings import COUNT, TIME, ReadDrive, drives

# The sizes and the jitter were chosen on UAH-DriveSet's D1-D3.
INTENT_DRIVES, OFF_ROAD_DRIVES = 7000, 3500  # of 4 minutes
EPOCHS, BATCH, LEARNING_RATE = 6, 512, 4e-3
UNITS = (128, 48)
Examples = tuple[Array, Array, Array]  # inputs, targets for the left, and weights


def train_intent(path: Path, count: int = INTENT_DRIVES) -> None:
    rng = np.random.default_rng(4)
    made = track(islice(drives(rng, 0.45), count), "Intent", count)
    _train(path, [each for drive in made for each in _intent(drive, rng)], intent.MIRROR, 0.26)


def train_off_road(path: Path, count: int = OFF_ROAD_DRIVES) -> None:
    rng = np.random.default_rng(5)
    made = track(islice(drives(rng, 1.0), count), "Detection with the road", count)
    _train(path, [each for drive in made for each in _off_road(drive, rng)], off_road.MIRROR, 0.1)


def _intent(drive: ReadDrive, rng: np.random.Generator) -> list[Examples]:
    inputs = intent.LaneHistory().extend(np.column_stack(drive.readings))
    examples = []
    for side in 1, -1:
        until = (
            np.array([np.inf] + [at for at, way in drive.crossings if way == side])[:, None] - TIME
        )
        soon = ((until > 0) & (until <= HORIZON)).any(0)
        near = (abs(until - 2) < 3).any(0) | (side * drive.readings.offset > 0.6)
        mirrored = inputs if side > 0 else inputs * intent.MIRROR.astype(np.float32)
        examples.append(_thinned(mirrored, soon[:, None], np.where(near, 0.22, 0.025), rng))
    return examples


def _off_road(drive: ReadDrive, rng: np.random.Generator) -> list[Examples]:
    read = drive.readings
    ticks = np.array(
        [read.turning, read.road_here, read.road_confidence, read.road_noise, read.speed]
    )
    steps = ticks[:, : COUNT // TICKS * TICKS].reshape(5, -1, TICKS).mean(-1)
    padded = np.pad(steps.astype(np.float32), ((0, 0), (off_road.MEMORY - 1, 0)))
    inputs = off_road.features(sliding_window_view(padded, off_road.MEMORY, 1).swapaxes(0, 1))
    times = (np.arange(len(inputs))[:, None] + 1 - off_road.DELAYS) * STEP - PERIOD
    examples = []
    for side in 1, -1:
        apart = (
            np.array([np.inf] + [at for at, way in drive.crossings if way == side])[:, None, None]
            - times
        )
        nearness = np.exp(-0.5 * (abs(apart).min(0) / BLUR) ** 2)
        mirrored = inputs if side > 0 else inputs * off_road.MIRROR.astype(np.float32)
        examples.append(
            _thinned(mirrored, nearness, np.where(nearness.max(1) > 0.05, 0.7, 0.3), rng)
        )
    return examples


def _thinned(inputs: Array, targets: Array, shares: Array, rng: np.random.Generator) -> Examples:
    kept = rng.random(len(inputs)) < shares
    return inputs[kept], targets[kept], 1 / shares[kept, None]


def _train(path: Path, examples: list[Examples], mirror: Array, jitter: float) -> None:
    """`jitter` of the whitened inputs keeps the network from relying on simulated details."""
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

    layers = [nn.Linear(*shape) for shape in pairwise((len(mirror), *UNITS, targets.shape[1]))]
    model = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    batches = [each for _ in range(EPOCHS) for each in torch.randperm(len(inputs)).split(BATCH)]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches))
    noise = torch.randn(2 * BATCH, len(mirror))
    for batch in track(batches, "Training"):
        odds = model(inputs[batch] + jitter * noise[int(batch[0]) % BATCH :][: len(batch)])
        loss = nn.functional.binary_cross_entropy_with_logits(odds, targets[batch], weights[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    arrays = {"mirror": mirror.astype(np.float32)}
    for number, layer in enumerate(layers):
        weight, bias = layer.weight.detach().T, layer.bias.detach()
        if number == 0:
            weight = whitening @ weight
            bias = bias - mean @ weight
        arrays |= {f"weight{number}": weight.contiguous().numpy(), f"bias{number}": bias.numpy()}
    FORMAT.write(path, {"origin": "simulated"}, arrays)
