"""The default model. One definition runs on NumPy to predict and on PyTorch to learn."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.model.features import Features, features
from driver_tl_ros.trajectory.model.mixture import Mixture
from driver_tl_ros.trajectory.tracking.motion import Kinematics, estimate_motion
from driver_tl_ros.trajectory.tracking.windows import HORIZON, Windows

Weights = Mapping[str, Any]

MODES = 6
WIDTH = 192
SET_WIDTH = 48
BLOCKS = 2
PATH_KNOTS = 6
SPREAD_KNOTS = 3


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
    return (x.reshape(-1, x.shape[-1]) @ weight.T + bias).reshape(*x.shape[:-1], len(bias))


def _silu(x: Array) -> Array:
    half = x / 2
    return half + half * np.tanh(half)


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
    paths = output("path_out").reshape(-1, PATH_KNOTS) @ curves.path
    paths = paths.reshape(count, MODES, 2, steps)
    main = paths[:, :1] + inputs.coasting[:, None]
    spread = output("spread_out").reshape(-1, SPREAD_KNOTS) @ curves.spread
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
