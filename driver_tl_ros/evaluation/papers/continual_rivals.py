"""One small member of each other family of continual learning, for comparison only.

The families are those of the survey by Li et al. (2023), sections 3.3 to 3.5.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils import parameters_to_vector

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.dgsm.memory import ContinualMethod, Schedule
from driver_tl_ros.trajectory.dgsm.training import flat_gradient, train
from driver_tl_ros.trajectory.model import network
from driver_tl_ros.trajectory.model.default_model import TORCH, DefaultModel, TrainableModule
from driver_tl_ros.trajectory.model.features import Features, features
from driver_tl_ros.trajectory.model.network import Mixture, random_layers
from driver_tl_ros.trajectory.tracking.windows import (
    PAST,
    Windows,
    as_pairs,
    as_points,
    estimate_motion,
)

# Elastic weight consolidation
STIFFNESS = 100.0  # λ; tuned on held-out vehicles of INTERACTION's training recordings
FISHER_WINDOWS = 256

# Generative replay
HIDDEN, LATENT = 128, 24
NOISE = 0.5  # of the decoder, in standard deviations of each coordinate
OWN_WEIGHT = 5.0  # the vehicle's own past is a few coordinates among many, and matters most
GENERATED = 20_000  # windows for each site, dropped once it is learnt
REHEARSED = 3500  # the allocation that they get, as much as `replay` gives to real ones

# The past as a quartic through the present position, so that generated ones are smooth too.
_CURVES = np.linalg.qr(np.linspace(-1, 0, PAST)[:, None] ** np.arange(1, 5))[0].astype(np.float32)
_OWN = 2 * _CURVES.shape[1]

# The progressive network
LATERAL = ("block0_out", "block1_out", "path_out")  # the layers that also read earlier columns
Activations = dict[str, torch.Tensor]  # the input of each of those


class FamilyModel(DefaultModel):
    """The default network, with a defence against forgetting that stores no windows."""

    def after(self, site: Windows, schedule: Schedule, rng: np.random.Generator) -> FamilyModel:
        """A new model, which has also learnt `site`."""
        raise NotImplementedError

    def stored_bytes(self) -> int:
        """What it keeps besides one network's weights."""
        raise NotImplementedError


