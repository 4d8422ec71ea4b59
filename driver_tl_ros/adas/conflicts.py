"""For each road user, the probability and the time of meeting the car on its path.

Points in the plane are complex numbers. docs/conflicts.md has the method.
"""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate, takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.inputs import Vehicle
from driver_tl_ros.samples import PERIOD, RATE, Array, ObjectClass
from driver_tl_ros.steering.car_path import STEPS, TIMES, CarPath

if TYPE_CHECKING:
    from driver_tl_ros.trajectory.futures import Futures

MOVING = 1.0  # m/s; a slower vehicle's velocity is noise
WALKING = 0.3  # m/s, likewise for a pedestrian or a cyclist
NEGLIGIBLE = 0.002  # probability of a mode
BLOCK = 16  # scenes that are worked on at once, which spreads NumPy's overhead for each call
KEPT_PATHS, KEPT_SCENES = 30 * RATE, 10 * RATE  # since in a replay either node may run ahead

# Set on simulated encounters (seed 0), and on R3's scenarios 002, 003, 007 and 009.
UNREACTING = 0.8  # the weight of the mode in which a road user keeps its present motion
FADE_ALONG, FADE_ACROSS = 1.0, 3.0  # s in which its acceleration dies away
HARD_BRAKING = 2.0  # m/s²
SPREAD = 0.1 + 0.12 * TIMES**1.5  # m on each axis, of that mode with a perfect tracker
NOISE_GROWTH = 3 * (0.3 + TIMES)  # m more for each metre of the tracker's noise
MARGIN = 0.1  # m round a measured outline, for mirrors and for errors of its size
AVOIDED = 0.3  # the share of contacts that is dropped if they are doubtful, or still far off
# Each pair is the range over which a doubt changes between none and full.
REACTION = 1.7, 2.2  # s until the contact
NEW_TRACK = 0.2, 0.6  # s
UNRELIABLE = 0.12, 0.18  # m of `sideways_errors`
PARALLEL = 0.06, 0.14  # rad to the car's heading
SLIDING = 0.3, 0.8  # m/s across a vehicle's own heading, and twice that at SLIDE_SPEED
SLIDE_SPEED = 10.0  # m/s

_TIME_TO_REACT = np.interp(TIMES, REACTION, (0, 1))
_TICK = PERIOD - 1e-4  # stamps are rounded
# Ones, and a Fibonacci lattice as two independent standard normal variables.
DRAWS = 89
_NORMALS = ndtri((np.arange(DRAWS) * [[1], [55]] % DRAWS + 0.5) / DRAWS)
_LATTICE = np.vstack([np.ones(DRAWS), _NORMALS]).astype(np.float32)
_FAR = float(_NORMALS.max())


class Conflicts(NamedTuple):
    """The n road users of one Futures, in its order."""

    time: float  # of the futures
    ids: tuple[Hashable | None, ...]  # the perception's own; None where it gives none
    tracks: Array  # (n,)
    probabilities: Array  # (n,) that its outline and the car's overlap, within the path's 3 s
    times: Array  # (n,) expected seconds after `time` until they first do; NaN if they never do
    positions: Array  # (n, 2) where the car is then, in the navigation's frame; NaN likewise
    height: float = 0.0  # the car's z


class _Cars(NamedTuple):
    """For each road user, the car's path (n, STEPS) that it is compared with."""

    places: Array  # of the navigation's origin
    headings: Array  # unit vectors
    speeds: Array
    std: Array  # (n, STEPS, 2)


class _RoadUsers(NamedTuple):
    """Each with its modes, at the path's steps. A covariance is kept as two parts."""

    weights: Array  # (n, modes)
    places: Array  # (n, modes, STEPS)
    variances: Array  # (n, modes, STEPS): (xx + yy) / 2
    elongations: Array  # (n, modes, STEPS): (xx - yy) / 2 + i xy, which turns by twice an angle
    facings: Array  # (n,) unit vectors
    sizes: Array  # (n, 2)
    behind: Array  # (n,) whether it is behind the car now
    unavoided: Array  # (n, STEPS) the share of the contacts at each step that nobody prevents


def conflicts(path: CarPath, futures: Futures, vehicle: Vehicle | None = None) -> Conflicts:
    """The path must be for about the time of the futures; ConflictMonitor pairs them."""
    return _block_conflicts([(path, futures)], vehicle or Vehicle())[0]


