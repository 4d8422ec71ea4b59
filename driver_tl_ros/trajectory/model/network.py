"""The network and its output. One definition runs on NumPy to predict and on PyTorch to learn."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from driver_tl_ros.trajectory.model.features import Features, features
from driver_tl_ros.trajectory.tracking.windows import (
    HORIZON,
    MOVING,
    Kinematics,
    Windows,
    coordinates,
    estimate_motion,
)

Weights = Mapping[str, Any]

MODES = 6
WIDTH = 192
SET_WIDTH = 48
BLOCKS = 2
PATH_KNOTS = 6
SPREAD_KNOTS = 3

# The rules. Set on KITTI's development sequences.
PARKED_AFTER = 0.45  # s without driving
PARKED_SPEED = 0.9  # m/s, which noise and the drift of the car's pose stay below
LANE = 1.6  # m to each side
QUEUE = 20.0  # m ahead or behind, within which a vehicle that drives may set it going
UNKNOWN_LOG_SPREAD = np.log(0.3 + 6 * HORIZON)  # of an object with only one position


class Mixture(NamedTuple):
    """NumPy arrays, or tensors while training. Mode 0 is the most likely.

    A step's covariance is L Lᵀ, with L = [[sx, 0], [shear·sy, sy]].
    """

    log_weights: Any  # (n, modes)
    means: Any  # (n, modes, 2, steps)
    log_scales: Any  # (n, modes, 2, steps) of sx and sy
    shears: Any  # (n, modes, steps)

    def at(self, steps: slice) -> Mixture:
        return Mixture(self.log_weights, *(part[..., steps] for part in self[1:]))

    def select(self, rows: Any) -> Mixture:
        return Mixture(*(part[rows] for part in self))

    def paths(self) -> Array:
        """The means as points (n, modes, steps)."""
        return self.means[:, :, 0] + 1j * self.means[:, :, 1]

    def mode_log_densities(self, positions: Any, xp: Any = np) -> Any:
        """log(weight · density) (n, modes, steps) of `positions` (n, 2, steps)."""
        white = (positions[:, None] - self.means) * xp.exp(-self.log_scales)
        along = white[:, :, 0]
        across = white[:, :, 1] - self.shears * along
        log_area = self.log_scales.sum(2) + math.log(2 * math.pi)
        return self.log_weights[..., None] - 0.5 * (along**2 + across**2) - log_area

    def factors(self) -> tuple[Array, Array]:
        """The two columns of L as points (n, modes, steps), which turn as any vector does."""
        scales = np.exp(self.log_scales)
        return scales[:, :, 0] + 1j * (self.shears * scales[:, :, 1]), 1j * scales[:, :, 1]


def covariances(first: Array, second: Array) -> Array:
    """L Lᵀ (..., 2, 2), from the columns of L as points."""
    result = np.empty((*first.shape, 2, 2), first.real.dtype)
    xx, yy = first.real**2 + second.real**2, first.imag**2 + second.imag**2
    # Rounding would leave a very thin ellipse indefinite.
    floor = 8 * np.finfo(xx.dtype).eps * (xx + yy)
    result[..., 0, 0], result[..., 1, 1] = xx + floor, yy + floor
    result[..., 0, 1] = result[..., 1, 0] = first.real * first.imag + second.real * second.imag
    return result


def _interpolation(axis: Array, knots: int) -> Array:
    """(knots, FUTURE): the polynomial through values at Chebyshev's points on `axis`."""
    unit = 2 * (axis - axis[0]) / (axis[-1] - axis[0]) - 1
    chebyshev = np.polynomial.chebyshev
    at_knots = chebyshev.chebvander(chebyshev.chebpts2(knots), knots - 1)
    return (chebyshev.chebvander(unit, knots - 1) @ np.linalg.inv(at_knots)).T


class Curves(NamedTuple):
    """How a few outputs become a value at every step."""

    path: Any  # (PATH_KNOTS, steps)
    spread: Any  # (SPREAD_KNOTS, steps)
    log_scale: Any  # (steps,) of an untrained model


CURVES = Curves(
    (_interpolation(HORIZON, PATH_KNOTS) * 0.4 * HORIZON**1.5).astype(np.float32),
    _interpolation(np.sqrt(HORIZON), SPREAD_KNOTS).astype(np.float32),
    np.log(0.02 + 0.08 * HORIZON**2).astype(np.float32),
)


class Backend(NamedTuple):
    xp: Any  # the array library
    linear: Callable[[Any, Any, Any], Any]  # x Wᵀ + b
    silu: Callable[[Any], Any]
    log_sigmoid: Callable[[Any], Any]
    log_softmax: Callable[[Any], Any]  # over axis 1
    curves: Curves


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    """One product for each window, so that its rounding does not depend on the batch's size."""
    if x.ndim == 2:
        return (x[:, None] @ weight.T)[:, 0] + bias
    return x @ weight.T + bias


def _silu(x: Array) -> Array:
    half = x / 2
    result = np.tanh(half)
    result *= half  # in place, since these arrays are the largest
    result += half
    return result


NUMPY = Backend(
    np,
    _linear,
    _silu,
    lambda x: -np.logaddexp(0, -x),
    lambda x: x - np.logaddexp.reduce(x, 1, keepdims=True),
    CURVES,
)


