"""For each road user, the probability and the time of meeting the car on its path.

Points in the plane are complex numbers. docs/conflicts.md has the method.
"""

from __future__ import annotations

import cmath
from collections import deque
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.inputs import Vehicle
from driver_tl_ros.samples import PERIOD, RATE, Array, ObjectClass
from driver_tl_ros.steering.path.car_path import STEPS, TIMES, CarPath

if TYPE_CHECKING:
    from driver_tl_ros.trajectory.futures import Futures

CAR = (4.6, 1.8)  # m, length and width
SIZES = {
    ObjectClass.TRUCK: (10.0, 2.5),
    ObjectClass.MOTORCYCLE: (2.2, 0.8),
    ObjectClass.CYCLIST: (1.8, 0.7),
    ObjectClass.PEDESTRIAN: (0.6, 0.6),
}
MOVING = 1.0  # m/s; a slower vehicle's velocity is noise
WALKING = 0.3  # m/s, likewise for a pedestrian or a cyclist
NEGLIGIBLE = 0.002  # probability of a mode
KEPT_PATHS, KEPT_SCENES = 30 * RATE, 10 * RATE  # since in a replay either node may run ahead

# Set on simulated encounters (seed 0), and on R3's scenarios 002 and 007.
UNREACTING = 0.8  # the weight of the mode in which a road user keeps its present motion
PARALLEL = 0.06, 0.14  # rad to the car's heading, over which that weight grows from 0
AVOIDED = 0.25  # of the conflicts between parallel vehicles, the share that a driver steers out of
MARGIN = 0.1  # m round a measured outline, for mirrors and for errors of its size
FADE = 1.0  # s in which the present acceleration dies away
SPREAD = 0.1 + 0.12 * TIMES**1.5  # m on each axis, of that mode with a perfect tracker
NOISE_GROWTH = 3 * (0.3 + TIMES)  # m more for each metre of the tracker's noise

_COASTING = FADE * (TIMES - FADE * (1 - np.exp(-TIMES / FADE)))
_TICK = PERIOD - 1e-4  # stamps are rounded
# Ones, and a Fibonacci lattice as two independent standard normal variables.
DRAWS = 89
_NORMALS = ndtri((np.arange(DRAWS) * [[1], [55]] % DRAWS + 0.5) / DRAWS)
_LATTICE = np.vstack([np.ones(DRAWS), _NORMALS]).astype(np.float32)
_FAR = _NORMALS.max()


class Conflicts(NamedTuple):
    """The n road users of one Futures, in its order."""

    time: float  # of the futures
    ids: tuple[Hashable | None, ...]  # the perception's own; None where it gives none
    tracks: Array  # (n,)
    probabilities: Array  # (n,) that its outline and the car's overlap, within the path's 3 s
    times: Array  # (n,) expected seconds after `time` until they first do; NaN if they never do
    positions: Array  # (n, 2) where the car is then, in the navigation's frame; NaN likewise
    height: float = 0.0  # the car's z


class _RoadUsers(NamedTuple):
    """Each with its modes, at the path's steps. A covariance is kept as two parts."""

    weights: Array  # (n, modes)
    places: Array  # (n, modes, STEPS)
    variances: Array  # (n, modes, STEPS): (xx + yy) / 2
    elongations: Array  # (n, modes, STEPS): (xx - yy) / 2 + i xy, which turns by twice an angle
    facings: Array  # (n,) unit vectors
    sizes: Array  # (n, 2)
    behind: Array  # (n,) whether it is behind the car now