def _block_conflicts(pairs: Sequence[tuple[CarPath, Futures]], vehicle: Vehicle) -> list[Conflicts]:
    # A scene's road users are compared once with each branch of its path.
    cases = [(n, *branch) for n, (path, _) in enumerate(pairs) for branch in path.branches()]
    scenes = [pairs[n][1] for n, _, _ in cases]
    counts = [len(futures.ids) for futures in scenes]
    paths = [_car(branch, *pairs[n]) for n, _, branch in cases]
    cars = _Cars(*(np.repeat(part, counts, 0) for part in zip(*paths, strict=True)))
    users = _road_users(scenes, vehicle)
    first = _first_contacts(cars, users, vehicle) * users.unavoided
    parts = first, first * TIMES, first * cars.places.real, first * cars.places.imag
    sums = np.array(parts).sum(2).T

    totals = [np.zeros((len(futures.ids), 4)) for _, futures in pairs]
    for (n, chance, _), count, end in zip(cases, counts, accumulate(counts), strict=True):
        totals[n] += chance * sums[end - count : end]
    found = []
    for (_, futures), total in zip(pairs, totals, strict=True):
        means = total[:, 1:] / np.where(total[:, :1] > 0, total[:, :1], np.nan)
        outcome = np.minimum(total[:, 0], 1), means[:, 0], means[:, 1:]
        found.append(Conflicts(futures.time, futures.ids, futures.tracks, *outcome, futures.ego.z))
    return found


def _car(branch: CarPath, path: CarPath, futures: Futures) -> _Cars:
    """One branch of the path, moved to start from the futures' pose and at their time.

    The futures are placed by a smoothed pose, and the path by the measured one, which may jitter.
    """
    ego, headings = futures.ego, np.exp(1j * branch.yaws)
    velocities = branch.speeds * headings
    start = complex(*path.positions[0]) + velocities[0] * (ego.time - path.time - PERIOD)
    shift = complex(ego.x, ego.y) - start + velocities * (futures.time - path.time)
    return _Cars(_complex(branch.positions) + shift, headings, branch.speeds, branch.std)


def _road_users(scenes: Sequence[Futures], vehicle: Vehicle) -> _RoadUsers:
    counts = [len(each.ids) for each in scenes]
    x, y, car_yaws = np.repeat([each.ego[1:4] for each in scenes], counts, 0).T
    origins = _complex(np.concatenate([each.origins for each in scenes]))
    to_car = np.exp(-1j * car_yaws)
    offsets = (origins - x - 1j * y) * to_car
    yaws = np.concatenate([[np.nan] * len(f.ids) if f.yaws is None else f.yaws for f in scenes])
    spread = np.concatenate([each.covariances[:, :, :STEPS] for each in scenes])
    xx, yy = spread[..., 0, 0], spread[..., 1, 1]
    users = _RoadUsers(
        np.concatenate([each.probabilities for each in scenes]),
        _complex(np.concatenate([each.positions[:, :, :STEPS] for each in scenes])),
        (xx + yy) / 2,
        (xx - yy) / 2 + 1j * spread[..., 0, 1],
        np.exp(1j * np.where(np.isnan(yaws), car_yaws, yaws)),
        np.concatenate([each.outlines() for each in scenes]),
        offsets.real < 0,
        np.ones((len(origins), STEPS)),
    )
    motions = [each.motion for each in scenes if each.motion]
    if len(motions) < len(scenes):
        return users

    # The network has learnt from traffic without collisions, so it expects everybody to follow
    # the road and to give way. One more mode keeps the present motion instead.
    velocities, accelerations, noise, ages, errors = map(np.concatenate, zip(*motions, strict=True))
    vehicles = np.concatenate([each.classes for each in scenes]) < ObjectClass.CYCLIST.value
    velocities = _complex(velocities)
    moving = np.abs(velocities) > np.where(vehicles, MOVING, WALKING)
    places = origins[:, None] + _travel(velocities, _complex(accelerations)) * moving[:, None]
    noise = np.maximum(noise, 2 * (errors - UNRELIABLE[0]))  # a smoothed track hides its noise
    variances = SPREAD**2 + (noise[:, None] * NOISE_GROWTH) ** 2

    ahead = ~users.behind & (2 * np.abs(offsets.imag) < vehicle.width + users.sizes[:, 1])
    doubt = _sideways_doubt(velocities * to_car, yaws - car_yaws, errors, ahead) * vehicles
    doubt = (np.maximum(doubt, np.interp(ages, NEW_TRACK, (1, 0))) * moving)[:, None]
    unreacting = UNREACTING * (1 - doubt)
    network = users.weights * (1 - unreacting)
    return users._replace(
        weights=np.concatenate([network, unreacting], 1),
        places=np.concatenate([users.places, places[:, None]], 1),
        variances=np.concatenate([users.variances, variances[:, None]], 1, dtype=np.float32),
        elongations=np.concatenate([users.elongations, 0 * users.elongations[:, :1]], 1),
        sizes=users.sizes + 2 * MARGIN,
        unavoided=1 - AVOIDED * np.maximum(doubt, moving[:, None] * _TIME_TO_REACT),
    )


