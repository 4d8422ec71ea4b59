"""Roads of known shape, and the states of a car that drives them exactly."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from driver_tl_ros.road.tracker import RoadTracker, learn
from driver_tl_ros.samples import PERIOD, Navigation, State, Steering

STEP = 0.1  # m
EASING = 6.0  # m


class PlantedRoad(NamedTuple):
    distance: np.ndarray
    curvature: np.ndarray
    heading: np.ndarray
    place: np.ndarray  # x + iy

    def at(self, name, distance):
        return np.interp(distance, self.distance, getattr(self, name))

    def seen_from(self, distance, others):
        """(n, 2): the places at `others`, in the frame of a car at `distance`."""
        ego = self.at("place", others) - self.at("place", distance)
        ego = ego * np.exp(-1j * self.at("heading", distance))
        return np.column_stack([ego.real, ego.imag])


def road(*pieces, start=0j, heading=0.0):
    """Each piece is a length and a curvature, which changes over EASING as a hand would."""
    curvature = np.concatenate([np.full(round(length / STEP), float(k)) for length, k in pieces])
    curvature = gaussian_filter1d(curvature, EASING / 2 / STEP, mode="nearest")
    headings = heading + (curvature.cumsum() - curvature) * STEP
    steps = STEP * np.exp(1j * (headings + curvature * STEP / 2))
    return PlantedRoad(np.arange(len(steps)) * STEP, curvature, headings, start + steps.cumsum())


WINDING = ((150, 0), (60, 0.01), (50, 0), (70, -0.015), (90, 0), (40, 0.02), (60, -0.005), (150, 0))
LAP = ((120, 0), (40 * np.pi, 1 / 40)) * 2


def drive(road, speed=10.0, time=100.0, error=0j, wander=0.0, seed=0):
    """`error` is the receiver's, and `wander` the driver's own yaw rate, which moves nothing."""
    distance = np.arange(0, road.distance[-1], speed * PERIOD)
    half = speed * PERIOD / 2
    rate = (road.at("heading", distance + half) - road.at("heading", distance - half)) / PERIOD
    rate += wander * np.random.default_rng(seed).normal(size=len(rate))
    place, yaw = road.at("place", distance) + error, road.at("heading", distance)
    return [
        State(round(time + n * PERIOD, 1), 40.5 * w / speed, p.real, p.imag, h, speed, w, (), n > 0)
        for n, (p, h, w) in enumerate(zip(place.tolist(), yaw.tolist(), rate.tolist(), strict=True))
    ]


def earlier(road, speed=10.0, day=1, **options):
    """The roads of a drive on an earlier day."""
    return learn(drive(road, speed, 100.0 - 86_400 * day, **options))


def queueing(road, times, speeds, time=100.0, bias=0.0):
    """At a speed that changes, with a gyro that reads `bias` too high."""
    speed = np.interp(np.arange(0, times[-1], PERIOD), times, speeds)
    distance = speed.cumsum() * PERIOD
    rows = zip(speed, *(road.at(name, distance) for name in PlantedRoad._fields[1:]), strict=True)
    return [
        State(round(time + n * PERIOD, 1), 40.5 * k, p.real, p.imag, h, v, k * v + bias, (), n > 0)
        for n, (v, k, h, p) in enumerate(rows)
    ]


def samples(states):
    for each in states:
        yield Steering(each.time, each.angle)
        yield Navigation(each.time, *each[2:7])


def tracked(states, roads=None, **options):
    tracker = RoadTracker(roads, **options)
    return [tracker.update(state) for state in states]


def turn(ahead, distance):
    return np.interp(distance, ahead.distance, ahead.turn)


def confidence(ahead, distance):
    return np.interp(distance, ahead.distance, ahead.confidence, 0, 0) if ahead else 0.0


def errors(road, aheads, start, end, offsets=(-20, 10, 20, 30), speed=10.0):
    """The planted turn less the given one, at each offset, while the car is between the two."""
    offsets, found = np.array(offsets), []
    for tick in range(round(start / speed / PERIOD), round(end / speed / PERIOD)):
        here = tick * speed * PERIOD
        planted = road.at("heading", here + offsets) - road.at("heading", here)
        found.append(planted - turn(aheads[tick], offsets))
    return np.array(found)