def conflicts(path: CarPath, futures: Futures, vehicle: Vehicle | None = None) -> Conflicts:
    """The path must be for about the time of the futures; ConflictMonitor pairs them."""
    vehicle, ego = vehicle or Vehicle(), futures.ego
    users = _road_users(futures, vehicle)
    # The futures are placed by a smoothed pose and the path by the measured one, which may jitter
    # by metres. So the path is moved to start from the smoothed pose, at the futures' time.
    velocities = path.speeds * np.exp(1j * path.yaws)
    start = complex(*path.positions[0]) + velocities[0] * (ego.time - path.time - PERIOD)
    shift = complex(ego.x, ego.y) - start + velocities * (futures.time - path.time)

    probabilities, times, places = np.zeros((3, len(futures.ids)), complex)
    for chance, branch in path.branches():
        car = _complex(branch.positions) + shift
        first = chance * _first_contacts(branch, car, vehicle, users)
        probabilities += first.sum(1)
        times += first @ TIMES
        places += first @ car
    share = 1 / np.where(probabilities.real > 0, probabilities.real, np.nan)
    return Conflicts(
        futures.time,
        futures.ids,
        futures.tracks,
        np.minimum(probabilities.real, 1),
        times.real * share,
        places[:, None].view(float) * share[:, None],
        ego.z,
    )


def _road_users(futures: Futures, vehicle: Vehicle) -> _RoadUsers:
    count, ego = len(futures.ids), futures.ego
    to_car = cmath.rect(1, -ego.yaw)
    offsets = (_complex(futures.origins) - complex(ego.x, ego.y)) * to_car
    yaws = np.full(count, np.nan) if futures.yaws is None else futures.yaws
    spread = futures.covariances[:, :, :STEPS]
    xx, yy = spread[..., 0, 0], spread[..., 1, 1]
    users = _RoadUsers(
        futures.probabilities,
        _complex(futures.positions)[..., :STEPS],
        (xx + yy) / 2,
        (xx - yy) / 2 + 1j * spread[..., 0, 1],
        np.exp(1j * np.where(np.isnan(yaws), ego.yaw, yaws)),
        futures.outlines(),
        offsets.real < 0,
    )
    if futures.motion is None:
        return users

    # The network has learnt from traffic without collisions, so it expects everybody to follow
    # the road and to give way. One more mode keeps the present motion instead.
    velocities, accelerations = _complex(futures.motion.velocities), futures.motion.accelerations
    vehicles = futures.classes < ObjectClass.CYCLIST.value
    moving = np.abs(velocities) > np.where(vehicles, MOVING, WALKING)
    travel = velocities[:, None] * TIMES + _complex(accelerations)[:, None] * _COASTING
    places = _complex(futures.origins)[:, None] + travel * moving[:, None]
    variances = SPREAD**2 + (futures.motion.noise[:, None] * NOISE_GROWTH) ** 2

    # For a vehicle that goes the car's way, beside or behind it, sideways speed is mostly noise.
    courses = np.angle(velocities * to_car)
    angles = np.fmin(np.abs(courses), np.abs(np.sin(yaws - ego.yaw)))
    ahead = ~users.behind & (2 * np.abs(offsets.imag) < vehicle.width + users.sizes[:, 1])
    alongside = vehicles & moving & ~ahead & (np.cos(courses) > 0)
    parallel = (alongside * np.interp(angles, PARALLEL, (1, 0)))[:, None]
    unreacting = UNREACTING * (1 - parallel)
    network = users.weights * (1 - unreacting - AVOIDED * parallel)
    return users._replace(
        weights=np.concatenate([network, unreacting], 1),
        places=np.concatenate([users.places, places[:, None]], 1),
        variances=np.concatenate([users.variances, variances[:, None]], 1),
        elongations=np.concatenate([users.elongations, np.zeros((count, 1, STEPS))], 1),
        sizes=users.sizes + 2 * MARGIN,
    )