def _travel(velocities: Array, accelerations: Array) -> Array:
    """(n, STEPS) from here. Hard braking goes on to a stop, and other acceleration dies away."""
    courses = np.exp(1j * np.angle(velocities))[:, None]
    speeds, local = np.abs(velocities)[:, None], accelerations[:, None] / courses
    seconds = np.minimum(TIMES, speeds / np.maximum(-local.real, 1e-6))

    def fading(fade: float) -> Array:
        return fade * (seconds - fade * (1 - np.exp(-seconds / fade)))

    along = np.where(local.real < -HARD_BRAKING, seconds**2 / 2, fading(FADE_ALONG))
    return courses * (speeds * seconds + local.real * along + 1j * local.imag * fading(FADE_ACROSS))


def _sideways_doubt(velocities: Array, yaws: Array, errors: Array, ahead: Array) -> Array:
    """How far (n,) a vehicle's sideways speed may be false. All is on the car's axes.

    It may if the vehicle seems to slide. It also may if it goes the car's way, beside or behind it,
    and this tracker's sideways speeds have often been wrong.
    """
    sliding = np.fmax(np.abs((velocities * np.exp(-1j * yaws)).imag), 0)  # 0 without a yaw
    sliding /= 1 + np.abs(velocities) / SLIDE_SPEED
    angles = np.fmin(np.abs(np.angle(velocities)), np.abs(np.sin(yaws)))
    parallel = np.interp(angles, PARALLEL, (1, 0)) * (velocities.real > 0) * ~ahead
    return np.maximum(
        np.interp(sliding, SLIDING, (0, 1)), parallel * np.interp(errors, UNRELIABLE, (0, 1))
    )


def _first_contacts(cars: _Cars, users: _RoadUsers, vehicle: Vehicle) -> Array:
    """The probability (n, STEPS) that each outline first touches the car's within that step."""
    count, modes = users.weights.shape
    centres = cars.places + cars.headings * (vehicle.front - vehicle.rear) / 2
    apart = (users.places - centres[:, None]).astype(np.complex64)
    half_car = complex(vehicle.front + vehicle.rear, vehicle.width) / 2

    # Most road users are nowhere near, so only the rest is looked at closely, step by step.
    reach = abs(half_car) + np.hypot(*users.sizes.T)[:, None] / 2 + np.abs(cars.speeds) * PERIOD
    widest = np.sqrt(2 * users.variances + (cars.std**2).sum(2, dtype=np.float32)[:, None])
    likely = users.weights[..., None] > NEGLIGIBLE
    near = likely & (np.abs(apart) - _FAR * widest < reach[:, None])
    user, mode, step = at = np.nonzero(near)
    if not len(user):
        return np.zeros((count, STEPS))

    # From here on, all is on the car's axes at that step.
    turn = cars.headings[user, step].conj()
    strides = np.diff(users.places)
    stride, first_stride = strides[user, mode, np.maximum(step - 1, 0)], strides[user, mode, 0]
    # An outline turns as its course does.
    moving = np.minimum(np.abs(stride), np.abs(first_stride)) > MOVING * PERIOD
    turned = np.where(moving, stride * first_stride.conj(), 1)
    facing = users.facings[user] * turn * turned / np.abs(turned)
    sweep = (stride * turn - cars.speeds[user, step] * PERIOD) / 2
    half_sides = np.empty((5, len(user)), np.complex64)
    half_sides[0], half_sides[1] = half_car.real, 1j * half_car.imag
    half_sides[2:4] = users.sizes[user].T * facing * [[0.5], [0.5j]]
    half_sides[4] = sweep + 1e-6

    # A car that may stop short of its mean path still never rolls back into the one behind.
    std_along, std_across = cars.std[user, step].T
    furthest_back = np.abs(cars.speeds).cumsum(1)[user, step] * (PERIOD / _FAR)
    std_along = np.where(users.behind[user], np.minimum(std_along, furthest_back), std_along)
    variance, elongation = users.variances[at], users.elongations[at] * turn**2
    along = np.sqrt(np.abs(variance + elongation.real) + std_along**2)
    shared = elongation.imag / along
    across = np.sqrt(np.abs(variance - elongation.real + std_across**2 - shared**2))
    gaussian = np.array([apart[at] * turn - sweep, along + 1j * shared, 1j * across], np.complex64)

    touching, draw = _overlaps(half_sides, gaussian)
    user, mode, step = user[touching], mode[touching], step[touching]
    # The rows are in the order of their steps, so this finds each draw's first contact.
    first = np.unique((user * modes + mode) * DRAWS + draw, return_index=True)[1]
    weights = users.weights[user, mode][first] / DRAWS
    return np.bincount((user * STEPS + step)[first], weights, count * STEPS).reshape(count, STEPS)


