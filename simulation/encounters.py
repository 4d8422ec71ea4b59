"""Planted collisions and near misses, seen by a tracker and put through both predictors.

`python -m simulation.encounters [DRIVES] [SEED]` prints how well the conflicts foretell them.
Nobody reacts, and every encounter meets predictors that have learnt nothing yet.
"""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from driver_tl_ros import (
    CarPath,
    ConflictMonitor,
    Futures,
    Parameters,
    SteeringPredictor,
    TrajectoryPredictor,
)
from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.samples import PERIOD, RATE, Array, Navigation, ObjectClass, Steering
from simulation.noise import drift
from simulation.perception import Actor, Tracker, perceive

FINE = 5  # steps of the truth in a tick
TIMES = np.arange(9 * RATE * FINE) * PERIOD / FINE
MEETING = 6 * RATE * FINE  # the step at about which the two meet
SEEN = 3 * RATE  # ticks for which the other is tracked before a prediction, if it is in range
LEADS = (2.5, 1.5, 0.5)  # s before the impact, or before the closest approach
EACH_DRIVE = 12  # encounters
NEAR = 3.0  # m between the outlines, at most, in a near miss
RATIO = 15.0
# The share of each kind of encounter. The first four have any heading in this range, in units of π.
APPROACHES = {"standing": 0.2, "same way": 0.15, "crossing": 0.3, "oncoming": 0.15}
APPROACHES |= {"braking ahead": 0.1, "cutting in": 0.1}
HEADINGS = {
    "standing": (0, 1),
    "same way": (0, 0.25),
    "crossing": (0.25, 0.75),
    "oncoming": (0.75, 1),
}
ONSET = 3.0  # s before the meeting at which the other begins to brake, or to cut in
# Errors of 5 cm at 25 m, and 10 cm at 75 m. It reports headings and velocities.
GOOD_TRACKER = Tracker(reach=150, white=0.04, lasting=0.03, near_side=0, glitches=0, velocity=0.15)
# The class, the ranges of length and width in m, and the top speed in m/s.
ROAD_USERS = (
    (ObjectClass.PEDESTRIAN, (0.4, 0.8), (0.4, 0.8), 2.5),
    (ObjectClass.CYCLIST, (1.6, 2.0), (0.5, 0.8), 8.0),
    (ObjectClass.MOTORCYCLE, (2.0, 2.4), (0.7, 1.0), 25.0),
    (ObjectClass.CAR, (3.5, 4.8), (1.6, 1.9), 25.0),
    (ObjectClass.CAR, (4.6, 6.5), (1.8, 2.2), 25.0),
    (ObjectClass.TRUCK, (7.0, 18.0), (2.3, 2.6), 20.0),
)


class PlantedPath(NamedTuple):
    """At each of TIMES. Points are complex."""

    points: Array
    yaws: Array
    speeds: Array
    curvatures: Array


class Encounter(NamedTuple):
    kind: ObjectClass
    approach: str
    gap: float  # m between the outlines at their closest; 0 in a collision
    predicted: list[tuple[CarPath, Futures] | None]  # at each of LEADS, if it was seen by then


def course(speed: float, yaw: float, rng: np.random.Generator) -> PlantedPath:
    """Half are in a bend, and half speed up or slow down. No driver holds either exactly."""
    along, across = rng.normal(0, (0.5, 0.7)) * rng.integers(2, size=2)  # m/s²
    along, across = (
        (steady + 0.1 * drift(len(TIMES), 1.5 * RATE * FINE, rng)) * min(speed / 10, 1)
        for steady in (along, across)
    )
    step = TIMES[1]
    speeds = (speed + step * (along.cumsum() - along[:MEETING].sum())).clip(speed / 3)
    curvatures = across / max(speed, 5) ** 2
    yaws = step * (speeds * curvatures).cumsum()
    yaws += yaw - yaws[MEETING]
    points = step * (speeds * np.exp(1j * yaws)).cumsum()
    return PlantedPath(points - points[MEETING], yaws, speeds, curvatures)