def _first_contacts(path: CarPath, car: Array, vehicle: Vehicle, users: _RoadUsers) -> Array:
    """The probability (n, STEPS) that each outline first touches the car's within that step."""
    count, modes = users.weights.shape
    heading = np.exp(1j * path.yaws)
    apart = users.places - (car + heading * (vehicle.front - vehicle.rear) / 2)
    half_car = complex(vehicle.front + vehicle.rear, vehicle.width) / 2

    # Most road users are nowhere near, so only the rest is looked at closely, step by step.
    reach = abs(half_car) + np.hypot(*users.sizes.T)[:, None, None] / 2 + path.speeds * PERIOD
    widest = np.sqrt(2 * users.variances + (path.std**2).max(1))
    near = (np.abs(apart) < reach + _FAR * widest) & (users.weights > NEGLIGIBLE)[..., None]
    user, mode, step = at = np.nonzero(near)
    if not len(user):
        return np.zeros((count, STEPS))

    # From here on, all is on the car's axes at that step.
    turn, after = heading.conj()[step], np.maximum(step, 1)
    strides = users.places[user, mode, after] - users.places[user, mode, after - 1]
    first_strides = users.places[user, mode, 1] - users.places[user, mode, 0]
    # An outline turns as its course does.
    moving = np.minimum(np.abs(strides), np.abs(first_strides)) > MOVING * PERIOD
    facing = (
        users.facings[user] * turn * np.exp(1j * moving * np.angle(strides * first_strides.conj()))
    )
    sweep = (strides * turn - path.speeds[step] * PERIOD) / 2
    half_sides = np.empty((len(user), 5), np.complex64)
    half_sides[:, :2] = half_car.real, 1j * half_car.imag
    half_sides[:, 2:4] = users.sizes[user] * facing[:, None] * (0.5, 0.5j)
    half_sides[:, 4] = sweep + 1e-6

    # A car that may stop short of its mean path still never rolls back into the one behind.
    std_along, std_across = path.std[step].T
    furthest_back = np.abs(path.speeds).cumsum()[step] * (PERIOD / _FAR)
    std_along = np.where(users.behind[user], np.minimum(std_along, furthest_back), std_along)
    variance, elongation = users.variances[at], users.elongations[at] * turn**2
    along = np.sqrt(np.abs(variance + elongation.real) + std_along**2)
    shared = elongation.imag / along
    across = np.sqrt(np.abs(variance - elongation.real + std_across**2 - shared**2))
    gaussian = np.array([apart[at] * turn - sweep, along + 1j * shared, 1j * across], np.complex64)

    starts = np.flatnonzero(np.diff(user * modes + mode, prepend=-1))
    steps = np.where(
        _overlapping(half_sides, gaussian.T), step.astype(np.int8)[:, None], np.int8(STEPS)
    )
    first = np.minimum.reduceat(steps, starts) + (STEPS + 1) * user[starts, None]
    weights = np.repeat(users.weights[user[starts], mode[starts]] / DRAWS, DRAWS)
    return np.bincount(first.ravel(), weights, count * (STEPS + 1)).reshape(count, -1)[:, :STEPS]


def _overlapping(half_sides: Array, gaussian: Array) -> Array:
    """Whether (m, DRAWS) two boxes overlap, by the separating axis theorem.

    `half_sides` (m, 5) are those of both boxes, and half of their relative motion in the step, so
    that no contact is lost between steps. `gaussian` (m, 3) is the mean offset between them and the
    columns of its Cholesky factor. A draw is the same at every step: who is early stays early.
    """
    axes = half_sides.conj()[..., None]
    extents = np.abs((axes * half_sides[:, None]).imag).sum(2, keepdims=True)
    offsets = ((axes * gaussian[:, None]).imag / extents).transpose(1, 0, 2) @ _LATTICE
    return np.asarray(np.abs(offsets, out=offsets).max(0) < 1)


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
        if isinstance(predicted, CarPath):
            if not predicted.in_world:
                return []
            if self._paths and predicted.time <= self._paths[-1].time:
                self._paths.clear()  # the clock jumped back
            self._paths.append(predicted)
            due = [each for each in self._waiting if _same_tick(predicted, each)]
            later = [each for each in self._waiting if each.time - predicted.time >= _TICK]
            self._waiting = deque(later, maxlen=KEPT_SCENES)
            return [conflicts(predicted, each, self._vehicle) for each in due]
        for path in reversed(self._paths):
            if _same_tick(path, predicted):
                return [conflicts(path, predicted, self._vehicle)]
        self._waiting.append(predicted)
        return []


def _same_tick(path: CarPath, futures: Futures) -> bool:
    return _TICK - PERIOD <= futures.time - path.time < _TICK