def _overlaps(half_sides: Array, gaussian: Array) -> tuple[Array, Array]:
    """The rows and the draws in which two boxes overlap, by the separating axis theorem.

    `half_sides` (5, m) are those of both boxes, and half of their relative motion in the step, so
    that no contact is lost between steps. `gaussian` (3, m) is the mean offset between them and the
    columns of its Cholesky factor. A draw is the same at every step: who is early stays early.
    """
    axes = half_sides.conj()[:, None]
    extents = np.abs((axes * half_sides).imag).sum(1, keepdims=True)
    offsets = (axes * gaussian).imag / extents  # (axes, 3, m), in units of the boxes' extent
    reach = 1 + _FAR * np.sqrt(offsets[:, 1] ** 2 + offsets[:, 2] ** 2)
    possible = np.flatnonzero((np.abs(offsets[:, 0]) < reach).all(0))
    drawn = offsets[..., possible].transpose(0, 2, 1) @ _LATTICE
    rows, draws = np.nonzero(np.abs(drawn, out=drawn).max(0) < 1)
    return possible[rows], draws


def _complex(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs, float).view(complex)[..., 0]


class ConflictMonitor:
    """Pairs each Futures with the path of its own tick, in whichever order the two arrive.

    A scene whose tick has no path, because the prediction was withheld, gives no conflicts.
    """

    def __init__(self, parameters: Parameters | None = None) -> None:
        self._vehicle = (parameters or Parameters()).vehicle
        self._paths: deque[CarPath] = deque(maxlen=KEPT_PATHS)
        self._waiting: deque[Futures] = deque(maxlen=KEPT_SCENES)

    def update(self, predicted: CarPath | Futures) -> list[Conflicts]:
        """The conflicts that this completes, oldest first."""
        return self.update_many([predicted])

    def update_many(self, predicted: Sequence[CarPath | Futures]) -> list[Conflicts]:
        """As `update` on each, but faster. Either kind may come before all of the other."""
        paths = [each for each in predicted if isinstance(each, CarPath)]
        scenes = [each for each in predicted if not isinstance(each, CarPath)]
        merged: Iterable[CarPath | Futures] = heapq.merge(paths, scenes, key=lambda each: each.time)
        pairs = [pair for each in merged for pair in self._pair(each)]
        blocks = (pairs[start : start + BLOCK] for start in range(0, len(pairs), BLOCK))
        return [each for block in blocks for each in _block_conflicts(block, self._vehicle)]

    def _pair(self, predicted: CarPath | Futures) -> list[tuple[CarPath, Futures]]:
        if isinstance(predicted, CarPath):
            if not predicted.in_world:
                return []
            if self._paths and predicted.time <= self._paths[-1].time:
                self._paths.clear()  # the clock jumped back
            self._paths.append(predicted)
            due = [each for each in self._waiting if _same_tick(predicted, each)]
            later = [each for each in self._waiting if each.time - predicted.time >= _TICK]
            self._waiting = deque(later, maxlen=KEPT_SCENES)
            return [(predicted, each) for each in due]
        # A scene that is ahead of all the paths, as in the car, needs no search.
        recent = takewhile(lambda path: predicted.time - path.time < _TICK, reversed(self._paths))
        for path in recent:
            if _same_tick(path, predicted):
                return [(path, predicted)]
        self._waiting.append(predicted)
        return []


def _same_tick(path: CarPath, futures: Futures) -> bool:
    return _TICK - PERIOD <= futures.time - path.time < _TICK