def corners(moving: PlantedPath, front: float, rear: float, width: float) -> Array:
    """(TIMES, 4), anticlockwise."""
    outline = np.array([front, front, -rear, -rear]) + 0.5j * width * np.array([-1, 1, 1, -1])
    return np.asarray(moving.points[:, None] + np.exp(1j * moving.yaws)[:, None] * outline)


def gaps(first: Array, second: Array) -> Array:
    """The distance (n,) between convex outlines (n, corners); 0 where they overlap."""
    distances, apart = [], np.zeros(len(first), bool)
    for outline, points in (first, second), (second, first):
        edges = (np.roll(outline, -1, 1) - outline)[..., None]
        local = (points[:, None] - outline[..., None]) / edges  # each edge runs from 0 to 1
        apart |= (local.imag < 0).all(2).any(1)
        distances.append(np.abs((local - local.real.clip(0, 1)) * edges).min((1, 2)))
    return np.asarray(np.minimum(*distances) * apart)


def encounters(drives: int, seed: int, faulty: bool) -> Iterator[Encounter]:
    """With `faulty`, each has a tracker of its own, drawn from the range of real ones."""
    parameters = Parameters()
    vehicle, traffic = parameters.vehicle, TrajectoryPredictor(parameters, paused=True)
    for number in range(drives):
        rng = np.random.default_rng([seed, number])
        car = course(rng.uniform(5, 30), rng.uniform(-np.pi, np.pi), rng)
        outline = corners(car, vehicle.front, vehicle.rear, vehicle.width)
        poses, paths = _drive(car, parameters, rng)
        for _ in range(EACH_DRIVE):
            actor, approach, apart = _plant(car, outline, rng)
            tracker = Tracker.draw(rng) if faulty else GOOD_TRACKER
            seen = perceive(np.array([p[1:4] for p in poses]), [actor], tracker, rng)
            ticks = [round((TIMES[apart.argmin()] - lead) * RATE) for lead in LEADS]
            predictor, predicted = copy.deepcopy(traffic), []
            for tick in range(max(ticks[0] - SEEN, 0), ticks[-1] + 1):
                predictor.track(poses[tick])
                predictor.track(seen[tick])
                if tick in ticks:
                    (futures,) = predictor.catch_up()
                    predicted.append((paths[tick], futures) if seen[tick].ids else None)
            yield Encounter(actor.kind, approach, float(apart.min()), predicted)


def _drive(
    car: PlantedPath, parameters: Parameters, rng: np.random.Generator
) -> tuple[list[Navigation], dict[int, CarPath]]:
    """The measured poses, and the predicted path at each tick."""
    noise = rng.standard_normal((3, len(TIMES)))
    angles = RATIO * np.arctan(parameters.vehicle.wheelbase * car.curvatures) + 0.001 * noise[0]
    speeds, turning = car.speeds + 0.03 * noise[1], car.speeds * car.curvatures + 0.002 * noise[2]
    table = np.column_stack([TIMES, car.points.real, car.points.imag, car.yaws, speeds, turning])
    poses, paths = [Navigation(*row) for row in table.tolist()], {}
    with SteeringPredictor(parameters) as predictor:
        for pose, angle in zip(poses, angles.tolist(), strict=True):
            for each in predictor.update(pose) + predictor.update(Steering(pose.time, angle)):
                paths[round(each.path.time * RATE)] = each.path
    return poses[::FINE], paths


