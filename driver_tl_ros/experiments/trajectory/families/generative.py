"""Deep generative replay (Shin et al. 2017), with a variational autoencoder as the generator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from driver_tl_ros.experiments.trajectory.families.base import FamilyModel
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.dgsm.methods import ContinualMethod, Schedule
from driver_tl_ros.trajectory.dgsm.training import train
from driver_tl_ros.trajectory.model.models import TrainableModule
from driver_tl_ros.trajectory.model.network import random_layers
from driver_tl_ros.trajectory.tracking.windows import PAST, Windows, as_pairs, as_points

HIDDEN, LATENT = 128, 24
NOISE = 0.5  # of the decoder, in standard deviations of each coordinate
OWN_WEIGHT = 5.0  # the vehicle's own past is a few coordinates among many, and matters most
GENERATED = 20_000  # windows for each site, dropped once it is learnt
REHEARSED = 3500  # the allocation that they get, as much as `replay` gives to real ones

# The past as a quartic through the present position, so that generated ones are smooth too.
_CURVES = np.linalg.qr(np.linspace(-1, 0, PAST)[:, None] ** np.arange(1, 5))[0].astype(np.float32)
_OWN = 2 * _CURVES.shape[1]


def _parts(windows: Windows) -> list[Array]:
    def steps(paths: Array, present: Array) -> Array:
        return as_pairs(np.diff(paths, prepend=np.complex64(0)) * present[..., None])

    return [
        as_pairs(windows.past @ _CURVES),
        steps(windows.neighbours, windows.courses != 0),
        as_pairs(windows.courses),
        steps(windows.trails, windows.likeness > 0),
        windows.likeness,
        np.log1p(windows.waited[:, None]),
    ]


def _flat(windows: Windows) -> Array:
    return np.concatenate([part.reshape(len(windows), -1) for part in _parts(windows)], 1)


def _windows(flat: Array) -> Windows:
    shapes = [part.shape[1:] for part in _parts(Windows.blank(1))]
    columns = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1], 1)
    past, neighbours, courses, trails, likeness, waited = (
        part.reshape(-1, *shape) for part, shape in zip(columns, shapes, strict=True)
    )
    courses = as_points(courses)
    return replace(
        Windows.blank(len(flat)),
        past=as_points(past) @ _CURVES.T,
        neighbours=as_points(neighbours).cumsum(2),
        courses=courses / np.abs(courses).clip(0.4) * (np.abs(courses) > 0.4),
        trails=as_points(trails).cumsum(2),
        likeness=likeness.clip(0, 1) * (likeness > 0.1),
        waited=np.expm1(waited[:, 0].clip(0, 5)),
    )


class WindowGenerator(TrainableModule):
    """Draws what a vehicle observed. The former network says what it then did."""

    def __init__(self, sample: Windows, rng: np.random.Generator) -> None:
        flat = _flat(sample)
        size = flat.shape[1]
        shapes = {"encode": (HIDDEN, size), "code_out": (2 * LATENT, HIDDEN)}
        shapes |= {"decode": (HIDDEN, LATENT), "window_out": (size, HIDDEN)}
        super().__init__(random_layers(shapes, rng))
        self._mean, self._scale = flat.mean(0), flat.std(0) + 1e-3
        self._scale[:_OWN] /= OWN_WEIGHT

    def prepare(
        self, windows: Windows, rehearsed: Array, rng: np.random.Generator
    ) -> Sequence[Array]:
        noise = rng.standard_normal((len(windows), LATENT), np.float32)
        return (_flat(windows) - self._mean) / self._scale, noise

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        """The negative evidence lower bound, per coordinate."""
        flat, noise = batch
        mean, log_scale = self._through("encode", "code_out", flat).chunk(2, 1)
        log_scale = log_scale.clamp(-6, 2)
        decoded = self._through("decode", "window_out", mean + log_scale.exp() * noise)
        divergence = (mean.square() + (2 * log_scale).exp() - 1) / 2 - log_scale
        return (((decoded - flat) / NOISE).square().sum() / 2 + divergence.sum()) / flat.numel()

    @torch.no_grad()
    def draw(self, count: int, rng: np.random.Generator) -> Windows:
        codes = torch.as_tensor(rng.standard_normal((count, LATENT), np.float32))
        return _windows(
            self._through("decode", "window_out", codes).numpy() * self._scale + self._mean
        )

    def _through(self, first: str, second: str, x: torch.Tensor) -> torch.Tensor:
        tensors = self.tensors
        hidden = functional.silu(functional.linear(x, tensors[first], tensors[f"{first}_bias"]))
        return functional.linear(hidden, tensors[second], tensors[f"{second}_bias"])


class GenerativeModel(FamilyModel):
    """The next network and the next generator both rehearse what the present generator draws."""

    generators: tuple[WindowGenerator, ...] = ()  # at most one; a tuple keeps it out of training
    sites = 0

    def after(self, site: Windows, schedule: Schedule, rng: np.random.Generator) -> GenerativeModel:
        drawn = [each.draw(GENERATED, rng) for each in self.generators]
        model = GenerativeModel(self.weights())
        train(
            model,
            site,
            [(each, REHEARSED) for each in drawn],
            ContinualMethod(rehearse=True),
            schedule,
            rng,
        )
        # The new site gets an equal share with each of the earlier ones.
        mixed = Windows.join([site.sample(GENERATED // max(self.sites, 1), rng), *drawn])
        generator = WindowGenerator(mixed, rng)
        train(generator, mixed, [], ContinualMethod(), replace(schedule, rate=5e-3), rng)
        model.generators, model.sites = (generator,), self.sites + 1
        return model

    def stored_bytes(self) -> int:
        return sum(weight.nbytes for each in self.generators for weight in each.parameters())
