"""The source drivers: their cars and sensors, and the drives that they record."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from driver_tl_ros.road.ahead import RoadSource
from driver_tl_ros.samples import Sample
from simulation.car import Model
from simulation.closed_loop import drive
from simulation.driver import Style
from simulation.drives import SimulatedDrive, simulate
from simulation.empty_roads import EMPTY_ROADS
from simulation.journey import Journey
from simulation.routes import SOURCE_COURSES, overtaking_course
from simulation.sensors import CONSUMER, SURVEY, Sensors, sense

# For each driver: the steering's rate in Hz and step in degrees, navigation, and road sensor.
SENSORS = (
    (100, 0.1, SURVEY, None),
    (20, 0.1, CONSUMER, None),
    (50, 0.1, SURVEY, None),
    (10, 0.1, CONSUMER, RoadSource.CAMERA),
    (50, 0.5, CONSUMER, None),
    (20, 0.1, SURVEY, RoadSource.PATH),
    (10, 0.1, CONSUMER, None),
    (20, 0.1, SURVEY, None),
    (50, 1.5, CONSUMER, RoadSource.CAMERA),
    (100, 0.1, CONSUMER, RoadSource.PATH),
    (50, 0.1, SURVEY, RoadSource.CAMERA),
    (100, 1.0, CONSUMER, None),
)
PASSES = (2, 2, 1)  # of each kind of course; the next driver has these moved on by one
FORKING = 0.3  # share of second passes that leave the first
PASS_INTERVAL = 1500.0  # seconds between the starts of two passes
STUDIED_DRIVERS = (0, 1, 2, 7)  # whose overtaking is shipped for `driver-tl experiment simulated`
ZERO = math.radians(1.0)  # standard deviation of the steering sensors' zero
HURRY = 1.3  # of the speed limit, when overtaking is studied


def recordings(number: int) -> Iterator[tuple[str, list[Sample]]]:
    """A driver's recordings by name: each holds all their passes of one course."""
    rng = np.random.default_rng([1, number])
    driver = _driver(number, rng)
    for kind, (name, layout) in enumerate(SOURCE_COURSES.items()):
        samples: list[Sample] = []
        for earlier in range(PASSES[(kind + number) % len(PASSES)]):
            fork = earlier > 0 and rng.random() < FORKING
            course = layout(np.random.default_rng([4, number, kind]), fork)
            own = simulate(course, *driver, rng).samples
            samples += [each._replace(time=each.time + earlier * PASS_INTERVAL) for each in own]
        yield name, samples
    style, car, sensors = driver
    car = replace(car, commonroad_id=2)  # the van spins if it brakes into a corner
    for name, make in EMPTY_ROADS.items():
        intent, own_style = make(style, rng)
        journey = Journey(intent, [], [], [], intent.positions)
        motion = drive(intent, own_style, car, rng)
        yield name, sense(motion, journey, replace(sensors, road=None), rng)


def overtaking(number: int) -> SimulatedDrive:
    """The same driver and car, on a drive full of lane changes."""
    rng = np.random.default_rng([1, number])
    style, car, sensors = _driver(number, rng)
    return simulate(overtaking_course(rng), replace(style, pace=HURRY), car, sensors, rng)


def _driver(number: int, rng: np.random.Generator) -> tuple[Style, Model, Sensors]:
    car = Model(
        commonroad_id=number % 3 + 1,
        wheelbase=rng.uniform(2.45, 3.05),
        ratio=rng.uniform(13, 17.5),
        understeer=rng.uniform(0.001, 0.0035),
    )
    rate, step, navigation, road = SENSORS[number]
    sensors = Sensors(rate, math.radians(step), rng.normal(0, ZERO), navigation, road)
    return Style.draw(rng), car, sensors
