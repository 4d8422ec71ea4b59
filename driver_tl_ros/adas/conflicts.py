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
FAR = 3.0  # standard deviations beyond which no draw reaches
DRAWS = 144
KEPT_PATHS, KEPT_SCENES = 30 * RATE, 10 * RATE  # since in a replay either node may run ahead

_TICK = PERIOD - 1e-4  # stamps are rounded
_HALVES = np.array([SIZES.get(each, CAR) for each in ObjectClass]) / 2
# A Fibonacci lattice, as two independent standard normal variables.
_FIRST, _SECOND = ndtri((np.arange(DRAWS) * [[1], [89]] % DRAWS + 0.5) / DRAWS).astype(np.float32)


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
    ahead = futures.times[: len(path.times)]
    # The path is carried on, by less than a tick, to the futures' own times.
    heading = np.exp(1j * path.yaws)
    car = _complex(path.positions) + heading * path.speeds * (futures.time - path.time)
    places = _complex(futures.positions[:, :, : len(ahead)])
    apart = (places - car) * heading.conj()

    spread = futures.covariances[:, :, : len(ahead)]
    xx, xy, yy = spread[..., 0, 0], spread[..., 0, 1], spread[..., 1, 1]
    turned = ((xx - yy) / 2 + 1j * xy) * heading.conj() ** 2
    along = np.sqrt(np.maximum((xx + yy) / 2 + turned.real, 0) + path.std[:, 0] ** 2)
    across = np.sqrt(np.maximum((xx + yy) / 2 - turned.real, 0) + path.std[:, 1] ** 2)

    halves = _HALVES[futures.classes]
    reach = (np.hypot(*halves.T) + CAR[0] / 2)[:, None, None]
    near = (abs(apart.real) < reach + FAR * along) & (abs(apart.imag) < reach + FAR * across)
    user, mode = chosen = np.nonzero(near.any(-1) & (futures.probabilities > 0))
    limits = _limits(places[chosen], heading, halves[user])
    first = _first_contact(apart[chosen], along[chosen], across[chosen], turned[chosen], *limits)

    weights, count = futures.probabilities[user, mode] / DRAWS, len(futures.ids)
    probabilities = np.bincount(user, weights * (first >= 0).sum(1), count)
    total = np.bincount(user, weights * np.append(ahead, 0.0)[first].sum(1), count)
    times = total / np.where(probabilities > 0, probabilities, np.nan)
    positions = np.column_stack([np.interp(times, ahead, each) for each in (car.real, car.imag)])
    return Conflicts(
        futures.time, futures.ids, futures.tracks, probabilities.clip(0, 1), times, positions
    )


def _complex(pairs: Array) -> Array:
    return np.asarray(pairs[..., 0] + 1j * pairs[..., 1])


def _limits(places: Array, heading: Array, halves: Array) -> tuple[Array, Array]:
    """How near two centres are, along and across the car, when the outlines touch."""
    step = np.gradient(places, axis=1) * heading.conj()
    step[abs(step) < MOVING * PERIOD] = 1
    cos, sin = abs(step.real / abs(step)), abs(step.imag / abs(step))
    length, width = halves.T[:, :, None]
    return CAR[0] / 2 + length * cos + width * sin, CAR[1] / 2 + length * sin + width * cos


def _first_contact(
    apart: Array, along: Array, across: Array, turned: Array, length: Array, width: Array
) -> Array:
    """(modes, DRAWS) the step of each draw's first overlap, or -1.

    A draw keeps its place in the distribution over time: who is ahead of the mean stays ahead.
    """
    shared = turned.imag / along
    own = np.sqrt(np.maximum(across**2 - shared**2, 0))
    x, y, along, shared, own, length, width = np.array(
        [apart.real, apart.imag, along, shared, own, length, width], np.float32
    )[:, :, None]
    first, second = _FIRST[:, None], _SECOND[:, None]
    touching = (abs(x + along * first) < length) & (abs(y + shared * first + own * second) < width)
    return np.where(touching.any(-1), touching.argmax(-1), -1)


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
