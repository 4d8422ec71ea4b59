"""For each road user, the probability and the time of meeting the car on its path."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from driver_tl_ros.samples import PERIOD, RATE, Array, ObjectClass
from driver_tl_ros.steering.path.car_path import CarPath

if TYPE_CHECKING:
    from driver_tl_ros.trajectory.futures import Futures

CAR = (4.6, 1.8)  # m, length and width
SIZES = {
    ObjectClass.TRUCK: (10.0, 2.5),
    ObjectClass.MOTORCYCLE: (2.2, 0.8),
    ObjectClass.CYCLIST: (1.8, 0.7),
    ObjectClass.PEDESTRIAN: (0.6, 0.6),
    ObjectClass.CLUTTER: (0.6, 0.6),
}
MOVING = 1.0  # m/s; a slower road user's heading is unknown, and is taken to be the car's
NEGLIGIBLE = 0.002  # probability of a mode
DRAWS = 144
KEPT_PATHS, KEPT_SCENES = 30 * RATE, 10 * RATE  # since in a replay either node may run ahead

_TICK = PERIOD - 1e-4  # stamps are rounded
_HALVES = np.array([SIZES.get(each, CAR) for each in ObjectClass]) / 2
_REACH = np.hypot(*_HALVES.T) + np.hypot(*CAR) / 2
# Ones, and a Fibonacci lattice as two independent standard normal variables.
_NORMALS = ndtri((np.arange(DRAWS) * [[1], [89]] % DRAWS + 0.5) / DRAWS)
_LATTICE = np.vstack([np.ones(DRAWS), _NORMALS]).astype(np.float32)
_FAR, _NEVER = _NORMALS.max(), np.int8(100)


class Conflicts(NamedTuple):
    """The n road users of one Futures, in its order."""

    time: float  # of the futures
    ids: tuple[Hashable | None, ...]  # the perception's own; None where it gives none
    tracks: Array  # (n,)
    probabilities: Array  # (n,) that its outline and the car's overlap, within the path's 3 s
    times: Array  # (n,) expected seconds after `time` until they first do; NaN if they never do
    positions: Array  # (n, 2) where the car is then, in the navigation's frame; NaN likewise


def conflicts(path: CarPath, futures: Futures) -> Conflicts:
    """The path must be for about the time of the futures; ConflictMonitor pairs them."""
    count, steps = len(futures.ids), len(path.times)
    # The path is carried on, by less than a tick, to the futures' own times.
    heading = np.exp(1j * path.yaws)
    car = _complex(path.positions) + heading * path.speeds * (futures.time - path.time)
    places, spread = _complex(futures.positions), futures.covariances[:, :, :steps]
    apart = places[..., :steps] - car

    # Most road users are nowhere near, so only the rest is looked at closely, step by step.
    variance = spread[..., 0, 0] + spread[..., 1, 1] + (path.std**2).max(1)
    near = abs(apart) < _REACH[futures.classes][:, None, None] + _FAR * np.sqrt(variance)
    user, mode, step = at = np.nonzero(near & (futures.probabilities > NEGLIGIBLE)[..., None])
    probabilities: Array = np.zeros(count)
    times: Array = np.full(count, np.nan)
    if len(user):
        turn = heading.conj()[step]
        onwards = (places[user, mode, step + 1] - places[at]) * turn
        limits = _limits(onwards, _HALVES[futures.classes[user]])
        touching = _touching(apart[at] * turn, spread[at], turn, path.std[step], *limits)
        starts = np.flatnonzero(np.diff(user * places.shape[1] + mode, prepend=-1))
        first = np.minimum.reduceat(
            np.where(touching, step.astype(np.int8)[:, None], _NEVER), starts
        )
        met, user = first < _NEVER, user[starts]
        weights = futures.probabilities[user, mode[starts]] / DRAWS
        probabilities = np.bincount(user, weights * met.sum(1), count)
        total = np.bincount(user, weights * ((first + 1) * met).sum(1) * PERIOD, count)
        times = total / np.where(probabilities > 0, probabilities, np.nan)
    positions = np.array([np.interp(times, path.times, each) for each in (car.real, car.imag)]).T
    return Conflicts(
        futures.time, futures.ids, futures.tracks, np.minimum(probabilities, 1), times, positions
    )


def _complex(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs, float).view(complex)[..., 0]


def _limits(onwards: Array, halves: Array) -> tuple[Array, Array]:
    """How near two centres are, along and across the car, when the outlines touch."""
    onwards[abs(onwards) < MOVING * PERIOD] = 1
    onwards /= abs(onwards)
    cos, sin, (length, width) = abs(onwards.real), abs(onwards.imag), halves.T
    return CAR[0] / 2 + length * cos + width * sin, CAR[1] / 2 + length * sin + width * cos


def _touching(
    apart: Array, spread: Array, turn: Array, car_std: Array, length: Array, width: Array
) -> Array:
    """(n, DRAWS) whether the outlines overlap, in each draw from the distribution of `apart`.

    A draw keeps its place in the distribution over time: who is ahead of the mean stays ahead.
    """
    xx, xy, _, yy = spread.reshape(-1, 4).T
    turned, mean = ((xx - yy) / 2 + 1j * xy) * turn**2, (xx + yy) / 2
    along = np.sqrt(abs(mean + turned.real) + car_std[:, 0] ** 2)
    shared = turned.imag / along
    own = np.sqrt(abs(mean - turned.real + car_std[:, 1] ** 2 - shared**2))
    ahead = np.array([apart.real, along] / length, np.float32).T @ _LATTICE[:2]
    aside = np.array([apart.imag, shared, own] / width, np.float32).T @ _LATTICE
    return np.asarray(np.maximum(abs(ahead), abs(aside)) < 1)


class ConflictMonitor:
    """Pairs each Futures with the path of its own tick, in whichever order the two arrive.

    A scene whose tick has no path, because the prediction was withheld, gives no conflicts.
    """

    def __init__(self) -> None:
        self._paths: deque[CarPath] = deque(maxlen=KEPT_PATHS)
        self._waiting: deque[Futures] = deque(maxlen=KEPT_SCENES)

    def update(self, predicted: CarPath | Futures) -> list[Conflicts]:
        """The conflicts that this completes, oldest first."""
        if isinstance(predicted, CarPath):
            if not predicted.in_world:
                return []
            if self._paths and predicted.time <= self._paths[-1].time:
                self._paths.clear()  # the clock jumped back
            self._paths.append(predicted)
            due = [each for each in self._waiting if _same_tick(predicted, each)]
            later = [each for each in self._waiting if each.time - predicted.time >= _TICK]
            self._waiting = deque(later, maxlen=KEPT_SCENES)
            return [conflicts(predicted, each) for each in due]
        for path in reversed(self._paths):
            if _same_tick(path, predicted):
                return [conflicts(path, predicted)]
        self._waiting.append(predicted)
        return []


def _same_tick(path: CarPath, futures: Futures) -> bool:
    return _TICK - PERIOD <= futures.time - path.time < _TICK