class ElasticModel(FamilyModel):
    """Elastic weight consolidation (Kirkpatrick et al. 2017).

    Each past site pulls the weights towards its own, by their diagonal Fisher information. Those
    quadratic penalties add up to one, so two vectors hold them all.
    """

    fisher: torch.Tensor | None = None
    anchor: torch.Tensor

    def loss(self, *batch: torch.Tensor) -> torch.Tensor:
        if self.fisher is None:
            return super().loss(*batch)
        moved = parameters_to_vector(self.parameters()) - self.anchor
        return super().loss(*batch) + STIFFNESS / 2 * (self.fisher @ moved.square())

    def after(self, site: Windows, schedule: Schedule, rng: np.random.Generator) -> ElasticModel:
        model = ElasticModel(self.weights())
        if self.fisher is not None:
            model.fisher, model.anchor = self.fisher, self.anchor
        train(model, site, [], ContinualMethod(), schedule, rng)
        fisher = model._empirical_fisher(site.sample(FISHER_WINDOWS, rng), rng)
        anchor = parameters_to_vector(model.parameters()).detach().clone()
        if self.fisher is not None:
            anchor = anchor.lerp(self.anchor, self.fisher / (self.fisher + fisher + 1e-20))
            fisher = fisher + self.fisher
        model.fisher, model.anchor = fisher, anchor
        return model

    def stored_bytes(self) -> int:
        return 0 if self.fisher is None else self.fisher.nbytes + self.anchor.nbytes

    def _empirical_fisher(self, windows: Windows, rng: np.random.Generator) -> torch.Tensor:
        arrays = self.prepare(windows, np.zeros(len(windows), bool), rng)
        total = torch.zeros_like(parameters_to_vector(self.parameters()))
        for one in zip(*(torch.as_tensor(array).split(1) for array in arrays), strict=True):
            total += flat_gradient(DefaultModel.loss(self, *one), list(self.parameters())).square()
        return total / len(windows)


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
        encoder = {"encode": (HIDDEN, size), "code_out": (2 * LATENT, HIDDEN)}
        decoder = {"decode": (HIDDEN, LATENT), "window_out": (size, HIDDEN)}
        super().__init__(random_layers(encoder | decoder, rng))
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
    """Deep generative replay (Shin et al. 2017), with a variational autoencoder as the generator.

    The next network and the next generator both rehearse what the present generator draws.
    """

    generators: tuple[WindowGenerator, ...] = ()  # at most one; a tuple keeps it out of training
    sites = 0

    def after(self, site: Windows, schedule: Schedule, rng: np.random.Generator) -> GenerativeModel:
        drawn = [each.draw(GENERATED, rng) for each in self.generators]
        model = GenerativeModel(self.weights())
        memories = [(each, REHEARSED) for each in drawn]
        train(model, site, memories, ContinualMethod(rehearse=True), schedule, rng)
        # The new site gets an equal share with each of the earlier ones.
        mixed = Windows.join([site.sample(GENERATED // max(self.sites, 1), rng), *drawn])
        generator = WindowGenerator(mixed, rng)
        train(generator, mixed, [], ContinualMethod(), replace(schedule, rate=5e-3), rng)
        model.generators, model.sites = (generator,), self.sites + 1
        return model

    def stored_bytes(self) -> int:
        return sum(weight.nbytes for each in self.generators for weight in each.parameters())


class ProgressiveModel(FamilyModel):
    """A progressive network (Rusu et al. 2016). It must be told which site it is predicting.

    It has one column for each site. A new one starts as a copy of the last, which is then frozen.
    """

    columns: Sequence[ProgressiveModel] = ()  # the earlier ones; a tuple keeps them out of training
    trained = False

    def after(
        self, site: Windows, schedule: Schedule, rng: np.random.Generator
    ) -> ProgressiveModel:
        weights = self.weights()
        columns = (*self.columns, self) if self.trained else ()
        for name in LATERAL if columns else ():
            weights[f"{name}_from{len(columns) - 1}"] = np.zeros_like(weights[name])
        model = ProgressiveModel(weights)
        model.columns, model.trained = columns, True
        train(model, site, [], ContinualMethod(), schedule, rng)
        return model

    def stored_bytes(self) -> int:
        own = sum(tensor.nbytes for name, tensor in self.tensors.items() if "_from" in name)
        return own + sum(weight.nbytes for each in self.columns for weight in each.parameters())

    def forward(self, inputs: Features, backend: network.Backend) -> Mixture:
        earlier: list[Activations] = []
        with torch.no_grad():
            for column in self.columns:
                earlier.append(column._column(inputs, backend, earlier)[1])
        return self._column(inputs, backend, earlier)[0]

    @torch.no_grad()
    def predict(self, windows: Windows) -> Mixture:
        inputs = Features(*map(torch.as_tensor, features(windows, estimate_motion(windows))))
        curves = network.Curves(*map(torch.as_tensor, network.CURVES))
        mixture = self.forward(inputs, TORCH._replace(curves=curves))
        return Mixture(*(part.numpy() for part in mixture))

    def _column(
        self, inputs: Features, backend: network.Backend, earlier: Sequence[Activations]
    ) -> tuple[Mixture, Activations]:
        names = {id(self.tensors[name]): name for name in LATERAL}
        own: Activations = {}

        def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
            y = functional.linear(x, weight, bias)
            if name := names.get(id(weight)):
                own[name] = x
                for index, each in enumerate(earlier):
                    y = y + functional.linear(each[name], self.tensors[f"{name}_from{index}"])
            return y

        return network.forward(self.tensors, inputs, backend._replace(linear=linear)), own