def layer_shapes() -> dict[str, tuple[int, int]]:
    """Outputs and inputs of every layer."""
    blank = Windows.blank(1)
    sizes = features(blank, estimate_motion(blank))
    shapes = {
        "own": (WIDTH, sizes.own.shape[-1]),
        "perception": (WIDTH, sizes.perception.shape[-1]),
    }
    for name, members in (("neighbours", sizes.neighbours), ("trails", sizes.trails)):
        shapes[f"{name}_in"] = (SET_WIDTH, members.shape[-1])
        shapes[f"{name}_context"] = (SET_WIDTH, WIDTH)
        shapes[f"{name}_mix"] = (SET_WIDTH, SET_WIDTH)
        shapes[f"{name}_score"] = (1, SET_WIDTH)
    shapes["join"] = (WIDTH, WIDTH + 2 * SET_WIDTH)
    for block in range(BLOCKS):
        shapes[f"block{block}_in"] = shapes[f"block{block}_out"] = (WIDTH, WIDTH)
    shapes["path_out"] = (MODES * 2 * PATH_KNOTS, WIDTH)
    shapes["spread_out"] = (MODES * 3 * SPREAD_KNOTS, WIDTH)
    shapes["odds_out"] = (MODES - 1, WIDTH)
    return shapes


def initial_weights(rng: np.random.Generator) -> dict[str, Array]:
    return random_layers(layer_shapes(), rng)


def random_layers(
    shapes: Mapping[str, tuple[int, int]], rng: np.random.Generator
) -> dict[str, Array]:
    weights = {}
    for name, (outputs, inputs) in shapes.items():
        gain = 0.1 if name.endswith("_out") else 1.0
        weights[name] = rng.normal(0, gain / np.sqrt(inputs), (outputs, inputs)).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(outputs, np.float32)
    return weights


def hidden_state(weights: Weights, inputs: Features, backend: Backend = NUMPY) -> Any:
    """(n, WIDTH), of which every output is a linear function."""
    xp, silu = backend.xp, backend.silu

    def layer(name: str, x: Any) -> Any:
        return backend.linear(x, weights[name], weights[f"{name}_bias"])

    def attend(name: str, members: Any) -> Any:
        """A weighted mean of the members, among which "none of them" is always a choice."""
        hidden = silu(layer(f"{name}_in", members) + layer(f"{name}_context", own)[:, None])
        hidden = silu(layer(f"{name}_mix", hidden))
        share = xp.exp(layer(f"{name}_score", hidden).clip(max=20)) * members[..., -1:]
        return (share / (1 + share.sum(1)[:, None]) * hidden).sum(1)

    own = silu(layer("own", inputs.own) + layer("perception", inputs.perception))
    around = [attend("neighbours", inputs.neighbours), attend("trails", inputs.trails)]
    state = layer("join", xp.concatenate([own, *around], 1))
    for block in range(BLOCKS):
        state = state + layer(f"block{block}_out", silu(layer(f"block{block}_in", state)))
    return state


def forward(weights: Weights, inputs: Features, backend: Backend = NUMPY) -> Mixture:
    xp, curves, state = backend.xp, backend.curves, hidden_state(weights, inputs, backend)

    def output(name: str) -> Any:
        return backend.linear(state, weights[name], weights[f"{name}_bias"])

    count, steps = len(state), curves.path.shape[1]
    paths = output("path_out").reshape(count, 2 * MODES, PATH_KNOTS) @ curves.path
    paths = paths.reshape(count, MODES, 2, steps)
    main = paths[:, :1] + inputs.coasting[:, None]
    spread = output("spread_out").reshape(count, 3 * MODES, SPREAD_KNOTS) @ curves.spread
    spread = spread.reshape(count, MODES, 3, steps).clip(-5, 5)
    # No alternative outweighs the main path, which is trained to be the best single answer.
    odds = backend.log_sigmoid(output("odds_out"))
    return Mixture(
        backend.log_softmax(xp.concatenate([xp.zeros_like(odds[:, :1]), odds], 1)),
        xp.concatenate([main, main + paths[:, 1:]], 1),
        spread[:, :, :2] + curves.log_scale,
        spread[:, :, 2],
    )


def predict(weights: Weights, windows: Windows, motion: Kinematics | None = None) -> Mixture:
    return forward(weights, features(windows, motion or estimate_motion(windows)))


def predict_with_rules(weights: Weights, windows: Windows, motion: Kinematics) -> Mixture:
    """The network's prediction, but for two cases in which a rule is better."""
    mixture = predict(weights, windows, motion)
    _keep_parked(mixture, windows, motion)
    # With one position, no velocity and no car to go by, the network's axes are arbitrary.
    blind = (windows.age == 1) & (windows.trust[:, 0] == 0) & (windows.ego[:, 0] == 0)
    mixture.means[blind] = mixture.shears[blind] = 0
    mixture.log_scales[blind] = UNKNOWN_LOG_SPREAD
    return mixture


def _keep_parked(mixture: Mixture, windows: Windows, motion: Kinematics) -> None:
    """Parked cars stay put. The network would take a row of them for a queue about to move."""
    parked = (windows.unmoved > PARKED_AFTER) & (np.abs(windows.road[:, 0]) > LANE)
    if not parked.any():
        return
    places = windows.neighbours[..., -1]
    driving = np.abs(places - windows.neighbours[..., 0]) > MOVING
    in_lane = (np.abs(places.imag) < LANE) & (np.abs(places.real) < QUEUE)
    speed = np.abs(motion.path[:, -1] - motion.path[:, -11]) / (10 * PERIOD)
    parked &= (speed < PARKED_SPEED) & ~(driving & in_lane).any(1)
    mixture.means[parked, 0] = coordinates(motion.path[parked, -1:])