def _plant(car: PlantedPath, outline: Array, rng: np.random.Generator) -> tuple[Actor, str, Array]:
    """A road user of any size that passes anywhere near the car, and its gap over time."""
    approach = str(rng.choice(list(APPROACHES), p=list(APPROACHES.values())))
    kinds = ROAD_USERS[2:] if approach in ("braking ahead", "cutting in") else ROAD_USERS
    kind, lengths, widths, top = kinds[rng.integers(len(kinds))]
    length, width = rng.uniform(*lengths), rng.uniform(*widths)
    while True:
        other = _other_course(approach, car, top, rng)
        offset = complex(*rng.uniform(-1, 1, 2)) * (length / 2 + 2 * NEAR)
        other = other._replace(points=other.points + offset + outline[MEETING].mean())
        apart = gaps(outline, corners(other, length / 2, length / 2, width))
        if apart.min() < NEAR and -1 < TIMES[apart.argmin()] - TIMES[MEETING] < 2:
            return (
                Actor(0, other.points[::FINE], other.yaws[::FINE], (length, width), kind),
                approach,
                apart,
            )


def _other_course(
    approach: str, car: PlantedPath, top: float, rng: np.random.Generator
) -> PlantedPath:
    if approach in HEADINGS:
        heading = car.yaws[MEETING] + rng.choice([-1, 1]) * np.pi * rng.uniform(*HEADINGS[approach])
        return course(top * rng.uniform(0.2, 1) * (approach != "standing"), heading, rng)
    since = (TIMES - TIMES[MEETING] + ONSET).clip(0)
    if approach == "braking ahead":
        velocities = (car.speeds - rng.uniform(3, 8) * since).clip(1e-3) + 0j
    else:
        sideways = rng.choice([-1, 1]) * rng.uniform(0.5, 1.5) * since.clip(max=1)
        velocities = car.speeds + rng.uniform(-3, 3) + 1j * sideways
    velocities *= np.exp(1j * car.yaws)
    points = velocities.cumsum() * TIMES[1]
    return car._replace(points=points - points[MEETING], yaws=np.unwrap(np.angle(velocities)))


def probability(predicted: tuple[CarPath, Futures] | None) -> float:
    """NaN if the tracker did not see the road user."""
    if predicted is None:
        return np.nan
    monitor = ConflictMonitor()
    (found,) = monitor.update(predicted[0]) + monitor.update(predicted[1])
    return float(found.probabilities.max(initial=0))


def tables(found: list[Encounter], tracker: str) -> list[Table]:
    chances = np.array([[probability(each) for each in one.predicted] for one in found])
    gap = np.array([each.gap for each in found])
    groups = {"Collisions": gap == 0}
    for label in APPROACHES:
        groups[f"- {label}"] = (gap == 0) & [each.approach == label for each in found]
    for kind in sorted({each.kind for each in found}):
        groups[f"- {kind.name.lower()}"] = (gap == 0) & [each.kind == kind for each in found]
    for low, high in (0, 0.5), (0.5, 1), (1, NEAR):
        groups[f"Misses by {low:g} to {high:g} m"] = (gap > low) & (gap <= high)
    seen = ~np.isnan(chances)
    alarms: list[list[Cell]] = [
        [name, int(rows.sum()), *(100 * (chances[rows] > 0.5).sum(0) / seen[rows].sum(0)).tolist()]
        for name, rows in groups.items()
    ]
    middle, calibration = chances[:, 1], list[list[Cell]]()
    for low, high in (0, 0.1), (0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.001):
        if (rows := (middle >= low) & (middle < high)).any():
            calibration.append([int(rows.sum()), middle[rows].mean(), (gap[rows] == 0).mean()])
    return [
        Table(
            "encounters",
            f"Simulated encounters with a conflict above 0.5, in % of those in sight: {tracker}",
            ["Encounters", "Count", *(f"{lead} s before" for lead in LEADS)],
            alarms,
            f"In sight: {', '.join(f'{100 * share:.0f} %' for share in seen.mean(0))}.",
        ),
        Table("calibration", f"{LEADS[1]} s before", ["Count", "Stated", "Collided"], calibration),
    ]


def main(drives: int = 50, seed: int = 1) -> None:
    """The conflicts' constants were set on seed 0."""
    for faulty, tracker in enumerate(("a good tracker", "faulty trackers")):
        for table in tables(list(encounters(drives, seed, bool(faulty))), tracker):
            table.show()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
